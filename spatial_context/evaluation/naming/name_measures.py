"""Measures of naming, where a labeller may withhold a name and many things have none."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from spatial_context.context import Labeller
from spatial_context.context.labels.class_names import is_class
from spatial_context.evaluation.datasets import is_structure
from spatial_context.geometry import UNKNOWN, Bools, Floats, Ints, Scene, SceneObject

# Mean recall is over the classes that have this many boxes.
FEWEST_BOXES = 10
_BINS = 10


@dataclass(frozen=True, eq=False)
class Names:
    """N boxes: the true class or `UNKNOWN`, the best guess and its score, and if that was given."""

    truth: np.ndarray
    guesses: np.ndarray
    scores: Floats
    given: Bools

    @classmethod
    def of(cls, answers: Sequence[SceneObject], truth: Sequence[str]) -> "Names":
        guesses, scores = [], []
        for found in answers:
            ranking = [(found.label, found.score), *found.runners_up]
            guess, score = next((entry for entry in ranking if is_class(entry[0])), ("", 0.0))
            guesses.append(guess)
            scores.append(score)
        given = np.array([is_class(found.label) for found in answers], bool)
        return cls(np.array(truth), np.array(guesses), np.array(scores, float), given)

    def measures(self) -> dict[str, float]:
        right, listed = self.guesses == self.truth, self.truth != UNKNOWN
        classes, counts = np.unique(self.truth[listed], return_counts=True)
        recalls = [right[self.truth == name].mean() for name in classes[counts >= FEWEST_BOXES]]
        return {
            "best guess's accuracy": _mean(right[listed]),
            "mean recall": _mean(np.array(recalls)),
            "names right": _mean(right[self.given]),
            "share of listed boxes named right": _mean((right & self.given)[listed]),
            "calibration error": calibration_error(self.scores, right),
        }


def reliability(scores: Floats, right: Bools) -> tuple[Floats, Floats, Ints]:
    """For each tenth of the scores' range that has any: their mean, the share right, the count."""
    bins = np.minimum(scores * _BINS, _BINS - 1).astype(int)
    _, bins, counts = np.unique(bins, return_inverse=True, return_counts=True)
    return np.bincount(bins, scores) / counts, np.bincount(bins, right) / counts, counts


def calibration_error(scores: Floats, right: Bools) -> float:
    """The expected gap between a score and how often it is right."""
    means, shares, counts = reliability(scores, right)
    return float(np.abs(means - shares) @ counts / max(len(scores), 1))


def names_given(labeller: Labeller, scenes: Iterable[Scene]) -> Names:
    """Label `ground_truth` without its walls, floors and the like. Synonyms count as the class."""
    vocabulary, truth = labeller.knowledge().vocabulary, []
    answers: list[SceneObject] = []
    for scene in scenes:
        things = [it for it in scene.objects if not is_structure(it.label or "")]
        answers += labeller.label(replace(scene, objects=tuple(things))).objects
        truth += [vocabulary.meaning(it.label or "") or UNKNOWN for it in things]
    return Names.of(answers, truth)


def _mean(values: Floats) -> float:
    return float(values.mean()) if len(values) else float("nan")
