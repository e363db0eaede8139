"""What detectors, discovery and people say of boxes, as the models take it."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from spatial_context.context.labels.class_names import (
    class_key,
    denied_classes,
    is_class,
    is_confirmed,
)
from spatial_context.context.labels.vocabulary import BUILTIN_CLASSES, Vocabulary, unquoted
from spatial_context.geometry import UNKNOWN, Bools, Floats, Ints, SceneObject

# No detector is as sure as a score of 0 or 1 claims.
_LEAST_SCORE = 0.002
NO_CATEGORY = -1
_SHAPE_COLUMNS = {name: column for column, name in enumerate((*BUILTIN_CLASSES, UNKNOWN))}
# The score of a class that the shape classifier does not list. It may have seen few of them.
_UNLISTED_SHAPE = 0.005

ColumnFinder = Callable[[str], int | None]


@dataclass(frozen=True, eq=False)
class Evidence:
    """What is said of N boxes, for a model of K classes and `UNKNOWN`.

    Attributes:
        log_ratios: (N, K + 1) for each class, against one that is not listed; 0 without scores.
        complete: (N,) the scores list `UNKNOWN`. They are then probabilities from a classifier
            that saw the whole object, size and all, which context only corrects.
        shapes: (N, built-in classes + 1) log ratios from `shape_scores`; 0 without them.
        allowed: (N, K + 1) the labels that a person has left open.
        category: (N,) shared by the boxes of one category or local class, or `NO_CATEGORY`.
    """

    log_ratios: Floats
    complete: Bools
    shapes: Floats
    allowed: Bools
    category: Ints

    @classmethod
    def of(cls, objects: Sequence[SceneObject], column: ColumnFinder, classes: int) -> "Evidence":
        """``column`` finds a name among the model's K ``classes``."""
        count = len(objects)
        log_ratios, allowed = np.zeros((count, classes + 1)), np.ones((count, classes + 1), bool)
        complete, category = np.zeros(count, bool), np.full(count, NO_CATEGORY)
        numbers: dict[tuple[int | None, int | None], int] = {}
        for row, found in enumerate(objects):
            if found.evidence:
                complete[row] = UNKNOWN in found.evidence
                for place, ratio in _ratios(found.evidence, column, classes).items():
                    log_ratios[row, place] = math.log(ratio)
            if is_confirmed(found):
                allowed[row] = _allowed_by(found.label or "", column, classes)
            if found.category is not None or found.local_class is not None:
                key = (found.category, found.local_class if found.category is None else None)
                category[row] = numbers.setdefault(key, len(numbers))
        return cls(log_ratios, complete, _shape_ratios(objects), allowed, category)

    def normalised(self, shares: Floats) -> Floats:
        """(N, K + 1) positive shares as probabilities of the labels that are allowed."""
        shares = shares * self.allowed
        return np.asarray(shares / shares.sum(axis=1, keepdims=True))


def foreign_odds(scores: Mapping[str, float], vocabulary: Vocabulary) -> dict[str, float]:
    """The detector's odds for each class that only it knows, against all else."""
    foreign: dict[str, tuple[str, float]] = {}
    for name, share in _usable_shares(scores).items():
        # Complete scores must not bring back a built-in class that the user did away with.
        is_builtin = UNKNOWN in scores and vocabulary.builtin_column(name) is not None
        if vocabulary.column(name) is None and not is_builtin and is_class(name):
            spelling, before = foreign.get(class_key(name), (unquoted(name.strip()), 0.0))
            foreign[class_key(name)] = spelling, before + share
    rest = max(1 - sum(share for _, share in foreign.values()), _LEAST_SCORE)
    return {name: share / rest for name, share in foreign.values()}


def _usable_shares(scores: Mapping[str, float]) -> dict[str, float]:
    """The scores that are finite and not negative, scaled to at most 1 in all."""
    usable = {name: score for name, score in scores.items() if 0 <= score < math.inf}
    total = max(sum(usable.values()), 1)
    return {name: score / total for name, score in usable.items()}


def _ratios(scores: Mapping[str, float], column: ColumnFinder, classes: int) -> dict[int, float]:
    """For each column that has a score, its ratio to the score of one that has none.

    Synonyms add up, and the classes that are not listed share what the scores leave.
    """
    listed: dict[int, float] = {}
    for name, share in _usable_shares(scores).items():
        place = column(name)
        if place is not None or UNKNOWN in scores:
            place = classes if place is None else place
            listed[place] = listed.get(place, 0.0) + share
    rest = max((1 - sum(listed.values())) / max(classes + 1 - len(listed), 1), _LEAST_SCORE)
    return {place: max(share, _LEAST_SCORE) / rest for place, share in listed.items()}


def _shape_ratios(objects: Sequence[SceneObject]) -> Floats:
    """`Evidence.shapes`."""
    width = len(_SHAPE_COLUMNS) + 1  # A spare column takes any class that is not built in.
    cells = [
        row * width + _SHAPE_COLUMNS.get(name, width - 1)
        for row, found in enumerate(objects)
        for name in found.shape_scores
    ]
    scores = np.zeros((len(objects), width))
    scores.flat[cells] = [score for found in objects for score in found.shape_scores.values()]
    return np.log1p(np.minimum(np.fmax(scores[:, :-1], 0), 1) / _UNLISTED_SHAPE)


def _allowed_by(label: str, column: ColumnFinder, classes: int) -> Bools:
    """(K + 1,) the labels that agree with a confirmed one."""
    if denied := denied_classes(label):
        places = [place for place in map(column, denied) if place is not None]
        return ~np.isin(np.arange(classes + 1), places)
    place = column(label)
    return np.asarray(np.arange(classes + 1) == (classes if place is None else place))
