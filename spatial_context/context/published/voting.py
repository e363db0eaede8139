"""The Context Comprehension System as published (Thippur et al., section IV).

Remembered IFRC vectors vote on the labels of each ordered pair of boxes. Sizes play no part.
"""

from dataclasses import dataclass

import numpy as np

from spatial_context.context.examples import Examples
from spatial_context.context.labels.evidence import Evidence
from spatial_context.context.layout import ifrc
from spatial_context.context.layout.neighbours import nearest_on_surface, neighbour_pairs
from spatial_context.context.parameters import ContextParameters
from spatial_context.context.published.joint import Solution, best_labellings, conditional_costs
from spatial_context.errors import InputError
from spatial_context.geometry import Bools, Floats, Ints

# Nearness spans little of its range, so the metric stretches it.
_NEARNESS_STRETCH = 3.0
# A vote falls by a factor of e over this share of the distance to the kth voter.
_VOTE_REACH = {"joint": 0.25, "approximate": 0.15}
# The share of a factor that is spread over all labels, so that no labelling is impossible.
_SMOOTHING = 0.02
# Votes for a pair of classes are divided by this power of how common the two are.
_FREQUENCY_POWER = 1.2
# The cost of going against a confirmed label: more than all factors together can offer.
_FORBIDDEN = 1e6
# Boxes squared times classes squared; 400 MB of factors.
MOST_FACTOR_ENTRIES = 50_000_000

# For each vote: the index of the relation that it is on, that of its voter, and its weight.
_Votes = tuple[Ints, Ints, Floats]


@dataclass(frozen=True, eq=False)
class Factors:
    """For P ordered pairs of boxes, (P, K, K) votes for the landmark's and trajector's labels."""

    landmarks: Ints
    trajectors: Ints
    votes: Floats


