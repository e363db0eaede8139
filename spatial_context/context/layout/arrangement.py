"""Boxes as arrays, in the frame of the surface that they stand on."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np

from spatial_context.common.kernels import kernel
from spatial_context.geometry import Bools, Box, Floats, Ints, Vector2
from spatial_context.geometry.scene import DEFAULT_FRONT

# The columns of a layout. Whoever uses the surface looks along +y, with +x to their right.
# LENGTH runs along the principal face, YAW is that face's angle, within 45 degrees of zero,
# and ELEVATION is the height of the box's bottom above the surface.
X, Y, LENGTH, WIDTH, YAW, HEIGHT, ELEVATION = range(7)
# What a surface is. One that was only inferred from the boxes on it may be either.
TABLE, FLOOR, EITHER = range(3)

# Metres. A box outside these limits was mistyped, or is in another unit.
SMALLEST_SIDE = 1e-4
LARGEST_SIDE = 20.0
FARTHEST_CENTER = 1e8
# Radians. A box this close to 45 degrees shows its longer side, whatever the rounding.
_DIAGONAL_TOLERANCE = 1e-6

_Boxes = TypeVar("_Boxes", bound="Arrangement")


@dataclass(frozen=True, eq=False)
class Arrangement:
    """N usable boxes of one or more scenes: scene after scene, and surface after surface.

    Attributes:
        rows: (N, 7) `box_rows`.
        layout: (N, 7), each in the frame of its surface.
        turn: (N,) the angle of that frame in the scene.
        altitude: (N,) the height of its bottom above the floor, seen or inferred.
        floor_seen: (N,) its scene has a floor among its supports.
        scene: (N,) rises from one scene to the next.
        surface: (N,) rises from one surface to the next.
        object_index: (N,) its index among its scene's objects.
        ground: (N,) `TABLE`, `FLOOR` or `EITHER`.
        measured: (N,) a sensor found the box; nobody drew it.
        anchored: (N,) its scene's frame stays put from scan to scan.
        truncated: (N,) the edge of the view cuts it off.
    """

    rows: Floats
    layout: Floats
    turn: Floats
    altitude: Floats
    floor_seen: Bools
    scene: Ints
    surface: Ints
    object_index: Ints
    ground: Ints
    measured: Bools
    anchored: Bools
    truncated: Bools

    def __len__(self) -> int:
        return len(self.rows)

    def columns(self) -> dict[str, Any]:
        """The fields that have a row for each box."""
        return {name: it for name, it in vars(self).items() if isinstance(it, np.ndarray)}


def concatenated(parts: Sequence[_Boxes]) -> _Boxes:
    """The first with the rows of the others added, and scenes and surfaces numbered through."""
    tables = [vars(part) for part in parts]
    columns: dict[str, Any] = {
        name: np.concatenate([table[name] for table in tables]) for name in parts[0].columns()
    }
    for name in ("scene", "surface"):
        firsts = np.cumsum([0, *(table[name].max(initial=-1) + 1 for table in tables[:-1])])
        columns[name] += np.repeat(firsts, [len(part) for part in parts])
    return replace(parts[0], **columns)


def starts_of(numbers: Ints) -> Ints:
    """Where each run of equal numbers begins, and where the last ends."""
    changes = np.flatnonzero(numbers[1:] != numbers[:-1]) + 1
    return np.concatenate([[0], changes, [len(numbers)]]) if len(numbers) else np.zeros(1, int)


def usable(rows: Floats) -> Bools:
    """Which `box_rows` have no `box_fault`."""
    sized = (rows[:, 3:6] >= SMALLEST_SIDE) & (rows[:, 3:6] <= LARGEST_SIDE)
    return np.asarray(sized.all(axis=1) & (np.abs(rows) <= FARTHEST_CENTER).all(axis=1))


def box_fault(box: Box) -> str | None:
    """Why the box cannot be labelled or learned, if so."""
    if not all(SMALLEST_SIDE <= side <= LARGEST_SIDE for side in box.size):
        sides = " x ".join(f"{side:g}" for side in box.size)
        return f"its size is {sides} m; each side must be {SMALLEST_SIDE:g} to {LARGEST_SIDE:g} m"
    if not all(abs(value) <= FARTHEST_CENTER for value in (*box.center, box.yaw)):
        return "its centre or yaw is not finite, or absurdly large"
    return None


def turn_of(front: Vector2 | None) -> float:
    """The angle from `DEFAULT_FRONT` to ``front``."""
    x, y = front or DEFAULT_FRONT
    return math.atan2(x, -y)


def layout_of_rows(rows: Floats, height: Floats | float, turn: Floats | float) -> Floats:
    """(N, 7) layout of `box_rows`, each with its surface's height and `turn_of` its front."""
    surfaces, layout = np.empty((len(rows), 2)), np.empty((len(rows), 7))
    surfaces[:, 0], surfaces[:, 1] = height, turn
    _lay_out(np.ascontiguousarray(rows, float), surfaces, layout)
    return layout


@kernel
def _lay_out(rows: Floats, surfaces: Floats, layout: Floats) -> None:
    for box in range(len(rows)):
        x, y, z, first, second, tall, yaw = rows[box]
        height, turn = surfaces[box]
        cos, sin = math.cos(turn), math.sin(turn)
        quarters = (yaw - turn) / (math.pi / 2) + (second > first)
        # Counted from the long side, so that an even number of quarter turns shows that side.
        whole, length, width = 2 * np.rint(quarters / 2), max(first, second), min(first, second)
        if abs(quarters - whole) > 0.5 + _DIAGONAL_TOLERANCE:
            whole, length, width = np.rint(quarters), width, length
        layout[box, X], layout[box, Y] = cos * x + sin * y, cos * y - sin * x
        layout[box, LENGTH], layout[box, WIDTH], layout[box, HEIGHT] = length, width, tall
        layout[box, YAW] = (quarters - whole) * (math.pi / 2)
        layout[box, ELEVATION] = z - tall / 2 - height
