"""Patches: connected samples of one colour, nearly in one plane. A curved surface is several."""

import math
from dataclasses import dataclass

import numpy as np

from spatial_context.geometry import Bytes, Floats, Ints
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
from spatial_context.kernels import kernel
from spatial_context.segmentation.sampling.plane_fit import NO_MOMENTS, fitted_normal, with_point
from spatial_context.segmentation.sampling.samples import NONE, LocalShape, Samples, touch

MAX_TURN = math.cos(math.radians(24))  # Between a sample's normal and its patch's.
QUIET, TURN_PER_NOISE = 0.72, 0.33  # Past this tolerance in spacings, normals may turn further.
GRAZING_REACH, RIM_REACH = 3.0, 1.5  # Times the usual, where a plane vouches for the link.
FEWEST_FLAT = 8  # Samples. A smaller patch has no plane to speak of.
FEWEST_ROUGH = 3  # Samples. Fewer that touch nothing else are mixed pixels or strays.
FEWEST_FITTED = 64  # Samples. From here a fitted plane is truer than the mean normal.
CORE_TOLERANCE, RIM_TOLERANCE = 0.85, 1.3  # Edges are rounded, so a rim may leave its plane.
MAX_CONTRAST = 0.18  # Between a sample's tint and its patch's. It parts a picture from its wall.
RIM_ROUNDS = 3
_RELEASED = -2


