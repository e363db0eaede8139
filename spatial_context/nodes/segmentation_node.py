"""Clouds or depth images in, salient parts out."""

from dataclasses import replace
from functools import partial

from sensor_msgs.msg import CameraInfo, CompressedImage, Image, PointCloud2
from vision_msgs.msg import Detection2DArray

from spatial_context.appearance import add_appearance
from spatial_context.common.node_parameters import FrameParameters, PhotoParameters, UnitParameters
from spatial_context.formats.read_options import ReadOptions
from spatial_context.formats.ros.result_messages import Placement
from spatial_context.msg import Parts
from spatial_context.nodes.base.filtering_node import FilteringNode
from spatial_context.nodes.conversions.builders import make
from spatial_context.nodes.conversions.parts_message import parts_message
from spatial_context.report.overlays import saliency_cloud
from spatial_context.segmentation import SegmentationParameters, segment
from spatial_context.streams.scan_synchronizer import ScanSynchronizer
from spatial_context.streams.synchronized_scan import SynchronizedScan
from spatial_context.warm_up import warm_segmentation

_INPUTS = {
    "camera_info": CameraInfo,
    "color": Image,
    "color_compressed": CompressedImage,
    "photo_info": CameraInfo,
    "photo": Image,
    "photo_compressed": CompressedImage,
    "detections_2d": Detection2DArray,
    "detection_masks": Image,
    "detection_masks_compressed": CompressedImage,
    "points": PointCloud2,
    "depth": Image,
    "depth_compressed": CompressedImage,
}


class SegmentationNode(FilteringNode):
    def __init__(self) -> None:
        super().__init__("segmentation_node")
        self._synchronizer = ScanSynchronizer(
            self._read_options(), self._remapped("depth"), self._remapped("photo")
        )
        self._parts = self.output(Parts, "parts")
        self._overlay = self.create_publisher(PointCloud2, "parts_cloud", 1)
        warm_segmentation(self.parameters[SegmentationParameters])
        self.listen_through(self._synchronizer, _INPUTS, partial(self.submit, self._segment))
        self.start()

    def configure(self) -> None:
        self._synchronizer.options = self._read_options()

    def reset(self) -> None:
        self._synchronizer.timeline.restart()

    def _segment(self, scan: SynchronizedScan) -> None:
        cloud = scan.decode()
        segmentation = segment(cloud, self.parameters[SegmentationParameters])
        photo = self.parameters[PhotoParameters].photos
        parts = add_appearance(segmentation.parts, cloud, segmentation.sources, photo=photo)
        place = Placement.of(scan.frame, scan.stamp, scan.pose, parts.sensor_pose)
        self._parts.publish(parts_message(parts, replace(place, epoch=scan.epoch)))
        self.health.note(*scan.notes, *parts.notes)
        if self._overlay.get_subscription_count():
            self._overlay.publish(saliency_cloud(make, parts, place))

    def _read_options(self) -> ReadOptions:
        return ReadOptions.of(self.parameters[FrameParameters], self.parameters[UnitParameters])

    def _remapped(self, image: str) -> str:
        """The real names of an image's raw and compressed topics, joined."""
        return self.resolve_topic_name(image) + self.resolve_topic_name(f"{image}_compressed")
