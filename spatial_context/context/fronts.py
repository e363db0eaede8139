"""A surface's front: the edge that faces the observer, held steady as they drive past."""

import math
from collections import deque
from dataclasses import dataclass

import numpy as np

from spatial_context.geometry.arrays import Floats, Vector2
from spatial_context.geometry.scene import DEFAULT_FRONT, Support

# Metres. A surface is the one seen before if it is at this height, and overlaps it.
_SAME_HEIGHT = 0.08
_REMEMBERED_SURFACES = 64
# Metres. What a desk is at least, in each direction, however little of it shows.
_LEAST_HALF_EXTENT = 0.3


def facing_front(support: Support, rows: Floats, observer: Floats) -> Vector2:
    """The outward normal of the edge that the observer is before.

    Args:
        rows: `box_rows` of what stands on the support. Things are put down square to its
            edges, so they show its axes even where the view cuts its outline short.
        observer: x and y.
    """
    points = _extent(support, rows)
    if not len(points):
        return DEFAULT_FRONT
    # Directions a quarter turn apart coincide once their angles are multiplied by four.
    votes = np.sum((rows[:, 3] - rows[:, 4]) ** 2 * np.exp(4j * rows[:, 6]))
    if support.outline is not None and len(support.outline):
        corners = support.outline[:, 0] + 1j * support.outline[:, 1]
        edges = np.diff(corners, append=corners[0])
        votes += np.sum(np.abs(edges) ** 2 * np.exp(4j * np.angle(edges))) / len(edges)
    angles = np.angle(votes) / 4 + np.arange(4) * (math.pi / 2)
    normals = np.column_stack([np.cos(angles), np.sin(angles)])
    along = (points - observer) @ normals.T
    far, near = along.min(axis=0), along.max(axis=0)
    # In half extents, so that from a corner the long edge wins.
    beyond = -(far + near) / np.maximum(near - far, 2 * _LEAST_HALF_EXTENT)
    x, y = normals[np.argmax(beyond)].tolist()
    return x, y


@dataclass(eq=False)
class _Seen:
    height: float
    center: Floats
    radius: float
    front: Vector2


class SteadyFronts:
    """`facing_front` for scans in one fixed frame.

    A surface keeps its front for as long as the observer stays on that side of it.
    """

    def __init__(self) -> None:
        self._seen: deque[_Seen] = deque(maxlen=_REMEMBERED_SURFACES)

    def __call__(self, support: Support, rows: Floats, observer: Floats) -> Vector2:
        points = _extent(support, rows)
        if not len(points):
            return DEFAULT_FRONT
        low, high = points.min(axis=0), points.max(axis=0)
        center, radius = (low + high) / 2, max(math.dist(low, high) / 2, _LEAST_HALF_EXTENT)
        front = None
        if before := self._recall(support.height, center, radius):
            self._seen.remove(before)
            if np.dot(before.front, observer - center) > 0:
                front = before.front
        front = front or facing_front(support, rows, observer)
        self._seen.append(_Seen(support.height, center, radius, front))
        return front

    def _recall(self, height: float, center: Floats, radius: float) -> _Seen | None:
        same = [
            seen
            for seen in self._seen
            if abs(seen.height - height) <= _SAME_HEIGHT
            and math.dist(seen.center, center) <= max(seen.radius, radius)
        ]
        return min(same, key=lambda seen: math.dist(seen.center, center), default=None)


def _extent(support: Support, rows: Floats) -> Floats:
    """(N, 2) points that span the surface."""
    has_outline = support.outline is not None and len(support.outline)
    return np.asarray(support.outline if has_outline else rows[:, :2])
