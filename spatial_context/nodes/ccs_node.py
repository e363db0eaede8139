"""Boxes in, from any detector; the same boxes with ranked labels out. It also takes teaching,
and answers questions about a scene. Requests without boxes mean the latest scene.
"""

import uuid
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from sensor_msgs.msg import PointCloud2
from vision_msgs.msg import Detection3DArray
from visualization_msgs.msg import MarkerArray

from spatial_context.common.node_parameters import (
    BankParameters,
    FrameParameters,
    ObserverParameters,
)
from spatial_context.context import Bank, ContextParameters, Labeller
from spatial_context.context.bank.merging import Changes
from spatial_context.context.layout.arrangement import box_fault
from spatial_context.context.queries import Questions
from spatial_context.errors import InputError
from spatial_context.formats.ros.result_messages import header_message
from spatial_context.geometry import Scene
from spatial_context.msg import Objects
from spatial_context.nodes.base.filtering_node import FilteringNode
from spatial_context.nodes.base.subscriptions import latched
from spatial_context.nodes.conversions.builders import copy_of, make
from spatial_context.nodes.conversions.detected_boxes import DetectedBoxes, are_unedited, boxes_of
from spatial_context.report.markers import scene_markers
from spatial_context.report.overlays import heat_cloud
from spatial_context.srv import Anomalies, Describe, Forget, Label, Search, Teach
from spatial_context.streams.box_synchronizer import BoxSynchronizer, SynchronizedBoxes
from spatial_context.warm_up import warm_context


