"""What teaching buys: corrections on a bank with wrong labels, and a few scenes of a new desk."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from benchmarks.tables import at_least, print_table
from spatial_context.evaluation.naming import protocol
from spatial_context.evaluation.naming.protocol import PAPER_CLASSES
from spatial_context.evaluation.naming.trials import Outcome, outcome_of, taught
from spatial_context.geometry.scene import Scene

WRONG_SHARE, CORRECTED_SCENES = 0.2, 100
TAUGHT_SCENES = (0, 1, 3, 10)


def confirmed(scene: Scene) -> Scene:
    return replace(scene, objects=tuple(replace(found, confirmed=True) for found in scene.objects))


def with_wrong_labels(
    scene: Scene, classes: Sequence[str], random: np.random.Generator, fraction: float
) -> Scene:
    objects = tuple(
        replace(found, label=str(random.choice([name for name in classes if name != found.label])))
        if random.random() < fraction
        else found
        for found in scene.objects
    )
    return replace(scene, objects=objects)


def corrections(scenes: list[Scene], random: np.random.Generator) -> Iterator[tuple[object, ...]]:
    """In each random fold, a hundred training scenes are set aside as the corrections."""
    clean, spoiled, set_aside = [], [], []
    for training, test in protocol.random_folds(scenes, random):
        shuffled = [training[index] for index in random.permutation(len(training))]
        set_aside.append([confirmed(scene) for scene in shuffled[:CORRECTED_SCENES]])
        rest = shuffled[CORRECTED_SCENES:]
        wrong = [with_wrong_labels(s, PAPER_CLASSES, random, WRONG_SHARE) for s in rest]
        clean.append((rest, test))
        spoiled.append((wrong, test))
    trials = list(taught(spoiled))
    best, worst = outcome_of(taught(clean)).accuracy, outcome_of(trials).accuracy
    yield "All labels right", best, "", ""
    yield f"{WRONG_SHARE:.0%} of labels wrong", worst, "", ""

    for (labeller, _), corrected in zip(trials, set_aside, strict=True):
        labeller.bank.correct(corrected)
    accuracy = outcome_of(trials).accuracy
    regained = (accuracy - worst) / (best - worst)
    yield "Corrected", accuracy, regained, at_least(regained, 0.5)
    for labeller, _ in trials:
        labeller.bank.prune(len(labeller.bank) // 2)
    accuracy = outcome_of(trials).accuracy
    yield "Then pruned to half its size", accuracy, (accuracy - worst) / (best - worst), ""


def new_desk(scenes: list[Scene], random: np.random.Generator) -> Iterator[tuple[object, ...]]:
    """Each desk's first scenes are taught; all after its tenth are the test."""
    splits = protocol.desk_folds(scenes, random)
    trials = list(taught(splits))
    for count in TAUGHT_SCENES:
        truth, answers = [], []
        for labeller, held in trials:
            for group in sorted({scene.group for scene in held}):
                own = [scene for scene in held if scene.group == group]
                labeller.bank.teach(own[:count])
                truth += own[max(TAUGHT_SCENES) :]
                answers += map(labeller.label, own[max(TAUGHT_SCENES) :])
                for scene in own[:count]:
                    labeller.bank.forget_scene(scene.name)
        yield count, Outcome(truth, answers).accuracy


def print_tables(scenes: list[Scene], random: np.random.Generator) -> None:
    header = ("Bank", "Accuracy", "Share of the loss won back", "Target")
    print_table("Corrections, K = 12", header, corrections(scenes, random))
    header = ("Scenes taught", "Beside a bank of other desks")
    print_table("A new desk, K = 12", header, new_desk(scenes, random))
