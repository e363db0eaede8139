"""The default model: size, height and context in one log-linear score.

The terms are far from independent, so each has a weight. The weights know nothing of any
class: they serve whatever is taught, and nothing is trained when the bank changes.
"""

from dataclasses import dataclass, replace

import numpy as np

from spatial_context.context.arrangement import X, Y, nearest_partners
from spatial_context.context.examples import MOST_PARTNERS, Examples
from spatial_context.context.labelling_problem import FREE, Answer, LabellingProblem
from spatial_context.context.models.alignment import aligned
from spatial_context.context.models.class_statistics import ClassStatistics, Links
from spatial_context.context.models.nearest_examples import NearestExamples, Votes
from spatial_context.context.models.sizes import (
    CUT_OFF,
    DRAWN,
    MEASURED,
    ROUGH,
    SizeModel,
    drawn_sizes,
)
from spatial_context.context.parameters import ContextParameters
from spatial_context.geometry.arrays import Floats

TERMS = ("size", "density", "precedent", "direction", "elevation", "count", "relation", "repeat")
_SIZE, _DENSITY, _PRECEDENT, _DIRECTION, _ELEVATION, _COUNT, _RELATION, _REPEAT = range(len(TERMS))
# Both are fitted to KTH by `python -m benchmarks.labels_weights`. The first weighs the terms
# of each class; the second turns those of the likely classes into log odds of being none.
# Elevation is set by reason, not by the fit: too few of KTH's boxes are raised to settle it.
WEIGHTS = np.array([0.37, 0.31, 0.7, 0.6, 0.8, 0.0, 0.29, 0.62])
NOVELTY_WEIGHTS = np.array([-0.01, -0.36, -0.26, -0.32, -1.0, -1.5, -0.12, -0.45])
# As if about one drawn box in fifty were of no known class.
_NOVELTY_BIAS = -2.3
# A sensor also finds all the clutter that nobody would draw a box round.
_CLUTTER_BIAS = 1.8
# Some of that clutter passes for mugs and mice, so their number says less. Size says more:
# the blur of `MEASURED` already allows for its errors.
_SENSOR_TRUST = {"repeat": 0.4, "size": 1.5, "density": 1.5}
_SENSOR_WEIGHTS = WEIGHTS * [_SENSOR_TRUST.get(term, 1.0) for term in TERMS]

# The styles that a scene's boxes may be in, and their log priors without and with a sensor.
_STYLES = (DRAWN, ROUGH, MEASURED)
_STYLE_PRIORS = {False: np.array([0.0, -1.0, -2.0]), True: np.array([-8.0, -8.0, 0.0])}
# A box whose size has less than this log density in every class is nobody's context.
STRANGE = -4.5
# Below this log density, the odds of being unknown grow as fast as the density falls.
_ODD = -1.5
# Examples that are odd for their class make boxes within this much log size ordinary.
_MOST_OUTLIERS, _OUTLIER_WIDTH = 200, 0.1
# A class's log count, against the mean, is heeded only this far: a new class is rare, not odd.
_COUNT_RANGE = (-0.8, 1.0)
_JOINT_ROUNDS = 3


@dataclass(frozen=True, eq=False)
class Assessment:
    """The workings of an answer.

    Attributes:
        terms: (T, N, K), in the order of `TERMS`.
        probabilities: (N, K + 1).
    """

    terms: Floats
    votes: Votes
    probabilities: Floats


