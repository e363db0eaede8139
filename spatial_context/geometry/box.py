"""Upright oriented boxes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from spatial_context.geometry.arrays import Floats, Vector3

_UNIT_SQUARE = np.array([[-0.5, -0.5], [0.5, -0.5], [0.5, 0.5], [-0.5, 0.5]])


@dataclass(frozen=True, slots=True)
class Box:
    """``size`` holds full extents along the box's own axes; ``yaw`` is counter-clockwise."""

    center: Vector3
    size: Vector3
    yaw: float = 0.0

    @property
    def bottom(self) -> float:
        return self.center[2] - self.size[2] / 2

    @property
    def top(self) -> float:
        return self.center[2] + self.size[2] / 2

    def footprint(self) -> Floats:
        """(4, 2) corners seen from above, counter-clockwise."""
        cos, sin = math.cos(self.yaw), math.sin(self.yaw)
        return (_UNIT_SQUARE * self.size[:2]) @ np.array([[cos, sin], [-sin, cos]]) + self.center[
            :2
        ]

    def corners(self) -> Floats:
        """(8, 3): the footprint at the bottom, then at the top."""
        heights = np.repeat([self.bottom, self.top], 4)
        return np.column_stack([np.tile(self.footprint(), (2, 1)), heights])


def box_rows(boxes: Sequence[Box]) -> Floats:
    """(N, 7): centre, size and yaw."""
    return np.array([(*box.center, *box.size, box.yaw) for box in boxes], float).reshape(-1, 7)


def beyond_sides(places: Floats, rows: Floats) -> tuple[Floats, Floats]:
    """(N, M) how far N places are outside M `box_rows`, along and across each; negative inside."""
    offsets = places[:, None, 0] - rows[:, 0] + 1j * (places[:, None, 1] - rows[:, 1])
    offsets *= np.exp(-1j * rows[:, 6])
    return abs(offsets.real) - rows[:, 3] / 2, abs(offsets.imag) - rows[:, 4] / 2


# Pairs of indices into Box.corners(), for drawing.
BOX_EDGES = np.array(
    [edge for i in range(4) for edge in ((i, (i + 1) % 4), (i + 4, (i + 1) % 4 + 4), (i, i + 4))]
)
