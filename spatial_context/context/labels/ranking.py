"""From probabilities to what a user is told: a label, its score and the runners-up."""

from collections.abc import Iterable, Mapping, Sequence
from operator import itemgetter

import numpy as np

from spatial_context.context.labels.class_names import denied_classes, is_confirmed
from spatial_context.context.labels.evidence import foreign_odds
from spatial_context.context.labels.vocabulary import Vocabulary
from spatial_context.geometry import UNKNOWN, Floats, SceneObject

RUNNERS_UP = 4
_LEAST_LISTED = 0.001

# Labels with their probabilities, best first.
Ranking = list[tuple[str, float]]


def rankings(probabilities: Floats, classes: Sequence[str]) -> list[Ranking]:
    """The likeliest labels in each row of (N, K + 1) probabilities."""
    last = min(RUNNERS_UP, len(classes))
    best = np.argpartition(-probabilities, last, axis=1)[:, : last + 1]
    names = np.array([*classes, UNKNOWN], object)[best].tolist()
    shares = np.take_along_axis(probabilities, best, axis=1).tolist()
    return [trimmed(zip(*row, strict=True)) for row in zip(names, shares, strict=True)]


def trimmed(labels: Iterable[tuple[str, float]]) -> Ranking:
    """The best label, and the runners-up that are worth listing."""
    ranking = sorted(labels, key=itemgetter(1), reverse=True)[: RUNNERS_UP + 1]
    while len(ranking) > 1 and ranking[-1][1] < _LEAST_LISTED:
        ranking.pop()
    return ranking


def with_foreign(ranking: Ranking, scores: Mapping[str, float], vocabulary: Vocabulary) -> Ranking:
    """With the classes that only a detector knows. They gain where the box is of none of ours."""
    odds = foreign_odds(scores, vocabulary)
    if not odds:
        return ranking
    gain = 1 + dict(ranking).get(UNKNOWN, 0.0)
    total = 1 + gain * sum(odds.values())
    foreign = [(name, gain * value) for name, value in odds.items()]
    return trimmed((name, share / total) for name, share in ranking + foreign)


def withheld(ranking: Ranking, least: float) -> Ranking:
    """A wrong name is worse than none, so `UNKNOWN` leads one whose score is under ``least``.

    It then stands for all that the runners-up leave, and has that probability.
    """
    (label, score), *rest = ranking
    if label == UNKNOWN or score >= least:
        return ranking
    guesses, left = [(label, score)], 1 - score
    for name, share in [entry for entry in rest if entry[0] != UNKNOWN][: RUNNERS_UP - 1]:
        if left - share < score:
            break
        guesses.append((name, share))
        left -= share
    return [(UNKNOWN, left), *guesses]


def with_label(found: SceneObject, ranking: Ranking, support: int | None) -> SceneObject:
    """The object as it is reported. A confirmed label stays, unless it is only a denial."""
    if is_confirmed(found) and not denied_classes(found.label):
        return found.replaced(support=support, score=1.0, runners_up=())
    label, score = ranking[0] if ranking else (None, None)
    rest = tuple(ranking[1:])
    return found.replaced(
        support=support, label=label, score=score, runners_up=rest, confirmed=False
    )
