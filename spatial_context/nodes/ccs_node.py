"""Boxes in, from any detector; the same boxes with ranked labels out."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from time import monotonic

from vision_msgs.msg import Detection3DArray
from visualization_msgs.msg import MarkerArray

from spatial_context.context import Bank, ContextParameters, Labeller
from spatial_context.context.layout.arrangement import box_fault
from spatial_context.formats.ros.detections import DetectedBoxes
from spatial_context.msg import Objects
from spatial_context.node_parameters import BankParameters, FrameParameters, ObserverParameters
from spatial_context.nodes.base.stage_node import StageNode
from spatial_context.nodes.box_intake import BoxIntake
from spatial_context.nodes.ccs_services import CcsServices
from spatial_context.nodes.conversions.builders import make
from spatial_context.report.markers import scene_markers
from spatial_context.warm_up import warm_context


class CcsNode(StageNode):
    def __init__(self) -> None:
        super().__init__("ccs_node")
        path = self.store_path(self.parameters[BankParameters].bank, "bank.sqlite")
        self._bank = Bank(path, create=True)
        self._labeller = Labeller(self._bank, self.parameters[ContextParameters])
        self._intake = BoxIntake(
            self.parameters[FrameParameters].fixed_frame,
            self.parameters[ObserverParameters].observer_frame,
        )
        self._labels = self.output(Detection3DArray, "labels")
        self._markers = self.create_publisher(MarkerArray, "markers", 1)
        warm_context(self._labeller)

        self._objects = self.listen(Objects, "objects", self._intake.add_objects)
        self.listen_for_scans(
            Detection3DArray, "boxes", lambda it: self._intake.add_boxes(it, monotonic())
        )
        self.place_with(self._intake, lambda read: self.submit(partial(self._label, read)))
        self._answers = CcsServices(self, self._bank, self._labeller, self._intake)
        self.start()

    def configure(self) -> None:
        self._labeller.parameters = self.parameters[ContextParameters]

    def reset(self) -> None:
        self._labeller.reset()
        self._answers.latest = None

    def close(self) -> None:
        super().close()
        self._bank.close()

    def tick(self) -> None:
        self._intake.expects_objects = self._objects.publishers > 0

    def _label(self, read: Callable[[], DetectedBoxes]) -> None:
        boxes = read()
        self.follow(boxes.place)
        boxes = replace(boxes, scene=self._labeller.observe(boxes.scene))
        self._answers.latest = boxes
        self._labels.publish(boxes.labels_message(make))
        for index, found in enumerate(boxes.scene.objects):
            if found.label is None and (fault := box_fault(found.box)):
                self.health.warn(f"box {index} is left unlabelled: {fault}")
        if self._markers.get_subscription_count():
            self._markers.publish(scene_markers(make, boxes.scene, boxes.place))


NODE = CcsNode
