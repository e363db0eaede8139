"""From messages on `boxes` to scenes in an upright frame."""

from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from spatial_context.formats.ros.detections import (
    DetectedBoxes,
    evidence_of,
    poses_of,
    scene_of_detections,
    upright_origin,
)
from spatial_context.formats.ros.result_messages import Placement, pose_message
from spatial_context.formats.ros.sensor_messages import frame_of, stamp_of
from spatial_context.formats.transforms import TransformError
from spatial_context.geometry import Floats
from spatial_context.nodes.conversions.builders import make
from spatial_context.nodes.conversions.objects_message import scene_of
from spatial_context.nodes.conversions.viewpoint import placement_of
from spatial_context.streams.holding import NotYetAvailable
from spatial_context.streams.placing import TransformFilter

_OBJECTS_KEPT = 30
_ROUNDING = 1e-4  # A box that was printed and read again is still the same.
# Without tf, only its name tells that a frame's origin is on the robot.
_ON_THE_ROBOT = ("optical", "camera", "base", "laser", "lidar", "sensor", "_link")


class BoxIntake(TransformFilter[Callable[[], DetectedBoxes]]):
    """Boxes from discovery_node are paired with its `objects`, which add supports, truncation
    and the sensor's pose. Any other detector's are placed by tf, or else by their own axes.

    Attributes:
        expects_objects: Someone publishes `objects`, so boxes are worth holding for them.
    """

    def __init__(self, fixed_frame: str, observer_frame: str) -> None:
        super().__init__(fixed_frame, timeout=0.0)
        self._observer_frame = observer_frame
        self.expects_objects = False
        self._last_came_alone = False
        self._objects: deque[Any] = deque(maxlen=_OBJECTS_KEPT)

    def add_objects(self, message: Any) -> None:
        self._objects.appendleft(message)

    def add_boxes(self, message: Any, now: float) -> None:
        """What is released is a call that reads them, for the worker."""
        self.hold(self._attempt, message, now)

    def _attempt(
        self, message: Any, _received: float, overdue: bool
    ) -> Callable[[], DetectedBoxes]:
        if objects := self._objects_for(message):
            self._last_came_alone = False
            return partial(_paired, message, objects)
        if self.expects_objects and not (self._last_came_alone or overdue):
            raise NotYetAvailable("the objects of these boxes have not come")
        self._last_came_alone = True
        frame, pose, observer = self._locate(message, overdue)
        self.timeline.restarts(frame, frame_of(message), stamp_of(message))
        return partial(_foreign, message, frame, pose, observer, self.timeline.epoch)

    def read_now(self, message: Any) -> DetectedBoxes:
        """For a request, which cannot wait and may hold edited boxes of ours."""
        if objects := self._objects_for(message):
            boxes = _paired(message, objects)
            if _are_unchanged(message, boxes):
                return boxes
        return _foreign(message, *self._locate(message, overdue=True), epoch=0)

    def _objects_for(self, message: Any) -> Any:
        ids = [detection.id for detection in message.detections]
        for objects in self._objects:
            if objects.header == message.header and [str(it.id) for it in objects.objects] == ids:
                return objects
        return None

    def _locate(self, message: Any, overdue: bool) -> tuple[str, Floats | None, Floats | None]:
        """The frame for results, and in it the poses of the boxes' frame and of the observer."""
        source, stamp = frame_of(message), stamp_of(message)
        frame, pose = self.fixed_frame.locate(source, stamp, overdue) if source else ("", None)
        observer = None
        if any(word in source for word in _ON_THE_ROBOT):
            observer = np.eye(4) if pose is None else pose
        elif pose is not None:
            # An exact time matters little for which side of a desk the robot is on.
            for when in (0, stamp):
                with suppress(TransformError):
                    observer = self.transforms.lookup(frame, self._observer_frame, when)
        return frame, pose, observer


def _paired(message: Any, objects: Any) -> DetectedBoxes:
    scene = scene_of(objects)
    found = tuple(
        replace(it, evidence=evidence_of(detection, ours=True))
        for it, detection in zip(scene.objects, message.detections, strict=True)
    )
    identified = [(detection.id, detection.bbox) for detection in message.detections]
    return DetectedBoxes(replace(scene, objects=found), placement_of(objects), identified)


def _are_unchanged(message: Any, paired: DetectedBoxes) -> bool:
    sizes = (detection.bbox.size for detection in message.detections)
    return all(
        np.allclose(pose, paired.place.pose_of(found.box), rtol=0, atol=_ROUNDING)
        and np.allclose((size.x, size.y, size.z), found.box.size, rtol=0, atol=_ROUNDING)
        for found, pose, size in zip(paired.scene.objects, poses_of(message), sizes, strict=True)
    )


def _foreign(
    message: Any, frame: str, pose: Floats | None, observer: Floats | None, epoch: int
) -> DetectedBoxes:
    poses = poses_of(message)
    identified = [(detection.id, detection.bbox) for detection in message.detections]
    origin = upright_origin(frame, poses) if pose is None else np.eye(4)
    if pose is not None and frame != frame_of(message):
        poses = pose @ poses
        identified = [_moved(*it, moved) for it, moved in zip(identified, poses, strict=True)]
    scene = scene_of_detections(message, poses, origin, observer, anchored=pose is not None)
    scene = replace(scene, frame="" if pose is None else frame)
    return DetectedBoxes(scene, Placement(frame, stamp_of(message), origin, epoch), identified)


def _moved(identity: str, bbox: Any, pose: Floats) -> tuple[str, Any]:
    if not np.isfinite(pose).all():
        return identity, bbox
    center = pose_message(make, pose)
    return identity, make("vision_msgs/BoundingBox3D", center=center, size=bbox.size)
