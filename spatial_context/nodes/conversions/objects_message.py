"""A scene as an Objects message, and back."""

from dataclasses import replace
from typing import Any

import numpy as np

from spatial_context.formats.rgbd.image_files import decode_color_image
from spatial_context.formats.ros.detections import evidence_of
from spatial_context.formats.ros.result_messages import Placement
from spatial_context.geometry import Box, Embedding, Scene, SceneObject
from spatial_context.geometry.algorithms.crops import crop_jpeg
from spatial_context.nodes.conversions.builders import array_of, make
from spatial_context.nodes.conversions.viewpoint import shared_fields, shared_fields_of

_NONE = -1  # Object.NONE
_OPTIONAL_IDS = ("id", "support", "local_class", "category")


def objects_message(scene: Scene, place: Placement) -> Any:
    objects = list(map(_object_message, scene.objects))
    return make("spatial_context/Objects", **shared_fields(scene, place), objects=objects)


def scene_of(message: Any) -> Scene:
    return Scene(tuple(map(_object_of, message.objects)), **shared_fields_of(message))


def with_evidence(scene: Scene, boxes: Any) -> Scene:
    """An Objects message leaves the class evidence to the Detection3DArray of its boxes."""
    objects = tuple(
        replace(found, evidence=evidence_of(detection, ours=True))
        for found, detection in zip(scene.objects, boxes.detections, strict=True)
    )
    return replace(scene, objects=objects)


def _object_message(found: SceneObject) -> Any:
    ids = {name: getattr(found, name) for name in _OPTIONAL_IDS}
    return make(
        "spatial_context/Object",
        center=[*map(float, found.box.center)],
        size=[*map(float, found.box.size)],
        yaw=float(found.box.yaw),
        truncated=bool(found.truncated),
        embedding_model=found.embedding.model if found.embedding else "",
        embedding=found.embedding.features if found.embedding else [],
        crop=np.frombuffer(crop_jpeg(found.crop), np.uint8),
        shape_classes=[*found.shape_scores],
        shape_scores=[*map(float, found.shape_scores.values())],
        **{name: _NONE if value is None else int(value) for name, value in ids.items()},
    )


def _object_of(message: Any) -> SceneObject:
    ids = {name: getattr(message, name) for name in _OPTIONAL_IDS}
    embedding = None
    if message.embedding:
        features = array_of(message, "embedding", np.float32)
        embedding = Embedding(features, message.embedding_model)
    return SceneObject(
        Box(tuple(message.center.tolist()), tuple(message.size.tolist()), message.yaw),
        truncated=message.truncated,
        embedding=embedding,
        crop=decode_color_image(bytes(message.crop)) if message.crop else None,
        shape_scores=dict(zip(message.shape_classes, message.shape_scores, strict=False)),
        **{name: value for name, value in ids.items() if value != _NONE},
    )
