"""What each taught class tends to do: tables counted from the examples.

Every table holds a likelihood ratio, observed over expected, with a few imagined
observations on both sides. A class with little data therefore says nothing either way.
"""

import math

import numpy as np

from spatial_context.context.examples import Examples
from spatial_context.context.layout import ifrc
from spatial_context.context.layout.arrangement import (
    LENGTH,
    WIDTH,
    YAW,
    clearance,
    partner_pairs,
    starts_of,
)
from spatial_context.context.taught.nearest_examples import Neighbourhoods
from spatial_context.geometry import Floats, Ints
from spatial_context.kernels import kernel

# A relation is shared among cells: the five IFRC fields, each at five degrees of nearness.
_NEARNESS_KNOTS = np.array([0.0, 0.35, 0.6, 0.8, 1.0])
_CELLS = len(ifrc.FIELDS) * len(_NEARNESS_KNOTS)
_ELEVATION_KNOTS = np.array([0.0, 0.04, 0.12, 0.3])  # metres
# Tables over pairs of classes grow with the square of this. Rarer classes share one entry.
_RELATED_CLASSES = 32
# How many of its nearest neighbours speak of a box's class.
RELATED = 10
_DIRECTIONS = 8
_IMAGINED_RELATIONS = 15.0
_IMAGINED_BOXES = 3.0
# A neighbour's less likely labels are skipped, as if they said nothing.
_NEGLIGIBLE = 0.01


class ClassStatistics:
    """The examples' weights average 1 in each class. ``classes`` choose the columns of a result."""

    def __init__(self, examples: Examples, around: Neighbourhoods) -> None:
        classes, rows = len(examples.classes), np.flatnonzero(examples.label >= 0)
        layout, label, weight = around.layout[rows], examples.label[rows], examples.weight[rows]

        directions = _tally(label, weight, _direction_places(layout), classes, _DIRECTIONS + 1)
        directions[:, 0] = directions[:, -1] = directions[:, 0] + directions[:, -1]
        self._direction = _log_ratio(directions, np.full(_DIRECTIONS + 1, 1 / _DIRECTIONS))
        heights = _tally(label, weight, _elevation_places(layout), classes, len(_ELEVATION_KNOTS))
        self._elevation = _log_ratio(heights, heights.sum(axis=0) / heights.sum())
        self._repeat = _repeat_ratios(examples.surface[rows], label, weight, classes)
        ranks = np.argsort(np.argsort(-np.bincount(label), kind="stable"))
        self._entry = np.minimum(ranks, _RELATED_CLASSES - 1)
        self._relation = _relation_ratios(examples, Links(around), self._entry)

    def direction(self, layout: Floats, classes: Ints) -> Floats:
        """Log ratios for where the long side points: keyboards lie across, mice along."""
        return _look_up(self._direction[:, classes], _direction_places(layout))

    def elevation(self, layout: Floats, classes: Ints) -> Floats:
        """Log ratios for the height above the support: books pile up, monitors do not."""
        return _look_up(self._elevation[:, classes], _elevation_places(layout))

    def repeat(self, surface: Ints, beliefs: Floats, classes: Ints) -> Floats:
        """Log ratios for being one more of a class: monitors come in twos, mice do not."""
        starts = starts_of(surface)
        totals = np.repeat(np.add.reduceat(beliefs, starts[:-1]), np.diff(starts), axis=0)
        others, (none, one, two) = totals - beliefs, self._repeat[classes].T
        first = np.minimum(others, 1)
        return none + (one - none) * first + (two - one) * np.minimum(others - first, 1)

    def relation(self, links: "Links", beliefs: Floats, classes: Ints) -> Floats:
        """Log ratios for the IFRC relations to neighbours, whatever those may be."""
        entries, count = self._entry[classes], len(self._relation)
        product = np.ones((len(beliefs), count))
        _multiply_messages(
            *links.cells,
            links.landmarks,
            links.trajectors,
            beliefs @ np.eye(count)[entries],
            self._relation,
            np.empty(count),
            product,
        )
        return np.log(product)[:, entries]


class Links:
    """The relation of each box to its nearest partners."""

    def __init__(self, around: Neighbourhoods) -> None:
        self.landmarks, self.trajectors = partner_pairs(around.partners[:, :RELATED])
        self.cells = _cells(ifrc.pair_relations(around.layout, self.landmarks, self.trajectors))


def _repeat_ratios(surface: Ints, label: Ints, weight: Floats, classes: int) -> Floats:
    """(K, 3) log ratio for a box being of a class when 0, 1 or 2 others on its surface are.

    If s[n] surfaces have n of the class, the odds of one more are (n + 1) s[n + 1] / s[n].
    """
    surface = np.unique(surface, return_inverse=True)[1]
    cell = np.unique(surface * classes + label, return_inverse=True)[1]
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


def _relation_ratios(examples: Examples, links: Links, entries: Ints) -> Floats:
    """(E, cells, E): how much likelier a trajector's class is in that cell of that landmark."""
    entry, weight = entries[examples.label], examples.weight * (examples.label >= 0)
    counts = np.zeros((entries.max() + 1, _CELLS, entries.max() + 1))
    _count_relations(
        *links.cells,
        entry[links.landmarks],
        entry[links.trajectors],
        weight[links.landmarks] * weight[links.trajectors],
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
