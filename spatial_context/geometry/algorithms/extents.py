"""How far sets of points reach: a cheap stand-in for their convex hulls."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from spatial_context.geometry import Floats, Ints
from spatial_context.geometry.algorithms.vectors import at
from spatial_context.geometry.parts import WAYS
from spatial_context.kernels import kernel

_ANGLES = np.linspace(0, 2 * np.pi, WAYS, endpoint=False)
COMPASS = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])
_Tables = tuple[Floats, Floats, Floats, Floats]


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
        return cls(*_reach_out(points, set_of_point, count))

    @classmethod
    def of_unions(cls, corners: Floats, spans: Floats, union_of: Ints, count: int) -> "Extents":
        """From sets' ``corners``, their (N, 2) bottoms and tops, and each one's union or -1."""
        return cls(*_unite(corners, spans, union_of, count))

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
        return _outline(self.reaches, self.corners, members)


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
def _of_nothing(count: int) -> _Tables:
    reaches, corners = np.full((count, WAYS), -np.inf), np.zeros((count, WAYS, 2))
    return reaches, corners, np.full(count, np.inf), np.full(count, -np.inf)


@kernel
def _reach_out(points: Floats, set_of: Ints, count: int) -> _Tables:
    reaches, corners, bottoms, tops = _of_nothing(count)
    for index in range(len(points)):
        owner, (x, y, z) = np.uintp(set_of[index]), at(points, index)
        for way in range(WAYS):
            reach = x * COMPASS[way, 0] + y * COMPASS[way, 1]
            if reach > reaches[owner, way]:
                reaches[owner, way], corners[owner, way, 0], corners[owner, way, 1] = reach, x, y
        bottoms[owner], tops[owner] = min(bottoms[owner], z), max(tops[owner], z)
    return reaches, corners, bottoms, tops


@kernel
def _unite(of_sets: Floats, spans: Floats, union_of: Ints, count: int) -> _Tables:
    reaches, corners, bottoms, tops = _of_nothing(count)
    for index, owner in enumerate(union_of):
        if owner < 0:
            continue
        for way in range(WAYS):
            x, y = of_sets[index, way, 0], of_sets[index, way, 1]
            reach = x * COMPASS[way, 0] + y * COMPASS[way, 1]
            if reach > reaches[owner, way]:
                reaches[owner, way], corners[owner, way, 0], corners[owner, way, 1] = reach, x, y
        bottoms[owner] = min(bottoms[owner], spans[index, 0])
        tops[owner] = max(tops[owner], spans[index, 1])
    return reaches, corners, bottoms, tops


@kernel
def _outline(reaches: Floats, corners: Floats, members: Ints) -> Floats:
    outline, count = np.empty((WAYS, 2)), 0
    for way in range(WAYS):
        farthest = members[0]
        for member in members:
            farthest = member if reaches[member, way] > reaches[farthest, way] else farthest
        x, y = corners[farthest, way, 0], corners[farthest, way, 1]
        repeated = False
        for earlier in range(count):
            repeated |= x == outline[earlier, 0] and y == outline[earlier, 1]
        if not repeated:
            outline[count, 0], outline[count, 1], count = x, y, count + 1
    return outline[:count]
