"""Any detector's Detection3DArray as a scene: boxes in any frame, turned any way."""

import math
import zlib
from collections import Counter
from contextlib import suppress
from typing import Any

import numpy as np

from spatial_context.errors import InputError
from spatial_context.formats.ros.sensor_messages import stamp_of
from spatial_context.geometry import UNKNOWN, Box, Floats, Scene, SceneObject
from spatial_context.geometry.rigid import (
    inverted,
    rigid,
    rotation_about_z,
    rotation_from_quaternion,
    rotation_to_upright,
)

MOST_DETECTIONS = 2000

# Boxes on one surface share the axis that stands on it, to within a detector's jitter.
_SAME_AXIS = math.cos(math.radians(8))
_AGREEING_SHARE = 0.75
# A shared axis farther than this from the likely up is a level one, as of books that lean.
_STEEPEST_TILT = math.cos(math.radians(60))
# By REP 103, y points down in an optical frame. Cameras look down more often than up.
_OPTICAL_UP = np.array([0.0, -0.9, -0.44])
_Z = np.array([0.0, 0.0, 1.0])


def matrix_of_pose(pose: Any) -> Floats:
    """A quaternion left at zero, as ROS 1's default was, means no turn."""
    turn, shift = pose.orientation, pose.position
    quaternion = (turn.x, turn.y, turn.z, turn.w)
    rotation = rotation_from_quaternion(quaternion) if any(quaternion) else None
    return rigid(rotation, (shift.x, shift.y, shift.z))


def evidence_of(detection: Any, *, ours: bool = False) -> dict[str, float]:
    """Another detector's `UNKNOWN` says nothing. Ours shows that the scores cover all classes."""
    hypotheses = (result.hypothesis for result in detection.results)
    return {
        it.class_id: it.score
        for it in hypotheses
        if it.class_id and (ours or it.class_id != UNKNOWN) and 0 < it.score < math.inf
    }


def poses_of(message: Any) -> Floats:
    """(N, 4, 4) poses of the boxes; NaN where one is impossible."""
    if len(message.detections) > MOST_DETECTIONS:
        raise InputError(f"{len(message.detections)} boxes are more than {MOST_DETECTIONS}")
    poses = np.full((len(message.detections), 4, 4), np.nan)
    for pose, detection in zip(poses, message.detections, strict=True):
        with suppress(InputError):
            pose[:] = matrix_of_pose(detection.bbox.center)
    poses[~np.isfinite(poses).all(axis=(1, 2))] = np.nan
    return poses


def upright_origin(frame: str, poses: Floats) -> Floats:
    """Without tf: an upright frame in ``frame``, from its name and the boxes' shared axis."""
    optical = "optical" in frame
    likely = _OPTICAL_UP if optical else _Z
    axes = poses[np.isfinite(poses[:, 0, 0]), :3, :3].transpose(0, 2, 1)
    candidates = axes.reshape(-1, 3)
    up = likely
    if len(axes) >= (1 if optical else 2):
        agreement = np.abs(axes @ candidates.T).max(axis=1) >= _SAME_AXIS
        closeness = (candidates @ likely) * (agreement.mean(axis=0) >= _AGREEING_SHARE)
        best = np.abs(closeness).argmax()
        if abs(closeness[best]) >= _STEEPEST_TILT:
            up = candidates[best] * np.sign(closeness[best])
    return rigid(rotation_to_upright(_Z if up @ _Z >= _SAME_AXIS else up).T)


def scene_of_detections(
    message: Any, poses: Floats, origin: Floats, observer: Floats | None, anchored: bool
) -> Scene:
    """``poses``, ``origin`` and the ``observer``'s pose all lead to one frame."""
    to_upright = inverted(origin)
    uses = Counter(detection.id for detection in message.detections)
    # An id that is empty or repeated identifies nothing.
    numbers = {it: 1 + zlib.crc32(it.encode()) for it in uses if it and uses[it] == 1}
    objects = tuple(
        SceneObject(
            upright_box(pose, detection.bbox.size),
            id=numbers.get(detection.id),
            evidence=evidence_of(detection),
        )
        for detection, pose in zip(message.detections, to_upright @ poses, strict=True)
    )
    sensor_pose = None if observer is None else to_upright @ observer
    return Scene(objects, sensor_pose=sensor_pose, anchored=anchored, stamp=stamp_of(message))


def upright_box(pose: Floats, size: Any) -> Box:
    """The upright box around one that may be tilted, along its longest side as seen from above."""
    sides = (size.x, size.y, size.z)
    x, y, z = pose[:3, 3].tolist()
    if not all(0 < side < math.inf for side in sides):
        return Box((x, y, z), sides)
    edges = pose[:3, :3] * sides
    level = np.argsort(np.abs(pose[2, :3]), kind="stable")[:2]
    leading = edges[:, max(level, key=lambda axis: sides[axis])]
    yaw = math.atan2(leading[1], leading[0])
    length, width, height = np.abs(rotation_about_z(-yaw) @ edges).sum(axis=1).tolist()
    return Box((x, y, z), (length, width, height), yaw)
