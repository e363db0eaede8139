"""Patches: connected samples of one colour, nearly in one plane. A curved surface is several."""

import math
from typing import NamedTuple

import numpy as np

from spatial_context.common.kernels import add_to_row, kernel
from spatial_context.geometry import Floats, Ints
from spatial_context.geometry.algorithms.opponent_colors import opponent_color
from spatial_context.geometry.algorithms.vectors import (
    at,
    dot,
    lengths,
    minus,
    plus,
    put,
    squared,
    times,
    unit,
)
from spatial_context.segmentation.patches.local_shape import LocalShape
from spatial_context.segmentation.sampling.plane_fit import NO_MOMENTS, fitted_normal, with_point
from spatial_context.segmentation.sampling.samples import NONE, Samples, touch, unsigned

MAX_TURN = math.cos(math.radians(24))  # Between a sample's normal and its patch's.
QUIET, TURN_PER_NOISE = 0.72, 0.33  # Past this tolerance in spacings, normals may turn further.
# Samples in one plane touch at so many times the usual distance, since it may be seen at a slant.
GRAZING_REACH, RIM_REACH = 3.0, 1.5
FEWEST_FLAT = 8  # Samples. A smaller patch has no plane to speak of.
FEWEST_ROUGH = 3  # Samples. Fewer that touch nothing else are mixed pixels or strays.
FEWEST_FITTED = 64  # Samples. From here a fitted plane is truer than the mean normal.
CORE_TOLERANCE, RIM_TOLERANCE = 0.85, 1.3  # Edges are rounded, so a rim may leave its plane.
MAX_CONTRAST = 0.18  # Between a sample's colour and its patch's. It parts a picture from its wall.
RIM_ROUNDS = 3
_RELEASED = -2  # A sample whose patch came out too small. It may join another, but seeds none.


class Patches(NamedTuple):
    """P patches. The first ``flat`` have planes; the others are whatever lay between those.

    Attributes:
        of_sample: (N,) int32 patch of each sample, or `NONE`.
        rim: The samples that lie at the edge of their patch.
        sizes: (P,) samples in each.
        centers, normals: (P, 3).
        spacing, tolerance, bend, protrusion: (P,) means of the samples'.
    """

    of_sample: Ints
    rim: Ints
    sizes: Ints
    centers: Floats
    normals: Floats
    spacing: Floats
    tolerance: Floats
    bend: Floats
    protrusion: Floats
    flat: int


def find_patches(samples: Samples, shape: LocalShape) -> Patches:
    """Grow planes from the flattest samples, widen them to the edges, and cluster the rest."""
    patch_of = np.full(len(samples.points), NONE, np.int32)
    flattest_first = (np.sqrt(np.abs(shape.bend)) * 255).astype(np.uint8).argsort(kind="stable")
    centers, normals = _grow_planes(samples, shape, flattest_first, patch_of)
    loose, flat = _widen_planes(samples, shape, centers, normals, patch_of), len(centers)
    count = _cluster_rest(samples, loose, flat, patch_of)
    np.maximum(patch_of, NONE, out=patch_of)

    sums, rim = _sums_and_rim(samples, shape, patch_of, flat, count)
    sizes, means = sums[:, 0].astype(np.int64), sums / sums[:, :1]
    spacing, tolerance, bend, protrusion = means[:, 1:5].T.copy()
    rough_centers, rough_normals = means[flat:, 5:8], means[flat:, 8:]
    centers = np.vstack([centers, rough_centers])
    normals = np.vstack([normals, rough_normals / (lengths(rough_normals)[:, None] + 1e-9)])
    return Patches(
        patch_of, rim, sizes, centers, normals, spacing, tolerance, bend, protrusion, flat
    )


