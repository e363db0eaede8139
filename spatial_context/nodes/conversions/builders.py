"""Building rclpy's messages by the name of their type."""

import array
import importlib
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from spatial_context.formats.ros.result_messages import (
    header_message,
    pose_message,
    xyz_message,
)
from spatial_context.geometry import Floats


def make(kind: str, /, **fields: Any) -> Any:
    """The ``make`` of `formats.ros.result_messages` for rclpy."""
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
