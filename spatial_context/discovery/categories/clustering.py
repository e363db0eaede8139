"""Categories for a set of examples: average linkage, smoothed by the class graph."""

import numpy as np

from spatial_context.common.kernels import kernel
from spatial_context.discovery.categories.class_graph import distances, similar_pairs, smooth
from spatial_context.discovery.parameters import DiscoveryParameters
from spatial_context.geometry import Floats, Ints

# An example's likelihood falls by e to this power over the category distance.
SHARPNESS = 6.0
_EDGES_PER_NODE = 4
_SWEEPS = 3
# Examples of one category seem this much nearer, so that it does not split and merge in turn.
_LOYALTY = 0.9


def cluster_examples(
    shapes: Floats, weights: Floats, categories: Ints, parameters: DiscoveryParameters
) -> Ints:
    """A cluster number for each example, given its category so far (0 for none)."""
    nodes = shapes * np.float32(SHARPNESS / parameters.category_distance)
    apart = distances(nodes, nodes)
    linkage = apart.astype(np.float64)
    linkage[(categories == categories[:, None]) & (categories != 0)] *= _LOYALTY
    clusters = np.unique(average_linkage(linkage, weights, SHARPNESS), return_inverse=True)[1]
    beliefs = smooth(
        nodes,
        clusters,
        similar_pairs(apart, SHARPNESS, _EDGES_PER_NODE),
        distances,
        node_weight=parameters.node_weight,
        edge_weight=parameters.edge_weight,
        weights=weights,
        sweeps=_SWEEPS,
    )
    return beliefs.argmax(axis=1)


def average_linkage(apart: Floats, weights: Floats, limit: float) -> Ints:
    """Join clusters while their mean distance is under the limit. Overwrites ``apart``.

    Each item gets the index of one item of its cluster. The cost is O(N²). SciPy's `linkage`
    takes no weights.
    """
    np.fill_diagonal(apart, np.inf)
    clusters = np.arange(len(apart))
    _join_mutual_neighbours(apart, weights.astype(np.float64), limit, clusters)
    return clusters


@kernel
def _join_mutual_neighbours(apart: Floats, weights: Floats, limit: float, clusters: Ints) -> None:
    """Follow a chain of nearest neighbours until two are each other's, and join those.

    That gives the same clusters as always joining the nearest pair of all.
    """
    for start in range(len(apart)):
        while weights[start]:
            first, second = start, apart[start].argmin()
            if apart[first, second] >= limit:
                break
            third = apart[second].argmin()
            while apart[second, third] < apart[first, second]:
                first, second, third = second, third, apart[third].argmin()
            _join(apart, weights, clusters, min(first, second), max(first, second))


@kernel
def _join(apart: Floats, weights: Floats, clusters: Ints, kept: int, gone: int) -> None:
    share = weights[gone] / (weights[kept] + weights[gone])
    for other in range(len(apart)):
        mean = (1 - share) * apart[kept, other] + share * apart[gone, other]
        apart[kept, other] = apart[other, kept] = mean
        apart[other, gone] = np.inf
        if clusters[other] == gone:
            clusters[other] = kept
    weights[kept] += weights[gone]
    weights[gone] = 0.0
