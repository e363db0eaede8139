"""The lines of a nodding laser in, one cloud for each nod out."""

from time import monotonic

from sensor_msgs.msg import LaserScan, PointCloud2
from std_srvs.srv import Trigger

from spatial_context.formats.ros.result_messages import cloud_message, header_message
from spatial_context.node_parameters import FrameParameters
from spatial_context.nodes.base.stage_node import StageNode
from spatial_context.nodes.base.subscriptions import SMALL_MESSAGES_QUEUED
from spatial_context.nodes.conversions.builders import make
from spatial_context.streams.intake import Intake, PairedScan


class AssemblerNode(StageNode):
    """A line costs little and none may be dropped, so there is no backlog."""

    def __init__(self) -> None:
        super().__init__("assembler_node")
        self._intake = intake = Intake(self.parameters[FrameParameters].fixed_frame)
        self._points = self.output(PointCloud2, "points")
        self.listen_for_scans(
            LaserScan, "scan", lambda it: intake.add_scan(it, monotonic()), SMALL_MESSAGES_QUEUED
        )
        self.place_with(intake, self._publish)
        self.serve(Trigger, "flush", self._flush)
        self.start()

    def reset(self) -> None:
        self._intake.finish()

    def _flush(self, *_: object) -> None:
        for sweep in self.health.usable(self._intake.finish()):
            self._publish(sweep)

    def _publish(self, sweep: PairedScan) -> None:
        started = monotonic()
        header = header_message(make, sweep.sensor_frame, sweep.stamp)
        self._points.publish(cloud_message(make, header, sweep.decode().points))
        self.health.publish(started)


NODE = AssemblerNode
