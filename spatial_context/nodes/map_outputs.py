"""The topics on which map_node shows the whole map."""

from dataclasses import replace
from importlib.util import find_spec
from time import monotonic
from typing import Any

import numpy as np
from rclpy.node import Node
from vision_msgs.msg import Detection3DArray
from visualization_msgs.msg import MarkerArray

from spatial_context.formats.ros.result_messages import Placement, header_message, labels_message
from spatial_context.geometry import Box, Scene
from spatial_context.mapping import ObjectMap
from spatial_context.nodes.base.subscriptions import latched
from spatial_context.nodes.conversions.builders import make, message_class
from spatial_context.nodes.conversions.map_messages import collision_object
from spatial_context.report.markers import map_markers

_REST = 10  # Times what publishing took, before the next: a large map must not starve the scans.
_TOLERANCE = 0.02  # m that a box may be off before it is sent again.
_OBSTACLES_QUEUED = 10_000


class MapOutputs:
    """Each thing's detection is built anew only when it has changed."""

    def __init__(self, node: Node) -> None:
        self._detections = node.create_publisher(Detection3DArray, "object_map", latched(1))
        self._markers = node.create_publisher(MarkerArray, "object_map_markers", latched(1))
        self._obstacles = find_spec("moveit_msgs") and node.create_publisher(
            message_class("moveit_msgs/CollisionObject"), "collision_object", _OBSTACLES_QUEUED
        )
        self._sent: dict[int, tuple[tuple, np.ndarray, Any]] = {}
        self._listeners: tuple[int, ...] | None = None
        self._due = 0.0

    def update(self, object_map: ObjectMap, place: Placement | None) -> None:
        """``place`` is None while the map lies in no frame that the robot knows."""
        if (start := monotonic()) < self._due:
            return
        records = object_map.records() if place else []
        place = replace(place, stamp=0) if place else Placement("", 0, np.eye(4))
        sent, changed = {}, []
        for record in records:
            facts = (place.frame, record.label, round(record.score, 1), record.last_seen // 10)
            corners = record.box.corners()[::3] @ place.origin[:3, :3].T + place.origin[:3, 3]
            before = self._sent.get(record.id)
            if not before or before[0] != facts or abs(before[1] - corners).max() > _TOLERANCE:
                seen = replace(place, stamp=round(1e9 * record.last_seen))
                message = labels_message(make, Scene((record.scene_object(),)), seen)
                before = (facts, corners, message.detections[0])
                changed.append(record)
            sent[record.id] = before
        removed, self._sent = self._sent.keys() - sent.keys(), sent
        outputs = (self._markers, self._obstacles)
        listeners = tuple(it.get_subscription_count() if it else 0 for it in outputs)
        joined, self._listeners = listeners != self._listeners, listeners
        if changed or removed or joined:
            header = header_message(make, place.frame, 0)
            detections = [it[2] for it in sent.values()]
            self._detections.publish(Detection3DArray(header=header, detections=detections))
            if listeners[0]:
                changes = object_map.changes() if place.frame else []
                self._markers.publish(map_markers(make, records, changes, place))
            if self._obstacles and listeners[1]:
                boxes: dict[int, Box | None] = {
                    it.id: it.box for it in (records if joined else changed)
                }
                for id_, box in (boxes | dict.fromkeys(removed)).items():
                    self._obstacles.publish(collision_object(id_, box, place))
        self._due = monotonic() + _REST * (monotonic() - start)
