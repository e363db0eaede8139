"""Turns a layout so that it runs left to right, whatever its ``front`` was said to be.

People spread their things along the edge that they sit at. Trusting that over ``front``
makes labels immune to a front that is up to 60 degrees off.
"""

import math

from spatial_context.common.kernels import kernel
from spatial_context.context.layout.arrangement import HEIGHT, LENGTH, WIDTH, YAW, X, Y
from spatial_context.geometry import Floats, Ints

# Radians. Past this the turn tapers to none at a right angle, where left and right would be
# a toss-up. So similar layouts always get similar frames.
_FULL_TURN = math.pi / 3
# The turn also fades out for layouts that are less elongated than this.
_CLEARLY_ELONGATED = 0.25
# How much the boxes' own long sides count beside their positions.
_SIDE_WEIGHT = 0.3


def aligned(layout: Floats, starts: Ints) -> Floats:
    """A copy with each surface centred and turned. Surface s has ``starts[s]:starts[s + 1]``."""
    layout = layout.copy()
    _align(layout, starts)
    return layout


@kernel
def _align(layout: Floats, starts: Ints) -> None:
    for surface in range(len(starts) - 1):
        boxes = layout[starts[surface] : starts[surface + 1]]
        total = x = y = 0.0
        for box in boxes:
            bulk = _bulk(box)
            total, x, y = total + bulk, x + bulk * box[X], y + bulk * box[Y]
        for box in boxes:
            box[X], box[Y] = box[X] - x / total, box[Y] - y / total
        turn = _principal_turn(boxes)
        cos, sin = math.cos(turn), math.sin(turn)
        for box in boxes:
            box[X], box[Y] = cos * box[X] + sin * box[Y], cos * box[Y] - sin * box[X]
            box[YAW] -= turn
            if abs(box[YAW]) > math.pi / 4:  # Another face is now the principal one.
                box[LENGTH], box[WIDTH] = box[WIDTH], box[LENGTH]
                box[YAW] -= math.copysign(math.pi / 2, box[YAW])


@kernel
def _bulk(box: Floats) -> float:
    """Large things move least from day to day, so they count most."""
    return float((box[LENGTH] * box[WIDTH] * box[HEIGHT]) ** (1 / 3))


@kernel
def _principal_turn(boxes: Floats) -> float:
    """The angle of the principal axis of centred boxes, as far as it can be trusted."""
    along = across = inertia = 0.0
    for box in boxes:
        x, y, bulk = box[X], box[Y], _bulk(box)
        sides = _SIDE_WEIGHT * (box[LENGTH] ** 2 - box[WIDTH] ** 2)
        along += bulk * (x * x - y * y + sides * math.cos(2 * box[YAW]))
        across += bulk * (2 * x * y + sides * math.sin(2 * box[YAW]))
        inertia += bulk * (x * x + y * y + _SIDE_WEIGHT * box[LENGTH] * box[WIDTH])
    angle = math.atan2(across, along) / 2
    tapered = (math.pi / 2 - abs(angle)) * _FULL_TURN / (math.pi / 2 - _FULL_TURN)
    trust = min(math.sqrt(along * along + across * across) / inertia / _CLEARLY_ELONGATED, 1.0)
    return trust * math.copysign(min(abs(angle), tapered), angle)
