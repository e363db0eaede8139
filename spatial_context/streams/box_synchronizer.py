"""Pairing the messages on `boxes` with discovery's `objects`, or else with tf."""

from collections import deque
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from spatial_context.common.node_parameters import FrameParameters
from spatial_context.errors import NotYetAvailable
from spatial_context.formats.ros.sensor_messages import frame_of, stamp_of
from spatial_context.formats.transforms import TransformError
from spatial_context.geometry import Floats
from spatial_context.streams.message_filter import MessageFilter

_OBJECTS_KEPT = 30
# Without tf, only its name tells that a frame's origin is on the robot.
_ON_THE_ROBOT = ("optical", "camera", "base", "laser", "lidar", "sensor", "_link")


@dataclass(frozen=True, eq=False)
class SynchronizedBoxes:
    """A Detection3DArray with its Objects message or, from another detector, with its place.

    Attributes:
        frame: The frame for results.
        pose, observer: The poses in it of the boxes' frame and of the observer, where known.
    """

    message: Any
    objects: Any = None
    frame: str = ""
    pose: Floats | None = None
    observer: Floats | None = None
    epoch: int = 0


class BoxSynchronizer(MessageFilter[SynchronizedBoxes]):
    """While `objects` has a publisher, the first of a run of unpaired boxes waits for it."""

    def __init__(self, frames: FrameParameters, observer_frame: str) -> None:
        super().__init__(frames.fixed_frame, frames.transform_timeout)
        self._observer_frame = observer_frame
        self._last_came_alone = False
        self._objects: deque[Any] = deque(maxlen=_OBJECTS_KEPT)
        self.companions["objects"] = self._objects.appendleft

    def paired(self, message: Any) -> SynchronizedBoxes | None:
        """With the Objects message of the same header and ids, if that has come."""
        ids = [detection.id for detection in message.detections]
        for objects in self._objects:
            if objects.header == message.header and [str(it.id) for it in objects.objects] == ids:
                return SynchronizedBoxes(message, objects)
        return None

    def located(self, message: Any, overdue: bool) -> SynchronizedBoxes:
        """With what tf says of the boxes' frame and of the observer."""
        source, stamp = frame_of(message), stamp_of(message)
        frame, pose = self.fixed_frame.locate(source, stamp, overdue) if source else ("", None)
        observer = None
        if any(word in source for word in _ON_THE_ROBOT):
            observer = np.eye(4) if pose is None else pose
        elif pose is not None:
            # The latest pose will do, failing the exact one, for which side of a desk it is on.
            for when in (0, stamp):
                with suppress(TransformError):
                    observer = self.transforms.lookup(frame, self._observer_frame, when)
        return SynchronizedBoxes(message, frame=frame, pose=pose, observer=observer)

    def _resolve(
        self, _topic: str, message: Any, _received: float, overdue: bool
    ) -> SynchronizedBoxes:
        if boxes := self.paired(message):
            self._last_came_alone = False
            return boxes
        if "objects" in self.published and not (self._last_came_alone or overdue):
            raise NotYetAvailable("the objects of these boxes have not come")
        self._last_came_alone = True
        boxes = self.located(message, overdue)
        self.timeline.restarts(boxes.frame, frame_of(message), stamp_of(message))
        return replace(boxes, epoch=self.timeline.epoch)
