"""A surface's front: the edge that faces the observer, held steady as they drive past."""

import cmath
import math
from collections import deque
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

from spatial_context.geometry import Floats, Support, Vector2
from spatial_context.geometry.scene import DEFAULT_FRONT

# Metres. A surface is the one seen before if it is at this height, and overlaps it.
_SAME_HEIGHT = 0.08
_REMEMBERED_SURFACES = 64
# Metres. A desk is taken to reach this far from its middle, however little of it shows.
_LEAST_HALF_EXTENT = 0.3


def facing_front(support: Support, rows: Floats, observer: complex) -> Vector2:
    """The outward normal of the edge that the observer is before.

    Args:
        rows: `box_rows` of what stands on the support. Things are put down square to its
            edges, so they show its axes even where the view cuts its outline short.
        observer: x + iy.
    """
    points = _extent(support, rows)
    if not points:
        return DEFAULT_FRONT
    # Directions a quarter turn apart coincide once their angles are multiplied by four.
    votes = sum(cmath.rect((row[3] - row[4]) ** 2, 4 * row[6]) for row in rows.tolist())
    if support.outline is not None:
        edges = [end - start for start, end in pairwise(points + points[:1])]
        votes += sum(edge**4 / abs(edge) ** 2 / len(edges) for edge in edges if edge)
    axis = cmath.rect(1, cmath.phase(votes) / 4)
    seen = [(point - observer) / axis for point in points]
    # In half extents, so that from a corner the long edge wins.
    along, across = _offset([point.real for point in seen]), _offset([point.imag for point in seen])
    away = math.copysign(1, along) if abs(along) > abs(across) else math.copysign(1, across) * 1j
    front = -axis * away
    return front.real, front.imag


def _offset(values: list[float]) -> float:
    """Where the middle of a range lies, in half its extents."""
    low, high = min(values), max(values)
    return (low + high) / max(high - low, 2 * _LEAST_HALF_EXTENT)


class _TrackedSurface(NamedTuple):
    x: float
    y: float
    height: float
    radius: float
    front_x: float
    front_y: float

    def distance(self, point: complex) -> float:
        return abs(complex(self.x, self.y) - point)


class FrontTracker:
    """`facing_front` for scans in one fixed frame.

    A surface keeps its front for as long as the observer stays on that side of it.
    """

    def __init__(self, state: Iterable[Sequence[float]] = ()) -> None:
        self._surfaces = deque(map(_TrackedSurface._make, state), maxlen=_REMEMBERED_SURFACES)

    def state(self) -> list[list[float]]:
        """The argument that makes this tracker again, as plain data."""
        return [list(surface) for surface in self._surfaces]

    def front(self, support: Support, rows: Floats, observer: complex) -> Vector2:
        points = _extent(support, rows)
        if not points:
            return DEFAULT_FRONT
        xs, ys = [point.real for point in points], [point.imag for point in points]
        low, high = complex(min(xs), min(ys)), complex(max(xs), max(ys))
        center, radius = (low + high) / 2, max(abs(high - low) / 2, _LEAST_HALF_EXTENT)
        matches = [
            surface
            for surface in self._surfaces
            if abs(surface.height - support.height) <= _SAME_HEIGHT
            and surface.distance(center) <= max(surface.radius, radius)
        ]
        front = None
        if matches:
            before = min(matches, key=lambda surface: surface.distance(center))
            self._surfaces.remove(before)
            if ((observer - center) / complex(before.front_x, before.front_y)).real > 0:
                front = before.front_x, before.front_y
        front = front or facing_front(support, rows, observer)
        self._surfaces.append(
            _TrackedSurface(center.real, center.imag, support.height, radius, *front)
        )
        return front


def _extent(support: Support, rows: Floats) -> list[complex]:
    """Points that span the surface."""
    points = rows[:, :2] if support.outline is None else support.outline
    return [complex(x, y) for x, y in points.tolist()]
