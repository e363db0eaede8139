"""A scene as the bank stores it, and back."""

import hashlib
import json
from dataclasses import dataclass
from typing import Any

import numpy as np

from spatial_context.context.labels.class_names import is_class, taught_label
from spatial_context.context.layout.arrangement import EITHER, FLOOR, TABLE, Arrangement, turn_of
from spatial_context.context.layout.surfaces import arranged, surfaces_of
from spatial_context.geometry import Box, Embedding, Floats, Scene, SceneObject, Support

# A stored box: its `box_rows`, its index in the scene, and its surface. The ground of a
# surface that was inferred is `EITHER`.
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
        detail: JSON of the rest of the scene, with the looks of its labelled boxes.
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
                EITHER if surface.inferred else FLOOR if surface.support.floor else TABLE,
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
    detail: dict[str, Any] = {
        "group": scene.group,
        "sensor_pose": scene.sensor_pose,
        "anchored": bool(scene.anchored),
        "supports": [
            (each.id, each.height, each.front, each.outline, each.floor)
            for each in (surface.support for surface in surfaces)
        ],
    }
    embedding = {slot: scene.objects[boxes["position"][slot]].embedding for slot in labels}
    if texts := {slot: it.as_text() for slot, it in embedding.items() if it}:
        detail["looks"] = texts
    name = scene.name or "unnamed-" + hashlib.sha256(boxes.tobytes()).hexdigest()[:12]
    text = json.dumps(detail, default=lambda array: array.tolist())
    return Record(name, boxes.tobytes(), text, labels)


def scene_of(record: Record) -> Scene:
    """The scene as it was taught. Supports that were inferred are left to be inferred again."""
    detail = json.loads(record.detail)
    supports = _supports(detail)
    boxes = np.frombuffer(record.boxes, BOX_RECORD)
    inferred = set(boxes["surface"][boxes["ground"] == EITHER].tolist())
    fronts = {support.front for support in supports}
    implicit = len(inferred) == len(supports) and len(fronts) == 1
    rows, embedding = boxes["row"].tolist(), _looks(detail)
    objects = tuple(
        SceneObject(
            Box(tuple(rows[slot][:3]), tuple(rows[slot][3:6]), rows[slot][6]),
            support=None if implicit else supports[boxes["surface"][slot]].id,
            truncated=bool(boxes["truncated"][slot]),
            embedding=embedding.get(slot),
            label=record.labels.get(slot),
            confirmed=slot in record.labels and not is_class(record.labels[slot]),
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
        anchored=detail.get("anchored", False),
    )


def unpacked(packed: bytes, text: str) -> tuple[Arrangement, str | None, dict[int, Embedding]]:
    """A record's boxes, group and looks, without the cost of building its scene."""
    boxes, detail = np.frombuffer(packed, BOX_RECORD), json.loads(text)
    arrangement = arranged(
        np.array(boxes["row"]),
        _supports(detail),
        boxes["surface"].astype(int),
        boxes["position"].astype(int),
        boxes["truncated"].copy(),
        measured=detail["sensor_pose"] is not None,
        anchored=detail.get("anchored", False),
    )
    return arrangement, detail["group"], _looks(detail)


def _looks(detail: dict[str, Any]) -> dict[int, Embedding]:
    return {int(slot): Embedding.from_text(text) for slot, text in detail.get("looks", {}).items()}


def _supports(detail: dict[str, Any]) -> list[Support]:
    return [
        Support(key, height, tuple(front), _array(outline), floor)
        for key, height, front, outline, floor in detail["supports"]
    ]


def _array(values: list[list[float]] | None) -> Floats | None:
    return None if values is None else np.array(values, float)
