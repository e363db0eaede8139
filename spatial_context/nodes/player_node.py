"""Plays a bag's scans and tf into the nodes, on the bag's clock, once they are all listening."""

import threading
from collections import deque
from collections.abc import Callable, Iterable
from functools import partial
from operator import contains
from pathlib import Path
from time import monotonic, sleep
from types import SimpleNamespace
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray
from rosgraph_msgs.msg import Clock
from std_srvs.srv import Trigger
from vision_msgs.msg import Detection3DArray

from spatial_context.errors import InputError
from spatial_context.formats.bags.bag import Bag, ros2_types
from spatial_context.formats.bags.topics import DEPTH, LASER, POINTS, Inputs, choose_inputs
from spatial_context.formats.files.paths import naming
from spatial_context.formats.read_options import ReadOptions
from spatial_context.formats.ros.result_messages import time_message
from spatial_context.formats.ros.sensor_messages import SECOND, seconds, stamp_of
from spatial_context.node_parameters import FrameParameters, PlayerParameters
from spatial_context.nodes.base.base_node import BaseNode
from spatial_context.nodes.base.subscriptions import SMALL_MESSAGES_QUEUED, latched
from spatial_context.nodes.conversions.builders import make, message_class
from spatial_context.streams.bag_replay import Replay
from spatial_context.streams.intake import Arrival

_POLL = 0.002  # Seconds
_CLOCK_PERIOD = 0.05
_LONGEST_SCAN = 10.0  # A scan with no labels by then has failed in some node.
_LONGEST_DISCOVERY = 5.0
_SCAN_TOPICS = {POINTS: "points", DEPTH: "depth", LASER: "scan"}


class _Stopped(Exception):
    """The node was told to stop."""


class PlayerNode(BaseNode):
    """It pairs the messages as the offline reader does, to know which labels to wait for."""

    def __init__(self) -> None:
        super().__init__("player_node")
        asked, frames = self.parameters[PlayerParameters], self.parameters[FrameParameters]
        self._options = ReadOptions(
            topic=asked.topic or None,
            fixed_frame=frames.fixed_frame,
            transform_timeout=frames.transform_timeout,
        )
        self._bag = Bag(Path(asked.bag).expanduser())
        with naming(self._bag.path):
            self._inputs = choose_inputs(self._bag, self._options)
        self._outlets = self._open_outlets(self._inputs)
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
        self._bag.close()

    def _open_outlets(self, inputs: Inputs) -> dict[str, Any]:
        """A publisher for each topic of the bag that is played."""
        names: dict[Any, str] = {
            inputs.scans: _SCAN_TOPICS[inputs.kind],
            inputs.camera_info: "camera_info",
            inputs.color: "color",
            **dict.fromkeys(inputs.tf, "/tf"),
            **dict.fromkeys(inputs.tf_static, "/tf_static"),
        }
        outlets = {}
        for topic, name in names.items():
            if topic is not None:
                kind = _type_of(self._bag, topic)
                large = kind.endswith(("Image", "PointCloud2"))
                depth = 10 if large else SMALL_MESSAGES_QUEUED
                outlets[topic] = self.create_publisher(
                    message_class(kind),
                    name + "_compressed" * kind.endswith("CompressedImage"),
                    latched(depth) if name == "/tf_static" else depth,
                )
        return outlets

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
            self._play()
            while self.parameters[PlayerParameters].loop:
                self._play()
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
        names += ["assembler_node"] * (self._inputs.kind == LASER)
        self.get_logger().info(f"waiting for {', '.join(names)}")
        prefix = self.get_namespace().rstrip("/") + "/"
        self._wait_until(lambda: all(self._subscribers.get(prefix + name) for name in names))
        self._wait_until(lambda: all(it.get_subscription_count() for it in self._outlets.values()))
        # Whoever else reads the labels, such as a recorder, should get the first ones too.
        self._wait_until(
            lambda: (
                self._subscribers[prefix + "ccs_node"] >= self.count_subscribers(prefix + "labels")
            ),
            _LONGEST_DISCOVERY,
        )
        self.get_logger().info(f"playing {self._inputs.scans}")

    def _play(self) -> None:
        replay = Replay(self._bag, self._options)
        self._labelled.clear()
        due, previous = monotonic(), None
        latest: list[Arrival] = []
        for (topic, time, data), released in replay.played():
            gap = max(time - (previous or time), 0) / SECOND
            # After a delay it goes on at the usual pace: catching up would flood the nodes.
            due = max(
                due + gap / self.parameters[PlayerParameters].rate, monotonic() - _CLOCK_PERIOD
            )
            self._pace(due, time)
            previous = time
            self._publish(topic, data)
            latest = [it for it in released if isinstance(it, Arrival)] or latest
            if self.parameters[PlayerParameters].lockstep:
                self._wait_for_labels(released)
        remaining = replay.intake.finish()
        if self._inputs.kind == LASER:
            self._pace(monotonic() + self._options.transform_timeout, previous or 0)
            self._flush.call_async(Trigger.Request())
        self._wait_for_labels([*latest, *remaining][-1:])
        for damage in self._bag.damage.values():
            self.health.fail(damage)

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

    def _publish(self, topic: str, data: bytes) -> None:
        try:
            message = self._bag.decode(topic, data)
        except InputError as error:
            self.health.fail(error)
            return
        # ROS 1 has CameraInfo's matrices in capitals.
        fields = {name.lower(): getattr(message, name) for name in message.__dataclass_fields__}
        payload = ros2_types().serialize_cdr(SimpleNamespace(**fields), _type_of(self._bag, topic))
        self._outlets[topic].publish(bytes(payload))

    def _wait_for_labels(self, released: Iterable[Arrival | InputError]) -> None:
        for stamp in (it.stamp for it in released if isinstance(it, Arrival)):
            if not self._wait_until(partial(contains, self._labelled, stamp), _LONGEST_SCAN):
                self.health.warn(f"no labels came for the scan of {seconds(stamp)}")

    def _wait_until(self, condition: Callable[[], bool], timeout: float = float("inf")) -> bool:
        deadline = monotonic() + timeout
        while not condition() and monotonic() < deadline:
            if self.stopping:
                raise _Stopped
            sleep(_POLL)
        return condition()


def _type_of(bag: Bag, topic: str) -> str:
    name = bag.topics[topic].type
    return "tf2_msgs/msg/TFMessage" if name.lower() == "tfmessage" else f"sensor_msgs/msg/{name}"


NODE = PlayerNode
