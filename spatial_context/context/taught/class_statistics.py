"""What each taught class tends to do: tables counted from the examples.

Every table holds a likelihood ratio, observed over expected, with pseudo-counts on both sides.
A class with little data therefore says nothing either way. A table's cells are at knots, and a
value has a *place* among them: a fractional index, by which it is shared between two.
"""

import math
from typing import NamedTuple

import numpy as np

from spatial_context.common.kernels import kernel
from spatial_context.context.examples import Examples
from spatial_context.context.layout import ifrc
from spatial_context.context.layout.arrangement import LENGTH, WIDTH, YAW, starts_of
from spatial_context.context.layout.neighbours import neighbour_pairs
from spatial_context.context.taught.taught_features import TaughtFeatures
from spatial_context.geometry import Floats, Ints

_NEARNESS_KNOTS = np.array([0.0, 0.35, 0.6, 0.8, 1.0])
_ELEVATION_KNOTS = np.array([0.0, 0.04, 0.12, 0.3])  # metres
_DIRECTIONS = 8
# Tables over pairs of classes grow with the square of this. Rarer classes share one entry.
_RELATED_CLASSES = 32
# How many of a box's nearest neighbours bear on its class.
_RELATED_NEIGHBOURS = 10
_PSEUDO_RELATIONS, _PSEUDO_BOXES = 15.0, 3.0
# A neighbour's labels that are less likely than this are skipped.
_NEGLIGIBLE = 0.01


class NeighbourRelations(NamedTuple):
    """The P relations of boxes, as trajectors, to their nearest neighbours.

    Attributes:
        fields: (P, 5) the shares of `ifrc.FIELDS`.
        nearness: (P,) the place among the nearness knots.
    """

    landmarks: Ints
    trajectors: Ints
    fields: Floats
    nearness: Floats

    @classmethod
    def of(cls, features: TaughtFeatures) -> "NeighbourRelations":
        landmarks, trajectors = neighbour_pairs(features.neighbours[:, :_RELATED_NEIGHBOURS])
        vectors = ifrc.pair_relations(features.layout, landmarks, trajectors)
        nearness = _places(vectors[:, ifrc.NEAR_DIAGONAL], _NEARNESS_KNOTS)
        return cls(landmarks, trajectors, np.ascontiguousarray(vectors[:, ifrc.FIELDS]), nearness)


class ClassStatistics:
    """Each method gives (N, C) log ratios, for N boxes and C of the examples' classes.

    The examples' weights must average 1 in each class.
    """

    def __init__(self, examples: Examples, features: TaughtFeatures) -> None:
        rows = np.flatnonzero(examples.label >= 0)
        label, weight = examples.label[rows], examples.weight[rows]

        directions = _tally(label, weight, _direction_places(features)[rows], _DIRECTIONS + 1)
        directions[:, 0] = directions[:, -1] = directions[:, 0] + directions[:, -1]  # A circle.
        self._direction = _log_ratio(directions, np.full(_DIRECTIONS + 1, 1 / _DIRECTIONS))
        places = _places(features.clearance[rows], _ELEVATION_KNOTS)
        heights = _tally(label, weight, places, len(_ELEVATION_KNOTS))
        self._elevation = _log_ratio(heights, heights.sum(axis=0) / heights.sum())
        self._repeat = _repeat_ratios(examples.surface[rows], label, weight)
        ranks = np.argsort(np.argsort(-np.bincount(label), kind="stable"))
        self._entry = np.minimum(ranks, _RELATED_CLASSES - 1)
        self._relation = _relation_ratios(examples, NeighbourRelations.of(features), self._entry)

    def direction(self, features: TaughtFeatures, classes: Ints) -> Floats:
        """For where the long side points: keyboards lie across, mice along."""
        return _look_up(self._direction[:, classes], _direction_places(features))

    def elevation(self, features: TaughtFeatures, classes: Ints) -> Floats:
        """For the height above the support: books pile up, monitors do not."""
        return _look_up(self._elevation[:, classes], _places(features.clearance, _ELEVATION_KNOTS))

    def repeat(self, surface: Ints, beliefs: Floats, classes: Ints) -> Floats:
        """For being one more of a class on a surface: monitors come in twos, mice do not."""
        starts = starts_of(surface)
        totals = np.repeat(np.add.reduceat(beliefs, starts[:-1]), np.diff(starts), axis=0)
        others, (none, one, two) = totals - beliefs, self._repeat[classes].T
        first = np.minimum(others, 1)
        return none + (one - none) * first + (two - one) * np.minimum(others - first, 1)

    def relation(self, relations: NeighbourRelations, beliefs: Floats, classes: Ints) -> Floats:
        """For the IFRC relations to the neighbours, given what those are believed to be."""
        entries = self._entry[classes]
        by_entry = beliefs @ np.eye(len(self._relation))[entries]
        return np.log(_multiply_messages(relations, by_entry, self._relation))[:, entries]


