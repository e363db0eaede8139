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
from spatial_context.context.labels.vocabulary import BUILTIN_CLASSES
from spatial_context.geometry import UNKNOWN, Bools, Floats, Ints, SceneObject

# No detector is as sure as a score of 0 or 1 claims.
_LEAST_SCORE = 0.002
NO_KIND = -1
_SHAPE_COLUMNS = {name: column for column, name in enumerate((*BUILTIN_CLASSES, UNKNOWN))}
# A class that shape does not list has this score: it may be one that its classifier saw little of.
_UNLISTED_SHAPE = 0.005

ColumnFinder = Callable[[str], int | None]


@dataclass(frozen=True, eq=False)
class Evidence:
    """What is said of N boxes, for a model of K classes and `UNKNOWN`.

    Attributes:
        log_ratios: (N, K + 1) for each class, against one that is not listed; 0 in silence.
        complete: (N,) the scores list `UNKNOWN`. They are then probabilities from a classifier
            that saw the whole object, size and all, which context only corrects.
        shapes: (N, built-in classes + 1) log ratios from `shape_scores`; 0 without them.
        allowed: (N, K + 1) the labels that a person has left open.
        kinds: (N,) shared by the boxes of one category or local class, or `NO_KIND`.
    """

    log_ratios: Floats
    complete: Bools
    shapes: Floats
    allowed: Bools
    kinds: Ints

    @classmethod
    def of(cls, objects: Sequence[SceneObject], column: ColumnFinder, classes: int) -> "Evidence":
        count = len(objects)
        log_ratios, allowed = np.zeros((count, classes + 1)), np.ones((count, classes + 1), bool)
        complete, kinds = np.zeros(count, bool), np.full(count, NO_KIND)
        numbers: dict[tuple[int | None, int | None], int] = {}
        for row, found in enumerate(objects):
            if found.evidence:
                complete[row] = UNKNOWN in found.evidence
                for place, ratio in _ratios(found.evidence, column, classes).items():
                    log_ratios[row, place] = math.log(ratio)
            if is_confirmed(found):
                allowed[row] = _left_open(found.label or "", column, classes)
            if found.category is not None or found.local_class is not None:
                kind = found.category, found.local_class if found.category is None else None
                kinds[row] = numbers.setdefault(kind, len(numbers))
        return cls(log_ratios, complete, _shape_ratios(objects), allowed, kinds)

    def normalised(self, logits: Floats) -> Floats:
        """(N, K + 1) probabilities of the labels that are allowed."""
        logits = np.where(self.allowed, logits, -np.inf)
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        return np.asarray(odds / odds.sum(axis=1, keepdims=True))


def shares_of(scores: Mapping[str, float]) -> dict[str, float]:
    """The scores that can be used, as shares of at most 1 in all."""
    usable = {name: score for name, score in scores.items() if 0 <= score < math.inf}
    total = max(sum(usable.values()), 1)
    return {name: score / total for name, score in usable.items()}


def foreign_odds(scores: Mapping[str, float], is_known: Callable[[str], bool]) -> dict[str, float]:
    """The detector's odds for each class that only it knows, against all else."""
    foreign: dict[str, tuple[str, float]] = {}
    for name, share in shares_of(scores).items():
        if not is_known(name) and is_class(name):
            spelling, before = foreign.get(class_key(name), (name.strip(), 0.0))
            foreign[class_key(name)] = spelling, before + share
    rest = max(1 - sum(share for _, share in foreign.values()), _LEAST_SCORE)
    return {name: share / rest for name, share in foreign.values()}


def _ratios(scores: Mapping[str, float], column: ColumnFinder, classes: int) -> dict[int, float]:
    """Synonyms add up, and the classes that are not listed share what the scores leave."""
    listed: dict[int, float] = {}
    for name, share in shares_of(scores).items():
        place = column(name)
        if place is not None or UNKNOWN in scores:
            place = classes if place is None else place
            listed[place] = listed.get(place, 0.0) + share
    rest = max((1 - sum(listed.values())) / max(classes + 1 - len(listed), 1), _LEAST_SCORE)
    return {place: max(share, _LEAST_SCORE) / rest for place, share in listed.items()}


def _shape_ratios(objects: Sequence[SceneObject]) -> Floats:
    """The last column of the table takes any class that is not built in."""
    width = len(_SHAPE_COLUMNS) + 1
    cells = [
        row * width + _SHAPE_COLUMNS.get(name, width - 1)
        for row, found in enumerate(objects)
        for name in found.shape_scores
    ]
    scores = np.zeros((len(objects), width))
    scores.flat[cells] = [score for found in objects for score in found.shape_scores.values()]
    return np.log1p(np.minimum(np.fmax(scores[:, :-1], 0), 1) / _UNLISTED_SHAPE)


def _left_open(label: str, column: ColumnFinder, classes: int) -> Bools:
    if denied := denied_classes(label):
        places = [place for place in map(column, denied) if place is not None]
        return ~np.isin(np.arange(classes + 1), places)
    place = column(label)
    return np.asarray(np.arange(classes + 1) == (classes if place is None else place))
