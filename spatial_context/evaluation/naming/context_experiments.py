"""The experiments of Thippur et al., sections V and VI, on any labelled scenes."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from spatial_context.evaluation.naming import protocol
from spatial_context.evaluation.naming.trials import Trial, hit_rate, outcome_of, taught
from spatial_context.geometry import Ints, Scene

SPLITS = {
    "paper": protocol.paper_trials,
    "random": protocol.random_folds,
    "desk": protocol.desk_folds,
}
METHODS: dict[str, dict[str, Any]] = {
    "kNN approximate": {"features": "ifrc", "inference": "approximate"},
    "kNN joint": {"features": "ifrc"},
    "RBNN approximate": {"features": "ifrc", "inference": "approximate", "voting": "rbnn"},
    "RBNN joint": {"features": "ifrc", "voting": "rbnn"},
    "default": {},
}
_KNN_AND_DEFAULT = ("kNN approximate", "kNN joint", "default")
# The paper's choices.
_FEWEST_CLASSES, _HITS, _GHOST_SIZES, _NOISY_CLASSES = 3, 5, (3, 5), (3, 4, 5, 6)
_FRACTIONS = (0.0, 0.25, 0.5, 0.75, 1.0)
# The size of a random subset, and of the class set for the grid search.
_MIDDLING = 5
_NEIGHBOURS = (1, 3, 10, 20, 40, 100)
_RADII = (0.03, 0.06, 0.1, 0.2, 0.4)


class Point(NamedTuple):
    """One figure: ``value`` for ``method`` where ``axis`` is ``x``, in the table ``table``."""

    table: str
    axis: str
    x: float
    method: str
    value: float


class Experiments:
    """Each experiment yields its figures as they are measured.

    Args:
        scenes: `ground_truth`.
        classes: Those to test, in the order in which they join.
        split: A key of `SPLITS`.
        subsets: How many random sets of classes to try.
    """

    def __init__(
        self, scenes: list[Scene], classes: Sequence[str], split: str, *, seed: int, subsets: int
    ) -> None:
        self._scenes, self._classes, self._split = scenes, list(classes), split
        self._seed, self._subsets = seed, subsets
        self._counts = range(min(_FEWEST_CLASSES, len(classes)), len(classes) + 1)

    def classes(self) -> Iterator[Point]:
        """Fig. 6a and b. Approximate inference has one guess, so its hit rate is hit@1."""
        for count in self._counts:
            trials = self._trials(self._classes[:count])
            for method, parameters in METHODS.items():
                outcome = outcome_of(trials, **parameters)
                yield Point("Accuracy", "classes", count, method, outcome.accuracy)
                if method.endswith("joint"):
                    hits, name = hit_rate(trials, _HITS, **parameters), f"{method}, hit@{_HITS}"
                else:
                    hits, name = outcome.whole_scenes, f"{method}, hit@1"
                yield Point("Whole scenes right", "classes", count, name, hits)

    def subsets(self) -> Iterator[Point]:
        """Fig. 6c. Each set of classes is one trial."""
        random, size = np.random.default_rng(self._seed), min(_MIDDLING, len(self._classes))
        accuracies = []
        for _ in range(self._subsets):
            classes = random.choice(self._classes, size, replace=False).tolist()
            trials = self._trials(classes, most=1)
            accuracies.append([_accuracy(trials, method) for method in _KNN_AND_DEFAULT])
        table = f"Accuracy over {self._subsets} random sets of {size} classes"
        for percentile in (0, 25, 50, 75, 100):
            values = np.percentile(accuracies, percentile, axis=0)
            for method, value in zip(_KNN_AND_DEFAULT, values.tolist(), strict=True):
                yield Point(table, "percentile", percentile, method, value)

    def ghosts(self) -> Iterator[Point]:
        """Fig. 7a. The commonest classes outside the tested ones together make one more."""
        spare = [name for name in protocol.by_frequency(self._scenes) if name not in self._classes]
        for size in _GHOST_SIZES:
            for count in self._counts[::2]:
                ghosts = [*spare, *self._classes[count:][::-1]][:size]
                if len(ghosts) == size:
                    trials = self._trials(self._classes[:count], ghosts)
                    table = f"Accuracy with a ghost class made of {size}"
                    for method in _KNN_AND_DEFAULT:
                        yield Point(table, "classes", count, method, _accuracy(trials, method))

    def noise(self) -> Iterator[Point]:
        """Fig. 7b."""
        for count in sorted({min(count, len(self._classes)) for count in _NOISY_CLASSES}):
            trials = self._trials(self._classes[:count])
            table = f"Accuracy of {count} classes with a fraction q of boxes disturbed"
            for fraction in _FRACTIONS:
                for method in _KNN_AND_DEFAULT:
                    random = np.random.default_rng(self._seed)
                    disturb = partial(protocol.with_noise, random=random, fraction=fraction)
                    accuracy = outcome_of(trials, disturb, **METHODS[method]).accuracy
                    yield Point(table, "q", fraction, method, accuracy)

    def grid(self) -> Iterator[Point]:
        """The search for the k of kNN and the r of RBNN."""
        classes = self._classes[:_MIDDLING]
        trials, table = self._trials(classes), f"Accuracy of {len(classes)} classes against"
        for inference in ("approximate", "joint"):
            for k in _NEIGHBOURS:
                method = f"kNN {inference}"
                yield Point(f"{table} k", "k", k, method, _accuracy(trials, method, neighbours=k))
            for r in _RADII:
                method = f"RBNN {inference}"
                yield Point(f"{table} r", "r", r, method, _accuracy(trials, method, radius=r))

    def confusion(self) -> Ints:
        """Of the default method, on all the classes."""
        return outcome_of(self._trials(self._classes)).confusion(self._classes)

    def _trials(
        self, classes: Sequence[str], ghosts: Sequence[str] = (), most: int | None = None
    ) -> list[Trial]:
        scenes = protocol.keeping(self._scenes, classes, ghosts)
        splits = SPLITS[self._split](scenes, np.random.default_rng(self._seed))
        return list(taught(splits[:most]))


def _accuracy(trials: list[Trial], method: str, **changed: Any) -> float:
    return outcome_of(trials, **METHODS[method], **changed).accuracy