@kernel
def _grow_planes(
    samples: Samples, shape: LocalShape, seeds: Ints, patch_of: Ints
) -> tuple[Floats, Floats]:
    """Flood from each free seed, and give the centres and normals of the planes.

    A plane is fitted anew whenever its patch has grown by half.
    """
    points, neighbours, colors = samples.points, samples.neighbours, samples.colors
    spacing, tolerance, oriented = samples.spacing, shape.tolerance, samples.has_viewpoint
    centers = np.empty((len(points) // FEWEST_FLAT, 3))
    normals, queue, patch = np.empty_like(centers), np.empty_like(patch_of), 0
    for seed in seeds:
        if patch_of[seed] != NONE:
            continue
        center = origin = at(points, seed)
        normal = normal_sum = at(shape.normals, seed)
        color = opponent_color(colors, seed)
        patch_of[seed], queue[0] = patch, seed
        moments, done, size, refit_at = NO_MOMENTS, 0, 1, 4
        while done < size:
            sample = unsigned(queue[done])
            point = at(points, sample)
            moments, done = with_point(moments, minus(point, origin)), done + 1
            color = plus(color, times(minus(opponent_color(colors, sample), color), 1 / done))
            for slot in range(neighbours.shape[1]):
                other = unsigned(neighbours[sample, slot])
                if neighbours[sample, slot] == NONE or patch_of[other] >= 0:
                    continue
                other_point, other_normal = at(points, other), at(shape.normals, other)
                cosine = dot(other_normal, normal)
                noisiness = max(tolerance[other] / spacing[other] - QUIET, 0.0)
                off_plane = abs(dot(minus(other_point, center), normal))
                if (
                    (cosine if oriented else abs(cosine)) > MAX_TURN - TURN_PER_NOISE * noisiness
                    and off_plane < CORE_TOLERANCE * tolerance[other]
                    and squared(minus(opponent_color(colors, other), color)) < MAX_CONTRAST**2
                    and touch(minus(other_point, point), GRAZING_REACH * spacing[other])
                ):
                    patch_of[other], queue[size], size = patch, other, size + 1
                    normal_sum = plus(normal_sum, times(other_normal, cosine))
            if done in (refit_at, size):
                center, normal = plus(origin, times(moments[0], 1 / done)), unit(normal_sum)
                if done >= FEWEST_FITTED:
                    normal = fitted_normal(moments, done, normal)
                refit_at = done + done // 2 + 1
        if size < FEWEST_FLAT:
            for place in range(size):
                patch_of[queue[place]] = _RELEASED
        else:
            put(centers, patch, center)
            put(normals, patch, normal)
            patch += 1
    return centers[:patch], normals[:patch]


@kernel
def _widen_planes(
    samples: Samples, shape: LocalShape, centers: Floats, normals: Floats, patch_of: Ints
) -> Ints:
    """Give loose samples to the adjoining patch whose plane passes nearest. Returns those left."""
    points, neighbours = samples.points, samples.neighbours
    loose: Ints = np.flatnonzero(patch_of < 0)
    for _ in range(RIM_ROUNDS):
        chosen = np.full(len(loose), NONE, np.int32)
        for place, sample in enumerate(loose):
            point, nearest = at(points, sample), RIM_TOLERANCE * shape.tolerance[sample]
            reach = RIM_REACH * samples.spacing[sample]
            for slot in range(neighbours.shape[1]):
                other = neighbours[sample, slot]
                if other == NONE or patch_of[other] < 0:
                    continue
                patch = patch_of[other]
                off_plane = abs(dot(minus(point, at(centers, patch)), at(normals, patch)))
                if off_plane < nearest and touch(minus(point, at(points, other)), reach):
                    nearest, chosen[place] = off_plane, patch
        for place, sample in enumerate(loose):
            patch_of[sample] = chosen[place]
        loose = loose[chosen == NONE]
    return loose


@kernel
def _cluster_rest(samples: Samples, loose: Ints, patch: int, patch_of: Ints) -> int:
    """Make each group of touching loose samples a patch, from ``patch`` on. Gives the total."""
    points, neighbours, queue = samples.points, samples.neighbours, np.empty_like(loose)
    for seed in loose:
        if patch_of[seed] != NONE:
            continue
        patch_of[seed], queue[0] = patch, seed
        done, size = 0, 1
        while done < size:
            sample, done = queue[done], done + 1
            for slot in range(neighbours.shape[1]):
                other = neighbours[sample, slot]
                if other == NONE or patch_of[other] != NONE:
                    continue
                if touch(minus(at(points, sample), at(points, other)), samples.spacing[sample]):
                    patch_of[other], queue[size], size = patch, other, size + 1
        if size < FEWEST_ROUGH:
            for place in range(size):
                patch_of[queue[place]] = _RELEASED
        else:
            patch += 1
    return patch


@kernel
def _sums_and_rim(
    samples: Samples, shape: LocalShape, patch_of: Ints, flat: int, count: int
) -> tuple[Floats, Ints]:
    """Add up what each patch takes the mean of, and list the samples on the rims.

    The sums are of 1, spacing, tolerance, bend and protrusion; and for the patches that have
    no plane, of points and normals.
    """
    sums, rim, on_rims = np.zeros((count, 11)), np.empty_like(patch_of), 0
    for sample in range(len(patch_of)):
        patch = patch_of[sample]
        if patch == NONE:
            continue
        local = shape.tolerance[sample], shape.bend[sample], shape.protrusion[sample]
        add_to_row(sums, patch, 0, (1.0, samples.spacing[sample], *local))
        if patch >= flat:
            add_to_row(sums, patch, 5, at(samples.points, sample) + at(shape.normals, sample))
        outer = sums[unsigned(patch), 0] == 1  # Even a closed surface has one sample on its rim.
        for slot in range(samples.neighbours.shape[1]):
            other = samples.neighbours[sample, slot]
            outer |= (other == NONE) | (patch_of[other] != patch)
        rim[unsigned(on_rims)] = sample
        on_rims += outer
    return sums, rim[:on_rims]
