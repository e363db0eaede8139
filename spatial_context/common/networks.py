"""Small fitted networks, run with NumPy and stored as plain arrays."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spatial_context.common.kernels import kernel

Array = NDArray[Any]


@dataclass(frozen=True, eq=False)
class Network:
    """A perceptron of float32 rectified layers, on the signed roots of its features.

    The root makes a centimetre matter most near zero. Features are held within the bounds that
    were seen in fitting, so that a hall's wall is to the network as the longest wall of a room.
    """

    bounds: Array
    weights: tuple[Array, ...]
    biases: tuple[Array, ...]

    def __call__(self, features: Array) -> Array:
        """Logits, a row for each row of features."""
        return self.later_layers(self.first_layer(features))

    def first_layer(self, features: Array, first: int = 0) -> Array:
        """The share of the first layer that comes from the features from ``first`` onward."""
        columns = slice(first, first + features.shape[1])
        inputs = signed_roots(features, self.bounds[0, columns], self.bounds[1, columns])
        return inputs @ self.weights[0][columns]

    def later_layers(self, sums: Array) -> Array:
        """Logits, from the sum of `first_layer` over all features. It overwrites that sum."""
        for bias, weights in zip(self.biases, self.weights[1:], strict=False):
            _rectify(sums, bias)
            sums = sums @ weights
        return sums + self.biases[-1]

    def arrays(self, name: str) -> dict[str, Array]:
        layers = enumerate(zip(self.weights, self.biases, strict=True))
        stacked = {f"{name}_{number}": np.vstack(layer) for number, layer in layers}
        return {f"{name}_bounds": self.bounds, **stacked}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array], name: str) -> "Network":
        layers: list[Array] = []
        while f"{name}_{len(layers)}" in arrays:
            layers.append(arrays[f"{name}_{len(layers)}"].astype(np.float32))
        weights, biases = zip(*((layer[:-1], layer[-1]) for layer in layers), strict=True)
        return cls(arrays[f"{name}_bounds"].astype(np.float32), weights, biases)


def sigmoid(logits: Array) -> Array:
    return 0.5 + 0.5 * np.tanh(logits / 2)


def softmax(scores: Array) -> Array:
    """Rows of log scores as probabilities."""
    odds = np.exp(scores - scores.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)


def unit_rows(rows: Array) -> Array:
    """Each row scaled to length 1. A row of zeros stays as it is."""
    return rows / np.linalg.norm(rows, axis=1, keepdims=True).clip(min=1e-9)


@kernel
def signed_roots(features: Array, lows: Array, highs: Array) -> Array:
    roots = np.empty(features.shape, np.float32)
    for row in range(len(features)):
        for column in range(features.shape[1]):
            value = min(max(features[row, column], lows[column]), highs[column])
            roots[row, column] = math.copysign(math.sqrt(abs(value)), value)
    return roots


@kernel
def _rectify(values: Array, biases: Array) -> None:
    for row in range(len(values)):
        for column in range(values.shape[1]):
            values[row, column] = max(values[row, column] + biases[column], np.float32(0))
