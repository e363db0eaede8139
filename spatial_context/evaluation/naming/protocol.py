"""How labelled scenes are cut down, split and disturbed for an experiment."""

import math
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from spatial_context.context.labels.class_names import class_key, denied_classes, taught_label
from spatial_context.context.layout.arrangement import box_fault
from spatial_context.errors import InputError
from spatial_context.geometry import Box, Scene

# The paper's classes in its order, which is by frequency.
PAPER_CLASSES = (
    *("Monitor", "Papers", "Keyboard", "Mouse", "Mug", "Lamp"),
    *("Laptop", "Book", "Pen", "PenStand", "Bottle", "Headphones"),
)
FOLDS = 5
GHOST = "ghost"
# The paper's measurement noise: shares of a box's size, and radians.
SIZE_NOISE = POSITION_NOISE = 0.25
YAW_NOISE = math.pi / 4

Split = tuple[list[Scene], list[Scene]]


def ground_truth(scenes: Sequence[Scene]) -> list[Scene]:
    """Only the usable boxes that a person labelled, each class in one spelling."""
    spelling: dict[str, str] = {}
    truth = []
    for scene in scenes:
        objects = tuple(
            replace(
                found,
                label=spelling.setdefault(class_key(label), label),
                score=None,
                confirmed=False,
            )
            for found in scene.objects
            if (label := taught_label(found))
            and not (box_fault(found.box) or denied_classes(label))
        )
        if objects:
            truth.append(replace(scene, objects=objects))
    return truth


def by_frequency(scenes: Sequence[Scene]) -> list[str]:
    counts = Counter(found.label for scene in scenes for found in scene.objects if found.label)
    return [name for name, _ in counts.most_common()]


def keeping(
    scenes: Sequence[Scene], classes: Collection[str], ghosts: Collection[str] = ()
) -> list[Scene]:
    """Only these classes, with the ``ghosts`` as one more. Scenes left empty are dropped."""
    kept = []
    for scene in scenes:
        objects = tuple(
            replace(found, label=GHOST) if found.label in ghosts else found
            for found in scene.objects
            if found.label in classes or found.label in ghosts
        )
        if objects:
            kept.append(replace(scene, objects=objects))
    return kept


def random_folds(scenes: Sequence[Scene], random: np.random.Generator) -> list[Split]:
    return _folds(scenes, np.arange(len(scenes)), "scenes", random)


def desk_folds(scenes: Sequence[Scene], random: np.random.Generator) -> list[Split]:
    """Folds that hold whole groups out."""
    groups = np.unique([scene.group or "" for scene in scenes], return_inverse=True)[1]
    return _folds(scenes, groups, "groups", random)


def paper_trials(
    scenes: Sequence[Scene], random: np.random.Generator, trials: int = FOLDS
) -> list[Split]:
    """A fifth of the scenes for each test, preferring those that hold the most classes."""
    variety = np.array([len({found.label for found in scene.objects}) for scene in scenes])
    splits = []
    for _ in range(trials):
        order = np.argsort(random.random(len(scenes)) - variety)
        cut = max(len(scenes) // FOLDS, 1)
        splits.append(([scenes[i] for i in order[cut:]], [scenes[i] for i in order[:cut]]))
    return splits


def _folds(
    scenes: Sequence[Scene], unit: np.ndarray, units: str, random: np.random.Generator
) -> list[Split]:
    count = len(set(unit.tolist()))
    if count < 2:
        raise InputError(f"folds need at least two {units} with labels")
    fold = (random.permutation(count) % FOLDS)[unit]
    return [
        (
            [scene for scene, own in zip(scenes, fold, strict=True) if own != held],
            [scene for scene, own in zip(scenes, fold, strict=True) if own == held],
        )
        for held in range(min(FOLDS, count))
    ]


def with_noise(scene: Scene, random: np.random.Generator, fraction: float = 1.0) -> Scene:
    """The paper's noise on that fraction of the boxes. Their bottoms stay where they are."""
    objects = []
    for found in scene.objects:
        if random.random() < fraction:
            size = np.array(found.box.size)
            shift = size[:2] * random.uniform(-POSITION_NOISE, POSITION_NOISE, 2)
            size *= 1 + random.uniform(-SIZE_NOISE, SIZE_NOISE, 3)
            x, y = (found.box.center[:2] + shift).tolist()
            yaw = found.box.yaw + random.uniform(-YAW_NOISE, YAW_NOISE)
            box = Box((x, y, found.box.bottom + size[2] / 2), tuple(size.tolist()), yaw)
            found = replace(found, box=box)
        objects.append(found)
    return replace(scene, objects=tuple(objects))