class CombinedModel:
    """Costs a few passes over ``examples`` to set up. They must have a class.

    Attributes:
        examples: Those that `Votes.voters` index.
    """

    def __init__(self, examples: Examples) -> None:
        self.classes = examples.classes
        examples = examples.balanced()
        counts = np.bincount(examples.label + 1)[1:]
        sizes = drawn_sizes(examples)
        self._sizes = SizeModel(examples)
        self._log_count = np.log(counts / counts.mean()).clip(*_COUNT_RANGE)

        fits = self._sizes.log_density(sizes, DRAWN).max(axis=1)
        self._outliers = sizes[(examples.label >= 0) & (fits < _ODD)][-_MOST_OUTLIERS:]
        kept = (examples.label >= 0) | (fits > STRANGE)
        examples = examples.subset(kept)
        starts = np.append(np.unique(examples.surface, return_index=True)[1], len(examples))
        self.examples = examples = replace(examples, layout=aligned(examples.layout, starts))
        self._habits = ClassStatistics(examples)
        rows = examples.by_class()
        self._precedents = NearestExamples(
            examples.layout,
            sizes[kept],
            examples.spans(MOST_PARTNERS + 1),
            rows,
            np.append(0, np.cumsum(counts)),
            examples.weight[rows] / counts[examples.label[rows]],
            self._sizes.spread,
        )

    def answer(self, question: LabellingProblem, parameters: ContextParameters) -> Answer:
        rounds = _JOINT_ROUNDS if parameters.inference == "joint" else 1
        return Answer(self.assess(question, rounds).probabilities)

    def assess(self, question: LabellingProblem, rounds: int = _JOINT_ROUNDS) -> Assessment:
        """Each round, every box takes in what its neighbours are now believed to be."""
        count, classes = question.evidence.shape
        terms = np.zeros((len(TERMS), count, classes))
        sizes, blur, terms[_SIZE] = self._read_sizes(question)
        best_fit = np.maximum(terms[_SIZE].max(axis=1), self._outlier_fit(sizes))
        confirmed = question.fixed != FREE
        ordinary = (best_fit > STRANGE) | (confirmed & (question.fixed < classes))

        layout = question.layout.copy()
        layout[ordinary] = aligned(layout[ordinary], np.array([0, ordinary.sum()]))
        layout[~ordinary, X : Y + 1] = 0
        partners = nearest_partners(layout, ordinary, MOST_PARTNERS)
        votes = self._precedents.vote(layout, sizes, blur, partners)
        cells = self.examples.label[votes.voters] + classes * np.arange(count)[:, None]
        vote = np.bincount(cells.ravel(), votes.strength.ravel(), count * classes)
        terms[_DENSITY] = np.log(votes.density + 1e-12)
        terms[_PRECEDENT] = np.log1p(vote.reshape(count, classes))
        terms[_DIRECTION] = self._habits.direction(layout)
        terms[_ELEVATION] = self._habits.elevation(layout)
        terms[_COUNT] = self._log_count

        oddness = np.maximum(_ODD - best_fit, 0) - self._habits.footing(layout)
        oddness += _NOVELTY_BIAS + _CLUTTER_BIAS * question.measured
        links = Links(layout, partners)
        beliefs = _posterior(terms, oddness, question)
        for done in range(rounds):
            known = np.ascontiguousarray(beliefs[:, :classes])
            terms[_RELATION] = self._habits.relation(links, known)
            terms[_REPEAT] = self._habits.repeat(known)
            probabilities = _posterior(terms, oddness, question)
            # Damped, or two boxes that want one label would swap it back and forth.
            beliefs = (beliefs + probabilities) / 2 if done else probabilities
        return Assessment(terms, votes, probabilities)

    def _outlier_fit(self, sizes: Floats) -> Floats:
        """A box is not odd if one of its size was taught, however odd that is for its class."""
        distances = ((sizes[:, None] - self._outliers) ** 2).sum(axis=2) / _OUTLIER_WIDTH**2
        return -distances.min(axis=1, initial=np.inf) / 2

    def _read_sizes(self, question: LabellingProblem) -> tuple[Floats, Floats, Floats]:
        """Log sizes, their blur and their log densities, in the style that fits the scene."""
        readings = [style.log_sizes(question.layout) for style in _STYLES]
        densities = np.array(list(map(self._sizes.log_density, readings, _STYLES)))
        fits = np.maximum(densities.max(axis=2), STRANGE)[:, ~question.truncated]
        best = np.argmax(fits.sum(axis=1) + _STYLE_PRIORS[question.measured])
        sizes, density = readings[best], densities[best]
        blur = np.full(sizes.shape, _STYLES[best].blur)
        if (cut := question.truncated).any():
            sizes[cut], blur[cut] = CUT_OFF.log_sizes(question.layout[cut]), CUT_OFF.blur
            density[cut] = self._sizes.log_density(sizes[cut], CUT_OFF)
        return sizes, blur, density


def _posterior(terms: Floats, oddness: Floats, question: LabellingProblem) -> Floats:
    count, classes = question.evidence.shape
    weights = _SENSOR_WEIGHTS if question.measured else WEIGHTS
    scores = (weights @ terms.reshape(len(TERMS), -1)).reshape(count, classes)
    odds = np.exp(scores - scores.max(axis=1, keepdims=True))
    odds /= odds.sum(axis=1, keepdims=True)
    novelty = NOVELTY_WEIGHTS @ (terms * odds).sum(axis=2) + oddness
    probabilities = np.empty((count, classes + 1))
    probabilities[:, :classes] = odds * np.exp(question.evidence)
    probabilities[:, classes] = np.exp(novelty)
    for box in np.flatnonzero(question.fixed != FREE):
        probabilities[box] = np.arange(classes + 1) == question.fixed[box]
    return probabilities / probabilities.sum(axis=1, keepdims=True)
