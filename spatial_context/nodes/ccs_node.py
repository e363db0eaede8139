"""Boxes in, from any detector; the same boxes with ranked labels out."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from time import monotonic

from vision_msgs.msg import Detection3DArray
from visualization_msgs.msg import MarkerArray

from spatial_context.context import Bank, ContextParameters, Labeller
from spatial_context.context.arrangement import box_fault
from spatial_context.formats.ros.detections import Boxes
from spatial_context.formats.ros.sensor_messages import stamp_of
from spatial_context.msg import Objects
from spatial_context.node_parameters import BankParameters, FrameParameters, ObserverParameters
from spatial_context.nodes.base.stage_node import StageNode
from spatial_context.nodes.base.subscriptions import TransformListener
from spatial_context.nodes.box_intake import BoxIntake
from spatial_context.nodes.ccs_services import Services
from spatial_context.nodes.conversions.builders import make
from spatial_context.nodes.warm_up import warm_context
from spatial_context.report.markers import scene_markers
from spatial_context.streams.holding import Holder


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
        self._held: Holder[Detection3DArray] = Holder(0.0)
        self._last_stamp = 0
        self._tf = TransformListener(self, self._intake.fixed_frame, self._release)
        self._labels = self.output(Detection3DArray, "labels")
        self._markers = self.create_publisher(MarkerArray, "markers", 1)
        warm_context(self._labeller)

        self._objects = self.listen(Objects, "objects", self._on_objects)
        self.listen_for_scans(Detection3DArray, "boxes", self._on_boxes)
        self._answers = Services(self, self._bank, self._labeller, self._intake)
        self.start()

    def configure(self) -> None:
        self._labeller.parameters = self.parameters[ContextParameters]
        self._held.timeout = self.parameters[FrameParameters].transform_timeout

    def reset(self) -> None:
        self._labeller.reset()
        self._answers.latest = None

    def close(self) -> None:
        super().close()
        self._bank.close()

    def tick(self) -> None:
        self._intake.expects_objects = self._objects.publishers > 0
        self._tf.adapt()
        self._release()

    def _on_objects(self, message: Objects) -> None:
        self._intake.add_objects(message)
        self._release()

    def _on_boxes(self, message: Detection3DArray) -> None:
        if 0 < stamp_of(message) < self._last_stamp:
            self._intake.fixed_frame.transforms.rewind(stamp_of(message))
        self._last_stamp = stamp_of(message)
        self._held.put(message, monotonic())
        self._release()

    def _release(self) -> None:
        for read in self.health.usable(self._held.release(self._intake.attempt, monotonic())):
            self.submit(partial(self._label, read))

    def _label(self, read: Callable[[], Boxes]) -> None:
        boxes, latest = read(), self._answers.latest
        if boxes.place.breaks_with(latest.place if latest else None):
            self.reset()
        boxes = replace(boxes, scene=self._labeller.observe(boxes.scene))
        self._answers.latest = boxes
        self._labels.publish(boxes.labels_message(make))
        for index, found in enumerate(boxes.scene.objects):
            if found.label is None and (fault := box_fault(found.box)):
                self.health.warn(f"box {index} is left unlabelled: {fault}")
        if self._markers.get_subscription_count():
            self._markers.publish(scene_markers(make, boxes.scene, boxes.place))


NODE = CcsNode