class VotingModel:
    """The knowledge bank of Eq. 6, in a k-d tree."""

    def __init__(self, examples: Examples) -> None:
        from scipy.spatial import cKDTree  # Slow to import, and the default model needs none.

        self.classes = examples.classes
        landmarks, trajectors = examples.pairs(np.flatnonzero(examples.label >= 0))
        vectors = _search_points(ifrc.pair_relations(examples.layout, landmarks, trajectors))
        self._tree = cKDTree(vectors, leafsize=32, balanced_tree=False)
        self._cell = examples.label[landmarks] * len(self.classes) + examples.label[trajectors]
        self._weight = examples.weight[landmarks] * examples.weight[trajectors]
        occurrences = np.bincount(examples.label[trajectors], minlength=len(self.classes))
        self._inverse_frequency = 1 / np.maximum(occurrences, 1)

    def probabilities(
        self, layout: Floats, evidence: Evidence, parameters: ContextParameters
    ) -> tuple[Floats, bool]:
        """(N, K + 1) for the boxes of one surface, and whether the labelling is proven best.

        A box that no vote and no evidence speaks of, such as a lone one, is unknown.
        """
        factors, proven = self.factors(layout, parameters), True
        log_ratios = _log_ratios(evidence)
        if parameters.inference == "joint":
            unary, pairwise = self.costs(evidence, factors)
            solution = best_labellings(unary, pairwise, 1, parameters.work_budget)
            scores, proven = _conditionals(unary, pairwise, solution), solution.proven
        else:
            scores = self._pooled(factors, evidence.allowed[:, :-1]) * np.exp(log_ratios)
        informed = np.abs(log_ratios).sum(axis=1) > 0
        informed[factors.trajectors[factors.votes.sum(axis=(1, 2)) > 0]] = True
        shares = scores / scores.sum(axis=1, keepdims=True) * informed[:, None]
        return np.column_stack([shares, ~informed]), proven

    def factors(self, layout: Floats, parameters: ContextParameters) -> Factors:
        """Eq. 6 and 7: the votes on the relation of each box to each of its neighbours."""
        count, classes = len(layout), len(self.classes)
        if (count * classes) ** 2 > MOST_FACTOR_ENTRIES:
            raise InputError(f"{count} boxes of {classes} classes are too many for ifrc features")
        neighbours = nearest_on_surface(layout, np.array([0, count]))
        landmarks, trajectors = neighbour_pairs(neighbours)
        votes = np.zeros(len(landmarks) * classes**2)
        if len(landmarks) and self._tree.n:
            vectors = _search_points(ifrc.pair_relations(layout, landmarks, trajectors))
            find = self._nearest if parameters.voting == "knn" else self._within_radius
            pairs, voters, weights = find(vectors, parameters)
            cells = pairs * classes**2 + self._cell[voters]
            votes += np.bincount(cells, weights * self._weight[voters], len(votes))
        return Factors(landmarks, trajectors, votes.reshape(-1, classes, classes))

    def costs(self, evidence: Evidence, factors: Factors) -> tuple[Floats, Floats]:
        """Eq. 7 to 9 as the unary and pairwise costs that `best_labellings` minimises."""
        allowed = evidence.allowed[:, :-1]
        count, classes = allowed.shape
        shares = (
            factors.votes
            * np.outer(self._inverse_frequency, self._inverse_frequency) ** _FREQUENCY_POWER
        )
        shares /= shares.sum(axis=(1, 2), keepdims=True) + 1e-300
        costs = -np.log1p(shares * (classes**2 / _SMOOTHING))
        # A box that is confirmed as a class that no voter has says nothing of its neighbours.
        foreign = allowed.sum(axis=1) == 0
        costs[foreign[factors.landmarks] | foreign[factors.trajectors]] = 0
        pairwise = np.zeros((count, count, classes, classes))
        pairwise[factors.landmarks, factors.trajectors] = costs
        pairwise[factors.trajectors, factors.landmarks] += costs.transpose(0, 2, 1)
        forbidden = ~allowed & ~foreign[:, None]
        return _FORBIDDEN * forbidden - _log_ratios(evidence), pairwise

    def _pooled(self, factors: Factors, allowed: Bools) -> Floats:
        """(N, K). Each relation picks a label for a box (Eq. 10); those vote again (Eq. 11)."""
        tallies = np.full(allowed.shape, _SMOOTHING / len(self.classes))
        for boxes, others, votes in (
            (factors.trajectors, factors.landmarks, factors.votes),
            (factors.landmarks, factors.trajectors, factors.votes.transpose(0, 2, 1)),
        ):
            histograms = np.einsum("pcd,pc->pd", votes, allowed[others]) * self._inverse_frequency
            majority = histograms.max(axis=1) / (histograms.sum(axis=1) + 1e-300)
            np.add.at(tallies, (boxes, histograms.argmax(axis=1)), majority**2)
        return tallies

    def _nearest(self, vectors: Floats, parameters: ContextParameters) -> _Votes:
        k = min(parameters.neighbours, self._tree.n)
        distances, voters = (each.reshape(-1, k) for each in self._tree.query(vectors, k))
        reach = _VOTE_REACH[parameters.inference] * distances[:, -1:] + 1e-9
        weights = np.exp((distances[:, :1] - distances) / reach)
        return np.repeat(np.arange(len(vectors)), k), voters.ravel(), weights.ravel()

    def _within_radius(self, vectors: Floats, parameters: ContextParameters) -> _Votes:
        from scipy.spatial import cKDTree

        found = cKDTree(vectors).sparse_distance_matrix(
            self._tree, parameters.radius, output_type="ndarray"
        )
        return found["i"], found["j"], np.exp(-2 * (found["v"] / parameters.radius) ** 2)


def _log_ratios(evidence: Evidence) -> Floats:
    """(N, K). Scores from an object's shape and size are no part of the paper's method."""
    return evidence.log_ratios[:, :-1] * ~evidence.complete[:, None]


def _search_points(relations: Floats) -> Floats:
    """IFRC vectors in the space where voters are sought: shares of area by their roots."""
    # Rounded, so that rounding errors do not choose among equally near voters.
    relations = relations.round(9)
    points, nearness = np.sqrt(relations), [ifrc.NEAR_PROJECTED, ifrc.NEAR_DIAGONAL]
    points[:, nearness] = _NEARNESS_STRETCH * relations[:, nearness]
    return points


def _conditionals(unary: Floats, pairwise: Floats, solution: Solution) -> Floats:
    """(N, K) odds of each box's labels while the others keep theirs."""
    boxes = np.arange(len(unary))
    costs = conditional_costs(unary, pairwise, solution.labellings[0])
    costs[boxes, solution.labellings[0]] = costs.min(axis=1) - 1e-9  # It wins any tie.
    # The factors repeat each other's evidence, so the raw odds would all be extreme.
    return np.exp((costs.min(axis=1, keepdims=True) - costs) / max(len(unary) - 1, 1))
