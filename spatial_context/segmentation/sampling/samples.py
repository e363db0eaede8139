"""Samples: a cloud thinned to a graph of small surface elements.

Clouds of every kind become samples, and nothing after this knows which kind it was.
"""

import math
from dataclasses import dataclass

import numpy as np

from spatial_context.geometry import Bytes, Floats, Ints, Vector3
from spatial_context.geometry.algorithms.vectors import at, dot, minus, plus, put, squared, unit
from spatial_context.kernels import kernel

NONE = -1
SIDE, TOP_OR_BOTTOM = 1, 2
TOUCHING = 3.5  # Spacings. Neighbours farther apart than this lie across a jump in depth.
SAME_FACE = 0.7  # Cosine. Normals that differ by more are not averaged, so edges stay sharp.
# Noise is counted in bands of the root of the spacing, and in levels of its own root in spacings.
BANDS, BANDS_PER_ROOT, LEVELS = 16, 50, 48
_BLUR = 0.05 ** np.abs(np.arange(BANDS)[:, None] - np.arange(BANDS))  # Into bands with few samples.
TOLERANCE_IN_SPACINGS = 0.3
TOLERANCE_IN_NOISE = 5.0


@dataclass(frozen=True, eq=False)
class Samples:
    """N means of a few points each, in the coordinates of the `Returns`.

    Attributes:
        points: (N, 3) float32.
        normals: (N, 3) float32 unit vectors. They face the viewpoint, if there is one.
        spacing: (N,) float32 distance to the next sample on a surface that is seen head-on.
        neighbours: (N, K) int32, padded with `NONE`. They may lie across a jump in depth.
        border: (N,) uint8 edge of the view that the sample is at: `SIDE`, `TOP_OR_BOTTOM` or 0.
        source: (N,) int32 index of one input point of each sample.
        cell_of_point: int32 cell of each input point.
        sample_of_cell: int32 sample of each cell, or `NONE`.
        viewpoint: Where the sensor was. None for a cloud that has no one viewpoint.
        likely_up: Up, if the sensor was held level or the frame follows convention.
    """

    points: Floats
    normals: Floats
    spacing: Floats
    neighbours: Ints
    border: Bytes
    source: Ints
    cell_of_point: Ints
    sample_of_cell: Ints
    viewpoint: Floats | None
    likely_up: Floats

    def __len__(self) -> int:
        return len(self.points)

    @property
    def on_grid(self) -> bool:
        """Whether the neighbours are those to the left, right, above and below, in that order."""
        return self.neighbours.shape[1] == 4


@dataclass(frozen=True, eq=False)
class LocalShape:
    """The shape of the surface around each sample, as float32.

    Attributes:
        normals: (N, 3) the samples' normals, smoothed within faces.
        bend: (N,) 0 where the neighbours' normals agree, up to 1 at an edge.
        protrusion: (N,) how far the sample sticks out of its neighbours: the sum in Eq. 1.
        tolerance: (N,) how far noise can put the sample from the surface that it lies on.
    """

    normals: Floats
    bend: Floats
    protrusion: Floats
    tolerance: Floats


def estimate_local_shape(samples: Samples) -> LocalShape:
    normals = np.empty_like(samples.normals)
    bend, protrusion, tolerance = np.empty((3, len(samples)), np.float32)
    _compare_with_neighbours(
        samples.points, samples.normals, samples.spacing, samples.neighbours,
        samples.viewpoint is not None, normals, bend, protrusion,
    )  # fmt: skip
    counts = np.zeros((BANDS, LEVELS))
    _count_noise(samples.spacing, protrusion, counts)
    _tolerances(samples.spacing, _BLUR @ counts, np.empty(BANDS), tolerance)
    return LocalShape(normals, bend, protrusion, tolerance)


@kernel
def touch(step: Vector3, spacing: float) -> bool:
    """Whether neighbours that are ``step`` apart lie on one unbroken surface."""
    return squared(step) < (TOUCHING * spacing) ** 2


@kernel
def _band(spacing: float) -> float:
    return min(BANDS_PER_ROOT * math.sqrt(spacing), BANDS - 1.001)


@kernel
def _count_noise(spacing: Floats, protrusion: Floats, counts: Floats) -> None:
    for sample in range(len(spacing)):
        level = LEVELS * math.sqrt(abs(protrusion[sample]) / (spacing[sample] + 1e-9))
        counts[round(_band(spacing[sample])), int(min(level, LEVELS - 1))] += 1


@kernel
def _tolerances(spacing: Floats, counts: Floats, noise: Floats, tolerance: Floats) -> None:
    """The sensor's noise is the median protrusion in each band, and is interpolated between."""
    for band in range(BANDS):
        level, rest = 0, counts[band].sum() / 2
        while rest > counts[band, level]:
            level, rest = level + 1, rest - counts[band, level]
        noise[band] = ((level + rest / counts[band, level]) / LEVELS) ** 2
    for sample in range(len(spacing)):
        place = _band(spacing[sample])
        band = int(place)
        share = noise[band] + (place - band) * (noise[band + 1] - noise[band])
        tolerance[sample] = spacing[sample] * (TOLERANCE_IN_SPACINGS + TOLERANCE_IN_NOISE * share)


@kernel
def _compare_with_neighbours(
    points: Floats,
    normals: Floats,
    spacing: Floats,
    neighbours: Ints,
    oriented: bool,
    smoothed: Floats,
    bend: Floats,
    protrusion: Floats,
) -> None:
    for sample in range(len(points)):
        point, normal = at(points, sample), at(normals, sample)
        total, height, agreement, count = normal, 0.0, 0.0, 0
        for slot in range(neighbours.shape[1]):
            other = neighbours[sample, slot]
            if other == NONE:
                continue
            step, other_normal = minus(point, at(points, other)), at(normals, other)
            if not touch(step, 2.0 * spacing[sample]):
                continue
            cosine = dot(normal, other_normal)
            if cosine > SAME_FACE:
                total = plus(total, other_normal)
            elif cosine < -SAME_FACE and not oriented:
                total = minus(total, other_normal)
            height += dot(normal, step)
            agreement += abs(cosine)
            count += 1
        put(smoothed, sample, unit(total))
        share = 1 / max(count, 4)
        bend[sample] = 1 - agreement * share
        protrusion[sample] = height * share
