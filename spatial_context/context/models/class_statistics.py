"""What each class tends to do, on any desk: tables counted from the examples.

Every table holds a likelihood ratio, observed over expected, with a few imagined
observations on both sides. A class with little data therefore says nothing either way.
"""

import math

import numpy as np

from spatial_context.context import ifrc
from spatial_context.context.arrangement import LENGTH, WIDTH, YAW, clearance, partner_pairs
from spatial_context.context.examples import Examples
from spatial_context.geometry.arrays import Floats, Ints
from spatial_context.kernels import kernel

# A relation is shared among cells: the five IFRC fields, each at five degrees of nearness.
_NEARNESS_KNOTS = np.array([0.0, 0.35, 0.6, 0.8, 1.0])
_CELLS = len(ifrc.FIELDS) * len(_NEARNESS_KNOTS)
_ELEVATION_KNOTS = np.array([0.0, 0.04, 0.12, 0.3])  # metres
# An elevation is usual if one in this many examples has it.
_RAISED_ALLOWANCE = 100
_DIRECTIONS = 8
_IMAGINED_RELATIONS = 15.0
_IMAGINED_BOXES = 3.0
# A neighbour's less likely labels are skipped, as if they said nothing.
_NEGLIGIBLE = 0.01


class ClassStatistics:
    """``examples`` are aligned, and their weights average 1 in each class."""

    def __init__(self, examples: Examples) -> None:
        classes, rows = len(examples.classes), np.flatnonzero(examples.label >= 0)
        layout, label, weight = examples.layout[rows], examples.label[rows], examples.weight[rows]

        directions = _tally(label, weight, _direction_places(layout), classes, _DIRECTIONS + 1)
        directions[:, 0] = directions[:, -1] = directions[:, 0] + directions[:, -1]
        self._direction = _log_ratio(directions, np.full(_DIRECTIONS + 1, 1 / _DIRECTIONS))
        heights = _tally(label, weight, _elevation_places(layout), classes, len(_ELEVATION_KNOTS))
        self._elevation = _log_ratio(heights, heights.sum(axis=0) / heights.sum())
        commonest = heights.sum(axis=0).max()
        self._footing = np.log(
            np.minimum(_RAISED_ALLOWANCE * (heights.sum(axis=0) + 1) / commonest, 1)
        )

        self._repeat = _repeat_ratios(examples.surface[rows], label, weight, classes)
        self._relation = _relation_ratios(examples, rows)

    def direction(self, layout: Floats) -> Floats:
        """(N, K) log ratio for where the long side points: keyboards lie across, mice along."""
        return _look_up(self._direction, _direction_places(layout))

    def elevation(self, layout: Floats) -> Floats:
        """(N, K) log ratio for the height above the support: books pile up, monitors do not."""
        return _look_up(self._elevation, _elevation_places(layout))

    def footing(self, layout: Floats) -> Floats:
        """(N,) 0 at a height where things stand; below 0 in mid-air, among leaves and cables."""
        return _look_up(self._footing[:, None], _elevation_places(layout))[:, 0]

    def repeat(self, beliefs: Floats) -> Floats:
        """(N, K) log ratio for being one more of a class: monitors come in twos, mice do not."""
        others = beliefs.sum(axis=0) - beliefs
        none, one, two = self._repeat.T
        first = np.minimum(others, 1)
        return none + (one - none) * first + (two - one) * np.minimum(others - first, 1)

    def relation(self, links: "Links", beliefs: Floats) -> Floats:
        """(N, K) log ratio for the IFRC relations to neighbours, whatever those may be."""
        product = np.ones_like(beliefs)
        _multiply_messages(
            *links.cells,
            links.landmarks,
            links.trajectors,
            beliefs,
            self._relation,
            np.empty(beliefs.shape[1]),
            product,
        )
        return np.log(product)


class Links:
    """The relation of each box to each of its partners."""

    def __init__(self, layout: Floats, partners: Ints) -> None:
        self.landmarks, self.trajectors = partner_pairs(partners)
        self.cells = _cells(ifrc.pair_relations(layout, self.landmarks, self.trajectors))


def _repeat_ratios(surface: Ints, label: Ints, weight: Floats, classes: int) -> Floats:
    """(K, 3) log ratio for a box being of a class when 0, 1 or 2 others on its surface are.

    If s[n] surfaces have n of the class, the odds of one more are (n + 1) s[n + 1] / s[n].
    """
    surface = np.unique(surface, return_inverse=True)[1]
    cell = surface * classes + label
    columns = 4  # The last takes all larger numbers, and is not used.
    others = np.minimum(np.bincount(cell)[cell], columns) - 1.0
    boxes = _tally(label, weight, others, classes, columns)
    having = boxes / np.arange(1, columns + 1)
    # A surface with many of a class counts more than once in the last column.
    lacking = np.maximum(surface.max() + 1 - having.sum(axis=1, keepdims=True), 0)
    # A rare class is no less likely for being the first of its kind on a desk.
    first = np.maximum((boxes[:, :1] + 1) / (lacking + 1), 1.0)
    second = (boxes[:, 1:2] + _IMAGINED_BOXES) / (having[:, :1] + _IMAGINED_BOXES)
    # Where a second is hardly ever seen, a third is taken to be as unlikely.
    third = (boxes[:, 2:3] + _IMAGINED_BOXES * second) / (having[:, 1:2] + _IMAGINED_BOXES)
    odds = np.concatenate([first, second, third], axis=1)
    return np.log(odds / odds.mean(axis=1, keepdims=True))


