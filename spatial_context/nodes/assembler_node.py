"""The lines of a nodding laser in, one cloud for each nod out."""

from time import monotonic

from sensor_msgs.msg import LaserScan, PointCloud2
from std_srvs.srv import Trigger

from spatial_context.common.node_parameters import FrameParameters
from spatial_context.formats.read_options import ReadOptions
from spatial_context.formats.ros.result_messages import cloud_message, header_message
from spatial_context.nodes.base.filtering_node import FilteringNode
from spatial_context.nodes.base.subscriptions import DEEP_QUEUE
from spatial_context.nodes.conversions.builders import make
from spatial_context.streams.scan_synchronizer import ScanSynchronizer
from spatial_context.streams.synchronized_scan import SynchronizedScan


class AssemblerNode(FilteringNode):
    """A line costs little and none may be dropped, so there is no backlog."""

    def __init__(self) -> None:
        super().__init__("assembler_node")
        options = ReadOptions(fixed_frame=self.parameters[FrameParameters].fixed_frame)
        self._synchronizer = ScanSynchronizer(options)
        self._points = self.output(PointCloud2, "points")
        self.listen_through(self._synchronizer, {"scan": LaserScan}, self._publish, DEEP_QUEUE)
        self.serve(Trigger, "flush", self._flush)
        self.start()

    def reset(self) -> None:
        self._synchronizer.finish()

    def _flush(self, *_: object) -> None:
        for sweep in self.health.usable(self._synchronizer.finish()):
            self._publish(sweep)

    def _publish(self, sweep: SynchronizedScan) -> None:
        started = monotonic()
        header = header_message(make, sweep.sensor_frame, sweep.stamp)
        self._points.publish(cloud_message(make, header, sweep.decode().points))
        self.health.publish(started)
