"""The Context Comprehension System as published (Thippur et al., section IV).

Remembered IFRC vectors vote on the labels of each ordered pair of boxes. Sizes play no part.
"""

import numpy as np

from spatial_context.context import ifrc
from spatial_context.context.examples import Examples
from spatial_context.context.joint import Solution, best_labellings
from spatial_context.context.parameters import ContextParameters
from spatial_context.context.question import FREE, Answer, Question
from spatial_context.errors import InputError
from spatial_context.geometry.arrays import Floats, Ints

# Nearness spans little of its range, so the metric stretches it.
_NEARNESS_STRETCH = 3.0
# A vote falls by a factor of e over this share of the distance to the kth voter.
_VOTE_REACH = 0.25
# The share of a factor that is spread over all labels, so that no labelling is impossible.
_SMOOTHING = 0.05
# The cost of going against a confirmed label: more than all factors together can offer.
_FORBIDDEN = 1e6
# Boxes squared times classes squared; 400 MB of factors.
MOST_FACTOR_ENTRIES = 50_000_000


class VotingModel:
    """The knowledge bank of Eq. 6, in a k-d tree."""

    def __init__(self, examples: Examples) -> None:
        from scipy.spatial import cKDTree  # Slow to import, and the default model needs none.

        self.classes = examples.classes
        landmarks, trajectors = examples.pairs(np.flatnonzero(examples.label >= 0))
        vectors = embedded(ifrc.pair_relations(examples.layout, landmarks, trajectors))
        self._tree = cKDTree(vectors, leafsize=32, balanced_tree=False)
        self._cell = examples.label[landmarks] * len(self.classes) + examples.label[trajectors]
        self._weight = examples.weight[landmarks] * examples.weight[trajectors]
        occurrences = np.bincount(examples.label[trajectors], minlength=len(self.classes))
        self._correction = 1 / np.maximum(occurrences, 1)

    def answer(self, question: Question, parameters: ContextParameters) -> Answer:
        count, classes = question.evidence.shape
        probabilities, proven = np.zeros((count, classes + 1)), True
        votes = self.votes(question.layout, parameters)
        informed = votes.sum(axis=(0, 2, 3)) + np.abs(question.evidence).sum(axis=1) > 0
        if parameters.inference == "joint":
            unary, pairwise = self.costs(question, votes)
            solution = best_labellings(unary, pairwise, 1, parameters.work_budget)
            scores, proven = _conditionals(unary, pairwise, solution), solution.proven
        else:
            scores = self._pooled(votes, question.fixed) * np.exp(question.evidence)
        probabilities[:, :classes] = scores / scores.sum(axis=1, keepdims=True) * informed[:, None]
        probabilities[:, classes] = ~informed
        return Answer(probabilities, proven)

    def votes(self, layout: Floats, parameters: ContextParameters) -> Floats:
        """(N, N, K, K): for each landmark and trajector, the votes for each pair of labels."""
        count, classes = len(layout), len(self.classes)
        if (count * classes) ** 2 > MOST_FACTOR_ENTRIES:
            raise InputError(f"{count} boxes of {classes} classes are too many for ifrc features")
        votes = np.zeros((count, count, classes, classes))
        landmarks, trajectors = np.nonzero(~np.eye(count, dtype=bool))
        if len(landmarks) and self._tree.n:
            vectors = embedded(ifrc.pair_relations(layout, landmarks.copy(), trajectors.copy()))
            find = self._nearest if parameters.voting == "knn" else self._within_radius
            pairs, voters, weights = find(vectors, parameters)
            cells = (landmarks * count + trajectors)[pairs] * classes**2 + self._cell[voters]
            votes += np.bincount(cells, weights * self._weight[voters], votes.size).reshape(
                votes.shape
            )
        return votes

    def costs(self, question: Question, votes: Floats) -> tuple[Floats, Floats]:
        """Eq. 7 to 9 as costs to minimise: (N, K) unary, and (N, N, K, K) symmetric pairwise."""
        classes = len(self.classes)
        factors = votes * np.outer(self._correction, self._correction)
        factors /= factors.sum(axis=(2, 3), keepdims=True) + 1e-300
        costs = -np.log1p(factors * (classes**2 / _SMOOTHING))
        costs[question.fixed == classes] = costs[:, question.fixed == classes] = 0
        fixed = question.fixed[:, None]
        forbidden = (fixed != FREE) & (fixed < classes) & (fixed != np.arange(classes))
        return _FORBIDDEN * forbidden - question.evidence, costs + costs.transpose(1, 0, 3, 2)

    def _pooled(self, votes: Floats, fixed: Ints) -> Floats:
        """(N, K). Each relation picks a label for a box (Eq. 10); those vote again (Eq. 11)."""
        votes = np.concatenate([votes, votes.transpose(1, 0, 3, 2)])  # incoming and outgoing
        fixed = np.tile(fixed, 2)[:, None]
        classes = np.arange(len(self.classes))
        heeded = (fixed == FREE) | (fixed == classes)
        histograms = np.einsum("ltcd,lc->ltd", votes, heeded) * self._correction
        histograms /= histograms.sum(axis=2, keepdims=True) + 1e-300
        winners = histograms.argmax(axis=2)[..., None] == classes
        return (histograms**2 * winners).sum(axis=0) + _SMOOTHING / len(classes)

    def _nearest(self, vectors: Floats, parameters: ContextParameters) -> tuple[Ints, Ints, Floats]:
        k = min(parameters.neighbours, self._tree.n)
        distances, voters = (each.reshape(-1, k) for each in self._tree.query(vectors, k))
        weights = np.exp((distances[:, :1] - distances) / (_VOTE_REACH * distances[:, -1:] + 1e-9))
        return np.repeat(np.arange(len(vectors)), k), voters.ravel(), weights.ravel()

    def _within_radius(
        self, vectors: Floats, parameters: ContextParameters
    ) -> tuple[Ints, Ints, Floats]:
        found = type(self._tree)(vectors).sparse_distance_matrix(
            self._tree, parameters.radius, output_type="ndarray"
        )
        return found["i"], found["j"], np.exp(-2 * (found["v"] / parameters.radius) ** 2)


def embedded(relations: Floats) -> Floats:
    """IFRC vectors in the space where voters are sought: shares of area by their roots."""
    # Rounded, so that rounding errors do not choose among equally near voters.
    relations = relations.round(9)
    points, nearness = np.sqrt(relations), [ifrc.NEAR_PROJECTED, ifrc.NEAR_DIAGONAL]
    points[:, nearness] = _NEARNESS_STRETCH * relations[:, nearness]
    return points


def _conditionals(unary: Floats, pairwise: Floats, solution: Solution) -> Floats:
    """(N, K) odds of each box's labels while the others keep theirs."""
    boxes = np.arange(len(unary))
    costs = unary + pairwise[:, boxes, :, solution.labellings[0]].sum(axis=0)
    costs[boxes, solution.labellings[0]] = costs.min(axis=1) - 1e-9  # It wins any tie.
    # The factors repeat each other's evidence, so the raw odds would all be extreme.
    return np.exp((costs.min(axis=1, keepdims=True) - costs) / max(len(unary) - 1, 1))