def _relation_ratios(examples: Examples, rows: Ints) -> Floats:
    """(K, cells, K): how much likelier a trajector's class is in that cell of that landmark."""
    classes = len(examples.classes)
    landmarks, trajectors = examples.pairs(rows)
    counts = np.zeros((classes, _CELLS, classes))
    _count_relations(
        *_cells(ifrc.pair_relations(examples.layout, landmarks, trajectors)),
        examples.label[landmarks],
        examples.label[trajectors],
        examples.weight[landmarks] * examples.weight[trajectors],
        counts,
    )
    expected = counts.sum(axis=2, keepdims=True) * counts.sum(axis=(0, 1))
    expected /= max(counts.sum(), 1.0)
    return (counts + _IMAGINED_RELATIONS) / (expected + _IMAGINED_RELATIONS)


def _cells(relations: Floats) -> tuple[Floats, Floats]:
    """Each relation's shares of the fields, and its place among the nearness knots."""
    fields = np.ascontiguousarray(relations[:, ifrc.FIELDS])
    return fields, _places(relations[:, ifrc.NEAR_DIAGONAL], _NEARNESS_KNOTS)


def _places(values: Floats, knots: Floats) -> Floats:
    """Fractional indices into the knots, always short of the last."""
    return np.interp(values, knots, np.arange(len(knots)) * (1 - 1e-9))


def _elevation_places(layout: Floats) -> Floats:
    return _places(clearance(layout), _ELEVATION_KNOTS)


def _direction_places(layout: Floats) -> Floats:
    half_turns = layout[:, YAW] / math.pi + (layout[:, WIDTH] > layout[:, LENGTH]) / 2
    return (half_turns % 1) * (_DIRECTIONS * (1 - 1e-9))


def _tally(label: Ints, weight: Floats, places: Floats, classes: int, knots: int) -> Floats:
    """(K, knots) histogram in which a value is shared between the two knots around it."""
    lower = np.minimum(places.astype(int), knots - 2)
    upper_share, cell = places - lower, label * knots + lower
    counts = np.bincount(cell, weight * (1 - upper_share), classes * knots)
    counts += np.bincount(cell + 1, weight * upper_share, classes * knots)
    return counts.reshape(classes, knots)


def _log_ratio(counts: Floats, usual_shares: Floats) -> Floats:
    """(knots, K)"""
    expected = counts.sum(axis=1, keepdims=True) * usual_shares / usual_shares.sum()
    return np.log((counts + _IMAGINED_BOXES) / (expected + _IMAGINED_BOXES)).T.copy()


def _look_up(table: Floats, places: Floats) -> Floats:
    lower = places.astype(int)
    return table[lower] + (table[lower + 1] - table[lower]) * (places - lower)[:, None]


@kernel
def _count_relations(
    fields: Floats,
    nearness: Floats,
    landmarks: Ints,
    trajectors: Ints,
    weight: Floats,
    counts: Floats,
) -> None:
    for pair in range(len(fields)):
        lower = int(nearness[pair])
        upper_share = nearness[pair] - lower
        for field in range(fields.shape[1]):
            cell, amount = field * len(_NEARNESS_KNOTS) + lower, fields[pair, field] * weight[pair]
            counts[landmarks[pair], cell, trajectors[pair]] += amount * (1 - upper_share)
            counts[landmarks[pair], cell + 1, trajectors[pair]] += amount * upper_share


@kernel
def _multiply_messages(
    fields: Floats,
    nearness: Floats,
    landmarks: Ints,
    trajectors: Ints,
    beliefs: Floats,
    ratios: Floats,
    message: Floats,
    product: Floats,
) -> None:
    classes = len(message)
    for pair in range(len(fields)):
        lower = int(nearness[pair])
        upper_share = nearness[pair] - lower
        for own in range(classes):
            message[own] = 1.0
        for other in range(classes):
            belief = beliefs[landmarks[pair], other]
            for field in range(fields.shape[1] if belief > _NEGLIGIBLE else 0):
                cell, amount = field * len(_NEARNESS_KNOTS) + lower, fields[pair, field] * belief
                for own in range(classes if amount > 0 else 0):
                    low, high = ratios[other, cell, own], ratios[other, cell + 1, own]
                    message[own] += amount * (low + (high - low) * upper_share - 1)
        for own in range(classes):
            product[trajectors[pair], own] *= message[own]
