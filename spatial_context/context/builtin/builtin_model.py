"""Built-in knowledge of rooms and desks: two small networks, and inference by mean field.

The first guesses each box's class from geometry alone. The second guesses again, given what
the neighbours are believed to be. `training.naming` fits both.
"""

import math
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from spatial_context.common.kernels import kernel
from spatial_context.common.networks import Network
from spatial_context.context.builtin.room_features import RoomFeatures
from spatial_context.context.labels.evidence import NO_CATEGORY, Evidence
from spatial_context.context.layout.arrangement import Arrangement
from spatial_context.geometry import Bools, Floats, Ints

SHIPPED_KNOWLEDGE = Path(__file__).with_name("rooms.npz")
# How much the shape scores count, beside the networks.
_SHAPE_WEIGHT = 1.5
# The weights of geometry and of complete evidence. Both saw the object, so neither counts in full.
_BESIDE_COMPLETE = (0.5, 0.55)
# What one sure thing adds to the log odds of its class for the rest of its category. Of two things
# of one category in NYU's rooms, only about 40% are of one class, so this only tips a balance.
_SHARING = 0.4
# How many such things count at most, and for how many a confirmed one counts.
_MOST_SHARERS, _CONFIRMED_WEIGHT = 6.0, 5.0
_TABLES = ("calibration", "places", "usual_boxes")


@dataclass(frozen=True, eq=False)
class BuiltinModel:
    """Its K + 1 outputs are `BUILTIN_CLASSES` and `UNKNOWN`.

    Attributes:
        calibration: (3, 2) the scale of the logits, and what is added to that of `UNKNOWN`:
            for drawn boxes, for measured ones, and for those with shape scores.
        places: (K, cells) log odds that a thing of each class is at a place in a room.
        usual_boxes: (K, 5) each class's length, width and height, its bottom above the floor
            where nothing carries it, and the share that something carries.
    """

    unary: Network
    contextual: Network
    calibration: Floats
    places: Floats
    usual_boxes: Floats

    def probabilities(self, boxes: Arrangement, evidence: Evidence, rounds: int) -> Floats:
        """(N, K + 1). Each round, every box takes in what its neighbours are now believed to be."""
        features = RoomFeatures(boxes)
        posterior = Posterior(self.calibration, evidence, boxes.measured)
        beliefs = result = posterior(self.unary(features.own))
        from_own = self.contextual.first_layer(features.own)  # It is the same in every round.
        for _ in range(rounds):
            from_context = self.contextual.first_layer(
                features.context(beliefs), features.own.shape[1]
            )
            result = posterior(self.contextual.later_layers(from_own + from_context))
            # Damped, or two boxes that want one label would swap it back and forth.
            beliefs = (beliefs + result) / 2
        return result

    def save(self, path: Path) -> None:
        networks = self.unary.arrays("unary") | self.contextual.arrays("contextual")
        tables = {name: getattr(self, name) for name in _TABLES}
        halves = {name: array.astype(np.float16) for name, array in (networks | tables).items()}
        np.savez_compressed(path, **halves)  # type: ignore[arg-type]


@cache
def load_builtin_model(path: Path = SHIPPED_KNOWLEDGE) -> BuiltinModel:
    with np.load(path) as file:
        arrays = dict(file)
    return BuiltinModel(
        Network.from_arrays(arrays, "unary"),
        Network.from_arrays(arrays, "contextual"),
        *(arrays[name].astype(float) for name in _TABLES),
    )


class Posterior:
    """Makes calibrated probabilities of a network's logits, in the light of the evidence."""

    def __init__(self, calibration: Floats, evidence: Evidence, measured: Bools) -> None:
        source = np.where(evidence.shapes.any(axis=1), 2, measured)
        scale, unknown_offset = calibration[source].T
        own_weight, evidence_weight = np.where(evidence.complete[:, None], _BESIDE_COMPLETE, 1.0).T
        self._evidence = evidence
        self._scale = (own_weight * scale)[:, None]
        self._offsets = self._scale * _SHAPE_WEIGHT * evidence.shapes
        self._offsets += evidence_weight[:, None] * evidence.log_ratios
        self._offsets[:, -1] += own_weight * unknown_offset
        self._offsets[~evidence.allowed] = -np.inf

    def __call__(self, logits: Floats) -> Floats:
        logits = self._scale * logits + self._offsets
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        _share_within_categories(odds, self._evidence.category, self._evidence.allowed)
        return np.asarray(odds)


@kernel
def _share_within_categories(odds: Floats, categories: Ints, allowed: Bools) -> None:
    """Make probabilities of the odds. Things of one category draw each other to their classes."""
    classes, sizes = odds.shape[1] - 1, np.zeros(len(odds), np.int64)
    totals, weights = np.zeros((len(odds), classes)), np.ones(len(odds))
    for row, category in enumerate(categories):
        odds[row] /= odds[row].sum()
        if category != NO_CATEGORY:
            weights[row] = _CONFIRMED_WEIGHT if allowed[row].sum() == 1 else 1.0
            sizes[category] += 1
            for label in range(classes):
                totals[category, label] += weights[row] * odds[row, label]
    for row, category in enumerate(categories):
        if category != NO_CATEGORY and sizes[category] > 1:
            for label in range(classes):
                others = totals[category, label] - weights[row] * odds[row, label]
                odds[row, label] *= math.exp(_SHARING * min(others, _MOST_SHARERS))
            odds[row] /= odds[row].sum()
