"""The map's findings, changes and obstacles as messages."""

from typing import Any

import numpy as np

from spatial_context.formats.ros.result_messages import (
    Placement,
    header_message,
    pose_message,
    time_message,
    xyz_message,
)
from spatial_context.geometry import Box
from spatial_context.geometry.rigid import rigid, rotation_about_z, transformed
from spatial_context.map_questions import Finding
from spatial_context.mapping import Change
from spatial_context.nodes.conversions.builders import make

_SOLID_BOX = 1  # shape_msgs/SolidPrimitive's code.
_ADD, _REMOVE = b"\x00", b"\x01"  # moveit_msgs/CollisionObject's.


def finding_message(found: Finding, place: Placement, *, in_view: bool) -> Any:
    # Stamp 0 means the latest transform, however much later the goal is sent.
    header, goal = header_message(make, place.frame, 0), np.eye(4)
    if found.approach:
        x, y, heading = found.approach
        pose = place.pose_of(Box((x, y, found.box.bottom), (0, 0, 0), heading))
        goal = rigid(rotation_about_z(np.arctan2(pose[1, 0], pose[0, 0])), (*pose[:2, 3], 0))
    poses = {
        name: make("geometry_msgs/PoseStamped", header=header, pose=pose_message(make, pose))
        for name, pose in (("pose", place.pose_of(found.box)), ("approach", goal))
    }
    if not found.approach:
        poses["approach"] = make("geometry_msgs/PoseStamped")  # No frame, so Nav2 refuses it.
    return make(
        "spatial_context/Finding",
        id=found.id or 0,
        label=found.label,
        score=float(found.score),
        guess=found.guess,
        in_view=in_view,
        last_seen=time_message(make, round(1e9 * (found.last_seen or 0))),
        size=xyz_message(make, found.box.size, "Vector3"),
        approachable=found.approach is not None,
        text=found.text,
        **poses,
    )


def change_message(change: Change, place: Placement) -> Any:
    center, was = transformed(place.origin, np.array([change.center, change.was or change.center]))
    return make(
        "spatial_context/MapChange",
        header=header_message(make, place.frame, round(1e9 * change.time)),
        change=change.change,
        id=change.id,
        label=change.label,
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
