"""Object categorisation over all scans at once (§4)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from spatial_context.discovery.belief_propagation import softmax
from spatial_context.discovery.class_graph import (
    ACCEPTED,
    distances,
    group_means,
    node_posterior,
    similar_pairs,
    smooth,
)
from spatial_context.discovery.parameters import DiscoveryParameters
from spatial_context.discovery.published.affinity import cluster
from spatial_context.geometry import Floats, Ints

_SHAPE = 3
# Without a limit, a still camera would join every node to every other.
_MOST_EDGES = 20


@dataclass(frozen=True, eq=False)
class DiscoveredObject:
    """One object of one scan.

    Attributes:
        part_features: A row for each of its parts.
        shape: Horizontal size, vertical size and vertical position, in the preset's unit.
        local_class: The number of its scan, and its class there.
    """

    part_features: Floats
    shape: Floats
    local_class: tuple[int, int]


class ClassGraph:
    """The local classes of all scans, as mean object features, and their first clustering."""

    def __init__(self, objects: Sequence[DiscoveredObject]) -> None:
        self.words, self.spread = _vocabulary(objects)
        self.features = _object_features(objects, self.words, self.spread)
        classes = [found.local_class for found in objects]
        self.node_of_object = np.unique(classes, axis=0, return_inverse=True)[1].ravel()
        self.nodes = group_means(self.features, self.node_of_object)
        self.clusters = cluster(self.nodes, _distance)

    def clustered(self) -> Ints:
        """Each object's category from 1, by plain clustering."""
        return self.clusters[self.node_of_object] + 1

    def smoothed(self, parameters: DiscoveryParameters) -> Ints:
        """Each object's category from 1 after smoothing, or 0 if none is likely enough."""
        return self.classifier(parameters).of_features(self.features, parameters)

    def classifier(self, parameters: DiscoveryParameters) -> "CategoryClassifier":
        threshold = parameters.object_distance
        category_given_node = smooth(
            self.nodes,
            self.clusters,
            similar_pairs(_distance(self.nodes, self.nodes), threshold, _MOST_EDGES),
            _distance,
            node_weight=parameters.node_weight,
            edge_weight=parameters.edge_weight,
        )
        return CategoryClassifier(self.words, self.spread, self.nodes, category_given_node)


@dataclass(frozen=True, eq=False)
class CategoryClassifier:
    """A smoothed class graph: all that Eq. 9 needs to give any object a category."""

    words: Floats
    spread: float
    nodes: Floats
    category_given_node: Floats

    def of_objects(
        self, objects: Sequence[DiscoveredObject], parameters: DiscoveryParameters
    ) -> Ints:
        return self.of_features(_object_features(objects, self.words, self.spread), parameters)

    def of_features(self, features: Floats, parameters: DiscoveryParameters) -> Ints:
        apart = _distance(features, self.nodes)
        node_given_object = node_posterior(apart, parameters.object_distance)
        category_given_object = node_given_object @ self.category_given_node  # Eq. 9
        accepted = category_given_object.max(axis=1) > ACCEPTED
        return (category_given_object.argmax(axis=1) + 1) * accepted


def _vocabulary(objects: Sequence[DiscoveredObject]) -> tuple[Floats, float]:
    """Visual words, and the usual distance from a part to its nearest word."""
    parts = np.concatenate([found.part_features for found in objects])
    words = group_means(parts, cluster(parts, distances))
    return words, max(float(distances(parts, words).min(axis=1).mean()), 1e-6)


def _object_features(objects: Sequence[DiscoveredObject], words: Floats, spread: float) -> Floats:
    """A soft histogram of visual words, then the shape vector (§4.1)."""
    parts = np.concatenate([found.part_features for found in objects])
    word_given_part = softmax(-distances(parts, words) / spread)
    owners = np.repeat(np.arange(len(objects)), [len(found.part_features) for found in objects])
    return np.hstack([group_means(word_given_part, owners), [found.shape for found in objects]])


def _distance(first: Floats, second: Floats) -> Floats:
    """Histogram distance plus shape distance, so that exp(-distance) is Eq. 7's likelihood."""
    histograms = distances(first[:, :-_SHAPE], second[:, :-_SHAPE])
    return histograms + distances(first[:, -_SHAPE:], second[:, -_SHAPE:])
