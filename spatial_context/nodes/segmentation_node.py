"""Clouds or depth images in, salient parts out."""

from dataclasses import replace
from functools import partial
from time import monotonic

from sensor_msgs.msg import CameraInfo, CompressedImage, Image, PointCloud2
from vision_msgs.msg import Detection2DArray

from spatial_context.appearance import add_appearance
from spatial_context.formats.read_options import ReadOptions
from spatial_context.formats.ros.result_messages import Placement
from spatial_context.formats.ros.topic_names import is_rectified
from spatial_context.msg import Parts
from spatial_context.node_parameters import FrameParameters, PhotoParameters, UnitParameters
from spatial_context.nodes.base.stage_node import StageNode
from spatial_context.nodes.conversions.builders import make
from spatial_context.nodes.conversions.parts_message import parts_message
from spatial_context.report.overlays import saliency_cloud
from spatial_context.segmentation import SegmentationParameters, segment
from spatial_context.streams.camera_feed import Recent
from spatial_context.streams.intake import Intake, PairedScan
from spatial_context.warm_up import warm_segmentation


class SegmentationNode(StageNode):
    def __init__(self) -> None:
        super().__init__("segmentation_node")
        self._intake = intake = Intake(self.parameters[FrameParameters].fixed_frame)
        self._parts = self.output(Parts, "parts")
        self._overlay = self.create_publisher(PointCloud2, "parts_cloud", 1)
        warm_segmentation(self.parameters[SegmentationParameters])

        depth_topics = "".join(map(self.resolve_topic_name, ("depth", "depth_compressed")))
        rectified = is_rectified(depth_topics, self.parameters[UnitParameters].distortion)
        self.listen(CameraInfo, "camera_info", lambda it: intake.calibrations.add(it, rectified))
        self._colors = [
            self.listen(Image, "color", intake.colors.add),
            self.listen(CompressedImage, "color_compressed", intake.colors.add),
        ]
        self._has_color = False
        self._published: set[Recent] = set()
        self._listen_to_camera()
        self.listen_for_scans(PointCloud2, "points", lambda it: intake.add_points(it, monotonic()))
        for kind, topic in ((Image, "depth"), (CompressedImage, "depth_compressed")):
            self.listen_for_scans(kind, topic, lambda it: intake.add_depth(it, monotonic()))
        self.place_with(intake, lambda arrival: self.submit(partial(self._segment, arrival)))
        self.start()

    def configure(self) -> None:
        units = self.parameters[UnitParameters]
        self._intake.options = ReadOptions(unit=units.unit, depth_scale=units.depth_scale or None)

    def reset(self) -> None:
        self._intake.timeline.restart()

    def tick(self) -> None:
        has_color = any(source.publishers for source in self._colors)
        if has_color != self._has_color:
            self._has_color = self._intake.colors.expected = has_color
        published = {recent for source, recent in self._camera_inputs if source.publishers}
        for recent in published - self._published:
            recent.expected = True
        self._published = published

    def _listen_to_camera(self) -> None:
        camera, distortion = self._intake.camera, self.parameters[UnitParameters].distortion
        names = "".join(map(self.resolve_topic_name, ("photo", "photo_compressed")))
        rectified = is_rectified(names, distortion)
        self.listen(CameraInfo, "photo_info", lambda it: camera.add_info(it, rectified))
        self._camera_inputs = [
            (self.listen(kind, topic, partial(camera.add, recent)), recent)
            for kind, topic, recent in (
                (Image, "photo", camera.photos),
                (CompressedImage, "photo_compressed", camera.photos),
                (Detection2DArray, "detections_2d", camera.detections),
                (Image, "detection_masks", camera.masks),
                (CompressedImage, "detection_masks_compressed", camera.masks),
            )
        ]

    def _segment(self, arrival: PairedScan) -> None:
        cloud = arrival.decode()
        segmentation = segment(cloud, self.parameters[SegmentationParameters])
        photo = self.parameters[PhotoParameters].photos
        parts = add_appearance(segmentation.parts, cloud, segmentation.sources, photo=photo)
        place = Placement.of(arrival.frame, arrival.stamp, arrival.pose, parts.sensor_pose)
        self._parts.publish(parts_message(parts, replace(place, epoch=arrival.epoch)))
        self.health.note(*arrival.notes, *parts.notes)
        if self._overlay.get_subscription_count():
            self._overlay.publish(saliency_cloud(make, parts, place))


NODE = SegmentationNode
