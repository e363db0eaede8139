"""The fields that Parts and Objects share: header, viewpoint and supports."""

import math
from typing import Any

import numpy as np

from spatial_context.errors import InputError
from spatial_context.formats.ros.detections import matrix_of_pose
from spatial_context.formats.ros.result_messages import Placement, header_message, pose_message
from spatial_context.formats.ros.sensor_messages import frame_of, stamp_of
from spatial_context.geometry import Floats, Parts, Scene, Support
from spatial_context.nodes.conversions.builders import make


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
            checked_rows(it.outline, np.float64, (2,), "outline") if it.outline else None,
            it.floor,
            it.object or None,
        )
        for it in message.supports
    )
    return {
        "supports": supports,
        "sensor_pose": checked_rows(message.viewpoint.sensor_pose, np.float64, (4,), "sensor_pose"),
        "anchored": message.viewpoint.anchored,
        "stamp": stamp_of(message),
        "frame": frame_of(message) if message.viewpoint.anchored else "",
    }


def checked_rows(values: Any, kind: type, row: tuple[int, ...], name: str) -> Floats:
    """A message's flat array as rows of this shape."""
    flat: Floats = np.array(values, kind)
    if len(flat) % math.prod(row) or not np.isfinite(flat).all():
        raise InputError(f"the field {name} is cut short, or not finite")
    return flat.reshape(-1, *row)
