"""What teaching buys: corrections on a bank with wrong labels, and a few scenes of a new desk."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from spatial_context.context.bank.corrections import corrected_weights
from spatial_context.context.models.builtin import generate
from spatial_context.training.desk_knowledge import fit_table

from benchmarks.tables import at_least, print_table
from spatial_context.context import Bank, Labeller
from spatial_context.context.knowledge import beside_builtin
from spatial_context.evaluation import labels_protocol as protocol
from spatial_context.evaluation.labels import outcome_of, taught
from spatial_context.evaluation.labels_protocol import PAPER_CLASSES
from spatial_context.geometry.scene import Scene

WRONG_SHARE, CORRECTED_SCENES = 0.2, 100
LESSONS = (0, 1, 3, 10)


def confirmed(scene: Scene) -> Scene:
    return replace(scene, objects=tuple(replace(found, confirmed=True) for found in scene.objects))


def corrections(scenes: list[Scene], random: np.random.Generator) -> Iterator[tuple[object, ...]]:
    """In each random fold, a hundred training scenes are set aside as the corrections."""
    clean, spoiled, lessons = [], [], []
    for training, test in protocol.random_folds(scenes, random):
        shuffled = [training[index] for index in random.permutation(len(training))]
        lessons.append([confirmed(scene) for scene in shuffled[:CORRECTED_SCENES]])
        rest = shuffled[CORRECTED_SCENES:]
        wrong = [protocol.with_wrong_labels(s, PAPER_CLASSES, random, WRONG_SHARE) for s in rest]
        clean.append((rest, test))
        spoiled.append((wrong, test))
    trials = list(taught(spoiled))
    best, worst = outcome_of(taught(clean)).accuracy, outcome_of(trials).accuracy
    yield "All labels right", best, "", ""
    yield f"{WRONG_SHARE:.0%} of labels wrong", worst, "", ""

    reweighed = []
    for (labeller, test), lesson in zip(trials, lessons, strict=True):
        examples = labeller.examples()
        weights = corrected_weights(examples, lesson)
        reweighed.append((Labeller.of_examples(replace(examples, weight=weights)), test))
        labeller.bank.correct(lesson)
    accuracy = outcome_of(reweighed).accuracy
    yield "Corrected: the new weights alone", accuracy, (accuracy - worst) / (best - worst), ""
    accuracy = outcome_of(trials).accuracy
    regained = (accuracy - worst) / (best - worst)
    yield (
        "Corrected: weights and scenes, as `learn` does",
        accuracy,
        regained,
        at_least(regained, 0.5),
    )
    for labeller, _ in trials:
        labeller.bank.prune(len(labeller.bank) // 2)
    accuracy = outcome_of(trials).accuracy
    yield "Then pruned to half its size", accuracy, (accuracy - worst) / (best - worst), ""


def new_desk(scenes: list[Scene], random: np.random.Generator) -> Iterator[tuple[object, ...]]:
    """Each desk's first scenes are taught; all after its tenth are the test."""
    folds = [
        (others, held, generate(fit_table(others, PAPER_CLASSES)))
        for others, held in protocol.desk_folds(scenes, random)
    ]
    for count in LESSONS:
        beside_desks, beside_bank = [], []
        for others, held, builtin in folds:
            with Bank() as large:
                large.teach(others)
                for group in sorted({scene.group for scene in held}):
                    own = [scene for scene in held if scene.group == group]
                    lesson, test = own[:count], own[max(LESSONS) :]
                    with Bank() as small:
                        small.teach(lesson)
                        merged = beside_builtin(small.examples(), builtin, always=False)
                    beside_desks.append((Labeller.of_examples(merged), test))
                    large.teach(lesson)
                    beside_bank.append((Labeller.of_examples(large.examples()), test))
                    for scene in lesson:
                        large.forget_scene(scene.name)
        yield count, outcome_of(beside_desks).accuracy, outcome_of(beside_bank).accuracy


def print_tables(scenes: list[Scene], random: np.random.Generator) -> None:
    header = ("Bank", "Accuracy", "Share of the loss won back", "Target")
    print_table("Corrections, K = 12", header, corrections(scenes, random))
    header = ("Scenes taught", "Beside built-in knowledge", "Beside a bank of other desks")
    print_table("A new desk, K = 12", header, new_desk(scenes, random))
