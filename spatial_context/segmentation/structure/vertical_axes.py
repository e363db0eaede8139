"""The axes that a scan's planes are level or plumb to. One end of one of them is up."""

import math

import numpy as np

from spatial_context.common.kernels import kernel
from spatial_context.geometry import Floats, Vector3
from spatial_context.geometry.algorithms.vectors import (
    ZERO,
    at,
    cross,
    dot,
    minus,
    plus,
    put,
    squared,
    times,
    unit,
)
from spatial_context.segmentation.patches.region_growing import Patches

LARGEST = 32  # Planes that propose axes.
DIRECTIONS = 4  # Distinct normals that are tried.
PARALLEL = math.cos(math.radians(8))
DISTINCT = math.cos(math.radians(5))
CORNER = 0.5  # Sine. Two walls that meet at a flatter angle do not show a vertical.
SLACK = math.sin(math.radians(7))  # A plane that is so far from level has a quarter of its weight.
WALL_WEIGHT = 0.1  # Chair backs and screens lean, and things stand on what is level.
DAMPING = 0.001  # Of all planes' weight. A lone wall leaves the axis free to turn about it.
STEPS = 4  # Of Gauss and Newton, in aligning an axis.
WELL_FITTED = 100  # Samples. A smaller patch's normal is unsure.
EXACT = math.sin(math.radians(2.5))  # A plane so near level or plumb fits an axis.


def weighted_normals(patches: Patches) -> tuple[Floats, Floats]:
    """Of the flat patches. Weights are nearly sizes, so it matters little where a plane was cut."""
    sizes = patches.sizes[: patches.flat]
    return patches.normals[: patches.flat], sizes * sizes / (sizes + WELL_FITTED)


@kernel
def candidate_axes(normals: Floats, weights: Floats, expected: Vector3) -> Floats:
    """Both ends of each axis, from the planes' normals. The first is the nearest to ``expected``.

    An axis is a normal that many planes share, or the edge in which two walls meet.
    """
    largest = np.argsort(-weights)[:LARGEST]
    normals, weights = normals[largest], weights[largest]
    shared = _shared_normals(normals, weights)
    proposals = [expected] + shared  # noqa: RUF005 (Numba cannot unpack a list)
    for second in range(1, min(len(shared), 3)):
        for first in range(second):
            proposals.append(cross(shared[first], shared[second]))
    for wall in shared[:1]:
        proposals.append(minus(expected, times(wall, dot(expected, wall))))

    axes, count = np.empty((2 * len(proposals), 3)), 0
    for proposal in proposals:
        if squared(proposal) < CORNER**2:
            continue
        axis = aligned_axis(normals, weights, unit(proposal))
        likeness = 0.0
        for other in range(0, count, 2):
            likeness = max(likeness, abs(dot(axis, at(axes, other))))
        if likeness < DISTINCT:
            put(axes, count, axis)
            put(axes, count + 1, times(axis, -1.0))
            count += 2
    return axes[:count]


@kernel
def aligned_axis(normals: Floats, weights: Floats, axis: Vector3) -> Vector3:
    """The nearby axis that the planes are best level or plumb to, by robust least squares."""
    damping = DAMPING * weights.sum() + 1e-9
    for _ in range(STEPS):
        east, north = perpendiculars(axis)
        xx, xy, yy, pull_x, pull_y = damping, 0.0, damping, 0.0, 0.0
        for plane in range(len(weights)):
            normal = at(normals, plane)
            x, y, z = dot(normal, east), dot(normal, north), dot(normal, axis)
            if z * z > 0.5:
                weight = weights[plane] * agreement(x * x + y * y)
                xx, yy = xx + weight, yy + weight
            else:
                weight = -WALL_WEIGHT * weights[plane] * agreement(z * z)
                xx, xy, yy = xx - weight * x * x, xy - weight * x * y, yy - weight * y * y
            pull_x, pull_y = pull_x + weight * z * x, pull_y + weight * z * y
        turn = plus(times(east, yy * pull_x - xy * pull_y), times(north, xx * pull_y - xy * pull_x))
        axis = unit(plus(axis, times(turn, 1 / (xx * yy - xy * xy))))
    return axis


@kernel
def shares_aligned_only(
    normals: Floats, weights: Floats, first: Vector3, second: Vector3
) -> tuple[float, float]:
    """The share of the planes that fit the first axis and not the second, and the reverse."""
    only_first = only_second = 0.0
    for plane in range(len(weights)):
        lead = _fit(at(normals, plane), first) - _fit(at(normals, plane), second)
        only_first += weights[plane] * max(lead, 0.0)
        only_second += weights[plane] * max(-lead, 0.0)
    return only_first / weights.sum(), only_second / weights.sum()


@kernel
def _fit(normal: Vector3, axis: Vector3) -> float:
    """Many a slope is plumb by chance, so that counts for less than being level."""
    rise = dot(normal, axis) ** 2
    return math.exp((rise - 1) / EXACT**2) + 0.05 * math.exp(-rise / EXACT**2)


@kernel
def perpendiculars(axis: Vector3) -> tuple[Vector3, Vector3]:
    first = unit(cross(axis, (1.0, 0.0, 0.0) if abs(axis[0]) < 0.7 else (0.0, 1.0, 0.0)))
    return first, cross(axis, first)


@kernel
def agreement(squared_sine: float) -> float:
    """Geman and McClure's weight, of a plane that is so far from level or plumb."""
    return 1 / (1 + squared_sine / SLACK**2) ** 2


@kernel
def _shared_normals(normals: Floats, weights: Floats) -> list[Vector3]:
    """The directions that most planes face or face away from, the most common first."""
    weights, shared = weights.copy(), [ZERO][:0]  # An empty list whose type Numba knows.
    for _ in range(DIRECTIONS):
        best, most = ZERO, 0.0
        for plane in range(len(weights)):
            normal, total = at(normals, plane), ZERO
            for other in range(len(weights)):
                cosine = dot(normal, at(normals, other))
                if abs(cosine) > PARALLEL:
                    total = plus(total, times(at(normals, other), weights[other] * cosine))
            if squared(total) > most:
                best, most = unit(total), squared(total)
        if most == 0:
            break
        shared.append(best)
        for plane in range(len(weights)):
            weights[plane] *= abs(dot(best, at(normals, plane))) < PARALLEL
    return shared
