"""Samples from a grid of viewing directions, whether an image's or one made by projection."""

import math
from dataclasses import dataclass

import numpy as np

from spatial_context.common.kernels import kernel
from spatial_context.geometry import Bytes, Floats, Ints, Vector3
from spatial_context.geometry.algorithms.vectors import (
    as_tuple,
    at,
    cross,
    dot,
    lengths,
    minus,
    put,
    squared,
    times,
    unit,
)
from spatial_context.segmentation.estimates import median
from spatial_context.segmentation.sampling.samples import NONE, SIDE, TOP_OR_BOTTOM, Samples

FINEST_SPACING = 0.007  # m. Closer samples show more of the noise, and no more of the objects.
NEAREST_RANGE = 0.6  # m. Something closer to the lens must not coarsen the rest of the view.
POOLING_DEPTH = 3.0  # Spacings. Points of one cell that are farther apart are not averaged.
WIDEST_HOLE = 12  # Cells. Samples on either side of a narrower hole are neighbours.
LEFT, RIGHT, ABOVE, BELOW = range(4)  # The slots of a sample's neighbours.


@dataclass(frozen=True, eq=False)
class RangeImage:
    """The mean point in each cell of a view.

    Attributes:
        means: (rows * columns, 3) float32.
        source: (rows, columns) int32 index of one point in each cell, or `NONE`.
        cell_of_point: int32 index into ``means`` for each input point, or `NONE`.
        angle: Radians from one cell to the next.
        margin: A row's or column's last sample is at the edge of the view if it lies within
            this share of the side.
    """

    means: Floats
    source: Ints
    cell_of_point: Ints
    angle: float
    margin: float
    viewpoint: Floats
    likely_up: Floats


def finest_angle(rays: Floats) -> float:
    """The smallest useful cell, from the vectors from the viewpoint to some of the points."""
    return FINEST_SPACING / max(float(median(lengths(rays))), NEAREST_RANGE)


def sample_grid(grid: RangeImage, origin: Floats) -> Samples:
    """One sample for each cell that has a point, linked to those in its row and column."""
    points, source, sample_of_cell = _filled_cells(grid.means, grid.source.ravel())
    neighbours = np.full((len(points), 4), NONE, np.int32)
    border = np.zeros(len(points), np.uint8)
    rows = sample_of_cell[:-1].reshape(grid.source.shape)
    _link_lines(rows, LEFT, RIGHT, SIDE, grid.margin, neighbours, border)
    _link_lines(rows.T, ABOVE, BELOW, TOP_OR_BOTTOM, grid.margin, neighbours, border)

    normals, spacing = _normals_and_spacing(
        points, neighbours, as_tuple(grid.viewpoint), grid.angle
    )
    return Samples(
        points=points,
        normals=normals,
        spacing=spacing,
        neighbours=neighbours,
        border=border,
        source=source,
        cell_of_point=grid.cell_of_point,
        sample_of_cell=sample_of_cell,
        origin=origin,
        has_viewpoint=True,
        viewpoint=grid.viewpoint,
        likely_up=grid.likely_up,
    )


@kernel
def _filled_cells(means: Floats, source: Ints) -> tuple[Floats, Ints, Ints]:
    """The mean and the source of each cell that has a point, and each cell's number among those."""
    points, kept, count = np.empty_like(means), np.empty_like(source), 0
    number = np.full(len(source) + 1, NONE, np.int32)
    for cell in range(len(source)):
        if source[cell] != NONE:
            put(points, count, at(means, cell))
            kept[count], number[cell] = source[cell], count
            count += 1
    return points[:count], kept[:count], number


@kernel
def _link_lines(
    lines: Ints, back: int, forth: int, edge: int, margin: float, neighbours: Ints, border: Bytes
) -> None:
    """Link the samples along each line in slots ``back`` and ``forth``, and mark its two ends."""
    length = lines.shape[1]
    for line in range(len(lines)):
        last, last_place = NONE, 0
        for place in range(length):
            sample = lines[line, place]
            if sample == NONE:
                continue
            if last == NONE:
                if place <= margin * length:
                    border[sample] = edge
            elif place - last_place <= WIDEST_HOLE:
                neighbours[sample, back], neighbours[last, forth] = last, sample
            last, last_place = sample, place
        if last != NONE and length - 1 - last_place <= margin * length:
            border[last] = edge


@kernel
def _normals_and_spacing(
    points: Floats, neighbours: Ints, viewpoint: Vector3, angle: float
) -> tuple[Floats, Floats]:
    normals, spacing = np.empty_like(points), np.empty(len(points), np.float32)
    for sample in range(len(points)):
        across = _tangent(points, neighbours[sample, LEFT], sample, neighbours[sample, RIGHT])
        down = _tangent(points, neighbours[sample, ABOVE], sample, neighbours[sample, BELOW])
        normal, to_sensor = cross(down, across), minus(viewpoint, at(points, sample))
        if squared(normal) == 0:
            normal = to_sensor
        put(normals, sample, unit(normal if dot(normal, to_sensor) > 0 else times(normal, -1.0)))
        spacing[sample] = angle * math.sqrt(squared(to_sensor))
    return normals, spacing


@kernel
def _tangent(points: Floats, previous: int, sample: int, following: int) -> Vector3:
    """The central difference, or the shorter side's where the other crosses a jump."""
    before = at(points, sample if previous == NONE else previous)
    after = at(points, sample if following == NONE else following)
    back, forth = minus(at(points, sample), before), minus(after, at(points, sample))
    if squared(forth) > 6 * squared(back) > 0:
        return back
    if squared(back) > 6 * squared(forth) > 0:
        return forth
    return minus(after, before)
