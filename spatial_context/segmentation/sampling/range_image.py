"""Samples from a grid of viewing directions, whether an image's or one made by projection."""

import math
from dataclasses import dataclass

import numpy as np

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
from spatial_context.kernels import kernel
from spatial_context.segmentation.estimates import median
from spatial_context.segmentation.sampling.samples import NONE, SIDE, TOP_OR_BOTTOM, Samples

CELLS = 19_200  # Every fourth pixel of 640x480: a mouse at 1.5 m is still some thirty samples.
FINEST_SPACING = 0.007  # m. Closer samples show more of the noise, and no more of the objects.
NEAREST_RANGE = 0.6  # m. Something closer to the lens must not coarsen the rest of the view.
POOLING_DEPTH = 3.0  # Spacings. Points of one cell that are farther apart are not averaged.
WIDEST_HOLE = 12  # Cells. Samples on either side of a narrower hole are neighbours.
LEFT, RIGHT, ABOVE, BELOW = range(4)


@dataclass(frozen=True, eq=False)
class RangeImage:
    """The mean point in each cell of a view.

    Attributes:
        means: (rows * columns, 3) float32.
        source: (rows, columns) int32 index of one point in each cell, or `NONE`.
        cell_of_point: int32 index into ``means`` for each input point, or `NONE`.
        angle: Radians from one cell to the next.
        margin: The share of each side within which the view may end.
    """

    means: Floats
    source: Ints
    cell_of_point: Ints
    angle: float
    margin: float
    viewpoint: Floats
    likely_up: Floats


def finest_angle(sights: Floats) -> float:
    """The smallest useful cell, from the vectors from the viewpoint to some of the points."""
    return FINEST_SPACING / max(float(median(lengths(sights))), NEAREST_RANGE)


def sample_grid(grid: RangeImage) -> Samples:
    filled = np.flatnonzero(grid.source != NONE)
    sample_of_cell = np.full(grid.source.size + 1, NONE, np.int32)
    sample_of_cell[filled] = np.arange(len(filled), dtype=np.int32)
    points = grid.means.take(filled, axis=0)

    neighbours = np.full((len(filled), 4), NONE, np.int32)
    border = np.zeros(len(filled), np.uint8)
    rows, columns = grid.source.shape
    _link_lines(sample_of_cell, rows, columns, columns, 1, LEFT, grid.margin, neighbours, border)
    _link_lines(sample_of_cell, columns, 1, rows, columns, ABOVE, grid.margin, neighbours, border)

    normals, spacing = np.empty_like(points), np.empty(len(points), np.float32)
    _face_viewpoint(points, neighbours, as_tuple(grid.viewpoint), grid.angle, normals, spacing)
    return Samples(
        points, normals, spacing, neighbours, border, grid.source.take(filled),
        grid.cell_of_point, sample_of_cell, grid.viewpoint, grid.likely_up,
    )  # fmt: skip


@kernel
def _link_lines(
    sample_of_cell: Ints,
    lines: int,
    line_step: int,
    length: int,
    step: int,
    backward: int,
    margin_share: float,
    neighbours: Ints,
    border: Bytes,
) -> None:
    """Link each sample to the one before it in its row, or in its column, and mark the ends."""
    margin, edge = margin_share * length, SIDE if backward == LEFT else TOP_OR_BOTTOM
    for line in range(lines):
        last, last_place = NONE, 0
        for place in range(length):
            sample = sample_of_cell[line * line_step + place * step]
            if sample == NONE:
                continue
            if last == NONE:
                if place <= margin:
                    border[sample] = edge
            elif place - last_place <= WIDEST_HOLE:
                neighbours[sample, backward] = last
                neighbours[last, backward + 1] = sample
            last, last_place = sample, place
        if last != NONE and length - 1 - last_place <= margin:
            border[last] = edge


@kernel
def _tangent(before: Vector3, point: Vector3, after: Vector3) -> Vector3:
    """The central difference, or the shorter side's where the other crosses a jump."""
    back, forth = minus(point, before), minus(after, point)
    back_length, forth_length = squared(back), squared(forth)
    if forth_length > 6 * back_length > 0:
        return back
    if back_length > 6 * forth_length > 0:
        return forth
    return minus(after, before)


@kernel
def _face_viewpoint(
    points: Floats,
    neighbours: Ints,
    viewpoint: Vector3,
    angle: float,
    normals: Floats,
    spacing: Floats,
) -> None:
    for sample in range(len(points)):
        point = at(points, sample)
        left, right = neighbours[sample, LEFT], neighbours[sample, RIGHT]
        above, below = neighbours[sample, ABOVE], neighbours[sample, BELOW]
        across = _tangent(
            point if left == NONE else at(points, left),
            point,
            point if right == NONE else at(points, right),
        )
        down = _tangent(
            point if above == NONE else at(points, above),
            point,
            point if below == NONE else at(points, below),
        )
        normal, sight = cross(down, across), minus(viewpoint, point)
        if squared(normal) == 0:
            normal = sight
        put(normals, sample, unit(normal if dot(normal, sight) > 0 else times(normal, -1.0)))
        spacing[sample] = angle * math.sqrt(squared(sight))