@dataclass(frozen=True, eq=False)
class Patches:
    """P patches. The first ``flat`` have planes; the others are whatever lay between those.

    Attributes:
        of_sample: (N,) int32 patch of each sample, or `NONE`.
        rim: The samples that lie at the edge of their patch.
        sizes: (P,) samples in each.
        centers: (P, 3).
        normals: (P, 3).
        spacing: (P,) mean of the samples'.
        tolerance, bend, protrusion: (P,) likewise.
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

    def __len__(self) -> int:
        return len(self.sizes)


def find_patches(samples: Samples, shape: LocalShape, colors: Bytes) -> Patches:
    """Grow planes from the flattest samples, widen them to the edges, and gather the rest."""
    points, spacing, neighbours = samples.points, samples.spacing, samples.neighbours
    of_sample = np.full(len(samples), NONE, np.int32)
    queue = np.empty(len(samples), np.int32)
    centers, normals = np.zeros((2, len(samples) // FEWEST_ROUGH + 1, 3))
    flattest_first = (np.sqrt(np.abs(shape.bend)) * 255).astype(np.uint8).argsort(kind="stable")
    flat = _grow_planes(
        points, shape.normals, spacing, shape.tolerance, neighbours, flattest_first, colors,
        samples.viewpoint is not None, queue, of_sample, centers, normals,
    )  # fmt: skip
    for _ in range(RIM_ROUNDS):
        loose = np.flatnonzero(of_sample < 0)
        _widen(
            points, spacing, shape.tolerance, neighbours, centers, normals, loose, of_sample, queue
        )
        of_sample[loose] = queue[: len(loose)]
    count = _gather(
        points, spacing, neighbours, np.flatnonzero(of_sample < 0), flat, queue, of_sample
    )
    np.maximum(of_sample, NONE, out=of_sample)

    sums = np.zeros((count, 11))
    on_rims = _sum_up(
        points, shape.normals, spacing, shape.tolerance, shape.bend, shape.protrusion, neighbours,
        of_sample, flat, sums, queue,
    )  # fmt: skip
    means = sums / sums[:, 8:9]
    centers[flat:count] = means[flat:, :3]
    normals[flat:count] = means[flat:, 3:6] / (lengths(means[flat:, 3:6])[:, None] + 1e-9)
    sizes = sums[:, 8].astype(np.int64)
    return Patches(
        of_sample,
        queue[:on_rims],
        sizes,
        centers[:count],
        normals[:count],
        means[:, 6],
        means[:, 7],
        means[:, 9],
        means[:, 10],
        flat,
    )


@kernel
def _grow_planes(
    points: Floats,
    normals: Floats,
    spacing: Floats,
    tolerance: Floats,
    neighbours: Ints,
    seeds: Ints,
    colors: Bytes,
    oriented: bool,
    queue: Ints,
    patch_of: Ints,
    patch_centers: Floats,
    patch_normals: Floats,
) -> int:
    """Flood from each free seed, refitting the plane whenever the patch has grown by half."""
    patch = 0
    for seed in seeds:
        if patch_of[seed] != NONE:
            continue
        center = origin = at(points, seed)
        normal = normal_sum = at(normals, seed)
        color = opponent_color(colors, seed)
        patch_of[seed], queue[0] = patch, seed
        moments, done, size, refit_at = NO_MOMENTS, 0, 1, 4
        while done < size:
            sample = queue[done]
            point = at(points, sample)
            moments, done = with_point(moments, minus(point, origin)), done + 1
            color = plus(color, times(minus(opponent_color(colors, sample), color), 1 / done))
            for slot in range(neighbours.shape[1]):
                other = neighbours[sample, slot]
                if other == NONE or patch_of[other] >= 0:
                    continue
                other_point, other_normal = at(points, other), at(normals, other)
                cosine = dot(other_normal, normal)
                noisiness = max(tolerance[other] / spacing[other] - QUIET, 0.0)
                if (
                    (cosine if oriented else abs(cosine)) > MAX_TURN - TURN_PER_NOISE * noisiness
                    and abs(dot(minus(other_point, center), normal))
                    < CORE_TOLERANCE * tolerance[other]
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
            put(patch_centers, patch, center)
            put(patch_normals, patch, normal)
            patch += 1
    return patch


@kernel
def _widen(
    points: Floats,
    spacing: Floats,
    tolerance: Floats,
    neighbours: Ints,
    patch_centers: Floats,
    patch_normals: Floats,
    loose: Ints,
    patch_of: Ints,
    chosen: Ints,
) -> None:
    """Choose for each loose sample the adjoining patch whose plane passes nearest."""
    for place in range(len(loose)):
        sample = loose[place]
        point, nearest = at(points, sample), RIM_TOLERANCE * tolerance[sample]
        chosen[place] = NONE
        for slot in range(neighbours.shape[1]):
            other = neighbours[sample, slot]
            if other == NONE or patch_of[other] < 0:
                continue
            patch = patch_of[other]
            off = abs(dot(minus(point, at(patch_centers, patch)), at(patch_normals, patch)))
            if off < nearest and touch(
                minus(point, at(points, other)), RIM_REACH * spacing[sample]
            ):
                nearest, chosen[place] = off, patch


@kernel
def _gather(
    points: Floats,
    spacing: Floats,
    neighbours: Ints,
    loose: Ints,
    patch: int,
    queue: Ints,
    patch_of: Ints,
) -> int:
    """Make a patch of each group of loose samples that touch."""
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
                if touch(minus(at(points, sample), at(points, other)), 1.0 * spacing[sample]):
                    patch_of[other], queue[size], size = patch, other, size + 1
        if size < FEWEST_ROUGH:
            for place in range(size):
                patch_of[queue[place]] = _RELEASED
        else:
            patch += 1
    return patch


@kernel
def _sum_up(
    points: Floats,
    normals: Floats,
    spacing: Floats,
    tolerance: Floats,
    bend: Floats,
    protrusion: Floats,
    neighbours: Ints,
    patch_of: Ints,
    flat: int,
    sums: Floats,
    rim: Ints,
) -> int:
    """Add up what each patch takes the mean of, and list the samples on the rims."""
    count = 0
    for sample in range(len(points)):
        patch = patch_of[sample]
        if patch == NONE:
            continue
        if patch >= flat:
            for axis in range(3):
                sums[patch, axis] += points[sample, axis]
                sums[patch, 3 + axis] += normals[sample, axis]
        sums[patch, 6] += spacing[sample]
        sums[patch, 7] += tolerance[sample]
        sums[patch, 8] += 1
        sums[patch, 9] += bend[sample]
        sums[patch, 10] += protrusion[sample]
        outer = sums[patch, 8] == 1
        for slot in range(neighbours.shape[1]):
            other = neighbours[sample, slot]
            outer |= (other == NONE) | (patch_of[other] != patch)
        rim[count] = sample
        count += outer
    return count
