"""What a user has taught, laid over the built-in answer. Nothing is trained.

Two things are asked of each box. Which taught class would it be? That is a weighted sum of terms,
whose weights know nothing of any class. And how familiar is it? So far as it is like taught
boxes, their answer takes the place of the built-in one; elsewhere that stays as it was.
"""

from dataclasses import dataclass

import numpy as np

from spatial_context.context.examples import Examples
from spatial_context.context.labels.class_names import denied_classes, is_class
from spatial_context.context.labels.evidence import Evidence
from spatial_context.context.labels.vocabulary import Vocabulary
from spatial_context.context.layout.arrangement import Arrangement
from spatial_context.context.taught.class_statistics import ClassStatistics, Links
from spatial_context.context.taught.nearest_examples import (
    NearestExamples,
    Neighbourhoods,
    Votes,
)
from spatial_context.context.taught.sizes import SizeModel
from spatial_context.geometry import Bools, Floats, Ints

# Fitted by `training.naming.term_weights`. Two are set by reason: too few of KTH's boxes are
# raised to settle elevation, and the built-in networks have seen the scenes of that fit.
WEIGHTS = {
    "size": 0.32, "density": 0.42, "vote": 0.83, "direction": 0.42, "elevation": 0.5,
    "count": 1.1, "builtin": 1.2, "relation": 0.28, "repeat": 0.65,
}  # fmt: skip
# Neighbours that agree fully multiply a vote by e to this power.
_AGREEMENT_GAIN = 28.0
# A class with few examples is counted as having this many more, none of which match; else
# one chance resemblance would decide.
_UNSEEN_EXAMPLES = 10
# Classes with less than this share of all examples are the less likely for it.
_COMMON_SHARE = 1 / 30
# How many labels are weighed in one scene, unless it has more boxes than that.
_MOST_CANDIDATES = 80
# The built-in networks can make a taught class unlikely, but no more than this.
_LEAST_PRIOR = 0.005

# Familiarity counts look-alikes. From this agreement of neighbours, or this overlap in a fixed
# frame, an example is likely to be the very object, and counts many times.
_SAME_AGREEMENT, _SAME_OVERLAP = 0.25, 0.3
# Between a drawn box and a measured one, a likeness counts this much.
_OTHER_SOURCE = 0.3
# The familiarity that takes over half of the built-in probability: of a class that was not
# taught; of `UNKNOWN` for a drawn box, and for a measured one, since sensors find much clutter;
# and of `UNKNOWN` where there is no built-in knowledge.
_HOLD_OF_CLASS, _HOLD_OF_DRAWN, _HOLD_OF_MEASURED, _HOLD_ALONE = 2.0, 0.4, 2.0, 0.01
_HOLD_PER_MISS = 3.0
# Likewise, the familiarity with denials that takes half of a class's probability away.
_HOLD_AGAINST_DENIAL = 0.15


@dataclass(frozen=True, eq=False)
class Assessment:
    """The workings of an answer for N boxes.

    Attributes:
        classes: (C,) the taught labels that have a voter, as indices into the examples' classes.
        terms: (N, C) for each of `WEIGHTS`.
        strength: (N, V) of each vote.
        familiarity: (N, C) how many look-alikes each label has.
        near_misses: (N, C) how many of those are only roughly alike.
        shares: (N, C) the probability of each class, if the box is of a taught one.
    """

    classes: Ints
    terms: dict[str, Floats]
    votes: Votes
    strength: Floats
    familiarity: Floats
    near_misses: Floats
    shares: Floats


