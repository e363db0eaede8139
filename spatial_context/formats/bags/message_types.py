"""Building messages for a bag, with the classes of a rosbags type store."""

from functools import cache
from typing import Any

import numpy as np
from rosbags.interfaces import Nodetype
from rosbags.typesys import get_types_from_msg
from rosbags.typesys.store import Typestore

from spatial_context.formats.ros.result_messages import Make

_NO_TURN = {"x": 0.0, "y": 0.0, "z": 0.0, "w": 1.0}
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
def with_vision_msgs(typestore: Typestore) -> Typestore:
    for name, definition in _VISION_MSGS.items():
        typestore.register(get_types_from_msg(definition, f"vision_msgs/msg/{name}"))
    return typestore


def message_maker(typestore: Typestore) -> Make:
    """The ``make`` that `formats.results` takes. Adds vision_msgs to the store."""
    with_vision_msgs(typestore)
    defaults: dict[str, dict[str, Any]] = {"geometry_msgs/msg/Quaternion": _NO_TURN}

    def make(kind: str, /, **fields: Any) -> Any:
        name = kind if "/msg/" in kind else kind.replace("/", "/msg/")
        if name not in defaults:
            defaults[name] = {field: blank(*it) for field, it in typestore.fielddefs[name][1]}
        return typestore.types[name](**{**defaults[name], **fields})

    def blank(node: Nodetype, detail: Any) -> Any:
        if node == Nodetype.NAME:
            return make(detail)
        if node == Nodetype.BASE:
            return "" if detail[0] == "string" else 0
        element, length = detail
        values = [blank(*element)] * (length if node == Nodetype.ARRAY else 0)
        numeric = element[0] == Nodetype.BASE and element[1][0] != "string"
        return np.array(values, element[1][0]) if numeric else values

    return make
