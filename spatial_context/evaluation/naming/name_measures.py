"""Measures of naming, where a labeller may withhold a name and many things have none."""

import io
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from spatial_context.context import Labeller
from spatial_context.context.labels.class_names import is_class
from spatial_context.evaluation.datasets import is_structure
from spatial_context.geometry import UNKNOWN, Bools, Floats, Scene, SceneObject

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
        ranked = ([(it.label, it.score), *it.runners_up] for it in answers)
        best = [next((it for it in ranking if is_class(it[0])), ("", 0.0)) for ranking in ranked]
        guesses, scores = (
            np.array([name for name, _ in best]),
            np.array([it for _, it in best], float),
        )
        return cls(
            np.array(truth), guesses, scores, np.array([is_class(it.label) for it in answers], bool)
        )

    def measures(self) -> dict[str, float]:
        right, listed = self.guesses == self.truth, self.truth != UNKNOWN
        classes, counts = np.unique(self.truth[listed], return_counts=True)
        recalls = [right[self.truth == name].mean() for name in classes[counts >= FEWEST_BOXES]]
        scores, shares, boxes = self.reliability()
        return {
            "best guess's accuracy": _mean(right[listed]),
            "mean recall": _mean(np.array(recalls)),
            "names right": _mean(right[self.given]),
            "share of listed boxes named right": _mean((right & self.given)[listed]),
            "calibration error": float(np.abs(scores - shares) @ boxes / max(boxes.sum(), 1)),
        }

    def reliability(self) -> tuple[Floats, Floats, Floats]:
        """For each tenth of the scores' range: their mean, the share right, and the count."""
        bins = np.minimum(self.scores * _BINS, _BINS - 1).astype(int)
        boxes = np.bincount(bins)
        scores, right = (np.bincount(bins, it) for it in (self.scores, self.guesses == self.truth))
        used = boxes > 0
        return scores[used] / boxes[used], right[used] / boxes[used], boxes[used]


def names_given(labeller: Labeller, scenes: Iterable[Scene]) -> Names:
    """Label `ground_truth` without its walls, floors and the like. Synonyms count as the class."""
    vocabulary, truth = labeller.knowledge().vocabulary, []
    answers: list[SceneObject] = []
    for scene in scenes:
        things = [it for it in scene.objects if not is_structure(it.label or "")]
        answers += labeller.label(replace(scene, objects=tuple(things))).objects
        truth += [vocabulary.meaning(it.label or "") or UNKNOWN for it in things]
    return Names.of(answers, truth)


def reliability_png(curves: Mapping[str, Names]) -> bytes:
    from matplotlib.figure import Figure

    figure = Figure((4.2, 4.0), constrained_layout=True)
    panel = figure.subplots()
    panel.plot((0, 1), (0, 1), ":", color="grey")
    for title, names in curves.items():
        panel.plot(*names.reliability()[:2], marker="o", label=title)
    panel.set(xlabel="score of the best guess", ylabel="share that is right", aspect="equal")
    panel.grid(alpha=0.3)
    panel.legend(fontsize="small")
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=100)
    return picture.getvalue()


def _mean(values: Floats) -> float:
    return float(values.mean()) if len(values) else float("nan")