class TaughtModel:
    """Costs a few passes over ``examples`` to set up. They must have a label."""

    def __init__(self, examples: Examples, vocabulary: Vocabulary) -> None:
        self.examples = examples
        examples, around = examples.balanced(), Neighbourhoods.of(examples)
        labelled = examples.label >= 0
        label = examples.label[labelled]
        counts = np.bincount(label)
        self._sizes = SizeModel(around.sizes[labelled], label, examples.weight[labelled])
        self._statistics = ClassStatistics(examples, around)
        self._nearest = NearestExamples(examples, around)
        self._vote_share = examples.weight / (counts + _UNSEEN_EXAMPLES)[examples.label]
        self._log_count = np.log(counts / (counts + _COMMON_SHARE * len(label)))

        # Each label's column in the vocabulary, that of its built-in kind, and those it denies.
        unknown = len(vocabulary.classes)
        self._column, self._kind = np.full((2, len(counts)), unknown)
        self._denies: dict[int, list[int]] = {}
        for index, name in enumerate(examples.classes):
            if is_class(name):
                kind = vocabulary.builtin_column(name)
                self._column[index] = vocabulary.column(name)
                self._kind[index] = unknown if kind is None else vocabulary.of_builtin[kind]
            elif denied := denied_classes(name):
                self._denies[index] = [
                    it for it in map(vocabulary.column, denied) if it is not None
                ]
            else:
                self._denies[index] = list(range(unknown))
        self._untaught = ~np.isin(np.arange(unknown + 1), [*self._column, *self._kind, unknown])

    def revised(
        self, boxes: Arrangement, evidence: Evidence, prior: Floats | None, rounds: int
    ) -> Floats:
        """(N, K + 1) probabilities.

        Args:
            prior: The built-in probabilities, if that knowledge is in use.
        """
        found = self.assess(boxes, evidence, prior, rounds)
        columns, unknown = self._column[found.classes], len(self._untaught) - 1
        positive = columns != unknown
        # A detector that names a taught class vouches for the box too.
        vouched = np.expm1(evidence.log_ratios[:, columns].clip(0)) / len(self._untaught)
        if prior is None:
            prior = np.tile(np.arange(unknown + 1) == unknown, (len(boxes), 1)).astype(float)
            hold = np.full(len(boxes), _HOLD_ALONE)
        else:
            hold = np.where(boxes.measured, _HOLD_OF_MEASURED, _HOLD_OF_DRAWN)
            vouched *= columns != self._kind[found.classes]
        vouched *= ~evidence.complete[:, None]
        familiarity = ((found.familiarity + vouched) * positive).sum(axis=1)[:, None]
        # However many jars are taught, a rough likeness to them does not make every mug a jar.
        crowd = (found.near_misses * positive).sum(axis=1)[:, None]
        holds = np.where(self._untaught, _HOLD_OF_CLASS + _HOLD_PER_MISS * crowd, hold[:, None])
        probabilities = prior * holds / (holds + familiarity)
        decided = 1 - probabilities.sum(axis=1)
        probabilities[:, columns[positive]] += decided[:, None] * found.shares[:, positive]

        if not positive.all():
            speaking, denying = np.zeros((2, *prior.shape))
            speaking[:, columns[positive]] = found.familiarity[:, positive]
            for place in np.flatnonzero(~positive):
                denying[:, self._denies[found.classes[place]]] += found.familiarity[:, place, None]
            probabilities *= 1 - denying / (denying + speaking + _HOLD_AGAINST_DENIAL)
            probabilities[:, unknown] += 1 - probabilities.sum(axis=1)
        probabilities = (probabilities + 1e-12) * evidence.allowed
        return np.asarray(probabilities / probabilities.sum(axis=1, keepdims=True))

    def assess(
        self, boxes: Arrangement, evidence: Evidence, prior: Floats | None, rounds: int
    ) -> Assessment:
        """Each round, every box takes in what its neighbours are now believed to be."""
        around = Neighbourhoods.of(boxes)
        votes = self._nearest.vote(around)
        voted = self.examples.label[votes.voters]
        gain = np.exp(_AGREEMENT_GAIN * np.maximum(votes.agreement, votes.overlap))
        strength = votes.likeness * self._vote_share[votes.voters] * gain
        heard = self._candidates(voted, strength)
        heard |= evidence.log_ratios.max(axis=0)[self._column] > 0
        classes = np.flatnonzero(heard)
        cells = (np.cumsum(heard) - 1)[voted] + len(classes) * np.arange(len(boxes))[:, None]
        counted = heard[voted]

        def by_class(values: Floats) -> Floats:
            sums = np.bincount(cells[counted], values[counted], len(boxes) * len(classes))
            return sums.reshape(len(boxes), -1)

        terms = {
            "size": self._sizes.log_density(boxes, around.sizes, classes),
            "density": np.log(votes.density[:, classes] + 1e-4),
            "vote": np.log1p(by_class(strength)),
            "direction": self._statistics.direction(around.layout, classes),
            "elevation": self._statistics.elevation(around.layout, classes),
            "count": self._log_count[classes],
            "builtin": np.zeros(1)
            if prior is None
            else np.log(prior[:, self._kind[classes]] + _LEAST_PRIOR),
        }
        columns = self._column[classes]
        unary = sum(WEIGHTS[name] * term for name, term in terms.items())
        # Evidence for a built-in class is in the prior already.
        fresh = ~evidence.complete[:, None] | (prior is None)
        unary = unary + evidence.log_ratios[:, columns] * fresh
        possible = evidence.allowed[:, columns] & (columns != len(self._untaught) - 1)

        links, beliefs = Links(around), _shares(unary, possible)
        shares = beliefs
        for done in range(rounds):
            terms["relation"] = self._statistics.relation(links, beliefs, classes)
            terms["repeat"] = self._statistics.repeat(boxes.surface, beliefs, classes)
            context = sum(WEIGHTS[name] * terms[name] for name in ("relation", "repeat"))
            shares = _shares(unary + context, possible)
            # Damped, or two boxes that want one label would swap it back and forth.
            beliefs = (beliefs + shares) / 2 if done else shares
        familiarity, near_misses = map(by_class, self._familiarity(boxes, votes))
        return Assessment(classes, terms, votes, strength, familiarity, near_misses, shares)

    def _candidates(self, voted: Ints, strength: Floats) -> Bools:
        """The labels that have a voter; of very many, those with the most votes."""
        heard = np.bincount(voted.ravel(), minlength=len(self._column)) > 0
        if heard.sum() > _MOST_CANDIDATES:
            shares = strength / (strength.sum(axis=1, keepdims=True) + 1e-300)
            totals = np.bincount(voted.ravel(), shares.ravel(), len(heard))
            heard = totals >= np.sort(totals)[-max(_MOST_CANDIDATES, len(voted)) :][0]
        return np.asarray(heard)

    def _familiarity(self, boxes: Arrangement, votes: Votes) -> tuple[Floats, Floats]:
        same_source = self.examples.measured[votes.voters] == boxes.measured[:, None]
        likeness = votes.likeness * np.where(same_source, 1, _OTHER_SOURCE)
        sameness = (votes.agreement / _SAME_AGREEMENT) ** 4
        counts = likeness * (1 + sameness) + (votes.overlap / _SAME_OVERLAP) ** 4
        trust = np.minimum(self.examples.weight[votes.voters], 1)
        return counts * trust, likeness * (1 - votes.likeness) * trust


def _shares(scores: Floats, possible: Floats) -> Floats:
    """A row without a possible class is all 0."""
    scores = np.where(possible, scores, -1e30)
    odds = np.exp(scores - scores.max(axis=1, keepdims=True)) * possible
    return np.asarray(odds / (odds.sum(axis=1, keepdims=True) + 1e-300))
