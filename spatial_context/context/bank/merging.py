"""A scene that is taught again: its labels add up, box by box."""

from collections import Counter
from dataclasses import dataclass, field, replace

import numpy as np

from spatial_context.context.bank.scene_records import SceneRecord, scene_of
from spatial_context.context.labels.class_names import (
    class_key,
    denial,
    denied_classes,
    is_confirmed,
    is_retracted,
    taught_label,
)
from spatial_context.geometry import Scene
from spatial_context.geometry.box import box_rows

# Two boxes are one if their centres and sizes differ by less than this share of the diagonal:
# where a sensor measured both, and where they are copies of one drawing.
_MEASURED_TOLERANCE, _DRAWN_TOLERANCE = 0.3, 0.03


@dataclass
class Changes:
    """What teaching did to a bank.

    Attributes:
        scenes, skipped: How many scenes had a label from a person, and how many had none.
        added, changed, removed: Counts by label; a change is "old to new".
        kept: How many labels were there already.
        renamed: The names under which scenes were stored because theirs was another scene's.
    """

    scenes: int = 0
    skipped: int = 0
    added: Counter[str] = field(default_factory=Counter)
    changed: Counter[str] = field(default_factory=Counter)
    removed: Counter[str] = field(default_factory=Counter)
    kept: int = 0
    renamed: dict[str, str] = field(default_factory=dict)

    def count(self, before: Scene | None, after: SceneRecord) -> bool:
        """Take in one scene, and say whether any of its labels has changed."""
        self.scenes += 1
        if before is None:
            self.added.update(after.labels.values())
            return True
        scene = scene_of(after)
        old = {index: found.label for index, found in enumerate(before.objects) if found.label}
        counterpart, kept = counterparts(before, scene), 0
        for index, found in enumerate(scene.objects):
            if not found.label:
                continue
            was = old.pop(counterpart.get(index, -1), None)
            if was is None:
                self.added[found.label] += 1
            elif class_key(was) != class_key(found.label):
                self.changed[f"{was} to {found.label}"] += 1
            else:
                kept += 1
        self.removed.update(old.values())
        self.kept += kept
        return bool(old) or kept < len(after.labels)

    def __str__(self) -> str:
        kinds = {"added": self.added, "changed": self.changed, "removed": self.removed}
        parts = [f"{verb} {counts.total()}{_commonest(counts)}" for verb, counts in kinds.items()]
        return f"labels: {', '.join(parts)}, kept {self.kept}"


def counterparts(before: Scene, after: Scene) -> dict[int, int]:
    """For each box of ``after`` that is also in ``before``, its index there."""
    new, old = (box_rows([found.box for found in scene.objects]) for scene in (after, before))
    for rows in (new, old):
        rows[:, 3:5] = np.sort(rows[:, 3:5], axis=1)
    with np.errstate(all="ignore"):  # An impossible box matches none.
        squares = sum((new[:, axis, None] - old[:, axis]) ** 2 for axis in range(6))
        distances = np.sqrt(squares) / np.linalg.norm(old[:, 3:6], axis=1)
    measured = before.sensor_pose is not None and after.sensor_pose is not None
    close = np.argwhere(distances < (_MEASURED_TOLERANCE if measured else _DRAWN_TOLERANCE))
    found: dict[int, int] = {}
    taken = set()
    for index, other in close[np.argsort(distances[tuple(close.T)], kind="stable")].tolist():
        if index not in found and other not in taken:
            found[index] = other
            taken.add(other)
    return found


def is_same_scene(before: Scene, after: Scene) -> bool:
    """Whether half of the boxes of the smaller are in the other."""
    return 2 * len(counterparts(before, after)) >= min(len(before.objects), len(after.objects))


def is_correction(scene: Scene) -> bool:
    """Whether a person spoke of single boxes, and did not draw the whole scene."""
    return any(is_confirmed(found) or is_retracted(found) for found in scene.objects)


def merged(before: Scene, after: Scene) -> Scene:
    """``after``, with the earlier label of each box that it leaves open.

    Corrections also keep labelled boxes that this run did not find. A scene that was drawn
    again without a box means it to go.
    """
    counterpart, objects = counterparts(before, after), list(after.objects)
    for index, other in counterpart.items():
        old, new = before.objects[other], objects[index]
        label = _merged_label(old.label, taught_label(new))
        if label and not is_retracted(new):
            embedding = new.embedding or old.embedding
            objects[index] = replace(
                new, label=label, score=None, confirmed=True, embedding=embedding
            )
    if is_correction(after):
        matched = set(counterpart.values())
        objects += [
            replace(found, support=None)
            for index, found in enumerate(before.objects)
            if found.label and index not in matched
        ]
    return replace(after, objects=tuple(objects))


def _merged_label(old: str | None, new: str | None) -> str | None:
    """The new one wins. But denials add up, and leave standing a class that they do not deny."""
    denied = denied_classes(new)
    if denied and denied_classes(old):
        return denial([*denied_classes(old), *denied])
    if denied and old and class_key(old) not in map(class_key, denied):
        return old
    return new or old


def _commonest(counts: Counter[str], most: int = 5) -> str:
    words = [name if n == 1 else f"{n} {name}" for name, n in counts.most_common(most)]
    return f" ({', '.join(words + ['...'] * (len(counts) > most))})" if counts else ""