class CcsNode(FilteringNode):
    def __init__(self) -> None:
        super().__init__("ccs_node")
        path = self.store_path(self.parameters[BankParameters].bank, "bank.sqlite")
        self._bank = self.stores.enter_context(Bank(path, create=True))
        self._labeller = Labeller(self._bank, self.parameters[ContextParameters])
        self._questions = Questions(self._labeller)
        self._latest: DetectedBoxes | None = None
        self._synchronizer = BoxSynchronizer(
            self.parameters[FrameParameters], self.parameters[ObserverParameters].observer_frame
        )
        self._labels = self.output(Detection3DArray, "labels")
        self._markers = self.create_publisher(MarkerArray, "markers", 1)
        self._heat_map = self.create_publisher(PointCloud2, "heat_map", latched(1))
        warm_context(self._labeller)

        inputs = {"objects": Objects, "boxes": Detection3DArray}
        self.listen_through(self._synchronizer, inputs, partial(self.submit, self._observe))
        self.serve(Label, "label", self._label)
        self.serve(Teach, "teach", partial(self._teach, self._bank.teach))
        self.serve(Teach, "correct", partial(self._teach, self._bank.correct))
        self.serve(Forget, "forget", self._forget)
        self.serve(Describe, "describe", self._describe)
        self.serve(Search, "search", self._search)
        self.serve(Anomalies, "anomalies", self._anomalies)
        self.start()

    def configure(self) -> None:
        self._labeller.parameters = self.parameters[ContextParameters]

    def reset(self) -> None:
        self._labeller.reset()
        self._latest = None

    def _observe(self, synchronized: SynchronizedBoxes) -> None:
        boxes = boxes_of(synchronized)
        self.follow_epoch(boxes.place.epoch)
        self._latest = boxes = replace(boxes, scene=self._labeller.observe(boxes.scene))
        self._labels.publish(boxes.labels_message())
        for index, found in enumerate(boxes.scene.objects):
            if found.label is None and (fault := box_fault(found.box)):
                self.health.warn(f"box {index} is left unlabelled: {fault}")
        if self._markers.get_subscription_count():
            self._markers.publish(scene_markers(make, boxes.scene, boxes.place))

    def _label(self, request: Any, response: Any) -> None:
        response.labels = self._labelled_boxes(request).labels_message()

    def _teach(self, store: Callable[[list[Scene]], Changes], request: Any, response: Any) -> None:
        boxes = self._boxes(request)
        objects = list(boxes.scene.objects)
        indices = [boxes.index_of(identity) for identity in request.ids] or range(len(objects))
        if len(indices) != len(request.labels):
            raise InputError(f"{len(request.labels)} labels were given for {len(indices)} boxes")
        for index, label in zip(indices, request.labels, strict=True):
            if label.strip():
                if fault := box_fault(objects[index].box):
                    raise InputError(f"nothing was taught, because of box {index}: {fault}")
                objects[index] = replace(objects[index], label=label, score=None, confirmed=True)
        name = request.scene or f"taught-{uuid.uuid4().hex[:12]}"
        changes = store([replace(boxes.scene, objects=tuple(objects), name=name)])
        if not changes.scenes:
            raise InputError("nothing to teach: no box was given a label")
        response.scene = changes.renamed.get(name, name)
        response.message = str(changes)

    def _forget(self, request: Any, _response: Any) -> None:
        if bool(request.scene) == bool(request.label):
            raise InputError("give either a scene or a label to forget")
        if request.scene:
            self._bank.forget_scene(request.scene)
        else:
            self._bank.forget_class(request.label)

    def _describe(self, request: Any, response: Any) -> None:
        boxes = self._labelled_boxes(request)
        subject = boxes.index_of(request.subject) if request.subject else None
        side = "object" if request.from_object else "viewer"
        description = self._questions.describe(boxes.scene, subject, side)
        response.message = description.text
        response.labels = boxes.labels_message()
        response.reasons = [reason.text for reason in description.reasons]
        for it in description.relations:
            carrier = -1 if it.carrier is None else int(it.carrier)
            response.relations.append(copy_of(it, "spatial_context/Relation", carrier=carrier))

    def _search(self, request: Any, response: Any) -> None:
        boxes = self._labelled_boxes(request)
        search = self._questions.search(boxes.scene, request.label, request.count)
        response.message = search.text
        response.header = header_message(make, boxes.place.frame, boxes.place.stamp)
        response.places = [
            copy_of(it, "spatial_context/Place", position=boxes.point_message(it.position))
            for it in search.places
        ]
        response.seen = [boxes.point_message(it) for it in search.seen_positions]
        response.seen_ids = [boxes.ids[index] for index in search.seen]
        # Stamp 0 has rviz place it by the latest transform, however much later it is opened.
        self._heat_map.publish(heat_cloud(make, search.maps, replace(boxes.place, stamp=0)))

    def _anomalies(self, request: Any, response: Any) -> None:
        boxes = self._labelled_boxes(request)
        anomalies = self._questions.anomalies(boxes.scene)
        response.message = anomalies.text
        response.labels = boxes.labels_message()
        response.oddness = [*map(float, anomalies.oddness)]
        response.misplaced = [int(it.index) for it in anomalies.misplaced]
        response.expected = [boxes.point_message(it.expected) for it in anomalies.misplaced]
        response.missing = [it.label for it in anomalies.missing]
        response.missing_probability = [float(it.probability) for it in anomalies.missing]

    def _boxes(self, request: Any) -> DetectedBoxes:
        if not (request.boxes.detections or request.boxes.header.frame_id):
            if self._latest is None:
                raise InputError("the request has no boxes, and no scene has been seen yet")
            return self._latest
        # The executor's thread waits for this answer, so the synchronizer is ours meanwhile.
        if paired := self._synchronizer.paired(request.boxes):
            boxes = boxes_of(paired)
            if are_unedited(request.boxes, boxes):
                return boxes
        return boxes_of(self._synchronizer.located(request.boxes, overdue=True))

    def _labelled_boxes(self, request: Any) -> DetectedBoxes:
        boxes = self._boxes(request)
        if boxes is self._latest:
            return boxes
        return replace(boxes, scene=self._labeller.label(boxes.scene))
