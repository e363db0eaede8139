"""Trials of teaching: teach some scenes, label the others, and compare."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from spatial_context.context import Bank, ContextParameters, Labeller
from spatial_context.evaluation.naming.name_measures import calibration_error
from spatial_context.evaluation.naming.protocol import Split
from spatial_context.geometry import Ints, Scene

# A labeller that has been taught, and the scenes to test it on.
Trial = tuple[Labeller, list[Scene]]


@dataclass(frozen=True)
class Outcome:
    """Scenes with their true labels, and the same scenes as they were labelled."""

    truth: list[Scene]
    answers: list[Scene]

    @property
    def true_labels(self) -> np.ndarray:
        return np.array([found.label for scene in self.truth for found in scene.objects])

    @property
    def labels(self) -> np.ndarray:
        return np.array([found.label for scene in self.answers for found in scene.objects])

    @property
    def scores(self) -> np.ndarray:
        return np.array([found.score for scene in self.answers for found in scene.objects])

    @property
    def accuracy(self) -> float:
        """The mean over classes of the true-positive rate. `UNKNOWN` counts as wrong."""
        return mean_recall(self.true_labels, self.labels)

    @property
    def whole_scenes(self) -> float:
        """hit@1: the share of scenes in which every label is right."""
        pairs = zip(self.truth, self.answers, strict=True)
        return float(np.mean([_labels_of(true) == _labels_of(given) for true, given in pairs]))

    @property
    def calibration_error(self) -> float:
        return calibration_error(self.scores, self.labels == self.true_labels)

    def confusion(self, classes: Sequence[str]) -> Ints:
        """(K, K + 1): true classes in rows; the last column is for `UNKNOWN`.

        A class that only a box's evidence names counts there too.
        """
        index = {name: place for place, name in enumerate(classes)}
        counts = np.zeros((len(classes), len(classes) + 1), int)
        for true, given in zip(self.true_labels, self.labels, strict=True):
            counts[index[true], index.get(given, -1)] += 1
        return counts


def mean_recall(true_labels: np.ndarray, labels: np.ndarray) -> float:
    classes = np.unique(true_labels, return_inverse=True)[1]
    return float(np.mean(np.bincount(classes, labels == true_labels) / np.bincount(classes)))


def taught(splits: Iterable[Split]) -> Iterator[Trial]:
    """Labellers that know the training scenes and nothing else."""
    for training, test in splits:
        bank = Bank()
        bank.teach(replace(scene, name=str(number)) for number, scene in enumerate(training))
        yield Labeller(bank, ContextParameters(builtin="never")), test


def outcome_of(
    trials: Iterable[Trial],
    disturb: Callable[[Scene], Scene] = lambda scene: scene,
    **changes: Any,
) -> Outcome:
    """Label the test scenes, disturbed and with these `ContextParameters` changed."""
    truth, answers = [], []
    for labeller, test in _with_changes(trials, changes):
        truth += test
        answers += [labeller.label(disturb(scene)) for scene in test]
    return Outcome(truth, answers)


def hit_rate(trials: Iterable[Trial], n: int, **changes: Any) -> float:
    """hit@n: the share of scenes whose true labelling is among the n best joint ones."""
    hits = []
    for labeller, test in _with_changes(trials, changes):
        model = labeller.knowledge().published
        for scene in test:
            hits.append(_labels_of(scene) in model.best_labellings(scene, n, labeller.parameters))
    return float(np.mean(hits))


def _with_changes(trials: Iterable[Trial], changes: dict[str, Any]) -> Iterator[Trial]:
    """The labellers are changed in place, so that they keep the models that they have made."""
    for labeller, test in trials:
        usual = labeller.parameters
        labeller.parameters = replace(usual, **changes)
        yield labeller, test
        labeller.parameters = usual


def _labels_of(scene: Scene) -> tuple[str | None, ...]:
    return tuple(found.label for found in scene.objects)
