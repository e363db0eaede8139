"""What a user has taught, laid over the built-in answer. Nothing is trained.

Two things are asked of each box. Which taught class would it be? That is a weighted sum of terms,
whose weights know nothing of any class. And how familiar is it? So far as it is like taught
boxes, their answer takes the place of the built-in one; elsewhere that stays as it was.
"""

from dataclasses import dataclass

import numpy as np

from spatial_context.context.examples import Examples
from spatial_context.context.labels.class_names import is_class
from spatial_context.context.labels.evidence import Evidence
from spatial_context.context.labels.vocabulary import Vocabulary
from spatial_context.context.layout.arrangement import Arrangement
from spatial_context.context.taught.class_statistics import ClassStatistics, NeighbourRelations
from spatial_context.context.taught.nearest_examples import NearestExamples, Votes
from spatial_context.context.taught.sizes import SizeModel
from spatial_context.context.taught.taught_features import TaughtFeatures
from spatial_context.geometry import Bools, Floats, Ints

# Fitted by `training.naming.term_weights`. Two are set by reason: too few of KTH's boxes are
# raised to settle elevation, and the built-in networks have seen the scenes of that fit.
WEIGHTS = {
    "size": 0.32,
    "density": 0.42,
    "vote": 0.83,
    "direction": 0.42,
    "elevation": 0.5,
    "count": 1.1,
    "builtin": 1.2,
    "relation": 0.28,
    "repeat": 0.65,
}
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
# The *hold* of a built-in probability is the familiarity that takes over half of it. That of a
# class that was not taught grows with each near miss: however many jars are taught, a rough
# likeness to them does not make every mug a jar.
_HOLD_OF_CLASS, _HOLD_PER_MISS = 2.0, 3.0
# That of `UNKNOWN` and of the taught classes: for a drawn box; for a measured one, since sensors
# find much clutter; and where there is no built-in knowledge.
_HOLD_OF_DRAWN, _HOLD_OF_MEASURED, _HOLD_ALONE = 0.4, 2.0, 0.01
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
    """It costs a few passes over ``examples`` to set up. At least one must have a label."""

    def __init__(self, examples: Examples, vocabulary: Vocabulary) -> None:
        self.examples, self._vocabulary = examples, vocabulary
        examples, features = examples.balanced(), TaughtFeatures(examples)
        labelled = examples.label >= 0
        label = examples.label[labelled]
        counts = np.bincount(label)
        self._sizes = SizeModel(features.sizes[labelled], label, examples.weight[labelled])
        self._statistics = ClassStatistics(examples, features)
        self._nearest = NearestExamples(examples, features)
        self._vote_share = examples.weight / (counts + _UNSEEN_EXAMPLES)[examples.label]
        self._log_count = np.log(counts / (counts + _COMMON_SHARE * len(label)))

        # Each label's column in the vocabulary, and that of its built-in kind. A denial has none.
        unknown = vocabulary.unknown
        self._column, self._kind = np.full((2, len(counts)), unknown)
        for index, name in enumerate(examples.classes):
            if is_class(name):
                self._column[index] = vocabulary.column(name)
                self._kind[index] = vocabulary.kind(name)
        self._untaught = ~np.isin(np.arange(unknown + 1), [*self._column, *self._kind, unknown])

    def revised(self, boxes: Arrangement, evidence: Evidence, prior: Floats, rounds: int) -> Floats:
        """(N, K + 1) probabilities, from the built-in ones."""
        found = self.assess(
            boxes, evidence, prior if self._vocabulary.has_builtin else None, rounds
        )
        probabilities = self._take_over(prior, found, boxes, evidence)
        self._apply_denials(probabilities, found)
        return evidence.normalised(probabilities + 1e-12)

    def assess(
        self, boxes: Arrangement, evidence: Evidence, prior: Floats | None, rounds: int
    ) -> Assessment:
        """Let the examples vote, add up the terms, and settle the labels by mean field."""
        features, statistics = TaughtFeatures(boxes), self._statistics
        votes = self._nearest.vote(features)
        voted = self.examples.label[votes.voters]
        gain = np.exp(_AGREEMENT_GAIN * np.maximum(votes.agreement, votes.overlap))
        strength = votes.likeness * self._vote_share[votes.voters] * gain
        classes = self._candidates(voted, strength, evidence)

        # Each vote's column among those classes. The last is for all other labels.
        column = np.full(len(self._column), len(classes))
        column[classes] = np.arange(len(classes))
        cells = (column[voted] + (len(classes) + 1) * np.arange(len(boxes))[:, None]).ravel()

        def by_class(values: Floats) -> Floats:
            sums = np.bincount(cells, values.ravel(), len(boxes) * (len(classes) + 1))
            return sums.reshape(len(boxes), -1)[:, :-1]

        terms = {
            "size": self._sizes.log_density(boxes, features.sizes, classes),
            "density": np.log(votes.density[:, classes] + 1e-4),
            "vote": np.log1p(by_class(strength)),
            "direction": statistics.direction(features, classes),
            "elevation": statistics.elevation(features, classes),
            "count": self._log_count[classes],
            "builtin": np.zeros(1),
        }
        columns = self._column[classes]
        log_ratios = evidence.log_ratios[:, columns]
        if prior is not None:
            terms["builtin"] = np.log(prior[:, self._kind[classes]] + _LEAST_PRIOR)
            log_ratios[evidence.complete] = 0  # Such evidence is in the prior already.
        unary = sum(WEIGHTS[name] * term for name, term in terms.items()) + log_ratios
        possible = evidence.allowed[:, columns] & (columns != self._vocabulary.unknown)

        relations = NeighbourRelations.of(features)
        beliefs = shares = _shares(unary, possible)
        for done in range(rounds):
            terms["relation"] = statistics.relation(relations, beliefs, classes)
            terms["repeat"] = statistics.repeat(boxes.surface, beliefs, classes)
            context = sum(WEIGHTS[name] * terms[name] for name in ("relation", "repeat"))
            shares = _shares(unary + context, possible)
            # Damped, or two boxes that want one label would swap it back and forth.
            beliefs = (beliefs + shares) / 2 if done else shares
        familiarity, near_misses = map(by_class, self._familiarity(boxes, votes))
        return Assessment(classes, terms, votes, strength, familiarity, near_misses, shares)

    def _candidates(self, voted: Ints, strength: Floats, evidence: Evidence) -> Ints:
        """The labels that a detector or a voter gives. Of very many, those with the most votes."""
        chosen = np.bincount(voted.ravel(), minlength=len(self._column)) > 0
        if chosen.sum() > _MOST_CANDIDATES:
            shares = strength / (strength.sum(axis=1, keepdims=True) + 1e-300)
            totals = np.bincount(voted.ravel(), shares.ravel(), len(chosen))
            chosen = totals >= np.sort(totals)[-max(_MOST_CANDIDATES, len(voted)) :][0]
        return np.flatnonzero(chosen | (evidence.log_ratios.max(axis=0)[self._column] > 0))

    def _familiarity(self, boxes: Arrangement, votes: Votes) -> tuple[Floats, Floats]:
        """(N, V) for how many look-alikes each voter counts, and for how many near misses."""
        same_source = self.examples.measured[votes.voters] == boxes.measured[:, None]
        likeness = votes.likeness * np.where(same_source, 1, _OTHER_SOURCE)
        sameness = (votes.agreement / _SAME_AGREEMENT) ** 4
        counts = likeness * (1 + sameness) + (votes.overlap / _SAME_OVERLAP) ** 4
        trust = np.minimum(self.examples.weight[votes.voters], 1)
        return counts * trust, likeness * (1 - votes.likeness) * trust

    def _take_over(
        self, prior: Floats, found: Assessment, boxes: Arrangement, evidence: Evidence
    ) -> Floats:
        """Move probability from the prior to the taught answer, as far as a box is familiar."""
        columns = self._column[found.classes]
        positive = columns != self._vocabulary.unknown
        # A detector that names a taught class vouches for the box too.
        vouched = np.expm1(evidence.log_ratios[:, columns].clip(0)) / prior.shape[1]
        vouched[evidence.complete] = 0
        hold = np.full(len(boxes), _HOLD_ALONE)
        if self._vocabulary.has_builtin:
            hold = np.where(boxes.measured, _HOLD_OF_MEASURED, _HOLD_OF_DRAWN)
            vouched *= columns != self._kind[found.classes]
        familiarity = ((found.familiarity + vouched) * positive).sum(axis=1, keepdims=True)
        misses = (found.near_misses * positive).sum(axis=1, keepdims=True)
        holds = np.where(self._untaught, _HOLD_OF_CLASS + _HOLD_PER_MISS * misses, hold[:, None])
        probabilities = prior * holds / (holds + familiarity)
        taken = 1 - probabilities.sum(axis=1, keepdims=True)
        probabilities[:, columns[positive]] += taken * found.shares[:, positive]
        return np.asarray(probabilities)

    def _apply_denials(self, probabilities: Floats, found: Assessment) -> None:
        """Look-alikes that were denied a class move its probability to `UNKNOWN`."""
        columns = self._column[found.classes]
        positive = columns != self._vocabulary.unknown
        if positive.all():
            return
        affirming, denying = np.zeros((2, *probabilities.shape))
        affirming[:, columns[positive]] = found.familiarity[:, positive]
        for place in np.flatnonzero(~positive):
            denied = self._vocabulary.denied(self.examples.classes[found.classes[place]])
            denying[:, denied] += found.familiarity[:, place, None]
        probabilities *= 1 - denying / (denying + affirming + _HOLD_AGAINST_DENIAL)
        probabilities[:, -1] += 1 - probabilities.sum(axis=1)


def _shares(scores: Floats, possible: Bools) -> Floats:
    """The softmax over the possible classes. A row without any is all 0."""
    scores = np.where(possible, scores, -1e30)
    odds = np.exp(scores - scores.max(axis=1, keepdims=True)) * possible
    return np.asarray(odds / (odds.sum(axis=1, keepdims=True) + 1e-300))
