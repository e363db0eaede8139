"""Keyframes in, from one sensor or several; a lasting map, its changes, and answers out."""

import math
from functools import partial
from time import monotonic
from typing import Any

from spatial_context.common.node_parameters import BankParameters, MapParameters
from spatial_context.context import Bank, ContextParameters, Labeller
from spatial_context.errors import InputError
from spatial_context.formats.ros.result_messages import Placement
from spatial_context.map_questions import MapQuestions
from spatial_context.msg import Keyframe, MapChange
from spatial_context.nodes.base.stage_node import StageNode
from spatial_context.nodes.conversions.map_messages import (
    change_message,
    finding_message,
    keyframe_of,
)
from spatial_context.nodes.map_publisher import MapPublisher
from spatial_context.pipeline import open_map
from spatial_context.srv import EditRecord, Find, ListChanges
from spatial_context.warm_up import warm_map

_UPKEEP = 1.0  # Seconds between checks whether a save is due, or the keyframes have ceased.
_PUBLISH_PERIOD = 850_000_000  # ns by the stamps, so that a change is out within a second.
_IN_VIEW = 3.0  # Seconds for which the latest keyframe tells what is in view.


class MapNode(StageNode):
    def __init__(self) -> None:
        super().__init__("map_node")
        parameters = self.parameters[MapParameters]
        sensors = [f"{it.strip('/')}/" for it in parameters.sensors.split()] or [""]
        path = self.store_path(self.parameters[BankParameters].bank, f"{sensors[0]}bank.sqlite")
        bank = self.stores.enter_context(Bank(path, create=True))
        self._labeller = Labeller(bank, self.parameters[ContextParameters])
        map_file = self.store_path(parameters.map_file, "map.sqlite")
        self._map = self.stores.enter_context(open_map(map_file, self._labeller))
        self._questions = MapQuestions(self._map, self._labeller)
        self._changes = self.output(MapChange, "map_changes", depth=100)
        self._whole_map = MapPublisher(self)
        self._last_fused = -math.inf
        self._published_stamp = 0
        warm_map(self._labeller)

        for sensor in sensors:
            fuse = partial(self.submit, self._fuse, sensor)
            self.listen_for_scans(Keyframe, f"{sensor}keyframes", fuse)
        self.serve(Find, "find", self._find)
        self.serve(ListChanges, "changes", self._list_changes)
        self.serve(EditRecord, "name", lambda it, _: self._map.name(it.id, it.label))
        self.serve(EditRecord, "correct", lambda it, _: self._questions.correct(it.id, it.label))
        self.serve(EditRecord, "forget", lambda it, _: self._map.forget(it.id))
        self.every(_UPKEEP, lambda: self.on_worker(self._keep_up))
        self.start()

    def configure(self) -> None:
        self._labeller.parameters = self.parameters[ContextParameters]
        self._questions.robot_radius = self.parameters[MapParameters].robot_radius

    def reset(self) -> None:
        self._map.restart()

    def _fuse(self, sensor: str, message: Keyframe) -> None:
        parts, object_of_part, scene = keyframe_of(message)
        if not parts.anchored:
            self.health.note("nothing is mapped: tf gives the sensor no fixed frame")
            return
        self.follow_epoch(message.parts.viewpoint.epoch, sensor)
        self._last_fused = monotonic()
        scene = self._labeller.label(scene)
        if note := self._map.observe(parts, object_of_part, scene, sensor):
            self.health.note(note)
        # Updates shape the map, so while keyframes come they go by the stamps, not the wall clock.
        stamp = parts.stamp or self._published_stamp + _PUBLISH_PERIOD
        if abs(stamp - self._published_stamp) >= _PUBLISH_PERIOD:
            self._published_stamp = stamp
            self._publish()

    def _keep_up(self) -> None:
        if monotonic() > self._last_fused + _IN_VIEW:
            self._publish()
        self._publish_changes()
        self._map.save_if_due()

    def _publish(self) -> None:
        self._map.update()
        self._whole_map.update(self._map, self._place())
        self._publish_changes()

    def _publish_changes(self) -> None:
        if place := self._place():
            for change in self._map.take_news():
                self._changes.publish(change_message(change, place))

    def _place(self) -> Placement | None:
        origin = self._map.to_fixed_frame()
        return None if origin is None else Placement(self._map.submap.frame, 0, origin)

    def _known_place(self) -> Placement:
        if not (place := self._place()):
            raise InputError("the robot has not yet seen where it is; no map is valid until then")
        return place

    def _find(self, request: Any, response: Any) -> None:
        place, recent = self._known_place(), monotonic() < self._last_fused + _IN_VIEW
        found = self._questions.find(
            request.words, on=request.on, near=request.near, count=request.count
        )
        response.findings = [
            finding_message(it, place, in_view=it.in_view and recent) for it in found
        ]
        response.message = "\n".join(it.text for it in found) or "The map has no such thing now."

    def _list_changes(self, request: Any, response: Any) -> None:
        place, since = self._known_place(), request.since.sec + request.since.nanosec / 1e9
        changes = self._map.history(request.id) if request.id else self._map.changes(since or None)
        response.changes = [change_message(it, place) for it in changes]
