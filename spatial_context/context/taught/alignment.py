"""Turns a layout so that it runs left to right, whatever its ``front`` was said to be.

People spread their things along the edge that they sit at. Trusting that over ``front``
makes labels immune to a front that is up to 60 degrees off.
"""

import math

from spatial_context.context.layout.arrangement import HEIGHT, LENGTH, WIDTH, YAW, X, Y
from spatial_context.geometry import Floats, Ints
from spatial_context.kernels import kernel

# Radians. Past this the turn tapers to none at a right angle, where left and right would be
# a toss-up. So similar layouts always get similar frames.
_FULL_TURN = math.pi / 3
# The turn also fades out for layouts that are less elongated than this.
_CLEARLY_ELONGATED = 0.25
# How much the boxes' own long sides count beside their positions.
_SIDE_WEIGHT = 0.3


def aligned(layout: Floats, starts: Ints) -> Floats:
    """A copy with each surface centred and turned. Surface s has ``starts[s]:starts[s + 1]``."""
    turned = layout.copy()
    _align(turned, starts)
    return turned


@kernel
def _align(layout: Floats, starts: Ints) -> None:
    for surface in range(len(starts) - 1):
        first, last = starts[surface], starts[surface + 1]
        total = x = y = 0.0
        for row in range(first, last):
            bulk = _bulk(layout, row)
            total, x, y = total + bulk, x + bulk * layout[row, X], y + bulk * layout[row, Y]
        for row in range(first, last):
            layout[row, X] -= x / total
            layout[row, Y] -= y / total
        turn = _turn(layout, first, last)
        cos, sin = math.cos(turn), math.sin(turn)
        for row in range(first, last):
            x, y, yaw = layout[row, X], layout[row, Y], layout[row, YAW] - turn
            layout[row, X], layout[row, Y] = cos * x + sin * y, cos * y - sin * x
            if abs(yaw) > math.pi / 4:
                layout[row, LENGTH], layout[row, WIDTH] = layout[row, WIDTH], layout[row, LENGTH]
                yaw -= math.copysign(math.pi / 2, yaw)
            layout[row, YAW] = yaw


@kernel
def _bulk(layout: Floats, row: int) -> float:
    """Large things move least from day to day, so they count most."""
    return float((layout[row, LENGTH] * layout[row, WIDTH] * layout[row, HEIGHT]) ** (1 / 3))


@kernel
def _turn(layout: Floats, first: int, last: int) -> float:
    """The angle of the principal axis of centred boxes, as far as it can be trusted."""
    along = across = inertia = 0.0
    for row in range(first, last):
        x, y, bulk = layout[row, X], layout[row, Y], _bulk(layout, row)
        sides = _SIDE_WEIGHT * (layout[row, LENGTH] ** 2 - layout[row, WIDTH] ** 2)
        along += bulk * (x * x - y * y + sides * math.cos(2 * layout[row, YAW]))
        across += bulk * (2 * x * y + sides * math.sin(2 * layout[row, YAW]))
        inertia += bulk * (x * x + y * y + _SIDE_WEIGHT * layout[row, LENGTH] * layout[row, WIDTH])
    angle = math.atan2(across, along) / 2
    tapered = (math.pi / 2 - abs(angle)) * _FULL_TURN / (math.pi / 2 - _FULL_TURN)
    trust = min(math.sqrt(along * along + across * across) / inertia / _CLEARLY_ELONGATED, 1.0)
    return trust * math.copysign(min(abs(angle), tapered), angle)
