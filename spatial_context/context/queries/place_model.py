"""Where things of one class stand, given what else is on the surface.

Each kind of landmark has a kernel density of the class's offsets from it. Those densities
are far from independent, so their logarithms are summed with learned weights: a conditional
logit, fitted to tell each remembered place from random ones on the same surface. While the
weights are fitted, an example is judged by densities made without the scenes taught around
it, which are mostly of the same desk. So a weight says what a landmark is worth on a new desk.
"""

import numpy as np

from spatial_context.context.examples import UNLABELLED, Examples
from spatial_context.context.layout.arrangement import ELEVATION, HEIGHT, LENGTH, WIDTH, X, Y
from spatial_context.context.queries.offsets import (
    COLUMNS,
    COVERS,
    NO_CELL,
    ROWS,
    cell_areas,
    offsets,
)
from spatial_context.geometry import Floats, Ints

# Metres. How far beyond the other boxes a surface is taken to reach where nothing says.
MARGIN = 0.45

_MOST_EXAMPLES = 600
_MOST_LANDMARKS = 12
_DECOYS = 63
_FOLDS = 5
# In cells: one density keeps detail, and the other carries over to desks that differ.
_BANDWIDTHS = (1.2, 3.5)
# Per square metre. No place is impossible: there may always be a desk unlike those taught.
_FLOOR = 0.03
# The weights before any evidence: of each density, and of standing in a tall or a flat thing.
_PRIOR_WEIGHT, _PRIOR_COVERS = 0.15, (-5.0, -3.0)
_PRIOR_STRENGTH, _PRIOR_COVER_STRENGTH = 60.0, 0.5
_NEWTON_STEPS, _SETTLED = 12, 0.1


class PlaceModel:
    """The model of one class.

    Attributes:
        size: Its usual length and width.
        height: Its usual height.
        rise: The usual height of its centre above the surface.
    """

    def __init__(self, examples: Examples, label: int) -> None:
        rows = np.flatnonzero(examples.label == label)
        rows = rows[np.linspace(0, len(rows) - 1, min(len(rows), _MOST_EXAMPLES)).astype(int)]
        own, votes = examples.layout[rows], examples.weight[rows]
        self.size = np.median(own[:, [LENGTH, WIDTH]], axis=0)
        self.height = float(np.median(own[:, HEIGHT]))
        self.rise = float(np.median(own[:, ELEVATION] + own[:, HEIGHT] / 2))
        self._slot_of_class, self._lengths = _landmarks(examples, rows)
        self._tables, self._cover_weights = _cross_fitted(*self._trials(examples, rows), votes)

    def scores(
        self, layout: Floats, labels: Ints, places: Floats, size: Floats
    ) -> tuple[Floats, Floats]:
        """How well each of (M, 2) places suits the class, and has room for a box of ``size``.

        Their sum is the log-likelihood, up to a constant. The second is 0 at a free place.
        """
        cells, covers = offsets(layout, self._slot_of_class[labels], self._lengths, size, places)
        by_landmark = self._tables[np.arange(len(self._tables)), cells]
        return by_landmark.sum(axis=1), covers @ self._cover_weights

    def _trials(self, examples: Examples, rows: Ints) -> tuple[Ints, Floats]:
        """For each example, the `offsets` of where it stood, and of random places around it."""
        (starts, ends), slots = examples.spans(), self._slot_of_class[examples.label]
        centres, random, trials = examples.layout[:, [X, Y]], np.random.default_rng(0), []
        for row, start, end in zip(rows, starts[rows], ends[rows], strict=True):
            low = centres[start:end].min(axis=0) - MARGIN
            high = centres[start:end].max(axis=0) + MARGIN
            places = low + random.random((1 + _DECOYS, 2)) * (high - low)
            places[0] = centres[row]
            others = np.array([*range(start, row), *range(row + 1, end)], int)
            layout, size = examples.layout[others], examples.layout[row, LENGTH : WIDTH + 1]
            trials.append(offsets(layout, slots[others], self._lengths, size, places))
        cells, covers = zip(*trials, strict=True)
        return np.array(cells), np.array(covers)


def _landmarks(examples: Examples, rows: Ints) -> tuple[Ints, Floats]:
    """For each class its slot among the commonest companions, or -1; and their usual lengths."""
    companions = examples.label[examples.pairs(rows)[0]]
    counts = np.bincount(companions, minlength=len(examples.classes))
    chosen = np.argsort(-counts, kind="stable")[: min(_MOST_LANDMARKS, np.count_nonzero(counts))]
    slots = np.full(len(examples.classes) + 1, UNLABELLED)
    slots[chosen] = np.arange(len(chosen))
    lengths = [np.median(examples.layout[examples.label == label, LENGTH]) for label in chosen]
    return slots, np.array(lengths, float)


