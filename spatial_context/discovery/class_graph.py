"""The class graph of Shin, Triebel and Siegwart (Eq. 6-9), over any features and metric."""

from collections.abc import Callable

import numpy as np

from spatial_context.discovery.belief_propagation import propagate, softmax
from spatial_context.geometry import Floats, Ints

Metric = Callable[[Floats, Floats], Floats]

# The paper accepts a category that is more likely than not.
ACCEPTED = 0.5


def distances(first: Floats, second: Floats) -> Floats:
    """(N, M) Euclidean distances between the rows of two tables."""
    squares = first @ second.T
    squares *= -2
    squares += np.einsum("ij,ij->i", first, first)[:, None]
    squares += np.einsum("ij,ij->i", second, second)
    return np.sqrt(np.maximum(squares, 0, out=squares), out=squares)


def group_means(features: Floats, groups: Ints, weights: Floats | None = None) -> Floats:
    """(K, D) mean features of groups numbered 0 to K - 1, none of them empty."""
    membership = np.zeros((groups.max(initial=-1) + 1, len(groups)))
    membership[groups, np.arange(len(groups))] = 1 if weights is None else weights
    return membership @ features / membership.sum(axis=1, keepdims=True)


def similar_pairs(apart: Floats, threshold: float, most: int) -> Ints:
    """(E, 2) edges: each node with those of its ``most`` nearest that are within the threshold."""
    most = min(most, len(apart) - 1)
    limit = np.partition(apart, most, axis=1)[:, most : most + 1]
    linked = (apart <= limit) & (apart < threshold)
    return np.argwhere(np.triu(linked | linked.T, 1))


def smooth(
    nodes: Floats,
    clusters: Ints,
    edges: Ints,
    metric: Metric,
    *,
    node_weight: float,
    edge_weight: float,
    weights: Floats | None = None,
    sweeps: int = 30,
) -> Floats:
    """(N, K) probability of each cluster for each node, given its neighbours (Eq. 6).

    Args:
        nodes: (N, D) features.
        clusters: (N,) the first labelling, 0 to K - 1.
        weights: (N,) how many members of its cluster each node counts for.
    """
    centres = group_means(nodes, clusters, weights)
    log_prior = np.log(1 - 1 / (np.bincount(clusters, weights) + 1))
    node_features = softmax(log_prior - metric(nodes, centres))  # Eq. 7
    midpoints = (nodes[edges[:, 0]] + nodes[edges[:, 1]]) / 2
    edge_features = softmax(-metric(midpoints, centres)) ** 2  # Eq. 8, for equal labels
    return propagate(node_weight * node_features, edges, edge_weight * edge_features, sweeps=sweeps)


def node_posterior(apart: Floats, threshold: float) -> Floats:
    """p(node | object) of Eq. 9, from (N, M) distances. Nodes past the threshold have none."""
    likeness = np.exp(-apart) * (apart < threshold)
    return likeness / np.maximum(likeness.sum(axis=1, keepdims=True), np.finfo(np.float32).tiny)
