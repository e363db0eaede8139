"""How far sets of points reach: a cheap stand-in for their convex hulls."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from spatial_context.geometry.arrays import Floats, Ints
from spatial_context.kernels import kernel

WAYS = 16
_ANGLES = np.linspace(0, 2 * np.pi, WAYS, endpoint=False)
COMPASS = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])


@dataclass(frozen=True, eq=False)
class Extents:
    """The extents of K sets of points in an upright frame.

    Attributes:
        reaches: (K, 16) how far each set goes in each direction of `COMPASS`.
        corners: (K, 16, 2) the points that go so far, seen from above.
        bottoms: (K,).
        tops: (K,).
    """

    reaches: Floats
    corners: Floats
    bottoms: Floats
    tops: Floats

    @classmethod
    def of(cls, points: Floats, set_of_point: Ints, count: int) -> "Extents":
        """From (N, 3) float64 points and the int32 set of each."""
        reaches, corners = np.full((count, WAYS), -np.inf), np.zeros((count, WAYS, 2))
        bottoms, tops = np.full(count, np.inf), np.full(count, -np.inf)
        _reach_out(points, set_of_point, reaches, corners, bottoms, tops)
        return cls(reaches, corners, bottoms, tops)

    @cached_property
    def lengths(self) -> Floats:
        """The greatest width of each, seen from above."""
        return widths(self.reaches).max(axis=1)

    @cached_property
    def breadths(self) -> Floats:
        """The least width of each, seen from above."""
        return widths(self.reaches).min(axis=1)

    def outline(self, members: Ints) -> Floats:
        """The convex outline, counter-clockwise, around some of the sets."""
        farthest = members[self.reaches[members].argmax(axis=0)]
        outline = self.corners[farthest, np.arange(WAYS)]
        distinct = (outline != outline[np.arange(-1, WAYS - 1)]).any(axis=1)
        return outline[distinct] if distinct.any() else outline[:1]


def widths(reaches: Floats) -> Floats:
    """(..., 8) widths along the axes of the compass, from (..., 16) reaches."""
    return reaches[..., : WAYS // 2] + reaches[..., WAYS // 2 :]


@kernel
def gap_between(reaches: Floats, a: int, b: int) -> float:
    """How far apart two sets are, seen from above. Negative where they overlap."""
    gap = -np.inf
    for way in range(WAYS):
        gap = max(gap, -reaches[a, way] - reaches[b, (way + WAYS // 2) % WAYS])
    return gap


@kernel
def _reach_out(
    points: Floats, set_of: Ints, reaches: Floats, corners: Floats, bottoms: Floats, tops: Floats
) -> None:
    for index in range(len(points)):
        owner, x, y, z = set_of[index], points[index, 0], points[index, 1], points[index, 2]
        for way in range(WAYS):
            reach = x * COMPASS[way, 0] + y * COMPASS[way, 1]
            if reach > reaches[owner, way]:
                reaches[owner, way], corners[owner, way, 0], corners[owner, way, 1] = reach, x, y
        bottoms[owner], tops[owner] = min(bottoms[owner], z), max(tops[owner], z)
