"""The class graph of Shin, Triebel and Siegwart (Eq. 6-8), and belief propagation over it."""

from collections.abc import Callable

import numpy as np

from spatial_context.common.kernels import kernel
from spatial_context.common.networks import softmax
from spatial_context.geometry import Floats, Ints

Metric = Callable[[Floats, Floats], Floats]

# The paper accepts a category that is more likely than not.
ACCEPTED = 0.5
# Belief propagation ends once no message changes by this much.
_SETTLED = 1e-6


def distances(first: Floats, second: Floats) -> Floats:
    """(N, M) Euclidean distances between rows. SciPy's `cdist` takes three times as long."""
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


def propagate(node_scores: Floats, edges: Ints, edge_scores: Floats, *, sweeps: int = 30) -> Floats:
    """Each node's distribution over labels in a generalised Potts model, by max-product.

    On a tree these are the exact max-marginals, scaled to sum to 1. With loops they are
    approximate, and the last ones stand if the messages do not settle. A sweep costs O(E K).

    Args:
        node_scores: (N, K) log potentials.
        edges: (E, 2) pairs of nodes.
        edge_scores: (E, K) log potentials, at least 0, that count when both ends take label k.
    """
    beliefs = np.array(node_scores, np.float64, order="C")
    if not beliefs.size:
        return beliefs
    edges = np.ascontiguousarray(edges, np.int64)
    edge_scores = np.ascontiguousarray(edge_scores, np.float64)
    messages = np.zeros((len(edges), 2, beliefs.shape[1]))
    for _ in range(sweeps):
        if _sweep(beliefs, edges, edge_scores, messages) < _SETTLED:
            break
    return softmax(beliefs)


@kernel
def _sweep(beliefs: Floats, edges: Ints, edge_scores: Floats, messages: Floats) -> float:
    """Send along every edge and back again. ``messages[e, s]`` is what end s has received."""
    change = 0.0
    for step in range(2 * len(edges)):
        side = step // len(edges)
        edge = 2 * len(edges) - 1 - step if side else step
        source, target = edges[edge, side], edges[edge, 1 - side]
        best = -np.inf
        for label in range(beliefs.shape[1]):
            best = max(best, beliefs[source, label] - messages[edge, side, label])
        for label in range(beliefs.shape[1]):
            agreed = beliefs[source, label] - messages[edge, side, label] + edge_scores[edge, label]
            difference = max(agreed - best, 0.0) - messages[edge, 1 - side, label]
            messages[edge, 1 - side, label] += difference
            beliefs[target, label] += difference
            change = max(change, abs(difference))
    return change
