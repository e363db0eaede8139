"""The shape of the surface around each sample, and the sensor's noise there."""

import math
from typing import NamedTuple

import numpy as np

from spatial_context.common.kernels import kernel
from spatial_context.geometry import Floats
from spatial_context.geometry.algorithms.vectors import at, dot, minus, plus, put, unit
from spatial_context.segmentation.sampling.samples import NONE, Samples, touch

SAME_FACE = 0.7  # Cosine. Normals that differ by more are not averaged, so edges stay sharp.
TOLERANCE_IN_SPACINGS = 0.3
TOLERANCE_IN_NOISE = 5.0
# Noise grows with range, so it is measured in a histogram with a row for each band of spacing
# and a column for each level of protrusion. Both axes go by the square root.
BANDS, BANDS_PER_ROOT, LEVELS = 16, 50, 48
# Each band lends a little of its counts to the others, for those that have few samples.
_BLUR = 0.05 ** np.abs(np.arange(BANDS)[:, None] - np.arange(BANDS))


class LocalShape(NamedTuple):
    """For each of N samples, as float32.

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
    normals, bend, protrusion = _compare_with_neighbours(samples)
    histogram = _BLUR @ _noise_histogram(samples.spacing, protrusion)
    return LocalShape(normals, bend, protrusion, _tolerances(samples.spacing, histogram))


@kernel
def _compare_with_neighbours(samples: Samples) -> tuple[Floats, Floats, Floats]:
    """Each sample's smoothed normal, bend and protrusion."""
    points, normals, neighbours = samples.points, samples.normals, samples.neighbours
    smoothed = np.empty_like(normals)
    bend, protrusion = np.empty_like(samples.spacing), np.empty_like(samples.spacing)
    for sample in range(len(points)):
        point, normal = at(points, sample), at(normals, sample)
        total, height, agreement, count = normal, 0.0, 0.0, 0
        for slot in range(neighbours.shape[1]):
            other = neighbours[sample, slot]
            if other == NONE:
                continue
            step, other_normal = minus(point, at(points, other)), at(normals, other)
            if not touch(step, 2.0 * samples.spacing[sample]):
                continue
            cosine = dot(normal, other_normal)
            if cosine > SAME_FACE:
                total = plus(total, other_normal)
            elif cosine < -SAME_FACE and not samples.has_viewpoint:
                total = minus(total, other_normal)
            height += dot(normal, step)
            agreement += abs(cosine)
            count += 1
        put(smoothed, sample, unit(total))
        share = 1 / max(count, 4)
        bend[sample] = 1 - agreement * share
        protrusion[sample] = height * share
    return smoothed, bend, protrusion


@kernel
def _noise_histogram(spacing: Floats, protrusion: Floats) -> Floats:
    counts = np.zeros((BANDS, LEVELS))
    for sample in range(len(spacing)):
        level = LEVELS * math.sqrt(abs(protrusion[sample]) / (spacing[sample] + 1e-9))
        counts[round(_band(spacing[sample])), int(min(level, LEVELS - 1))] += 1
    return counts


@kernel
def _tolerances(spacing: Floats, histogram: Floats) -> Floats:
    """The noise is the median protrusion in each band, and is interpolated between the bands."""
    noise, tolerance = np.empty(BANDS), np.empty_like(spacing)
    for band, counts in enumerate(histogram):
        level, rest = 0, counts.sum() / 2
        while rest > counts[level]:
            level, rest = level + 1, rest - counts[level]
        noise[band] = ((level + rest / counts[level]) / LEVELS) ** 2
    for sample in range(len(spacing)):
        place = _band(spacing[sample])
        band = int(place)
        share = noise[band] + (place - band) * (noise[band + 1] - noise[band])
        tolerance[sample] = spacing[sample] * (TOLERANCE_IN_SPACINGS + TOLERANCE_IN_NOISE * share)
    return tolerance


@kernel
def _band(spacing: float) -> float:
    return min(BANDS_PER_ROOT * math.sqrt(spacing), BANDS - 1.001)
