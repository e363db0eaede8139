"""The map's keyframes, findings, changes and obstacles as messages."""

from typing import Any

import numpy as np

from spatial_context.discovery import Grouping
from spatial_context.errors import InputError
from spatial_context.formats.ros.result_messages import (
    Placement,
    header_message,
    pose_message,
    time_message,
    xyz_message,
)
from spatial_context.geometry import Box, Floats, Ints, Parts, Scene
from spatial_context.geometry.rigid import rigid, rotation_about_z, transformed
from spatial_context.map_questions import Finding
from spatial_context.mapping import Change
from spatial_context.nodes.conversions.builders import copy_of, make
from spatial_context.nodes.conversions.objects_message import scene_of, with_evidence
from spatial_context.nodes.conversions.parts_message import parts_of

_SOLID_BOX = 1  # shape_msgs/SolidPrimitive's code.
_ADD, _REMOVE = b"\x00", b"\x01"  # moveit_msgs/CollisionObject's.


def keyframe_message(parts: Any, objects: Any, boxes: Any, grouping: Grouping) -> Any:
    """From the three messages of one scan."""
    fields = {"parts": parts, "objects": objects, "boxes": boxes}
    owners = grouping.object_of_part.astype(np.intc)
    return make("spatial_context/Keyframe", object_of_part=owners, **fields)


def keyframe_of(message: Any) -> tuple[Parts, Ints, Scene]:
    """The parts, the object that each belongs to, and the objects."""
    parts, scene = parts_of(message.parts), scene_of(message.objects)
    object_of_part, count = np.array(message.object_of_part), len(message.boxes.detections)
    known = (object_of_part >= 0) & (object_of_part <= count)
    if (len(known), count) != (len(parts), len(scene.objects)) or not known.all():
        raise InputError("the fields of a Keyframe message do not agree with each other")
    return parts, object_of_part, with_evidence(scene, message.boxes)


def finding_message(found: Finding, place: Placement, *, in_view: bool) -> Any:
    approach = make("geometry_msgs/PoseStamped")  # Without a frame, Nav2 refuses it.
    if found.approach:
        x, y, heading = found.approach
        pose = place.pose_of(Box((x, y, found.box.bottom), (0, 0, 0), heading))
        level = rigid(rotation_about_z(np.arctan2(pose[1, 0], pose[0, 0])), (*pose[:2, 3], 0))
        approach = _pose_stamped(level, place)
    return copy_of(
        found,
        "spatial_context/Finding",
        id=found.id or 0,
        in_view=in_view,
        last_seen=time_message(make, round(1e9 * (found.last_seen or 0))),
        size=xyz_message(make, found.box.size, "Vector3"),
        approachable=found.approach is not None,
        pose=_pose_stamped(place.pose_of(found.box), place),
        approach=approach,
    )


def change_message(change: Change, place: Placement) -> Any:
    center, was = transformed(place.origin, np.array([change.center, change.was or change.center]))
    return copy_of(
        change,
        "spatial_context/MapChange",
        header=header_message(make, place.frame, round(1e9 * change.time)),
        center=xyz_message(make, center),
        was=xyz_message(make, was),
    )


def collision_object(id_: int, box: Box | None, place: Placement) -> Any:
    """Adds or replaces a thing in MoveIt's planning scene; without a box, removes it."""
    fields: dict[str, Any] = {"operation": _REMOVE}
    if box:
        size = [*map(float, box.size)]
        fields = {
            "operation": _ADD,
            "pose": pose_message(make, place.pose_of(box)),
            "primitives": [make("shape_msgs/SolidPrimitive", type=_SOLID_BOX, dimensions=size)],
            "primitive_poses": [pose_message(make, np.eye(4))],
        }
    header = header_message(make, place.frame, 0)
    return make("moveit_msgs/CollisionObject", header=header, id=f"map_object_{id_}", **fields)


def _pose_stamped(pose: Floats, place: Placement) -> Any:
    """Stamp 0 means the latest transform, however much later the pose is used as a goal."""
    header = header_message(make, place.frame, 0)
    return make("geometry_msgs/PoseStamped", header=header, pose=pose_message(make, pose))
