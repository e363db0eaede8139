"""A surface's front: the edge that faces the observer, held steady as they drive past."""

import cmath
import math
from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

from spatial_context.geometry import Floats, Support, Vector2
from spatial_context.geometry.scene import DEFAULT_FRONT

# Metres. A surface is the one seen before if it is at this height, and overlaps it.
_SAME_HEIGHT = 0.08
_REMEMBERED_SURFACES = 64
# Metres. What a desk is at least, in each direction, however little of it shows.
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
    front = -axis * (
        math.copysign(1, along) if abs(along) > abs(across) else math.copysign(1, across) * 1j
    )
    return front.real, front.imag


def _offset(values: list[float]) -> float:
    """Where the middle of a range lies, in half its extents."""
    low, high = min(values), max(values)
    return (low + high) / max(high - low, 2 * _LEAST_HALF_EXTENT)


@dataclass(eq=False)
class _Seen:
    height: float
    center: complex
    radius: float
    front: Vector2


class SteadyFronts:
    """`facing_front` for scans in one fixed frame.

    A surface keeps its front for as long as the observer stays on that side of it.
    """

    def __init__(self, state: Iterable[Sequence[float]] = ()) -> None:
        seen = (_Seen(z, complex(x, y), radius, (u, v)) for x, y, z, radius, u, v in state)
        self._seen = deque(seen, maxlen=_REMEMBERED_SURFACES)

    def state(self) -> list[list[float]]:
        return [
            [it.center.real, it.center.imag, it.height, it.radius, *it.front] for it in self._seen
        ]

    def __call__(self, support: Support, rows: Floats, observer: complex) -> Vector2:
        points = _extent(support, rows)
        if not points:
            return DEFAULT_FRONT
        xs, ys = [point.real for point in points], [point.imag for point in points]
        low, high = complex(min(xs), min(ys)), complex(max(xs), max(ys))
        center, radius = (low + high) / 2, max(abs(high - low) / 2, _LEAST_HALF_EXTENT)
        front = None
        if before := self._recall(support.height, center, radius):
            self._seen.remove(before)
            if ((observer - center) / complex(*before.front)).real > 0:
                front = before.front
        front = front or facing_front(support, rows, observer)
        self._seen.append(_Seen(support.height, center, radius, front))
        return front

    def _recall(self, height: float, center: complex, radius: float) -> _Seen | None:
        same = [
            seen
            for seen in self._seen
            if abs(seen.height - height) <= _SAME_HEIGHT
            and abs(seen.center - center) <= max(seen.radius, radius)
        ]
        return min(same, key=lambda seen: abs(seen.center - center), default=None)


def _extent(support: Support, rows: Floats) -> list[complex]:
    """Points that span the surface."""
    points = rows[:, :2] if support.outline is None else support.outline
    return [complex(x, y) for x, y in points.tolist()]
