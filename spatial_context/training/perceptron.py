"""Fitting a `Network` with scikit-learn."""

import warnings
from collections.abc import Sequence

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

from spatial_context.common.networks import Network, signed_roots
from spatial_context.geometry import Floats

RARE = 0.0005  # The share of the examples at either end of a feature that do not widen its bounds.
SAMPLED = 50_000  # Examples from which bounds and scales are taken.
BATCH = 512
# Learning rates, and the share of the epochs at each.
SCHEDULE = ((3e-3, 0.4), (1e-3, 0.3), (3e-4, 0.2), (5e-5, 0.1))


def fit_network(
    features: Floats, targets: Floats, hidden: Sequence[int], epochs: int, *, decay: float
) -> Network:
    """``targets`` are (N,) classes, or (N, K) truths that each get a logit of their own."""
    sample = features[:: len(features) // SAMPLED + 1]
    bounds = np.quantile(sample, [RARE, 1 - RARE], axis=0).astype(np.float32)
    sample, inputs = signed_roots(sample, *bounds), signed_roots(features, *bounds)
    mean, scale = sample.mean(axis=0, dtype=np.float64), sample.std(axis=0, dtype=np.float64)
    scale[scale < 1e-6] = np.inf  # A feature that never varied must not count when it does.
    inputs -= mean.astype(np.float32)
    inputs /= scale.astype(np.float32)
    classifier = MLPClassifier(
        hidden,
        alpha=decay,
        batch_size=min(BATCH, len(inputs)),
        warm_start=True,
        n_iter_no_change=10**9,
        random_state=np.random.RandomState(0),
    )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        for rate, share in SCHEDULE:
            classifier.set_params(learning_rate_init=rate, max_iter=max(round(share * epochs), 1))
            classifier.fit(inputs, targets)
    weights, biases = list(classifier.coefs_), list(classifier.intercepts_)
    weights[0] = weights[0] / scale[:, None]
    biases[0] = biases[0] - mean @ weights[0]
    return Network(bounds, _float32(weights), _float32(biases))


def _float32(arrays: list[Floats]) -> tuple[Floats, ...]:
    """As float32. Weights that decayed to almost 0 become 0, since those slow a processor."""
    return tuple(np.where(np.abs(it) < 1e-7, 0, it).astype(np.float32) for it in arrays)