def _repeat_ratios(surface: Ints, label: Ints, weight: Floats) -> Floats:
    """(K, 3) log ratio for a box being of a class when 0, 1 or 2 others on its surface are.

    If s[n] surfaces have n of the class, the odds of one more are (n + 1) s[n + 1] / s[n].
    """
    surface = np.unique(surface, return_inverse=True)[1]
    cell = np.unique(surface * (label.max() + 1) + label, return_inverse=True)[1]
    columns = 4  # The last takes all larger numbers, and is not used.
    others = np.minimum(np.bincount(cell)[cell], columns) - 1.0
    boxes = _tally(label, weight, others, columns)
    having = boxes / np.arange(1, columns + 1)
    # A surface with many of a class counts more than once in the last column.
    lacking = np.maximum(surface.max() + 1 - having.sum(axis=1), 0)
    # A rare class is no less likely for being the first of its kind on a desk.
    first = np.maximum((boxes[:, 0] + 1) / (lacking + 1), 1.0)
    second = (boxes[:, 1] + _PSEUDO_BOXES) / (having[:, 0] + _PSEUDO_BOXES)
    # Where a second is hardly ever seen, a third is taken to be as unlikely.
    third = (boxes[:, 2] + _PSEUDO_BOXES * second) / (having[:, 1] + _PSEUDO_BOXES)
    odds = np.column_stack([first, second, third])
    return np.log(odds / odds.mean(axis=1, keepdims=True))


def _relation_ratios(examples: Examples, relations: NeighbourRelations, entries: Ints) -> Floats:
    """(E, fields, knots, E): by that landmark and in that cell, how much likelier a class is."""
    count = entries.max() + 1
    counts = np.zeros((count, len(ifrc.FIELDS), len(_NEARNESS_KNOTS), count))
    weight = examples.weight * (examples.label >= 0)
    _count_relations(relations, entries[examples.label], weight, counts)
    expected = counts.sum(axis=3, keepdims=True) * counts.sum(axis=(0, 1, 2))
    expected /= max(counts.sum(), 1.0)
    return (counts + _PSEUDO_RELATIONS) / (expected + _PSEUDO_RELATIONS)


def _places(values: Floats, knots: Floats) -> Floats:
    """Always short of the last knot, so that each has one above it."""
    return np.interp(values, knots, np.arange(len(knots)) * (1 - 1e-9))


def _direction_places(features: TaughtFeatures) -> Floats:
    layout = features.layout
    half_turns = layout[:, YAW] / math.pi + (layout[:, WIDTH] > layout[:, LENGTH]) / 2
    return (half_turns % 1) * (_DIRECTIONS * (1 - 1e-9))


def _tally(label: Ints, weight: Floats, places: Floats, knots: int) -> Floats:
    """(K, knots) a histogram for each class."""
    lower, cells = np.minimum(places.astype(int), knots - 2), (label.max() + 1) * knots
    upper_share, cell = places - lower, label * knots + lower
    counts = np.bincount(cell, weight * (1 - upper_share), cells)
    counts += np.bincount(cell + 1, weight * upper_share, cells)
    return counts.reshape(-1, knots)


def _log_ratio(counts: Floats, usual_shares: Floats) -> Floats:
    """(knots, K) of each class's histogram to the usual one."""
    expected = counts.sum(axis=1, keepdims=True) * usual_shares / usual_shares.sum()
    return np.log((counts + _PSEUDO_BOXES) / (expected + _PSEUDO_BOXES)).T.copy()


def _look_up(table: Floats, places: Floats) -> Floats:
    lower = places.astype(int)
    return table[lower] + (table[lower + 1] - table[lower]) * (places - lower)[:, None]


@kernel
def _count_relations(
    relations: NeighbourRelations, entry: Ints, weight: Floats, counts: Floats
) -> None:
    landmarks, trajectors, fields, nearness = relations
    for pair in range(len(fields)):
        other, own, lower = entry[landmarks[pair]], entry[trajectors[pair]], int(nearness[pair])
        upper_share = nearness[pair] - lower
        pair_weight = weight[landmarks[pair]] * weight[trajectors[pair]]
        for field in range(fields.shape[1]):
            amount = fields[pair, field] * pair_weight
            counts[other, field, lower, own] += amount * (1 - upper_share)
            counts[other, field, lower + 1, own] += amount * upper_share


@kernel
def _multiply_messages(relations: NeighbourRelations, beliefs: Floats, ratios: Floats) -> Floats:
    """(N, E) over each box's neighbours, the product of the ratios that their beliefs expect."""
    landmarks, trajectors, fields, nearness = relations
    entries = beliefs.shape[1]
    product, message = np.ones(beliefs.shape), np.empty(entries)
    for pair in range(len(fields)):
        lower = int(nearness[pair])
        upper_share = nearness[pair] - lower
        message[:] = 1.0
        for other in range(entries):
            belief = beliefs[landmarks[pair], other]
            if belief <= _NEGLIGIBLE:
                continue
            for field in range(fields.shape[1]):
                amount = fields[pair, field] * belief
                if amount > 0:
                    low, high = ratios[other, field, lower], ratios[other, field, lower + 1]
                    for own in range(entries):
                        ratio = low[own] + (high[own] - low[own]) * upper_share
                        message[own] += amount * (ratio - 1)
        for own in range(entries):
            product[trajectors[pair], own] *= message[own]
    return product
