"""What appearance detectors and people say of boxes, as the models take it."""

import math
from collections.abc import Mapping, Sequence
from functools import lru_cache

import numpy as np

from spatial_context.context.labelling_problem import FREE, LabellingProblem
from spatial_context.context.names import class_key, is_class
from spatial_context.geometry.arrays import Floats
from spatial_context.geometry.scene import UNKNOWN, SceneObject

# No detector is as sure as a score of 0 or 1 claims.
_LEAST_SCORE = 0.002
RUNNERS_UP = 4
_LEAST_LISTED = 0.001

# Classes with their probabilities, best first.
Ranking = list[tuple[str, float]]


def is_confirmed(found: SceneObject) -> bool:
    return found.confirmed and bool(found.label and found.label.strip())


def question_about(
    objects: Sequence[SceneObject], layout: Floats, classes: tuple[str, ...], *, measured: bool
) -> LabellingProblem:
    index = _index_of(classes)
    evidence, fixed = np.zeros((len(objects), len(classes))), np.full(len(objects), FREE)
    for row, found in enumerate(objects):
        if is_confirmed(found):
            fixed[row] = index.get(class_key(found.label or ""), len(classes))
        for name, ratio in _likelihood_ratios(found.evidence, classes).items():
            if class_key(name) in index:
                evidence[row, index[class_key(name)]] = math.log(ratio)
    truncated = np.array([found.truncated for found in objects], bool)
    return LabellingProblem(layout, measured, truncated, evidence, fixed)


def rankings(
    objects: Sequence[SceneObject], probabilities: Floats, classes: tuple[str, ...]
) -> list[Ranking]:
    """The likeliest classes of each box, among them any that only its detector knows."""
    names, index = (*classes, UNKNOWN), _index_of(classes)
    order = np.argsort(-probabilities, axis=1, kind="stable")[:, : RUNNERS_UP + 1].tolist()
    result = []
    for found, row, best in zip(objects, probabilities.tolist(), order, strict=True):
        ranking = [(names[column], row[column]) for column in best]
        # The bank cannot judge such a class, so it starts with at least an even chance.
        foreign = [
            (name, ratio * max(row[-1], 1 / len(names)))
            for name, ratio in _likelihood_ratios(found.evidence, classes).items()
            if class_key(name) not in index
        ]
        if foreign:
            total = 1 + sum(odds for _, odds in foreign)
            ranking = [(name, odds / total) for name, odds in ranking + foreign]
        result.append(trimmed(ranking))
    return result


def trimmed(ranking: Ranking) -> Ranking:
    best, *rest = sorted(ranking, key=lambda entry: -entry[1])
    return [best, *(entry for entry in rest[:RUNNERS_UP] if entry[1] >= _LEAST_LISTED)]


@lru_cache(maxsize=8)
def _index_of(classes: tuple[str, ...]) -> dict[str, int]:
    return {class_key(name): index for index, name in enumerate(classes)}


def _likelihood_ratios(scores: Mapping[str, float], classes: tuple[str, ...]) -> dict[str, float]:
    """Each listed class against one that is not listed; those share what the scores leave."""
    if not scores:
        return {}
    spelling: dict[str, str] = {}
    listed: dict[str, float] = {}
    for name, score in scores.items():
        if is_class(name) and math.isfinite(score):
            name = spelling.setdefault(class_key(name), name.strip())
            listed[name] = max(listed.get(name, 0.0), score)
    total = sum(listed.values())
    unlisted = 1 + len(_index_of(classes).keys() - spelling.keys())
    rest = max((1 - total) / unlisted, _LEAST_SCORE)
    return {name: max(score / max(total, 1), _LEAST_SCORE) / rest for name, score in listed.items()}
