"""A scene as an Objects message, and back."""

from typing import Any

import numpy as np

from spatial_context.formats.rgbd.image_files import decode_color_image
from spatial_context.formats.ros.result_messages import (
    Placement,
)
from spatial_context.geometry import Box, Embedding, Scene, SceneObject
from spatial_context.geometry.algorithms.crops import crop_jpeg
from spatial_context.nodes.conversions.builders import make
from spatial_context.nodes.conversions.viewpoint import (
    checked_rows,
    shared_fields,
    shared_fields_of,
)

_NONE = -1  # Object.NONE


def objects_message(scene: Scene, place: Placement) -> Any:
    objects = [
        make(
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
            **{
                name: _NONE if getattr(found, name) is None else int(getattr(found, name))
                for name in ("id", "support", "local_class", "category")
            },
        )
        for found in scene.objects
    ]
    return make("spatial_context/Objects", **shared_fields(scene, place), objects=objects)


def scene_of(message: Any) -> Scene:
    objects = tuple(
        SceneObject(
            Box(tuple(it.center.tolist()), tuple(it.size.tolist()), it.yaw),
            truncated=it.truncated,
            embedding=Embedding(
                checked_rows(it.embedding, np.float32, (), "embedding"), it.embedding_model
            )
            if len(it.embedding)
            else None,
            crop=decode_color_image(bytes(it.crop)) if len(it.crop) else None,
            shape_scores=dict(zip(it.shape_classes, it.shape_scores, strict=False)),
            **{
                name: getattr(it, name)
                for name in ("id", "support", "local_class", "category")
                if getattr(it, name) != _NONE
            },
        )
        for it in message.objects
    )
    return Scene(objects, **shared_fields_of(message))
