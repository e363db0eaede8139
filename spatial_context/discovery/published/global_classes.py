"""Object categorisation over all scans at once (§4)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from spatial_context.common.networks import softmax
from spatial_context.discovery.categories.class_graph import (
    ACCEPTED,
    distances,
    group_means,
    similar_pairs,
    smooth,
)
from spatial_context.discovery.grouping import Grouping
from spatial_context.discovery.parameters import DiscoveryParameters
from spatial_context.discovery.published.affinity import cluster
from spatial_context.discovery.published.part_features import part_features
from spatial_context.geometry import Floats, Ints, Parts

_SHAPE = 3  # The last features of an object are its shape vector.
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


def discovered_objects(parts: Parts, grouping: Grouping, scan: int) -> list[DiscoveredObject]:
    grouped = grouping.object_of_part > 0
    features, owners = part_features(parts, grouped), grouping.object_of_part[grouped]
    heights = {support.id: support.height for support in grouping.supports}
    objects = []
    for number, found in enumerate(grouping.objects, 1):
        length, width, height = found.box.size
        elevation = found.box.bottom - heights.get(found.support or 0, found.box.bottom)
        shape = np.array([max(length, width), height, elevation + height / 2])
        shape /= parts.sought.length_unit
        local_class = (scan, found.local_class or number)
        objects.append(DiscoveredObject(features[owners == number], shape, local_class))
    return objects


class ClassGraph:
    """The local classes of all scans, as mean object features, and their first clustering."""

    def __init__(self, objects: Sequence[DiscoveredObject]) -> None:
        self.words, self.spread = _vocabulary(objects)
        features = _object_features(objects, self.words, self.spread)
        classes = [found.local_class for found in objects]
        self.node_of_object = np.unique(classes, axis=0, return_inverse=True)[1].ravel()
        self.nodes = group_means(features, self.node_of_object)
        self.clusters = cluster(self.nodes, _distance)

    def smoothed(self, parameters: DiscoveryParameters) -> "CategoryClassifier":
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

    def classify(
        self, objects: Sequence[DiscoveredObject], parameters: DiscoveryParameters
    ) -> Ints:
        """Each object's cluster, counted from 1, or 0 if none is likely enough."""
        apart = _distance(_object_features(objects, self.words, self.spread), self.nodes)
        node_given_object = node_posterior(apart, parameters.object_distance)
        category_given_object = node_given_object @ self.category_given_node  # Eq. 9
        accepted = category_given_object.max(axis=1) > ACCEPTED
        return (category_given_object.argmax(axis=1) + 1) * accepted


def node_posterior(apart: Floats, threshold: float) -> Floats:
    """p(node | object) of Eq. 9, from (N, M) distances. Nodes past the threshold have none."""
    likeness = np.exp(-apart) * (apart < threshold)
    return likeness / np.maximum(likeness.sum(axis=1, keepdims=True), np.finfo(np.float32).tiny)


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
