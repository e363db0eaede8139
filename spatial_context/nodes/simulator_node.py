"""A simulated camera that drives to and fro around a desk, for the demo."""

from itertools import cycle

from sensor_msgs.msg import PointCloud2
from tf2_msgs.msg import TFMessage

from spatial_context.formats.ros.result_messages import cloud_message, header_message, tf_message
from spatial_context.geometry import Cloud
from spatial_context.nodes.base.base_node import BaseNode
from spatial_context.nodes.conversions.builders import make
from spatial_context.simulation import drive_scans

_SEED, _VIEWS = 1000, 30
_PERIOD = 0.2  # Seconds: about what rendering a view takes.
_WORLD, _CAMERA = "odom", "camera_optical_frame"


class SimulatorNode(BaseNode):
    def __init__(self) -> None:
        super().__init__("simulator_node")
        self._unrendered = drive_scans(_SEED, _VIEWS)
        self._views: list[Cloud] = []
        self._order = cycle([*range(_VIEWS - 1), *range(_VIEWS - 1, 0, -1)])
        self._tf = self.create_publisher(TFMessage, "/tf", 10)
        self._points = self.create_publisher(PointCloud2, "points", 1)
        self.every(_PERIOD, self._publish)

    def _publish(self) -> None:
        index = next(self._order)
        if index == len(self._views):
            self._views.append(next(self._unrendered).cloud)
        view, stamp = self._views[index], self.get_clock().now().nanoseconds
        assert view.pose is not None
        self._tf.publish(tf_message(make, stamp, {(_WORLD, _CAMERA): view.pose}))
        header = header_message(make, _CAMERA, stamp)
        self._points.publish(cloud_message(make, header, view.points, view.colors))
