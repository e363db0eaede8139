"""From probabilities to what a user is told: a label, its score and the runners-up."""

from collections.abc import Sequence

import numpy as np

from spatial_context.context.labels.class_names import denied_classes, is_confirmed
from spatial_context.geometry import UNKNOWN, Floats, SceneObject

RUNNERS_UP = 4
_LEAST_LISTED = 0.001

# Labels with their probabilities, best first.
Ranking = list[tuple[str, float]]


def rankings(probabilities: Floats, classes: Sequence[str]) -> list[Ranking]:
    """The likeliest labels in each row of (N, K + 1) probabilities."""
    names, kept = np.array([*classes, UNKNOWN], object), min(RUNNERS_UP, len(classes))
    rows = np.arange(len(probabilities))[:, None]
    best = np.argpartition(-probabilities, kept, axis=1)[:, : kept + 1]
    best = best[rows, np.argsort(-probabilities[rows, best], axis=1, kind="stable")]
    shares = probabilities[rows, best]
    counts = 1 + (shares[:, 1:] >= _LEAST_LISTED).sum(axis=1)
    entries = [*zip(names[best.ravel()].tolist(), shares.ravel().tolist(), strict=True)]
    firsts = range(0, len(entries), kept + 1)
    return [entries[at : at + count] for at, count in zip(firsts, counts.tolist(), strict=True)]


def trimmed(ranking: Ranking) -> Ranking:
    best, *rest = sorted(ranking, key=lambda entry: -entry[1])
    return [best, *(entry for entry in rest[:RUNNERS_UP] if entry[1] >= _LEAST_LISTED)]


def with_foreign(ranking: Ranking, odds: dict[str, float]) -> Ranking:
    """With classes that only a detector knows. They gain where the box is of none of ours."""
    gain = 1 + dict(ranking).get(UNKNOWN, 0.0)
    total = 1 + gain * sum(odds.values())
    foreign = [(name, gain * value) for name, value in odds.items()]
    return trimmed([(name, share / total) for name, share in ranking + foreign])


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
        guesses, left = [*guesses, (name, share)], left - share
    return [(UNKNOWN, left), *guesses]


def named(found: SceneObject, support: int | None, ranking: Ranking) -> SceneObject:
    """A confirmed label stays, unless it only says what the box is not."""
    if is_confirmed(found) and not denied_classes(found.label):
        return found.replaced(support=support, score=1.0, runners_up=())
    label, score = ranking[0] if ranking else (None, None)
    rest = tuple(ranking[1:])
    return found.replaced(
        support=support, label=label, score=score, runners_up=rest, confirmed=False
    )
