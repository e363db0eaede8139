"""Max-product loopy belief propagation, for the parts graph, scene graph and class graph."""

import numpy as np

from spatial_context.geometry import Floats, Ints
from spatial_context.kernels import kernel

_SETTLED = 1e-6


def propagate(node_scores: Floats, edges: Ints, edge_scores: Floats, *, sweeps: int = 30) -> Floats:
    """Each node's distribution over labels, in a generalised Potts model.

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


def softmax(scores: Floats) -> Floats:
    """Rows of log scores as probabilities."""
    odds = np.exp(scores - scores.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)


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
