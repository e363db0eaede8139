"""A scene as the bank stores it, and back."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from spatial_context.context.arrangement import layout_of_rows, turn_of
from spatial_context.context.examples import EITHER, UNLABELLED, Examples
from spatial_context.context.names import taught_label
from spatial_context.context.surfaces import surfaces_of
from spatial_context.geometry.arrays import Floats
from spatial_context.geometry.box import Box
from spatial_context.geometry.scene import Scene, SceneObject, Support

# A stored box: its `box_rows`, its index in the scene, and all that labelling needs to know
# of its surface, so that a bank loads without parsing any text.
BOX_RECORD = np.dtype(
    [
        ("row", "<f8", 7),
        ("height", "<f8"),
        ("turn", "<f8"),
        ("position", "<i4"),
        ("surface", "<i4"),
        ("ground", "u1"),
        ("measured", "?"),
        ("truncated", "?"),
    ]
)


@dataclass(frozen=True)
class Record:
    """One scene, ready to be written.

    Attributes:
        boxes: `BOX_RECORD` for each usable box, surface after surface.
        detail: JSON of what only an export needs.
        labels: The taught ones, by index into ``boxes``.
    """

    name: str
    boxes: bytes
    detail: str
    labels: dict[int, str]


def record_of(scene: Scene) -> Record:
    surfaces = surfaces_of(scene)
    measured = scene.sensor_pose is not None
    boxes = np.array(
        [
            (
                row,
                surface.support.height,
                turn_of(surface.support.front),
                index,
                number,
                surface.ground,
                measured,
                scene.objects[index].truncated,
            )
            for number, surface in enumerate(surfaces)
            for index, row in zip(surface.members, surface.rows, strict=True)
        ],
        BOX_RECORD,
    )
    taught = (taught_label(scene.objects[index]) for index in boxes["position"])
    labels = {slot: label for slot, label in enumerate(taught) if label}
    detail = {
        "group": scene.group,
        "sensor_pose": scene.sensor_pose,
        "supports": [
            (each.id, each.height, each.front, each.outline, each.floor)
            for each in (surface.support for surface in surfaces)
        ],
    }
    name = scene.name or "unnamed-" + hashlib.sha256(boxes.tobytes()).hexdigest()[:12]
    text = json.dumps(detail, default=lambda array: array.tolist())
    return Record(name, boxes.tobytes(), text, labels)


def scene_of(record: Record) -> Scene:
    """The scene as it was taught. Supports that were inferred are left to be inferred again."""
    detail = json.loads(record.detail)
    supports = [
        Support(key, height, tuple(front), _array(outline), floor)
        for key, height, front, outline, floor in detail["supports"]
    ]
    boxes = np.frombuffer(record.boxes, BOX_RECORD)
    inferred = set(boxes["surface"][boxes["ground"] == EITHER].tolist())
    fronts = {support.front for support in supports}
    implicit = len(inferred) == len(supports) and len(fronts) == 1
    rows = boxes["row"].tolist()
    objects = tuple(
        SceneObject(
            Box(tuple(rows[slot][:3]), tuple(rows[slot][3:6]), rows[slot][6]),
            support=None if implicit else supports[boxes["surface"][slot]].id,
            truncated=bool(boxes["truncated"][slot]),
            label=record.labels.get(slot),
        )
        for slot in np.argsort(boxes["position"]).tolist()
    )
    return Scene(
        objects,
        () if implicit else tuple(supports),
        record.name,
        front=fronts.pop() if implicit else None,
        group=detail["group"],
        sensor_pose=_array(detail["sensor_pose"]),
    )


def examples_of(
    classes: Sequence[str], names: Sequence[str], boxes: Sequence[bytes], taught: Floats
) -> Examples:
    """Stored scenes as columns.

    Args:
        taught: (T, 4): scene index, slot, class index and weight of each labelled box.
    """
    counts = np.array([len(blob) // BOX_RECORD.itemsize for blob in boxes], int)
    table = np.frombuffer(b"".join(boxes), BOX_RECORD)
    scene = np.repeat(np.arange(len(counts)), counts)
    labelled = (np.cumsum(counts) - counts)[taught[:, 0].astype(int)] + taught[:, 1].astype(int)
    label, weight = np.full(len(table), UNLABELLED), np.ones(len(table))
    label[labelled], weight[labelled] = taught[:, 2], taught[:, 3]
    new_surface = np.diff(scene, prepend=-1) | np.diff(table["surface"], prepend=-1)
    return Examples(
        tuple(classes),
        tuple(names),
        layout_of_rows(table["row"], table["height"], table["turn"]),
        label,
        weight,
        scene,
        table["position"].astype(int),
        np.cumsum(new_surface != 0),
        table["ground"].astype(int),
        table["measured"].copy(),
        np.zeros(len(table), bool),
    ).renamed(classes)


def _array(values: list[list[float]] | None) -> Floats | None:
    return None if values is None else np.array(values, float)
