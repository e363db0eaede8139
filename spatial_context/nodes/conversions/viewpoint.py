"""The fields that Parts and Objects share: header, viewpoint and supports."""

from typing import Any

import numpy as np

from spatial_context.formats.ros.detections import matrix_of_pose
from spatial_context.formats.ros.result_messages import Placement, header_message, pose_message
from spatial_context.formats.ros.sensor_messages import frame_of, stamp_of
from spatial_context.geometry import Parts, Scene, Support
from spatial_context.nodes.conversions.builders import array_of, make


def placement_of(message: Any) -> Placement:
    origin, epoch = matrix_of_pose(message.viewpoint.origin), message.viewpoint.epoch
    return Placement(frame_of(message), stamp_of(message), origin, epoch)


def shared_fields(source: Parts | Scene, place: Placement) -> dict[str, Any]:
    viewpoint = make(
        "spatial_context/Viewpoint",
        origin=pose_message(make, place.origin),
        sensor_pose=np.ravel(np.asarray(source.sensor_pose, float)).tolist(),
        anchored=bool(source.anchored),
        epoch=place.epoch,
    )
    supports = [
        make(
            "spatial_context/Support",
            id=int(it.id),
            height=float(it.height),
            floor=bool(it.floor),
            object=int(it.object or 0),
            front=np.array(it.front or (), float),
            outline=np.array(() if it.outline is None else it.outline, float),
        )
        for it in source.supports
    ]
    header = header_message(make, place.frame, place.stamp)
    return {"header": header, "viewpoint": viewpoint, "supports": supports}


def shared_fields_of(message: Any) -> dict[str, Any]:
    supports = tuple(
        Support(
            it.id,
            it.height,
            (it.front[0], it.front[1]) if len(it.front) == 2 else None,
            array_of(it, "outline", np.float64, (2,)) if it.outline else None,
            it.floor,
            it.object or None,
        )
        for it in message.supports
    )
    return {
        "supports": supports,
        "sensor_pose": array_of(message.viewpoint, "sensor_pose", np.float64, (4,)),
        "anchored": message.viewpoint.anchored,
        "stamp": stamp_of(message),
        "frame": frame_of(message) if message.viewpoint.anchored else "",
    }
