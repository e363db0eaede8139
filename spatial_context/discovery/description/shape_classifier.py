"""What class an object may be of, by its shape, colour and surroundings. The labeller weighs it."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from spatial_context.common.networks import Network, softmax
from spatial_context.discovery.description.observations import Observations
from spatial_context.discovery.grouping import Grouping
from spatial_context.geometry import Floats

SHIPPED_SHAPES = Path(__file__).with_name("shape_classifier.npz")
# How many classes are passed on for each object, and to how many digits.
_LISTED, _DIGITS = 6, 3


@dataclass(frozen=True, eq=False)
class ShapeClassifier:
    """A network on `classifier_inputs`, with an output for each of ``classes``."""

    network: Network
    classes: tuple[str, ...]

    def scores(self, features: Floats) -> list[dict[str, float]]:
        """The likeliest classes of each row, best first. Empty for another method's features."""
        if features.shape[1] != self.network.bounds.shape[1]:
            return [{} for _ in features]
        probabilities = softmax(self.network(features).astype(float))
        best = (-probabilities).argsort(axis=1)[:, :_LISTED]
        shares = probabilities[np.arange(len(best))[:, None], best]
        return [
            {self.classes[column]: share for column, share in zip(*row, strict=True) if share}
            for row in zip(best.tolist(), shares.round(_DIGITS).tolist(), strict=True)
        ]

    def save(self, path: Path) -> None:
        arrays: dict = self.network.arrays("shapes")
        np.savez_compressed(path, classes=self.classes, **arrays)


def classifier_inputs(grouping: Grouping, seen: Observations) -> Floats:
    return np.hstack([grouping.features, seen.features.astype(np.float32)])


@cache
def load_shape_classifier(path: Path = SHIPPED_SHAPES) -> ShapeClassifier:
    with np.load(path) as arrays:
        network = Network.from_arrays(arrays, "shapes")
        return ShapeClassifier(network, tuple(arrays["classes"].tolist()))
