"""The services of ccs_node: labelling, teaching, and questions about a scene."""

import uuid
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from sensor_msgs.msg import PointCloud2

from spatial_context.context import Bank, Labeller
from spatial_context.context.bank.merging import Changes
from spatial_context.context.layout.arrangement import box_fault
from spatial_context.context.queries import Questions
from spatial_context.errors import InputError
from spatial_context.formats.ros.detections import DetectedBoxes
from spatial_context.formats.ros.result_messages import header_message, xyz_message
from spatial_context.geometry import Scene, Vector3
from spatial_context.geometry.rigid import transformed
from spatial_context.msg import Place, Relation
from spatial_context.nodes.base.stage_node import StageNode
from spatial_context.nodes.base.subscriptions import latched
from spatial_context.nodes.box_intake import BoxIntake
from spatial_context.nodes.conversions.builders import make
from spatial_context.report.overlays import heat_cloud
from spatial_context.srv import Anomalies, Describe, Forget, Label, Search, Teach


class CcsServices:
    """Each answer runs on the node's worker, between two scans.

    Attributes:
        latest: The last scene that the node labelled. Requests without boxes mean this one.
    """

    def __init__(self, node: StageNode, bank: Bank, labeller: Labeller, intake: BoxIntake) -> None:
        self.latest: DetectedBoxes | None = None
        self._bank, self._labeller, self._intake = bank, labeller, intake
        self._questions = Questions(labeller)
        self._heat_map = node.create_publisher(PointCloud2, "heat_map", latched(1))
        node.serve(Label, "label", self._label)
        node.serve(Teach, "teach", partial(self._store, bank.teach))
        node.serve(Teach, "correct", partial(self._store, bank.correct))
        node.serve(Forget, "forget", self._forget)
        node.serve(Describe, "describe", self._describe)
        node.serve(Search, "search", self._search)
        node.serve(Anomalies, "anomalies", self._anomalies)

    def _label(self, request: Any, response: Any) -> None:
        boxes = self._labelled(request)
        response.labels = boxes.labels_message(make)

    def _store(self, store: Callable[[list[Scene]], Changes], request: Any, response: Any) -> None:
        boxes = self._boxes(request)
        objects = list(boxes.scene.objects)
        indices = [_index_of(identity, boxes) for identity in request.ids] or range(len(objects))
        if len(indices) != len(request.labels):
            raise InputError(f"{len(request.labels)} labels were given for {len(indices)} boxes")
        for index, label in zip(indices, request.labels, strict=True):
            if label.strip():
                if fault := box_fault(objects[index].box):
                    raise InputError(f"nothing was taught, because of box {index}: {fault}")
                objects[index] = replace(objects[index], label=label, score=None, confirmed=True)
        response.scene = request.scene or f"taught-{uuid.uuid4().hex[:12]}"
        changes = store([replace(boxes.scene, objects=tuple(objects), name=response.scene)])
        if not changes.scenes:
            raise InputError("nothing to teach: no box was given a label")
        response.scene = changes.renamed.get(response.scene, response.scene)
        response.message = str(changes)

    def _forget(self, request: Any, _response: Any) -> None:
        if bool(request.scene) == bool(request.label):
            raise InputError("give either a scene or a label to forget")
        if request.scene:
            self._bank.forget_scene(request.scene)
        else:
            self._bank.forget_class(request.label)

    def _describe(self, request: Any, response: Any) -> None:
        boxes = self._labelled(request)
        subject = _index_of(request.subject, boxes) if request.subject else None
        side = "object" if request.from_object else "viewer"
        description = self._questions.describe(boxes.scene, subject, side)
        response.message = description.text
        response.labels = boxes.labels_message(make)
        response.reasons = [reason.text for reason in description.reasons]
        response.relations = [
            Relation(
                subject=int(it.subject),
                landmark=int(it.landmark),
                carrier=-1 if it.carrier is None else int(it.carrier),
                direction=it.direction,
                degree=float(it.degree),
                nearness=float(it.nearness),
                text=it.text,
            )
            for it in description.relations
        ]

    def _search(self, request: Any, response: Any) -> None:
        boxes = self._labelled(request)
        search = self._questions.search(boxes.scene, request.label, request.count)
        response.message = search.text
        response.header = header_message(make, boxes.place.frame, boxes.place.stamp)
        response.places = [
            Place(
                position=_point(it.position, boxes),
                radius=float(it.radius),
                probability=float(it.probability),
                text=it.text,
            )
            for it in search.places
        ]
        response.seen = [_point(it, boxes) for it in search.seen_positions]
        response.seen_ids = [boxes.identified[index][0] for index in search.seen]
        # Stamp 0 has rviz place it by the latest transform, however much later it is opened.
        self._heat_map.publish(heat_cloud(make, search.maps, replace(boxes.place, stamp=0)))

    def _anomalies(self, request: Any, response: Any) -> None:
        boxes = self._labelled(request)
        anomalies = self._questions.anomalies(boxes.scene)
        response.message = anomalies.text
        response.labels = boxes.labels_message(make)
        response.oddness = [*map(float, anomalies.oddness)]
        response.misplaced = [int(it.index) for it in anomalies.misplaced]
        response.expected = [_point(it.expected, boxes) for it in anomalies.misplaced]
        response.missing = [it.label for it in anomalies.missing]
        response.missing_probability = [float(it.probability) for it in anomalies.missing]

    def _boxes(self, request: Any) -> DetectedBoxes:
        if _has_boxes(request):
            # The executor's thread waits for this answer, so the intake is ours meanwhile.
            return self._intake.read_now(request.boxes)
        if self.latest is None:
            raise InputError("the request has no boxes, and no scene has been seen yet")
        return self.latest

    def _labelled(self, request: Any) -> DetectedBoxes:
        boxes = self._boxes(request)
        return (
            replace(boxes, scene=self._labeller.label(boxes.scene))
            if _has_boxes(request)
            else boxes
        )


def _has_boxes(request: Any) -> bool:
    return bool(request.boxes.detections or request.boxes.header.frame_id)


def _index_of(identity: str, boxes: DetectedBoxes) -> int:
    ids = [it for it, _ in boxes.identified]
    if ids.count(identity) != 1:
        raise InputError(f"{identity!r} is not the id of exactly one box; the ids are {ids}")
    return ids.index(identity)


def _point(position: Vector3, boxes: DetectedBoxes) -> Any:
    return xyz_message(make, transformed(boxes.place.origin, np.array(position)))
