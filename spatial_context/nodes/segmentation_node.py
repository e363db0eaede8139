"""Clouds or depth images in, salient parts out."""

from functools import partial
from time import monotonic
from typing import Any

from sensor_msgs.msg import CameraInfo, CompressedImage, Image, PointCloud2

from spatial_context.formats.read_options import ReadOptions
from spatial_context.formats.ros.result_messages import Placement
from spatial_context.msg import Parts
from spatial_context.node_parameters import FrameParameters, UnitParameters
from spatial_context.nodes.base.stage_node import StageNode
from spatial_context.nodes.base.subscriptions import TransformListener
from spatial_context.nodes.conversions.builders import make
from spatial_context.nodes.conversions.parts_message import parts_message
from spatial_context.nodes.warm_up import warm_segmentation
from spatial_context.report.overlays import saliency_cloud
from spatial_context.segmentation import SegmentationParameters, segment
from spatial_context.streams.intake import Arrival, Intake


class SegmentationNode(StageNode):
    def __init__(self) -> None:
        super().__init__("segmentation_node")
        self._intake = Intake(self.parameters[FrameParameters].fixed_frame)
        self._tf = TransformListener(self, self._intake.fixed_frame, self._release)
        self._parts = self.output(Parts, "parts")
        self._overlay = self.create_publisher(PointCloud2, "parts_cloud", 1)
        warm_segmentation(self.parameters[SegmentationParameters])

        self.listen(CameraInfo, "camera_info", self._on_camera_info)
        self._colors = [
            self.listen(Image, "color", self._on_color),
            self.listen(CompressedImage, "color_compressed", self._on_color),
        ]
        self._has_color = False
        self.listen_for_scans(PointCloud2, "points", self._on_points)
        self.listen_for_scans(Image, "depth", self._on_depth)
        self.listen_for_scans(CompressedImage, "depth_compressed", self._on_depth)
        self.start()

    def configure(self) -> None:
        self._intake.held.timeout = self.parameters[FrameParameters].transform_timeout
        units = self.parameters[UnitParameters]
        self._intake.options = ReadOptions(unit=units.unit, depth_scale=units.depth_scale or None)

    def tick(self) -> None:
        self._tf.adapt()
        has_color = any(source.publishers for source in self._colors)
        if has_color != self._has_color:
            self._has_color = self._intake.expects_color = has_color
        self._release()

    def _on_points(self, message: PointCloud2) -> None:
        self._intake.add_points(message, monotonic())
        self._release()

    def _on_depth(self, message: Any) -> None:
        self._intake.add_depth(message, monotonic())
        self._release()

    def _on_color(self, message: Any) -> None:
        self._intake.add_color(message)
        self._release()

    def _on_camera_info(self, message: CameraInfo) -> None:
        self._intake.add_camera_info(message)
        self._release()

    def _release(self) -> None:
        for arrival in self.health.usable(self._intake.release(monotonic())):
            self.submit(partial(self._segment, arrival))

    def _segment(self, arrival: Arrival) -> None:
        parts = segment(arrival.decode(), self.parameters[SegmentationParameters]).parts
        place = Placement.of(arrival.frame, arrival.stamp, arrival.pose, parts.sensor_pose)
        self._parts.publish(parts_message(parts, place))
        if self._overlay.get_subscription_count():
            self._overlay.publish(saliency_cloud(make, parts, place))


NODE = SegmentationNode
