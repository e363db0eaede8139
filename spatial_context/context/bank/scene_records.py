"""A scene as the bank stores it, and back."""

import hashlib
import json
from dataclasses import dataclass
from typing import Any

import numpy as np

from spatial_context.context.examples import Examples
from spatial_context.context.labels.class_names import is_class, taught_label
from spatial_context.context.layout.arrangement import EITHER, FLOOR, TABLE, turn_of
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
_EMBEDDINGS = "looks"  # Their key in a record's detail.


@dataclass(frozen=True)
class SceneRecord:
    """One scene, ready to be written.

    Attributes:
        boxes: `BOX_RECORD` for each usable box, surface after surface.
        detail: JSON of the rest of the scene, with the embeddings of its labelled boxes.
        labels: The taught ones, by slot: the index into ``boxes``.
    """

    name: str
    boxes: bytes
    detail: str
    labels: dict[int, str]


def record_of(scene: Scene) -> SceneRecord:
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
    objects = [scene.objects[index] for index in boxes["position"].tolist()]
    labels = {slot: label for slot, label in enumerate(map(taught_label, objects)) if label}
    supports = [surface.support for surface in surfaces]
    detail: dict[str, Any] = {
        "group": scene.group,
        "sensor_pose": scene.sensor_pose,
        "anchored": bool(scene.anchored),
        "supports": [(it.id, it.height, it.front, it.outline, it.floor) for it in supports],
    }
    for slot in labels:
        if embedding := objects[slot].embedding:
            detail.setdefault(_EMBEDDINGS, {})[slot] = embedding.as_text()
    name = scene.name or "unnamed-" + hashlib.sha256(boxes.tobytes()).hexdigest()[:12]
    text = json.dumps(detail, default=lambda array: array.tolist())
    return SceneRecord(name, boxes.tobytes(), text, labels)


def scene_of(record: SceneRecord) -> Scene:
    """The scene as it was taught. Supports that were inferred are left to be inferred again."""
    detail = json.loads(record.detail)
    supports = _supports(detail)
    boxes = np.frombuffer(record.boxes, BOX_RECORD)
    inferred = set(boxes["surface"][boxes["ground"] == EITHER].tolist())
    fronts = {support.front for support in supports}
    implicit = len(inferred) == len(supports) and len(fronts) == 1
    rows, embeddings = boxes["row"].tolist(), _embeddings(detail)
    objects = tuple(
        SceneObject(
            Box(tuple(rows[slot][:3]), tuple(rows[slot][3:6]), rows[slot][6]),
            support=None if implicit else supports[boxes["surface"][slot]].id,
            truncated=bool(boxes["truncated"][slot]),
            embedding=embeddings.get(slot),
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


def unpacked(packed: bytes, text: str) -> Examples:
    """A record's boxes and detail, without labels, and without the cost of building its scene."""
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
    examples = Examples.unlabelled(arrangement, groups=(detail["group"],))
    for slot, embedding in _embeddings(detail).items():
        examples.embedding[slot] = embedding
    return examples


def _embeddings(detail: dict[str, Any]) -> dict[int, Embedding]:
    texts = detail.get(_EMBEDDINGS, {})
    return {int(slot): Embedding.from_text(text) for slot, text in texts.items()}


def _supports(detail: dict[str, Any]) -> list[Support]:
    return [
        Support(key, height, tuple(front), _array(outline), floor)
        for key, height, front, outline, floor in detail["supports"]
    ]


def _array(values: list[list[float]] | None) -> Floats | None:
    return None if values is None else np.array(values, float)
