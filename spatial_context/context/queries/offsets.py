"""How a place lies among the boxes of a surface: what a placement model sees of it."""

import math

import numpy as np

from spatial_context.common.kernels import kernel
from spatial_context.context.layout.arrangement import HEIGHT, LENGTH, WIDTH, YAW, X, Y
from spatial_context.geometry import Floats, Ints

# An offset falls into a cell of a grid that is finest near the landmark: asinh(offset / SCALE)
# is cut evenly. Beside a keyboard centimetres matter; a metre away they do not.
SCALE = 0.3
COLUMNS, ROWS = 72, 48
STEP = 0.085
NO_CELL = COLUMNS * ROWS

# Beside the classes, two landmarks need no labels: the front and the back of all that is there.
EDGES = 2
# What a box at the place would stand in: the share covered by tall things, and by flat ones.
COVERS = 2
# Metres. Things are put on top of papers and books, but not of anything taller.
FLAT = 0.09


def cell_areas() -> Floats:
    """(ROWS, COLUMNS) square metres."""
    tall, wide = (
        np.diff(SCALE * np.sinh(STEP * (np.arange(n + 1) - n / 2))) for n in (ROWS, COLUMNS)
    )
    return np.outer(tall, wide)


@kernel
def offsets(
    layout: Floats, slots: Ints, lengths: Floats, size: Floats, places: Floats
) -> tuple[Ints, Floats]:
    """For a box of ``size`` at (M, 2) places: (M, K + EDGES) cells, and (M, COVERS) shares.

    A cell is that of the offset from the nearest landmark of a kind, as if that had the
    kind's usual length: a mouse lies beside a keyboard's end, however long.

    Args:
        layout: (N, 7) the other boxes on the surface.
        slots: (N,) which of K kinds of landmark each is, or -1.
        lengths: (K,) the usual ones.
    """
    cells = np.full((len(places), len(lengths) + EDGES), NO_CELL, np.int32)
    covers = np.zeros((len(places), COVERS), np.float32)
    if not len(layout):
        return cells, covers
    nearest = np.full((len(places), len(lengths)), math.inf)
    total, front, back = 0.0, math.inf, -math.inf
    for row in range(len(layout)):
        box, slot = layout[row], slots[row]
        total += box[X]
        front, back = min(front, box[Y] - box[WIDTH] / 2), max(back, box[Y] + box[WIDTH] / 2)
        cos, sin, level = math.cos(box[YAW]), math.sin(box[YAW]), int(box[HEIGHT] < FLAT)
        for place in range(len(places)):
            dx, dy = places[place, 0] - box[X], places[place, 1] - box[Y]
            along, across = cos * dx + sin * dy, cos * dy - sin * dx
            share = _shared(along, size[0], box[LENGTH]) * _shared(across, size[1], box[WIDTH])
            covers[place, level] = max(covers[place, level], share)
            if slot >= 0 and dx * dx + dy * dy < nearest[place, slot]:
                nearest[place, slot] = dx * dx + dy * dy
                toward_end = min(max(2 * along / box[LENGTH], -1.0), 1.0)
                along += toward_end * (lengths[slot] - box[LENGTH]) / 2
                cells[place, slot] = _cell(along, across)
    for place in range(len(places)):
        x, y = places[place, 0] - total / len(layout), places[place, 1]
        cells[place, -2], cells[place, -1] = _cell(x, y - front), _cell(x, y - back)
    return cells, covers


@kernel
def _cell(x: float, y: float) -> int:
    column = min(max(math.asinh(x / SCALE) / STEP + COLUMNS / 2, 0.0), COLUMNS - 1.0)
    row = min(max(math.asinh(y / SCALE) / STEP + ROWS / 2, 0.0), ROWS - 1.0)
    return int(row) * COLUMNS + int(column)


@kernel
def _shared(offset: float, own: float, other: float) -> float:
    """The share of an interval that lies in another, given their lengths and centres' offset."""
    return max(min((own + other) / 2 - abs(offset), own, other), 0.0) / min(own, other)
