"""Intrinsic Frame of Reference Calculi (Thippur et al., section III).

In a landmark's frame, with length l along its principal face, *front* and *behind* are the
strips |x| <= 1.5 l beyond that face and its opposite. *Left* and *right* are the rest, as
seen by someone who looks at the principal face. With the overlap, the four sum to 1.
"""

import math

import numpy as np

from spatial_context.common.kernels import kernel
from spatial_context.context.layout.arrangement import LENGTH, WIDTH, YAW, X, Y
from spatial_context.geometry import Floats, Ints

BEHIND, FRONT, LEFT, RIGHT, NEAR_PROJECTED, NEAR_DIAGONAL, OVERLAP = range(7)
# The features that are shares of the trajector's footprint.
FIELDS = [BEHIND, FRONT, LEFT, RIGHT, OVERLAP]
_FAR = 1e9

# A rectangle as its centre, then the vectors from there to the middles of two adjacent sides.
_Rectangle = tuple[float, float, float, float, float, float]


def relations(layout: Floats) -> Floats:
    """(N, N, 7): the IFRC vector from each landmark (row) to each trajector (column)."""
    count = len(layout)
    landmarks, trajectors = np.divmod(np.arange(count * count), max(count, 1))
    return pair_relations(layout, landmarks, trajectors).reshape(count, count, 7)


def pair_relations(layout: Floats, landmarks: Ints, trajectors: Ints) -> Floats:
    """(P, 7): the IFRC vectors of the given pairs of rows."""
    footprints = np.ascontiguousarray(layout[:, : YAW + 1])
    turns = np.column_stack([np.cos(layout[:, YAW]), np.sin(layout[:, YAW])])
    vectors = np.empty((len(landmarks), 7))
    _relate(footprints, turns, landmarks, trajectors, vectors)
    return vectors


@kernel
def _relate(boxes: Floats, turns: Floats, landmarks: Ints, trajectors: Ints, out: Floats) -> None:
    for pair in range(len(landmarks)):
        i, j = landmarks[pair], trajectors[pair]
        # Half extents: a and b of the landmark, p and q of the trajector.
        a, b = boxes[i, LENGTH] / 2, boxes[i, WIDTH] / 2
        p, q = boxes[j, LENGTH] / 2, boxes[j, WIDTH] / 2
        # The trajector's centre and direction, in the landmark's frame.
        dx, dy = boxes[j, X] - boxes[i, X], boxes[j, Y] - boxes[i, Y]
        x, y = turns[i, 0] * dx + turns[i, 1] * dy, turns[i, 0] * dy - turns[i, 1] * dx
        cos = turns[i, 0] * turns[j, 0] + turns[i, 1] * turns[j, 1]
        sin = turns[i, 0] * turns[j, 1] - turns[i, 1] * turns[j, 0]

        trajector = (x, y, p * cos, p * sin, -q * sin, q * cos)
        behind = _share_within(trajector, -3 * a, 3 * a, b, _FAR)
        front = _share_within(trajector, -3 * a, 3 * a, -_FAR, -b)
        overlap = _share_within(trajector, -a, a, -b, b)
        left = _share_within(trajector, -_FAR, -3 * a, -_FAR, _FAR)
        left += _share_within(trajector, -3 * a, -a, -b, b)
        out[pair, BEHIND], out[pair, FRONT], out[pair, OVERLAP] = behind, front, overlap
        out[pair, LEFT], out[pair, RIGHT] = left, max(1 - behind - front - overlap - left, 0.0)

        # The shortest line between the two ends at a corner of one box or of the other.
        gx, gy = _shortest_from_corners(trajector, a, b)
        landmark = (-cos * x - sin * y, sin * x - cos * y, a * cos, -a * sin, b * sin, b * cos)
        hx, hy = _shortest_from_corners(landmark, p, q)
        if hx * hx + hy * hy < gx * gx + gy * gy:
            gx, gy = cos * hx - sin * hy, sin * hx + cos * hy
        gap = math.sqrt(gx * gx + gy * gy)
        if overlap > 1e-12 or gap == 0:
            out[pair, NEAR_PROJECTED] = out[pair, NEAR_DIAGONAL] = 1.0
            continue
        # Nearness is that gap against both boxes' extent along it, and against their diagonals.
        along = a * abs(gx) + b * abs(gy) + p * abs(cos * gx + sin * gy)
        projected = 2 * (along + q * abs(cos * gy - sin * gx)) / gap
        diagonals = 2 * (math.sqrt(a * a + b * b) + math.sqrt(p * p + q * q))
        out[pair, NEAR_PROJECTED] = math.exp(-gap / projected)
        out[pair, NEAR_DIAGONAL] = math.exp(-gap / diagonals)


@kernel
def _corner(rectangle: _Rectangle, index: int) -> tuple[float, float]:
    """Counter-clockwise."""
    x, y, ux, uy, vx, vy = rectangle
    u = 1.0 if (index + 1) & 2 else -1.0
    v = 1.0 if index & 2 else -1.0
    return x + u * ux + v * vx, y + u * uy + v * vy


@kernel
def _share_within(
    rectangle: _Rectangle, left: float, right: float, low: float, high: float
) -> float:
    """The share of a rectangle's area inside an axis-aligned window, by Green's theorem."""
    x, y, ux, uy, vx, vy = rectangle
    reach_x, reach_y = abs(ux) + abs(vx), abs(uy) + abs(vy)
    if x + reach_x <= left or x - reach_x >= right or y + reach_y <= low or y - reach_y >= high:
        return 0.0
    if left <= x - reach_x and x + reach_x <= right and low <= y - reach_y and y + reach_y <= high:
        return 1.0
    low, high = max(low, y - reach_y), min(high, y + reach_y)
    area = 0.0
    for side in range(4):
        x0, y0 = _corner(rectangle, side)
        x1, y1 = _corner(rectangle, side + 1)
        start, end = min(max(x0, left), right), min(max(x1, left), right)
        if start != end:
            first = y0 + (y1 - y0) * (start - x0) / (x1 - x0)
            last = y0 + (y1 - y0) * (end - x0) / (x1 - x0)
            depth = _mean_excess(first - low, last - low) - _mean_excess(first - high, last - high)
            area += (start - end) * depth
    return min(max(area / (4 * abs(ux * vy - uy * vx)), 0.0), 1.0)


@kernel
def _mean_excess(first: float, last: float) -> float:
    """The mean of max(v, 0) as v goes evenly from ``first`` to ``last``."""
    low, high = min(first, last), max(first, last)
    if low >= 0:
        return (low + high) / 2
    return high * high / (2 * (high - low)) if high > 0 else 0.0


@kernel
def _shortest_from_corners(rectangle: _Rectangle, a: float, b: float) -> tuple[float, float]:
    """The shortest vector from the box |x| <= a, |y| <= b to a corner of the rectangle."""
    best_x, best_y = _FAR, _FAR
    for index in range(4):
        x, y = _corner(rectangle, index)
        x, y = x - min(max(x, -a), a), y - min(max(y, -b), b)
        if x * x + y * y < best_x * best_x + best_y * best_y:
            best_x, best_y = x, y
    return best_x, best_y
