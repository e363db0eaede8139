"""Plays bags or files into the nodes, on the recording's clock, once they are all listening."""

import math
import threading
from collections import deque
from collections.abc import Callable, Iterator
from time import monotonic, sleep
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CameraInfo, CompressedImage, Image, PointCloud2
from std_srvs.srv import Trigger
from tf2_msgs.msg import TFMessage
from vision_msgs.msg import Detection3DArray

from spatial_context.common.node_parameters import FrameParameters, PlayerParameters, UnitParameters
from spatial_context.errors import InputError, naming
from spatial_context.formats.bags.bag import Bag
from spatial_context.formats.bags.topics import DEPTH, LASER
from spatial_context.formats.recording import Recording
from spatial_context.formats.ros.result_messages import time_message
from spatial_context.formats.ros.sensor_messages import SECOND, seconds, stamp_of
from spatial_context.nodes.base.base_node import BaseNode
from spatial_context.nodes.base.stage_node import TICK
from spatial_context.nodes.base.subscriptions import DEEP_QUEUE, QUEUE_DEPTH, latched
from spatial_context.nodes.conversions.builders import make, message_class
from spatial_context.nodes.conversions.played_messages import (
    messages_of_cloud,
    ros2_bytes,
    ros2_type,
)
from spatial_context.segmentation import SegmentationParameters
from spatial_context.streams.bag_replay import BagRecording, BagReplay
from spatial_context.streams.message_filter import TF, TF_STATIC
from spatial_context.streams.playlist import Playlist
from spatial_context.streams.shared_up import SharedUp

_POLL = 0.002  # Seconds
_CLOCK_PERIOD = 0.05
_LONGEST_SCAN = 10.0  # A scan with no labels by then has failed in some node.
_LONGEST_DISCOVERY = 5.0
_FILE_PERIOD = SECOND // 5  # For files without stamps.


class _Stopped(Exception):
    """The node was told to stop."""


