"""Affinity propagation that always gives an answer, at bounded cost."""

import warnings

import numpy as np
from sklearn.cluster import affinity_propagation
from sklearn.exceptions import ConvergenceWarning

from spatial_context.discovery.categories.class_graph import Metric
from spatial_context.geometry import Floats, Ints

# Cost is quadratic. Past this many items, an even sample chooses the exemplars.
MOST_ITEMS = 600
_DAMPINGS = (0.7, 0.95)
_ITERATIONS = 400


def cluster(features: Floats, metric: Metric) -> Ints:
    """The cluster of each row, 0 to K - 1. The preference is the median similarity."""
    if not len(features):
        return np.zeros(0, np.int64)
    # Repeated rows tie, which makes the messages oscillate.
    candidates = np.unique(features, axis=0)
    candidates = candidates[:: -(-len(candidates) // MOST_ITEMS)]
    exemplars = candidates[_exemplars(-(metric(candidates, candidates) ** 2))]
    return np.unique(metric(features, exemplars).argmin(axis=1), return_inverse=True)[1]


def _exemplars(similarity: Floats) -> Ints:
    """Indices of the exemplars. If the messages never settle, every item is one."""
    for damping in _DAMPINGS if len(similarity) > 2 else ():
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            warnings.simplefilter("error", ConvergenceWarning)
            try:
                return affinity_propagation(
                    similarity, damping=damping, max_iter=_ITERATIONS, random_state=0
                )[0]
            except ConvergenceWarning:
                continue
    return np.arange(len(similarity))
