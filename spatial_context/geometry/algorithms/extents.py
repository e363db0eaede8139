"""How far sets of points reach: a cheap stand-in for their convex hulls."""

from typing import NamedTuple

import numpy as np

from spatial_context.common.kernels import kernel
from spatial_context.geometry import Floats, Ints
from spatial_context.geometry.parts import WAYS

_ANGLES = np.linspace(0, 2 * np.pi, WAYS, endpoint=False)
COMPASS = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])


class Extents(NamedTuple):
    """The extents of K sets of points in an upright frame.

    Attributes:
        reaches: (K, 16) how far each set goes in each direction of `COMPASS`.
        corners: (K, 16, 2) the points that go so far, seen from above.
        bottoms, tops: (K,).
    """

    reaches: Floats
    corners: Floats
    bottoms: Floats
    tops: Floats

    @classmethod
    def of(cls, points: Floats, set_of_point: Ints, count: int) -> "Extents":
        """From (N, 3) float64 points and the int32 set of each."""
        return _extents(points[:, None], points.take((2, 2), axis=1), set_of_point, count)

    @classmethod
    def of_unions(cls, corners: Floats, spans: Floats, union_of: Ints, count: int) -> "Extents":
        """From sets' ``corners``, their (N, 2) bottoms and tops, and each one's union or -1."""
        return _extents(corners, spans, union_of, count)

    @property
    def lengths(self) -> Floats:
        """The greatest width of each, seen from above."""
        return widths(self.reaches).max(axis=1)

    @property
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
def _extents(places: Floats, spans: Floats, owners: Ints, count: int) -> Extents:
    """``places`` has a row for each item: its corner in each direction, or one point for all."""
    reaches, corners = np.full((count, WAYS), -np.inf), np.zeros((count, WAYS, 2))
    bottoms, tops = np.full(count, np.inf), np.full(count, -np.inf)
    for item in range(len(owners)):
        if owners[item] < 0:
            continue
        owner = np.uintp(owners[item])
        x, y = places[item, 0, 0], places[item, 0, 1]
        for way in range(WAYS):
            if places.shape[1] > 1:
                x, y = places[item, way, 0], places[item, way, 1]
            reach = x * COMPASS[way, 0] + y * COMPASS[way, 1]
            if reach > reaches[owner, way]:
                reaches[owner, way], corners[owner, way, 0], corners[owner, way, 1] = reach, x, y
        bottoms[owner] = min(bottoms[owner], spans[item, 0])
        tops[owner] = max(tops[owner], spans[item, 1])
    return Extents(reaches, corners, bottoms, tops)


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