class PlayerNode(BaseNode):
    """It plays from a thread of its own, while the executor receives what the nodes publish."""

    def __init__(self) -> None:
        super().__init__("player_node")
        self._playlist = Playlist(
            self.parameters[PlayerParameters],
            self.parameters[FrameParameters],
            self.parameters[UnitParameters],
        )
        self._has_laser = LASER in self._playlist.kinds()
        self._has_played = False
        self._outputs: dict[str, Any] = {}
        # The recording's clock is to read `_time` when the steady one reads `_due`.
        self._time, self._due, self._clock_sent = 0, 0.0, 0.0
        self._clock_output = self.create_publisher(Clock, "/clock", 1)
        self._reset = self.create_client(Trigger, "segmentation_node/reset")
        self._flush = self.create_client(Trigger, "assembler_node/flush")
        self._subscribers: dict[str, int] = {}
        self._labelled: deque[int] = deque(maxlen=100)
        self.create_subscription(DiagnosticArray, "/diagnostics", self._on_diagnostics, 10)
        self.create_subscription(Detection3DArray, "labels", self._on_labels, 100)
        self.every(0.1, lambda: None)  # Lets the executor stop.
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
        if self._has_laser:
            names.append("assembler_node")
        if self.parameters[PlayerParameters].appearance:
            names.append("appearance_node")
        self.get_logger().info(f"waiting for {', '.join(names)}")
        prefix = self.get_namespace().rstrip("/") + "/"
        self._wait_until(lambda: all(self._subscribers.get(prefix + name) for name in names))
        # Whoever else reads the labels, such as a recorder, should get the first ones too.
        ccs, labels = prefix + "ccs_node", prefix + "labels"
        self._wait_until(
            lambda: self._subscribers[ccs] >= self.count_subscribers(labels), _LONGEST_DISCOVERY
        )

    def _play_all(self) -> None:
        for recording in self._playlist.recordings:
            if self._has_played:
                self._wait_until(self._reset.call_async(Trigger.Request()).done, _LONGEST_SCAN)
            self._labelled.clear()
            self._time, self._due = 0, monotonic()
            try:
                self._play(recording)
            except InputError as error:
                self.health.fail(error)
        if not self._has_played:
            raise InputError("no scan could be played")

    def _play(self, recording: Recording) -> None:
        send = self._send_bag if isinstance(recording, BagRecording) else self._send_files
        stamp = None
        for stamp in send(recording):
            self._has_played = True
            if self.parameters[PlayerParameters].lockstep:
                self._wait_for_labels(stamp)
        if stamp is not None:
            self._wait_for_labels(stamp)

    def _send_bag(self, recording: Recording) -> Iterator[int]:
        """Yields the stamp of each scan, once the nodes have been sent all that it needs."""
        with Bag(recording.paths) as bag, naming(bag.path):
            replay = BagReplay(bag, self._playlist.options)
            outputs = {
                (topic, name): self._output(name, message_class(ros2_type(bag, topic)))
                for topic, names in replay.routes.items()
                for name in names
            }
            if (lens := replay.options.intrinsics) and replay.inputs.kind == DEPTH:
                matrix = [lens.fx, 0.0, lens.cx, 0.0, lens.fy, lens.cy, 0.0, 0.0, 1.0]
                self._output("camera_info", CameraInfo).publish(CameraInfo(k=matrix))
            # The names that they are played under do not say that their images are rectified.
            rectified = {name for name, it in replay.synchronizer.infos.items() if it.rectified}
            self.get_logger().info(f"playing {replay.inputs.scans}")
            for (topic, time, data), released in replay.played():
                self._advance(time)
                try:
                    for name in replay.routes[topic]:
                        message = ros2_bytes(bag, topic, data, undistorted=name in rectified)
                        outputs[topic, name].publish(message)
                except InputError as error:
                    self.health.fail(error)
                yield from _stamps(released)
            if replay.inputs.kind == LASER:
                self._pace(monotonic() + replay.options.transform_timeout)
                self._flush.call_async(Trigger.Request())
            yield from _stamps(replay.synchronizer.finish())
            for damage in bag.damage.values():
                self.health.fail(damage)

    def _send_files(self, recording: Recording) -> Iterator[int]:
        """Likewise."""
        self._output("points", PointCloud2)
        self._output(TF, TFMessage)
        shared_up = SharedUp(SegmentationParameters())
        for scan in self.health.usable(recording.scans()):
            try:
                with naming(scan.source):
                    cloud = shared_up.oriented(scan.load())
            except InputError as error:
                self.health.fail(error)
                continue
            self.health.note(*scan.notes)
            self._advance(cloud.stamp or self._time + _FILE_PERIOD)
            for name, message in messages_of_cloud(cloud, self._time):
                self._output(name, type(message)).publish(message)
            yield self._time

    def _output(self, name: str, kind: type) -> Any:
        """A publisher, once the nodes have subscribed to it."""
        if kind is CompressedImage:
            name += "_compressed"
        if name not in self._outputs:
            depth = QUEUE_DEPTH if kind in (Image, CompressedImage, PointCloud2) else DEEP_QUEUE
            qos = latched(depth) if name == TF_STATIC else depth
            self._outputs[name] = self.create_publisher(kind, name, qos)
            self._wait_until(self._outputs[name].get_subscription_count, _LONGEST_DISCOVERY)
            sleep(2 * TICK)  # For the nodes to notice it.
        return self._outputs[name]

    def _advance(self, time: int) -> None:
        """After a delay it goes on at the usual pace: catching up would flood the nodes."""
        gap = max(time - (self._time or time), 0) / SECOND / self.parameters[PlayerParameters].rate
        self._time, self._due = time, max(self._due + gap, monotonic() - _CLOCK_PERIOD)
        self._pace(self._due)

    def _pace(self, due: float) -> None:
        """Wait until ``due``, while /clock runs up to `_time`."""
        while not self.stopping:
            now = monotonic()
            ahead = max(due - now, 0)
            if now - self._clock_sent >= _CLOCK_PERIOD:
                self._clock_sent = now
                time = self._time - round(ahead * self.parameters[PlayerParameters].rate * SECOND)
                self._clock_output.publish(Clock(clock=time_message(make, time)))
            if not ahead:
                return
            sleep(min(ahead, _CLOCK_PERIOD))
        raise _Stopped

    def _wait_for_labels(self, stamp: int) -> None:
        if not self._wait_until(lambda: stamp in self._labelled, _LONGEST_SCAN):
            self.health.warn(f"no labels came for the scan of {seconds(stamp)}")

    def _wait_until(self, condition: Callable[[], object], timeout: float = math.inf) -> bool:
        deadline = monotonic() + timeout
        while not condition() and monotonic() < deadline:
            if self.stopping:
                raise _Stopped
            sleep(_POLL)
        return bool(condition())


def _stamps(released: list) -> list[int]:
    return [scan.stamp for scan in released if not isinstance(scan, InputError)]
