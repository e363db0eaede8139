"""Plays bags or files into the nodes, on the recording's clock, once they are all listening."""

import threading
from collections import deque
from collections.abc import Callable
from functools import partial
from operator import contains
from time import monotonic, sleep
from types import SimpleNamespace
from typing import Any

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from rosgraph_msgs.msg import Clock
from std_srvs.srv import Trigger
from vision_msgs.msg import Detection3DArray

from spatial_context.errors import InputError, naming
from spatial_context.formats.bags.bag import Bag
from spatial_context.formats.bags.message_types import ros2_types
from spatial_context.formats.bags.topics import DEPTH, LASER, POINTS
from spatial_context.formats.recording import Recording
from spatial_context.formats.ros.image_detections import image_detections_message, instances_message
from spatial_context.formats.ros.result_messages import cloud_message, header_message, time_message
from spatial_context.formats.ros.sensor_messages import SECOND, seconds, stamp_of
from spatial_context.geometry import Cloud
from spatial_context.geometry.rigid import rigid, rotation_to_upright
from spatial_context.node_parameters import FrameParameters, PlayerParameters, UnitParameters
from spatial_context.nodes.base.base_node import BaseNode
from spatial_context.nodes.base.stage_node import TICK
from spatial_context.nodes.base.subscriptions import SMALL_MESSAGES_QUEUED, latched
from spatial_context.nodes.conversions.builders import make, message_class, transform_message
from spatial_context.nodes.playlist import Playlist
from spatial_context.segmentation import SegmentationParameters
from spatial_context.streams.bag_replay import BagRecording, BagReplay
from spatial_context.streams.intake import PairedScan
from spatial_context.streams.shared_up import SharedUp

_POLL = 0.002  # Seconds
_CLOCK_PERIOD = 0.05
_LONGEST_SCAN = 10.0  # A scan with no labels by then has failed in some node.
_LONGEST_DISCOVERY = 5.0
_FILE_PERIOD = SECOND // 5  # For files without stamps.
_SCAN_TOPICS = {POINTS: "points", DEPTH: "depth", LASER: "scan"}


class _Stopped(Exception):
    """The node was told to stop."""


