"""How a place lies among the boxes of a surface: what a placement model sees of it."""

import math
from dataclasses import dataclass

import numpy as np

from spatial_context.context.layout.arrangement import HEIGHT, LENGTH, WIDTH, YAW, X, Y
from spatial_context.geometry import Floats, Ints
from spatial_context.kernels import kernel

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


@dataclass(frozen=True, eq=False)
class Cases:
    """B surfaces, on each of which one box is to be placed.

    Attributes:
        layout: (N, 7) boxes of all the surfaces.
        slots: (N,) which of K kinds of landmark each is, or -1.
        spans: (B, 3) where a surface's rows start and end, and the row to pass over, or -1.
        sizes: (B, 2) length and width of the box to be placed.
    """

    layout: Floats
    slots: Ints
    spans: Ints
    sizes: Floats


def offsets(cases: Cases, places: Floats, lengths: Floats) -> tuple[Ints, Floats]:
    """For (B, M, 2) places: (B, M, K + EDGES) cells, and (B, M, COVERS) shares.

    A cell is that of the offset from the nearest landmark of a kind, as if that had the
    kind's usual length, of (K,) ``lengths``: a mouse lies beside a keyboard's end, however long.
    """
    cells = np.full((*places.shape[:2], len(lengths) + EDGES), NO_CELL, np.int32)
    covers = np.zeros((*places.shape[:2], COVERS), np.float32)
    turns = np.column_stack([np.cos(cases.layout[:, YAW]), np.sin(cases.layout[:, YAW])])
    layout, places, sizes = (
        np.array(a, float, order="C") for a in (cases.layout, places, cases.sizes)
    )
    slots, spans = (np.array(a, np.int64, order="C") for a in (cases.slots, cases.spans))
    nearest = np.empty((len(lengths), 3))
    _fill(layout, turns, slots, spans, sizes, places, lengths, nearest, cells, covers)
    return cells, covers


def cell_areas() -> Floats:
    """(ROWS, COLUMNS) square metres."""
    tall, wide = (
        np.diff(SCALE * np.sinh(STEP * (np.arange(n + 1) - n / 2))) for n in (ROWS, COLUMNS)
    )
    return np.outer(tall, wide)


@kernel
def _cell(x: float, y: float) -> int:
    column = min(max(math.asinh(x / SCALE) / STEP + COLUMNS / 2, 0.0), COLUMNS - 1.0)
    row = min(max(math.asinh(y / SCALE) / STEP + ROWS / 2, 0.0), ROWS - 1.0)
    return int(row) * COLUMNS + int(column)


@kernel
def _shared(offset: float, own: float, other: float) -> float:
    """The share of an interval that lies in another, given their lengths and centres' offset."""
    return max(min((own + other) / 2 - abs(offset), own, other), 0.0) / min(own, other)


@kernel
def _edges(layout: Floats, start: int, end: int, skipped: int) -> tuple[float, float, float]:
    """The middle in x, and the front and back in y, of a surface's boxes. NaN if it has none."""
    total, count, front, back = 0.0, 0.0, math.inf, -math.inf
    for row in range(start, end):
        if row != skipped:
            total, count = total + layout[row, X], count + 1
            front = min(front, layout[row, Y] - layout[row, WIDTH] / 2)
            back = max(back, layout[row, Y] + layout[row, WIDTH] / 2)
    return total / count, front, back


@kernel
def _fill(
    layout: Floats,
    turns: Floats,
    slots: Ints,
    spans: Ints,
    sizes: Floats,
    places: Floats,
    lengths: Floats,
    nearest: Floats,
    cells: Ints,
    covers: Floats,
) -> None:
    kinds = len(lengths)
    for case in range(len(spans)):
        start, end, skipped = spans[case, 0], spans[case, 1], spans[case, 2]
        middle, front, back = _edges(layout, start, end, skipped)
        if math.isnan(middle):
            continue
        for place in range(places.shape[1]):
            x, y = places[case, place, 0], places[case, place, 1]
            for slot in range(kinds):
                nearest[slot, 0] = math.inf
            for row in range(start, end):
                if row == skipped:
                    continue
                dx, dy = x - layout[row, X], y - layout[row, Y]
                along = turns[row, 0] * dx + turns[row, 1] * dy
                across = turns[row, 0] * dy - turns[row, 1] * dx
                share = _shared(along, sizes[case, 0], layout[row, LENGTH])
                share *= _shared(across, sizes[case, 1], layout[row, WIDTH])
                level = int(layout[row, HEIGHT] < FLAT)
                covers[case, place, level] = max(covers[case, place, level], share)
                slot = slots[row]
                if slot >= 0 and dx * dx + dy * dy < nearest[slot, 0]:
                    inside = min(max(2 * along / layout[row, LENGTH], -1.0), 1.0)
                    nearest[slot, 0] = dx * dx + dy * dy
                    nearest[slot, 1] = along + inside * (lengths[slot] - layout[row, LENGTH]) / 2
                    nearest[slot, 2] = across
            for slot in range(kinds):
                if nearest[slot, 0] < math.inf:
                    cells[case, place, slot] = _cell(nearest[slot, 1], nearest[slot, 2])
            cells[case, place, kinds] = _cell(x - middle, y - front)
            cells[case, place, kinds + 1] = _cell(x - middle, y - back)
