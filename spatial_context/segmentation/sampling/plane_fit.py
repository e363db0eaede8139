"""Planes fitted to running sums of points, inside kernels."""

from typing import TypeAlias

from spatial_context.common.kernels import kernel
from spatial_context.geometry import Vector3
from spatial_context.geometry.algorithms.vectors import (
    ZERO,
    cross,
    dot,
    minus,
    plus,
    squared,
    times,
    unit,
)

# The sum of some points, and the three rows of the sum of their outer products.
Moments: TypeAlias = tuple[Vector3, Vector3, Vector3, Vector3]
NO_MOMENTS = (ZERO, ZERO, ZERO, ZERO)


@kernel
def with_point(moments: Moments, point: Vector3) -> Moments:
    total, x, y, z = moments
    return (
        plus(total, point),
        plus(x, times(point, point[0])),
        plus(y, times(point, point[1])),
        plus(z, times(point, point[2])),
    )


@kernel
def fitted_normal(moments: Moments, count: int, guess: Vector3) -> Vector3:
    """The direction of least spread, on the side of ``guess``, which stands if there is none.

    The adjugate of the scatter matrix is dominated by that direction, so one step of
    inverse iteration from its largest row is enough.
    """
    total, x, y, z = moments
    mean = times(total, 1 / count)
    x = minus(x, times(mean, total[0]))
    y = minus(y, times(mean, total[1]))
    z = minus(z, times(mean, total[2]))
    first, second, third = cross(y, z), cross(z, x), cross(x, y)
    row = first if first[0] > second[1] else second
    if third[2] > max(first[0], second[1]):
        row = third
    if squared(row) <= 1e-5 * (x[0] + y[1] + z[2]) ** 4:
        return guess
    normal = unit((dot(first, row), dot(second, row), dot(third, row)))
    return normal if dot(normal, guess) >= 0 else times(normal, -1.0)
