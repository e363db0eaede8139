"""Our own messages, which carry parts and objects between the nodes without loss."""

import array
import importlib
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from spatial_context.errors import InputError
from spatial_context.formats.ros.detections import matrix_of_pose
from spatial_context.formats.ros.result_messages import (
    Placement,
    header_message,
    pose_message,
    xyz_message,
)
from spatial_context.formats.ros.sensor_messages import frame_of, stamp_of
from spatial_context.geometry.arrays import Floats
from spatial_context.geometry.box import Box
from spatial_context.geometry.parts import Parts
from spatial_context.geometry.scene import Scene, SceneObject, Support

_NONE = -1  # Object.NONE
_WIDEST = 1e8  # Metres between any two coordinates: more than a map of the Earth has.

# The type of each array of `Parts`, and the shape of one of its rows.
_PARTS_ARRAYS: dict[str, tuple[type, tuple[int, ...]]] = {
    "points": (np.float64, (3,)),
    "normals": (np.float32, (3,)),
    "colors": (np.uint8, (3,)),
    "starts": (np.int32, ()),
    "areas": (np.float32, ()),
    "saliency": (np.float32, ()),
    "support": (np.int32, ()),
    "truncated": (np.bool_, ()),
    "contacts": (np.int32, (2,)),
    "affinity": (np.float32, ()),
}


def make(kind: str, /, **fields: Any) -> Any:
    """The ``make`` of `formats.results` for rclpy."""
    for name, value in fields.items():
        if isinstance(value, np.ndarray):
            # rclpy checks anything but an array.array element by element.
            fields[name] = array.array(value.dtype.char.replace("?", "B"), value.tobytes())
    return message_class(kind)(**fields)


@cache
def message_class(kind: str) -> Callable[..., Any]:
    package, *_, name = kind.split("/")
    return getattr(importlib.import_module(f"{package}.msg"), name)


def transform_message(parent: str, child: str, stamp: int, pose: Floats) -> Any:
    """A TFMessage with the pose of ``child`` in ``parent``."""
    transform = make(
        "geometry_msgs/Transform",
        translation=xyz_message(make, pose[:3, 3], "Vector3"),
        rotation=pose_message(make, pose).orientation,
    )
    stamped = make(
        "geometry_msgs/TransformStamped",
        header=header_message(make, parent, stamp),
        child_frame_id=child,
        transform=transform,
    )
    return make("tf2_msgs/TFMessage", transforms=[stamped])


def placement_of(message: Any) -> Placement:
    return Placement(frame_of(message), stamp_of(message), matrix_of_pose(message.viewpoint.origin))


def parts_message(parts: Parts, place: Placement) -> Any:
    arrays: dict[str, Any] = {
        name: np.asarray(getattr(parts, name), it[0]) for name, it in _PARTS_ARRAYS.items()
    }
    return make("spatial_context/Parts", **_setting(parts, place), preset=parts.preset, **arrays)


def parts_of(message: Any) -> Parts:
    """Kernels trust their indices, so a message is checked before they see it."""
    arrays: dict[str, Any] = {
        name: _rows(getattr(message, name), *layout, name) for name, layout in _PARTS_ARRAYS.items()
    }
    parts = Parts(**arrays, preset=message.preset, **_setting_of(message))
    samples, count = len(parts.points), len(parts.starts) - 1
    consistent = (
        count >= 0
        and (parts.starts[0], parts.starts[-1]) == (0, samples)
        and (parts.starts[1:] > parts.starts[:-1]).all()
        and len(parts.normals) == samples
        and len(parts.colors) in (0, samples)
        and {*map(len, (parts.areas, parts.saliency, parts.support, parts.truncated))} == {count}
        and len(parts.affinity) == len(parts.contacts)
        and ((parts.contacts >= 0) & (parts.contacts < count)).all()
        and set(parts.support.tolist()) <= {0, *(support.id for support in parts.supports)}
        and parts.preset in ("desk", "room")
    )
    if not consistent:
        raise InputError("the fields of a Parts message do not agree with each other")
    if samples and (np.ptp(parts.points) > _WIDEST or np.abs(parts.normals).max() > 1.01):
        raise InputError("a Parts message has points too far apart, or normals that are too long")
    return parts


def objects_message(scene: Scene, place: Placement) -> Any:
    objects = [
        make(
            "spatial_context/Object",
            center=[*map(float, found.box.center)],
            size=[*map(float, found.box.size)],
            yaw=float(found.box.yaw),
            truncated=bool(found.truncated),
            **{
                name: _NONE if getattr(found, name) is None else int(getattr(found, name))
                for name in ("id", "support", "local_class", "category")
            },
        )
        for found in scene.objects
    ]
    return make("spatial_context/Objects", **_setting(scene, place), objects=objects)


def scene_of(message: Any) -> Scene:
    objects = tuple(
        SceneObject(
            Box(tuple(it.center.tolist()), tuple(it.size.tolist()), it.yaw),
            truncated=it.truncated,
            **{
                name: getattr(it, name)
                for name in ("id", "support", "local_class", "category")
                if getattr(it, name) != _NONE
            },
        )
        for it in message.objects
    )
    return Scene(objects, **_setting_of(message))


def _setting(source: Parts | Scene, place: Placement) -> dict[str, Any]:
    """The fields that Parts and Objects share."""
    viewpoint = make(
        "spatial_context/Viewpoint",
        origin=pose_message(make, place.origin),
        sensor_pose=np.ravel(np.asarray(source.sensor_pose, float)).tolist(),
        anchored=bool(source.anchored),
    )
    supports = [
        make(
            "spatial_context/Support",
            id=int(it.id),
            height=float(it.height),
            floor=bool(it.floor),
            front=np.array(it.front or (), float),
            outline=np.array(() if it.outline is None else it.outline, float),
        )
        for it in source.supports
    ]
    header = header_message(make, place.frame, place.stamp)
    return {"header": header, "viewpoint": viewpoint, "supports": supports}


def _setting_of(message: Any) -> dict[str, Any]:
    supports = tuple(
        Support(
            it.id,
            it.height,
            (it.front[0], it.front[1]) if len(it.front) == 2 else None,
            _rows(it.outline, np.float64, (2,), "outline") if it.outline else None,
            it.floor,
        )
        for it in message.supports
    )
    return {
        "supports": supports,
        "sensor_pose": _rows(message.viewpoint.sensor_pose, np.float64, (4,), "sensor_pose"),
        "anchored": message.viewpoint.anchored,
        "stamp": stamp_of(message),
    }


def _rows(values: Any, kind: type, row: tuple[int, ...], name: str) -> Floats:
    flat: Floats = np.array(values, kind)
    if (row and len(flat) % row[0]) or not np.isfinite(flat).all():
        raise InputError(f"the field {name} is cut short, or not finite")
    return flat.reshape(-1, *row)
