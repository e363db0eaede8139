"""The message types of bags, as rosbags' type stores. rosbags is imported only once one is used."""

from functools import cache
from typing import Any

import numpy as np

_VISION_MSGS = {
    "ObjectHypothesis": "string class_id\nfloat64 score",
    "ObjectHypothesisWithPose": (
        "ObjectHypothesis hypothesis\ngeometry_msgs/PoseWithCovariance pose"
    ),
    "BoundingBox3D": "geometry_msgs/Pose center\ngeometry_msgs/Vector3 size",
    "Detection3D": (
        "std_msgs/Header header\nObjectHypothesisWithPose[] results\nBoundingBox3D bbox\nstring id"
    ),
    "Detection3DArray": "std_msgs/Header header\nDetection3D[] detections",
    "Point2D": "float64 x\nfloat64 y",
    "Pose2D": "Point2D position\nfloat64 theta",
    "BoundingBox2D": "Pose2D center\nfloat64 size_x\nfloat64 size_y",
    "Detection2D": (
        "std_msgs/Header header\nObjectHypothesisWithPose[] results\nBoundingBox2D bbox\nstring id"
    ),
    "Detection2DArray": "std_msgs/Header header\nDetection2D[] detections",
}


@cache
def ros2_types() -> Any:
    """The messages that we use are the same in every release, so bags need not define them."""
    from rosbags.typesys import Stores, get_types_from_msg, get_typestore

    types = get_typestore(Stores.ROS2_HUMBLE)
    for name, definition in _VISION_MSGS.items():
        types.register(get_types_from_msg(definition, f"vision_msgs/msg/{name}"))
    return types


@cache
def ros1_types(name: str, definition: str) -> tuple[Any, str]:
    """A store of a bag's own definition, since some recorders add fields, and its name there."""
    from rosbags.typesys import Stores, get_types_from_msg, get_typestore

    types = get_typestore(Stores.EMPTY)
    types.register(get_types_from_msg(definition, _ros2_name(name)))
    return types, _ros2_name(name)


def make_message(kind: str, /, **fields: Any) -> Any:
    """The ``make`` of `formats.ros.result_messages` for bags."""
    name = _ros2_name(kind)
    return ros2_types().types[name](**{**_defaults(name), **fields})


def _ros2_name(name: str) -> str:
    return name if "/msg/" in name else name.replace("/", "/msg/")


@cache
def _defaults(name: str) -> dict[str, Any]:
    """rosbags' classes have no defaults, so these are the ones that rclpy's have."""
    if name == "geometry_msgs/msg/Quaternion":
        return {"x": 0.0, "y": 0.0, "z": 0.0, "w": 1.0}
    return {field: _blank(*kind) for field, kind in ros2_types().fielddefs[name][1]}


def _blank(node: Any, detail: Any) -> Any:
    from rosbags.interfaces import Nodetype

    if node == Nodetype.NAME:
        return make_message(detail)
    if node == Nodetype.BASE:
        return "" if detail[0] == "string" else 0
    element, length = detail
    values = [_blank(*element)] * (length if node == Nodetype.ARRAY else 0)
    numeric = element[0] == Nodetype.BASE and element[1][0] != "string"
    return np.array(values, element[1][0]) if numeric else values
