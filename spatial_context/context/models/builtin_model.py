"""Built-in knowledge of rooms and desks: two small networks, and inference by mean field.

The first guesses each box's class from geometry alone. The second guesses again, hearing what
the neighbours are believed to be. `training.naming` fits both.
"""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from spatial_context.context.arrangement import Arrangement
from spatial_context.context.evidence import NO_KIND, Evidence
from spatial_context.context.models.room_features import RoomFeatures
from spatial_context.geometry.arrays import Bools, Floats
from spatial_context.networks import Network

SHIPPED_KNOWLEDGE = Path(__file__).with_name("rooms.npz")
# How much the shape scores count, beside the networks.
_SHAPE_WEIGHT = 1.5
# The weights of geometry and of complete evidence. Both saw the object, so neither counts in full.
_BESIDE_COMPLETE = (0.5, 0.5)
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
        features = RoomFeatures(boxes)
        beliefs = result = self.posterior(self.unary(features.own), evidence, boxes.measured)
        begun = self.contextual.begin(features.own)
        for _ in range(rounds):
            heard = self.contextual.begin(features.context(beliefs), features.own.shape[1])
            result = self.posterior(self.contextual.finish(begun + heard), evidence, boxes.measured)
            # Damped, or two boxes that want one label would swap it back and forth.
            beliefs = (beliefs + result) / 2
        return result

    def posterior(self, logits: Floats, evidence: Evidence, measured: Bools) -> Floats:
        weights = self.calibration[np.where(evidence.shapes.any(axis=1), 2, measured)]
        logits = weights[:, :1] * (logits + _SHAPE_WEIGHT * evidence.shapes)
        logits[:, -1] += weights[:, 1]
        pooling = np.where(evidence.complete[:, None], _BESIDE_COMPLETE, 1.0)
        logits = pooling[:, :1] * logits + pooling[:, 1:] * evidence.log_ratios
        return shared_within_kinds(evidence.normalised(logits), evidence)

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


def shared_within_kinds(probabilities: Floats, evidence: Evidence) -> Floats:
    """Things that the class graph holds to be of one kind draw each other toward their classes."""
    rows = np.flatnonzero(evidence.kinds != NO_KIND)
    kinds = evidence.kinds[rows]
    if len(rows) <= kinds.max(initial=NO_KIND) + 1:
        return probabilities
    weight = np.where(evidence.allowed[rows].sum(axis=1) == 1, _CONFIRMED_WEIGHT, 1.0)
    votes = weight[:, None] * probabilities[rows, :-1]
    totals, shared = np.zeros((kinds.max() + 1, votes.shape[1])), probabilities.copy()
    np.add.at(totals, kinds, votes)
    others = totals[kinds] - votes
    shared[rows, :-1] *= np.exp(_SHARING * np.minimum(others, _MOST_MEMBERS))
    return np.asarray(shared / shared.sum(axis=1, keepdims=True))
