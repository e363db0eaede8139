"""Fitting where in a room each class is found, for `search` and `anomalies`."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_matrix
from sklearn.linear_model import LogisticRegression

from spatial_context.context.labels.vocabulary import NO_BUILTIN
from spatial_context.context.layout.arrangement import EITHER
from spatial_context.context.layout.support_inference import floor_height
from spatial_context.context.queries.room_layout import (
    FLOOR_CLASS,
    PLACE_CELLS,
    RoomLayout,
    can_carry,
)
from spatial_context.geometry import Floats, Ints
from spatial_context.training.naming.scene_variants import DrawnBoxes, Random

# How many random places each true one is told from.
_DECOYS = 12
_FEWEST_EXAMPLES, _MOST_EXAMPLES = 20, 1500
# A class with too few examples in rooms goes by all things under this many cubic metres.
_SMALL = 0.2**3
_INVERSE_PENALTY = 0.1


def fit_places(
    rooms: Sequence[DrawnBoxes], desks: Sequence[DrawnBoxes], random: Random
) -> tuple[Floats, Floats]:
    """`BuiltinModel.places` and `usual_boxes`. Each true place is told from random ones."""
    cells, tables = [], []
    for drawn in (it.subset(~it.structure) for it in rooms):
        rows = drawn.rows
        if len(rows) < 2:
            continue
        bottoms = rows[:, 2] - rows[:, 5] / 2
        floor = floor_height(rows, bottoms, np.full(len(rows), EITHER))
        room = RoomLayout(rows, drawn.classes, floor)
        places, carriers = room.resting_places()
        decoys, beneath = _random_places(room, random)
        for row in range(len(rows)):
            both = np.vstack([places[row], decoys[row]]), np.append(carriers[row], beneath[row])
            cells.append(room.cells(*both, without=row).astype(np.int16))
        tables.append(_table(drawn, bottoms - floor, carriers != FLOOR_CLASS))
    table = np.concatenate(tables)
    weights = np.zeros((NO_BUILTIN, PLACE_CELLS + 1))
    for kind in range(NO_BUILTIN):
        own = np.flatnonzero(table[:, 0] == kind)
        if len(own) < _FEWEST_EXAMPLES:
            own = np.append(own, np.flatnonzero(table[:, 1:4].prod(axis=1) < _SMALL))
        if len(own):
            chosen = random.permutation(own)[:_MOST_EXAMPLES]
            weights[kind] = _log_odds([cells[row] for row in chosen])
    on_desks = [_table(it, np.zeros(len(it.rows)), np.ones(len(it.rows))) for it in desks]
    table = np.concatenate([table, *on_desks])
    return weights, np.array([_usual_box(table[table[:, 0] == kind]) for kind in range(NO_BUILTIN)])


def _table(drawn: DrawnBoxes, altitudes: Floats, carried: Floats) -> Floats:
    """(N, 6) class, long side, short side, height, altitude, and whether something carries it."""
    sides = np.sort(drawn.rows[:, 3:5], axis=1)[:, ::-1]
    return np.column_stack([drawn.classes, sides, drawn.rows[:, 5], altitudes, carried])


def _usual_box(table: Floats) -> list[float]:
    if not len(table):
        return [0.2, 0.2, 0.2, 0.0, 0.5]
    free = table[table[:, 5] == 0, 4]
    altitude = np.median(free) if len(free) else 0.0
    return [*np.median(table[:, 1:4], axis=0), altitude, table[:, 5].mean()]


def _random_places(room: RoomLayout, random: Random) -> tuple[Floats, Ints]:
    """(N, _DECOYS) places and their carriers' classes, even by area over floor and furniture."""
    low, high = room.extent()
    tops = np.vstack([room.rows, [*(low + high) / 2, room.floor, *(high - low), 0, 0]])
    areas = tops[:, 3] * tops[:, 4] * np.append(can_carry(room.rows), True)
    others = areas * (1 - np.eye(len(room.rows), len(tops)))
    limits = np.cumsum(others, axis=1) / others.sum(axis=1, keepdims=True)
    chosen = (random.random((len(room.rows), _DECOYS, 1)) > limits[:, None, :-1]).sum(axis=2)
    top = tops[chosen]
    along, across = np.moveaxis(random.uniform(-0.5, 0.5, (*chosen.shape, 2)) * top[..., 3:5], 2, 0)
    level = top[..., 0] + 1j * top[..., 1] + (along + 1j * across) * np.exp(1j * top[..., 6])
    places = np.dstack([level.real, level.imag, top[..., 2] + top[..., 5] / 2])
    return places, np.append(room.kinds, FLOOR_CLASS)[chosen]


def _log_odds(examples: list[Ints]) -> Floats:
    """The weight of each cell, and last a constant. In an example, the true place comes first."""
    places = [cells[cells != PLACE_CELLS] for example in examples for cells in example]
    rows, columns = np.repeat(range(len(places)), [*map(len, places)]), np.concatenate(places)
    features = csr_matrix((np.ones(len(rows)), (rows, columns)), (len(places), PLACE_CELLS))
    true = np.arange(len(places)) % (1 + _DECOYS) == 0
    fitted = LogisticRegression(C=_INVERSE_PENALTY, max_iter=300).fit(features, true)
    return np.append(fitted.coef_[0], fitted.intercept_[0] + np.log(_DECOYS))
