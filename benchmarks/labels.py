"""How well taught boxes are named: on KTH, and after corrections.

`benchmarks.labels_speed` times the same work.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from math import radians
from pathlib import Path

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.metrics import roc_auc_score

from benchmarks import labels_teaching
from benchmarks.tables import argument_parser, at_least, at_most, print_table
from spatial_context.evaluation.naming import protocol
from spatial_context.evaluation.naming.protocol import PAPER_CLASSES, Split, keeping
from spatial_context.evaluation.naming.trials import Outcome, mean_recall, outcome_of, taught
from spatial_context.formats.scene_files import read_scenes
from spatial_context.geometry.scene import DEFAULT_FRONT, UNKNOWN, Scene

Row = tuple[object, ...]
# The weights and widths were chosen on folds drawn with seeds below this.
SEED = 100


def kth(data: Path) -> list[Scene]:
    return read_scenes(data / "kth" / "scenes.jsonl")


def twelve(splits: Sequence[Split]) -> list[Split]:
    return [(keeping(a, PAPER_CLASSES), keeping(b, PAPER_CLASSES)) for a, b in splits]


def with_wrong_front(scene: Scene, angle: float) -> Scene:
    def turned(front: tuple[float, float] | None) -> tuple[float, float]:
        wrong = complex(*(front or scene.front or DEFAULT_FRONT)) * np.exp(1j * angle)
        return float(wrong.real), float(wrong.imag)

    supports = tuple(replace(each, front=turned(each.front)) for each in scene.supports)
    return replace(scene, front=turned(None), supports=supports)


def trees_on_size(splits: Sequence[Split], random: np.random.Generator) -> float:
    """The baseline: extra trees that also train on a noisy copy of each scene."""

    def table(scenes: Sequence[Scene]) -> tuple[list[list[float]], list[str | None]]:
        objects = [found for scene in scenes for found in scene.objects]
        sizes = [[*sorted(found.box.size[:2]), found.box.size[2]] for found in objects]
        return sizes, [found.label for found in objects]

    true, given = [], []
    for training, test in splits:
        noisy = [protocol.with_noise(scene, random) for scene in training]
        trees = ExtraTreesClassifier(min_samples_leaf=2, class_weight="balanced", random_state=0)
        sizes, labels = table(test)
        true += labels
        given += list(trees.fit(*table(training + noisy)).predict(sizes))
    return mean_recall(np.array(true), np.array(given))


def published(scenes: list[Scene], random: np.random.Generator) -> Iterator[Row]:
    accuracies = []
    for count in range(3, 10):
        trials = list(taught(protocol.random_folds(keeping(scenes, PAPER_CLASSES[:count]), random)))
        accuracies.append(
            [
                outcome_of(trials, features="ifrc", inference=inference).accuracy
                for inference in ("approximate", "joint")
            ]
        )
    approximate, joint = np.mean(accuracies, axis=0)
    yield "IFRC alone, approximate, mean over K = 3 to 9", approximate, at_least(approximate, 0.72)
    yield "IFRC alone, joint, mean over K = 3 to 9", joint, at_least(joint, 0.85)


def default(scenes: list[Scene], random: np.random.Generator) -> Iterator[Row]:
    by_chance, by_desk = protocol.random_folds(scenes, random), protocol.desk_folds(scenes, random)
    noisy = [(a, [protocol.with_noise(scene, random) for scene in b]) for a, b in by_chance]
    outcomes = {}
    for name, splits, target in (
        ("random", twelve(by_chance), 0.91),
        ("unseen desks", twelve(by_desk), 0.84),
        ("random with noise", twelve(noisy), 0.80),
    ):
        outcome = outcomes[name] = outcome_of(taught(splits))
        yield f"Default, K = 12, {name}", outcome.accuracy, at_least(outcome.accuracy, target)
        trees = trees_on_size(splits, random)
        gain = 100 * (outcome.accuracy - trees)
        yield f"– points gained over extra trees on size ({trees:.3f})", gain, at_least(gain, 3)
    error = outcomes["unseen desks"].calibration_error
    yield "Expected calibration error, unseen desks", error, at_most(error, 0.05)

    trials = list(taught(twelve(by_chance)))
    for degrees in (45, 90, 180):
        wrong = outcome_of(trials, partial(with_wrong_front, angle=radians(degrees)))
        lost = 100 * (outcomes["random"].accuracy - wrong.accuracy)
        yield f"Points lost with `front` {degrees}° off", lost, at_most(lost, 3) * (degrees == 45)

    for name, splits in (("random", by_chance), ("unseen desks", by_desk)):
        cluttered = taught((keeping(a, PAPER_CLASSES), b) for a, b in splits)
        yield from outsiders(name, outcome_of(cluttered))

    for name, splits in (("random", by_chance), ("unseen desks", by_desk)):
        accuracy = outcome_of(taught(twelve(splits)), builtin="auto").accuracy
        yield f"Beside the built-in knowledge, which has seen these desks: {name}", accuracy, ""


def outsiders(name: str, outcome: Outcome) -> Iterator[Row]:
    """Boxes of other classes, in scenes labelled by a bank that knows only the twelve."""
    outside = ~np.isin(outcome.true_labels, PAPER_CLASSES)
    rankings = [
        dict([(found.label, found.score), *found.runners_up])
        for scene in outcome.answers
        for found in scene.objects
    ]
    area = roc_auc_score(outside, [ranking.get(UNKNOWN, 0.0) for ranking in rankings])
    yield f"AUROC of P(`unknown`) for other classes, {name}", area, at_least(area, 0.8)
    rejected = outcome.labels == UNKNOWN
    doubt = np.where(rejected, 1 + outcome.scores, 1 - outcome.scores)
    yield "– the same from `label` and `score` alone", roc_auc_score(outside, doubt), ""
    yield "– share of them rejected", rejected[outside].mean(), ""
    yield "– share of the twelve rejected", rejected[~outside].mean(), ""


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--seed", type=int, default=SEED, help="draws the folds and the noise")
    arguments = parser.parse_args()
    scenes, random = kth(arguments.data), np.random.default_rng(arguments.seed)
    header = ("Measure", "Result", "Target")
    print_table("As published, on KTH", header, published(scenes, random))
    print_table("The default, on KTH", header, default(scenes, random))
    labels_teaching.print_tables(keeping(scenes, PAPER_CLASSES), random)


if __name__ == "__main__":
    main()
