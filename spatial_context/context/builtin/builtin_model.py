"""Built-in knowledge of rooms and desks: two small networks, and inference by mean field.

The first guesses each box's class from geometry alone. The second guesses again, hearing what
the neighbours are believed to be. `training.naming` fits both.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from spatial_context.context.builtin.room_features import RoomFeatures
from spatial_context.context.labels.evidence import NO_KIND, Evidence
from spatial_context.context.layout.arrangement import Arrangement
from spatial_context.geometry import Bools, Floats, Ints
from spatial_context.kernels import kernel
from spatial_context.networks import Network

SHIPPED_KNOWLEDGE = Path(__file__).with_name("rooms.npz")
# How much the shape scores count, beside the networks.
_SHAPE_WEIGHT = 1.5
# The weights of geometry and of complete evidence. Both saw the object, so neither counts in full.
_BESIDE_COMPLETE = (0.5, 0.55)
# What one sure member of a kind adds to the log odds of its class for the others; how many count
# at most; and for how many a confirmed one counts. Of two things of one category in NYU's rooms,
# only about 40% are of one class, so a kind tips a balance and does not overrule.
_SHARING, _MOST_MEMBERS, _CONFIRMED_WEIGHT = 0.4, 6.0, 5.0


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
        features, posterior = RoomFeatures(boxes), self.posterior(evidence, boxes.measured)
        beliefs = result = posterior(self.unary(features.own))
        begun = self.contextual.begin(features.own)
        for _ in range(rounds):
            heard = self.contextual.begin(features.context(beliefs), features.own.shape[1])
            result = posterior(self.contextual.finish(begun + heard))
            # Damped, or two boxes that want one label would swap it back and forth.
            beliefs = (beliefs + result) / 2
        return result

    def posterior(self, evidence: Evidence, measured: Bools) -> Callable[[Floats], Floats]:
        """From a network's logits to calibrated probabilities, in the light of the evidence."""
        scale, doubt = self.calibration[np.where(evidence.shapes.any(axis=1), 2, measured)].T
        own, foreign = np.where(evidence.complete[:, None], _BESIDE_COMPLETE, 1.0).T
        scale = (own * scale)[:, None]
        offsets = scale * _SHAPE_WEIGHT * evidence.shapes + foreign[:, None] * evidence.log_ratios
        offsets[:, -1] += own * doubt
        offsets[~evidence.allowed] = -np.inf

        def probabilities(logits: Floats) -> Floats:
            odds = scale * logits + offsets
            odds -= odds.max(axis=1, keepdims=True)
            np.exp(odds, out=odds)
            _share_within_kinds(odds, evidence.kinds, evidence.allowed)
            return np.asarray(odds)

        return probabilities

    def save(self, path: Path) -> None:
        networks = self.unary.arrays("unary") | self.contextual.arrays("contextual")
        tables = {name: getattr(self, name) for name in ("calibration", "places", "usual_boxes")}
        halves = {name: array.astype(np.float16) for name, array in (networks | tables).items()}
        np.savez_compressed(path, **halves)  # type: ignore[arg-type]


@cache
def load_builtin_model(path: Path = SHIPPED_KNOWLEDGE) -> BuiltinModel:
    with np.load(path) as file:
        arrays = dict(file)
    return BuiltinModel(
        Network.from_arrays(arrays, "unary"),
        Network.from_arrays(arrays, "contextual"),
        *(arrays[name].astype(float) for name in ("calibration", "places", "usual_boxes")),
    )


@kernel
def _share_within_kinds(odds: Floats, kinds: Ints, allowed: Bools) -> None:
    """Make probabilities of the odds. Things of one kind draw each other toward their classes."""
    classes, members = odds.shape[1] - 1, np.zeros(len(odds), np.int64)
    totals, weights = np.zeros((len(odds), classes)), np.ones(len(odds))
    for row, kind in enumerate(kinds):
        odds[row] /= odds[row].sum()
        if kind != NO_KIND:
            weights[row] = _CONFIRMED_WEIGHT if allowed[row].sum() == 1 else 1.0
            members[kind] += 1
            for label in range(classes):
                totals[kind, label] += weights[row] * odds[row, label]
    for row, kind in enumerate(kinds):
        if kind != NO_KIND and members[kind] > 1:
            for label in range(classes):
                others = totals[kind, label] - weights[row] * odds[row, label]
                odds[row, label] *= math.exp(_SHARING * min(others, _MOST_MEMBERS))
            odds[row] /= odds[row].sum()
