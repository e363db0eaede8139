"""The lines of a nodding laser in, one cloud for each nod out."""

from collections.abc import Iterable
from time import monotonic

from sensor_msgs.msg import LaserScan, PointCloud2
from std_srvs.srv import Trigger

from spatial_context.errors import InputError
from spatial_context.formats.ros.result_messages import cloud_message, header_message
from spatial_context.node_parameters import FrameParameters
from spatial_context.nodes.base.stage_node import StageNode
from spatial_context.nodes.base.subscriptions import SMALL_MESSAGES_QUEUED, TransformListener
from spatial_context.nodes.conversions.builders import make
from spatial_context.streams.intake import Arrival, Intake


class AssemblerNode(StageNode):
    """A line costs little and none may be dropped, so there is no backlog."""

    def __init__(self) -> None:
        super().__init__("assembler_node")
        self._intake = Intake(self.parameters[FrameParameters].fixed_frame)
        self._tf = TransformListener(self, self._intake.fixed_frame, self._release)
        self._points = self.output(PointCloud2, "points")
        self.listen_for_scans(LaserScan, "scan", self._on_line, SMALL_MESSAGES_QUEUED)
        self.serve(Trigger, "flush", lambda *_: self._publish(self._intake.finish()))
        self.start()

    def configure(self) -> None:
        self._intake.held.timeout = self.parameters[FrameParameters].transform_timeout

    def reset(self) -> None:
        self._intake.finish()

    def tick(self) -> None:
        self._tf.adapt()
        self._release()

    def _on_line(self, message: LaserScan) -> None:
        self._intake.add_scan(message, monotonic())
        self._release()

    def _release(self) -> None:
        self._publish(self._intake.release(monotonic()))

    def _publish(self, sweeps: Iterable[Arrival | InputError]) -> None:
        for sweep in self.health.usable(sweeps):
            started = monotonic()
            header = header_message(make, sweep.sensor_frame, sweep.stamp)
            self._points.publish(cloud_message(make, header, sweep.decode().points))
            self.health.publish(started)


NODE = AssemblerNode