def _cross_fitted(cells: Ints, covers: Floats, votes: Floats) -> tuple[Floats, Floats]:
    """(K, cell) scores of each landmark's offsets, and the weights of the covers."""
    fold = np.arange(len(votes)) * _FOLDS // len(votes)
    folds = [fold == k for k in range(_FOLDS)]
    blurred = _blurred(np.array([_counts(cells[own, 0], votes[own]) for own in folds]))
    total = blurred.sum(axis=0)
    held_out = [
        _features(_log_densities(total - part), cells[own], covers[own])
        for own, part in zip(folds, blurred, strict=True)
    ]
    weights = _fitted_weights(np.concatenate(held_out), votes)
    by_bandwidth = weights[:-COVERS].reshape(-1, len(_BANDWIDTHS))
    return np.einsum("kcb,kb->kc", _log_densities(total), by_bandwidth), weights[-COVERS:]


def _counts(cells: Ints, votes: Floats) -> Floats:
    """(K, ROWS, COLUMNS) votes, from the (B, K) cells in which the examples stood."""
    tallies = [np.bincount(column, votes, NO_CELL + 1)[:NO_CELL] for column in cells.T]
    return np.array(tallies, np.float32).reshape(-1, ROWS, COLUMNS)


def _blurred(counts: Floats) -> Floats:
    """(..., bandwidth, ROWS, COLUMNS)."""
    layers = [
        _gaussian(ROWS, width) @ counts @ _gaussian(COLUMNS, width).T for width in _BANDWIDTHS
    ]
    return np.stack(layers, axis=-3)


def _gaussian(count: int, width: float) -> Floats:
    """The matrix that blurs ``count`` cells with a deviation of ``width`` cells."""
    steps = np.arange(count)
    matrix = np.exp(-0.5 * ((steps[:, None] - steps) / width).clip(-8, 8) ** 2)
    return (matrix / matrix.sum(axis=0)).astype(np.float32)


def _log_densities(blurred: Floats) -> Floats:
    """(K, cell, bandwidth). A landmark that is absent, or was never met, scores 0 everywhere."""
    votes = blurred.sum(axis=(-2, -1), keepdims=True)
    density = np.maximum(blurred, 0) / (votes + 1) / cell_areas().astype(np.float32)
    flat = np.log1p(density / _FLOOR).reshape(*blurred.shape[:2], NO_CELL)
    return np.pad(flat, ((0, 0), (0, 0), (0, 1))).transpose(0, 2, 1)


def _features(densities: Floats, cells: Ints, covers: Floats) -> Floats:
    found = densities[np.arange(len(densities)), cells]
    columns = len(densities) * len(_BANDWIDTHS)
    return np.concatenate([found.reshape(*cells.shape[:2], columns), covers], axis=2)


def _fitted_weights(features: Floats, votes: Floats) -> Floats:
    """Newton's method on (B, M, F) features, of which the first of the M is the true place."""
    densities = features.shape[2] - COVERS
    prior = np.array([_PRIOR_WEIGHT] * densities + [*_PRIOR_COVERS])
    strength = np.array([_PRIOR_STRENGTH] * densities + [_PRIOR_COVER_STRENGTH] * COVERS)
    features = features - features[:, :1]

    def evaluate(weights: Floats) -> tuple[float, Floats]:
        """The loss, and the (B, M) chances of the places."""
        scores = features @ weights.astype(np.float32)
        top = scores.max(axis=1, keepdims=True)
        chances = np.exp(scores - top)
        total = chances.sum(axis=1, keepdims=True)
        loss = votes @ (top + np.log(total))[:, 0] + strength @ (weights - prior) ** 2 / 2
        return loss, chances / total

    weights = prior
    loss, chances = evaluate(weights)
    for _ in range(_NEWTON_STEPS):
        mean = (chances[:, None] @ features)[:, 0]
        root = np.sqrt(chances * votes[:, None], dtype=np.float32)
        spread = (features * root[..., None]).reshape(-1, len(prior))
        curvature = spread.T @ spread - (mean.T * votes) @ mean + np.diag(strength)
        step = np.linalg.solve(curvature, votes @ mean + strength * (weights - prior))
        before = loss
        loss, chances = evaluate(weights - step)
        while loss > before + _SETTLED:
            step /= 2
            loss, chances = evaluate(weights - step)
        weights = weights - step
        if before - loss < _SETTLED:
            break
    return weights