class PlayerNode(BaseNode):
    """It pairs the messages as the offline reader does, to know which labels to wait for."""

    def __init__(self) -> None:
        super().__init__("player_node")
        self._playlist = Playlist(
            self.parameters[PlayerParameters],
            self.parameters[FrameParameters],
            self.parameters[UnitParameters],
        )
        self._has_laser = LASER in self._playlist.kinds()
        self._outlets: dict[str, Any] = {}
        self._due, self._time, self._played = 0.0, 0, 0
        self._reset = self.create_client(Trigger, "segmentation_node/reset")
        self._clock_outlet = self.create_publisher(Clock, "/clock", 1)
        self._clock_sent = 0.0
        self._flush = self.create_client(Trigger, "assembler_node/flush")
        self._subscribers: dict[str, int] = {}
        self._labelled: deque[int] = deque(maxlen=100)
        self.create_subscription(DiagnosticArray, "/diagnostics", self._on_diagnostics, 10)
        self.create_subscription(Detection3DArray, "labels", self._on_labels, 100)
        self.create_timer(0.1, lambda: None, clock=self.steady_clock)  # Lets the executor stop.
        self._thread = threading.Thread(target=self._run)
        self._thread.start()

    def close(self) -> None:
        self._thread.join()

    def _on_diagnostics(self, message: DiagnosticArray) -> None:
        for status in message.status:
            for pair in status.values:
                if pair.key == "subscribers" and pair.value.isdecimal():
                    self._subscribers[status.name] = int(pair.value)

    def _on_labels(self, message: Detection3DArray) -> None:
        self._labelled.append(stamp_of(message))

    def _run(self) -> None:
        try:
            self._wait_for_nodes()
            for remark in self._playlist.remarks:
                self.get_logger().warning(remark)
            self._play_all()
            while self.parameters[PlayerParameters].loop:
                self._play_all()
            self.get_logger().info("the bag has ended")
        except _Stopped:
            pass
        except Exception as error:
            self.health.fail(error)
            self.exit_status = 1
        self.stop()

    def _wait_for_nodes(self) -> None:
        """Each node's diagnostics tell when the next is subscribed to it."""
        names = ["segmentation_node", "discovery_node", "ccs_node"]
        names += ["assembler_node"] * self._has_laser
        names += ["appearance_node"] * self.parameters[PlayerParameters].appearance
        self.get_logger().info(f"waiting for {', '.join(names)}")
        prefix = self.get_namespace().rstrip("/") + "/"
        self._wait_until(lambda: all(self._subscribers.get(prefix + name) for name in names))
        # Whoever else reads the labels, such as a recorder, should get the first ones too.
        self._wait_until(
            lambda: (
                self._subscribers[prefix + "ccs_node"] >= self.count_subscribers(prefix + "labels")
            ),
            _LONGEST_DISCOVERY,
        )

    def _play_all(self) -> None:
        for recording in self._playlist.recordings:
            if self._played:
                self._wait_until(self._reset.call_async(Trigger.Request()).done, _LONGEST_SCAN)
            self._labelled.clear()
            self._due, self._time = monotonic(), 0
            try:
                if isinstance(recording, BagRecording):
                    with Bag(recording.paths) as bag, naming(bag.path):
                        self._play_bag(bag)
                else:
                    self._play_files(recording)
            except InputError as error:
                self.health.fail(error)
        if not self._played:
            raise InputError("no scan could be played")

    def _play_bag(self, bag: Bag) -> None:
        replay = BagReplay(bag, self._playlist.options)
        inputs, options = replay.inputs, replay.options
        names: dict[Any, str] = {
            inputs.scans: _SCAN_TOPICS[inputs.kind],
            inputs.camera_info: "camera_info",
            inputs.color: "color",
            **dict.fromkeys(inputs.tf, "/tf"),
            **dict.fromkeys(inputs.tf_static, "/tf_static"),
        }
        camera: dict[Any, str] = {
            inputs.photo: "photo",
            inputs.detections: "detections_2d",
            inputs.masks: "detection_masks",
            **dict.fromkeys(inputs.photo_infos, "photo_info"),
        }
        outlets = [
            (topic, name, self._outlet(name, _type_of(bag, topic)))
            for topic, name in (*names.items(), *camera.items())
            if topic
        ]
        if (lens := options.intrinsics) and inputs.kind == DEPTH:
            matrix = [lens.fx, 0.0, lens.cx, 0.0, lens.fy, lens.cy, 0.0, 0.0, 1.0]
            kind = "sensor_msgs/CameraInfo"
            self._outlet("camera_info", kind).publish(make(kind, k=matrix))
        self.get_logger().info(f"playing {inputs.scans}")
        latest: list[int] = []
        for (topic, time, data), released in replay.played():
            self._advance(time)
            try:
                for name, outlet in (it[1:] for it in outlets if it[0] == topic):
                    rectified = replay.photo_rectified if name == "photo_info" else replay.rectified
                    outlet.publish(_payload(bag, topic, data, rectified))
            except InputError as error:
                self.health.fail(error)
            latest = (
                self._sent([it.stamp for it in released if isinstance(it, PairedScan)]) or latest
            )
        if inputs.kind == LASER:
            self._pace(monotonic() + options.transform_timeout, self._time)
            self._flush.call_async(Trigger.Request())
        latest += self._sent(
            [it.stamp for it in replay.intake.finish() if isinstance(it, PairedScan)]
        )
        self._wait_for_labels(latest[-1:])
        for damage in bag.damage.values():
            self.health.fail(damage)

    def _play_files(self, recording: Recording) -> None:
        self._outlet("points", "sensor_msgs/PointCloud2")
        self._outlet("/tf", "tf2_msgs/TFMessage")
        shared_up, latest = SharedUp(SegmentationParameters()), []
        for scan in self.health.usable(recording.scans()):
            try:
                with naming(scan.source):
                    cloud = shared_up.oriented(scan.load())
            except InputError as error:
                self.health.fail(error)
                continue
            self.health.note(*scan.notes)
            self._advance(cloud.stamp or self._time + _FILE_PERIOD)
            self._publish_cloud(cloud, self._time)
            latest = self._sent([self._time])
        self._wait_for_labels(latest)

    def _publish_cloud(self, cloud: Cloud, stamp: int) -> None:
        """Only tf can tell the nodes which way is up, so `world` is the file's, turned upright."""
        frame = "sensor" if cloud.up is None else "posed_sensor"
        if cloud.up is not None:
            pose = rigid(rotation_to_upright(cloud.up))
            pose = pose if cloud.pose is None else pose @ cloud.pose
            self._outlets["/tf"].publish(transform_message("world", frame, stamp, pose))
        header, double = header_message(make, frame, stamp), cloud.points.dtype == np.float64
        message = cloud_message(make, header, cloud.points, cloud.colors, double=double)
        if found := cloud.detections:
            if found.instances is not None:
                mask = instances_message(make, header, found.instances)
                self._outlet("detection_masks", "sensor_msgs/Image").publish(mask)
            boxes = image_detections_message(make, header, found)
            self._outlet("detections_2d", "vision_msgs/Detection2DArray").publish(boxes)
        self._outlets["points"].publish(message)

    def _outlet(self, name: str, kind: str) -> Any:
        """A publisher, once the nodes hear it."""
        name += "_compressed" * kind.endswith("CompressedImage")
        if name not in self._outlets:
            depth = 10 if kind.endswith(("Image", "PointCloud2")) else SMALL_MESSAGES_QUEUED
            qos = latched(depth) if name == "/tf_static" else depth
            outlet = self._outlets[name] = self.create_publisher(message_class(kind), name, qos)
            self._wait_until(outlet.get_subscription_count, _LONGEST_DISCOVERY)
            sleep(2 * TICK)  # For the nodes to notice it.
        return self._outlets[name]

    def _advance(self, time: int) -> None:
        """After a delay it goes on at the usual pace: catching up would flood the nodes."""
        gap = max(time - (self._time or time), 0) / SECOND / self.parameters[PlayerParameters].rate
        self._due, self._time = max(self._due + gap, monotonic() - _CLOCK_PERIOD), time
        self._pace(self._due, time)

    def _pace(self, due: float, time: int) -> None:
        """Wait until ``due``, when the bag's clock is to read ``time``."""
        while not self.stopping:
            now = monotonic()
            ahead = max(due - now, 0)
            if now - self._clock_sent >= _CLOCK_PERIOD:
                self._clock_sent = now
                reading = time - round(ahead * self.parameters[PlayerParameters].rate * SECOND)
                self._clock_outlet.publish(Clock(clock=time_message(make, reading)))
            if not ahead:
                return
            sleep(min(ahead, _CLOCK_PERIOD))
        raise _Stopped

    def _sent(self, stamps: list[int]) -> list[int]:
        self._played += len(stamps)
        if self.parameters[PlayerParameters].lockstep:
            self._wait_for_labels(stamps)
        return stamps

    def _wait_for_labels(self, stamps: list[int]) -> None:
        for stamp in stamps:
            if not self._wait_until(partial(contains, self._labelled, stamp), _LONGEST_SCAN):
                self.health.warn(f"no labels came for the scan of {seconds(stamp)}")

    def _wait_until(self, condition: Callable[[], object], timeout: float = float("inf")) -> bool:
        deadline = monotonic() + timeout
        while not condition() and monotonic() < deadline:
            if self.stopping:
                raise _Stopped
            sleep(_POLL)
        return bool(condition())


def _payload(bag: Bag, topic: str, data: bytes, rectified: bool) -> bytes:
    """The message as ROS 2 sends it."""
    message = bag.decode(topic, data)
    # ROS 1 has CameraInfo's matrices in capitals.
    fields = {name.lower(): getattr(message, name) for name in message.__dataclass_fields__}
    if rectified and "distortion_model" in fields:  # The played topic's name does not say so.
        fields |= {"distortion_model": "", "d": np.zeros(0)}
    kind = _type_of(bag, topic)
    return bytes(ros2_types().serialize_cdr(SimpleNamespace(**fields), kind))


def _type_of(bag: Bag, topic: str) -> str:
    name = bag.topics[topic].type
    package = "vision_msgs" if name.startswith("Detection") else "sensor_msgs"
    return "tf2_msgs/msg/TFMessage" if name.lower() == "tfmessage" else f"{package}/msg/{name}"


NODE = PlayerNode
