"""A scene as an Objects message, and back."""

from typing import Any

import numpy as np

from spatial_context.formats.files.depth import decode_color_image
from spatial_context.formats.ros.result_messages import (
    Placement,
)
from spatial_context.geometry.box import Box
from spatial_context.geometry.crops import crop_jpeg
from spatial_context.geometry.looks import Looks
from spatial_context.geometry.scene import Scene, SceneObject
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
            looks_model=found.looks.model if found.looks else "",
            looks=found.looks.features if found.looks else [],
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
            looks=Looks(checked_rows(it.looks, np.float32, (), "looks"), it.looks_model)
            if len(it.looks)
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
