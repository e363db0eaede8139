"""The topics on which map_node shows the whole map."""

from dataclasses import replace
from importlib.util import find_spec
from time import monotonic
from typing import Any, NamedTuple

import numpy as np
from rclpy.node import Node
from vision_msgs.msg import Detection3DArray
from visualization_msgs.msg import MarkerArray

from spatial_context.formats.ros.result_messages import Placement, header_message, labels_message
from spatial_context.geometry import Floats, Scene
from spatial_context.geometry.rigid import transformed
from spatial_context.mapping import MapRecord, ObjectMap
from spatial_context.nodes.base.subscriptions import latched
from spatial_context.nodes.conversions.builders import make, message_class
from spatial_context.nodes.conversions.map_messages import collision_object
from spatial_context.report.markers import map_markers

_REST = 10  # Times what publishing took, before the next: a large map must not starve the scans.
_TOLERANCE = 0.02  # m that a box may be off before it is sent again.
_OBSTACLES_QUEUED = 10_000


class _Sent(NamedTuple):
    """A record's Detection3D, and what it was built from."""

    facts: tuple
    corners: Floats
    detection: Any


class MapPublisher:
    """Publishes when a record has changed, or when a subscriber has come or gone."""

    def __init__(self, node: Node) -> None:
        self._detections = node.create_publisher(Detection3DArray, "object_map", latched(1))
        self._markers = node.create_publisher(MarkerArray, "object_map_markers", latched(1))
        self._obstacles: Any = None
        if find_spec("moveit_msgs"):
            kind = message_class("moveit_msgs/CollisionObject")
            self._obstacles = node.create_publisher(kind, "collision_object", _OBSTACLES_QUEUED)
        self._sent: dict[int, _Sent] = {}
        self._subscribers: tuple[int, int] | None = None
        self._due = 0.0

    def update(self, object_map: ObjectMap, place: Placement | None) -> None:
        """``place`` is None while the map lies in no frame that the robot knows."""
        start = monotonic()
        if start >= self._due:
            records = object_map.records() if place else []
            self._publish(object_map, records, place or Placement("", 0, np.eye(4)))
            self._due = monotonic() + _REST * (monotonic() - start)

    def _publish(self, object_map: ObjectMap, records: list[MapRecord], place: Placement) -> None:
        before, self._sent = self._sent, {it.id: self._up_to_date(it, place) for it in records}
        changed = [it for it in records if self._sent[it.id] is not before.get(it.id)]
        removed = before.keys() - self._sent.keys()
        viewers = self._markers.get_subscription_count()
        planners = self._obstacles.get_subscription_count() if self._obstacles else 0
        joined = (viewers, planners) != self._subscribers
        self._subscribers = viewers, planners
        if not (changed or removed or joined):
            return
        header = header_message(make, place.frame, 0)
        detections = [it.detection for it in self._sent.values()]
        self._detections.publish(Detection3DArray(header=header, detections=detections))
        if viewers:
            changes = object_map.changes() if place.frame else []
            self._markers.publish(map_markers(make, records, changes, place))
        if planners:
            for record in records if joined else changed:
                self._obstacles.publish(collision_object(record.id, record.box, place))
            for id_ in removed:
                self._obstacles.publish(collision_object(id_, None, place))

    def _up_to_date(self, record: MapRecord, place: Placement) -> _Sent:
        """Building a message is slow, so the last one serves until the record differs notably."""
        facts = (place.frame, record.label, round(record.score, 1), record.last_seen // 10)
        corners = transformed(place.origin, record.box.corners()[::3])
        last = self._sent.get(record.id)
        if last and last.facts == facts and abs(last.corners - corners).max() <= _TOLERANCE:
            return last
        seen = replace(place, stamp=round(1e9 * record.last_seen))
        (detection,) = labels_message(make, Scene((record.scene_object(),)), seen).detections
        return _Sent(facts, corners, detection)
