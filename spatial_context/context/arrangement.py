"""Boxes as arrays, in the frame of the surface that they stand on."""

import math

import numpy as np

from spatial_context.geometry.arrays import Bools, Floats, Ints, Vector2
from spatial_context.geometry.box import Box
from spatial_context.geometry.scene import DEFAULT_FRONT, Scene

# The columns of a layout. Whoever uses the surface looks along +y, with +x to their right.
# LENGTH runs along the principal face, YAW is that face's angle, within 45 degrees of zero,
# and ELEVATION is the height of the box's bottom above the surface.
X, Y, LENGTH, WIDTH, YAW, HEIGHT, ELEVATION = range(7)

# Metres. Outside these, a box is a slip of the pen or of the unit.
SMALLEST_SIDE = 1e-4
LARGEST_SIDE = 20.0
FARTHEST_CENTER = 1e8
# Radians. A box this close to 45 degrees shows its longer side, whatever the rounding.
_DIAGONAL_TOLERANCE = 1e-6
# A box's bottom is uncertain by this share of its height.
_BOTTOM_ERROR = 0.3


def box_fault(box: Box) -> str | None:
    """Why the box cannot be labelled or learned, if so."""
    if not all(SMALLEST_SIDE <= side <= LARGEST_SIDE for side in box.size):
        sides = " x ".join(f"{side:g}" for side in box.size)
        return f"its size is {sides} m; each side must be {SMALLEST_SIDE:g} to {LARGEST_SIDE:g} m"
    if not all(abs(value) <= FARTHEST_CENTER for value in (*box.center, box.yaw)):
        return "its centre or yaw is not finite, or absurdly large"
    return None


def scene_faults(scene: Scene) -> list[str]:
    """One line for each box that is left out, with its index from 0."""
    return [
        f"object {index}: {fault}"
        for index, found in enumerate(scene.objects)
        if (fault := box_fault(found.box))
    ]


def turn_of(front: Vector2 | None) -> float:
    """The angle from `DEFAULT_FRONT` to ``front``."""
    x, y = front or DEFAULT_FRONT
    return math.atan2(x, -y)


def layout_of_rows(rows: Floats, height: Floats | float, turn: Floats | float) -> Floats:
    """(N, 7) layout of `box_rows`, each with its surface's height and `turn_of` its front."""
    x, y, z, first, second, tall, yaw = rows.T
    cos, sin = np.cos(turn), np.sin(turn)
    quarters = (yaw - turn) / (math.pi / 2) + (second > first)
    # Counted from the long side, so that an even number of quarter turns shows that side.
    even = 2 * np.round(quarters / 2)
    long_faces = np.abs(quarters - even) <= 0.5 + _DIAGONAL_TOLERANCE
    whole = np.where(long_faces, even, np.round(quarters))
    long, short = np.maximum(first, second), np.minimum(first, second)
    layout = np.empty((len(rows), 7))
    layout[:, X] = cos * x + sin * y
    layout[:, Y] = cos * y - sin * x
    layout[:, LENGTH] = np.where(long_faces, long, short)
    layout[:, WIDTH] = np.where(long_faces, short, long)
    layout[:, YAW] = (quarters - whole) * (math.pi / 2)
    layout[:, HEIGHT] = tall
    layout[:, ELEVATION] = z - tall / 2 - height
    return layout


def nearest_partners(layout: Floats, sociable: Bools, most: int) -> Ints:
    """(N, P) for each sociable box, the nearest other such boxes; -1 pads the rows."""
    places = layout[:, X] + 1j * layout[:, Y]
    distances = np.where(sociable & sociable[:, None], np.abs(places - places[:, None]), np.inf)
    np.fill_diagonal(distances, np.inf)
    nearest = np.argsort(distances, axis=1)[:, :most]
    return np.where(np.isfinite(np.take_along_axis(distances, nearest, axis=1)), nearest, -1)


def partner_pairs(partners: Ints) -> tuple[Ints, Ints]:
    """`nearest_partners` as landmarks, and the trajectors whose partners they are."""
    linked = np.flatnonzero(partners >= 0)
    return partners.ravel()[linked], linked // partners.shape[1]


def clearance(layout: Floats) -> Floats:
    """(N,) the height above the support that errors in the box cannot explain."""
    return np.maximum(layout[:, ELEVATION] - _BOTTOM_ERROR * layout[:, HEIGHT], 0)
