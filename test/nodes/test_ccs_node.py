"""ccs_node alone, on another detector's boxes."""

import math
from dataclasses import replace

import numpy as np
import pytest
from sensor_msgs.msg import PointCloud2
from spatial_context.srv import Anomalies, Describe, Forget, Label, Search, Teach
from tf2_msgs.msg import TFMessage
from vision_msgs.msg import Detection3DArray

from benchmarks.node_rig import wait_for
from spatial_context.context import Labeller
from spatial_context.formats.files.point_records import cloud_of_records
from spatial_context.formats.ros.result_messages import Placement, boxes_message, tf_message
from spatial_context.formats.ros.sensor_messages import point_records, stamp_of
from spatial_context.geometry.box import Box
from spatial_context.geometry.rigid import (
    inverted,
    rigid,
    rotation_about_z,
    rotation_from_quaternion,
)
from spatial_context.geometry.scene import Scene, SceneObject
from spatial_context.nodes.base.subscriptions import latched
from spatial_context.nodes.conversions.builders import make

DESK = {
    "Monitor": Box((0.8, 0.6, 0.98), (0.56, 0.22, 0.46)),
    "Keyboard": Box((0.8, 0.25, 0.77), (0.46, 0.17, 0.04)),
    "Mouse": Box((1.17, 0.24, 0.77), (0.07, 0.12, 0.04), 0.1),
    "Mug": Box((0.3, 0.4, 0.805), (0.12, 0.09, 0.11)),
}
NAMES = list(DESK)
# An optical frame that stands in front of the desk, and looks down at it.
CAMERA = rigid(rotation_from_quaternion((-1.7, 0, 0, 1)), (0.8, -0.8, 1.4))
IDENTITY = np.eye(4)


@pytest.fixture(scope="module")
def ccs(shared_rig, labels):
    shared_rig.start("ccs_node")
    shared_rig.wait_until_ready("ccs_node")
    return shared_rig


@pytest.fixture(scope="module")
def send(ccs, labels, arrival):
    publisher = ccs.publisher(Detection3DArray, "boxes")

    def send(message):
        publisher.publish(message)
        return arrival(labels, stamp_of(message))

    return send


@pytest.fixture(scope="module")
def detections(stamps):
    def detections(boxes=None, frame="world", origin=IDENTITY):
        scene = Scene(tuple(map(SceneObject, DESK.values() if boxes is None else boxes)))
        message = boxes_message(make, scene, Placement(frame, next(stamps), origin))
        for index, detection in enumerate(message.detections):
            detection.id, detection.results = f"thing-{stamp_of(message)}-{index}", []
        return message

    return detections


def names(message):
    return [detection.results[0].hypothesis.class_id for detection in message.detections]


def test_boxes_come_back_in_order_with_their_ids_and_ranked_labels(send, detections):
    sent = detections()
    labelled = send(sent)
    expected = Labeller().label(Scene(tuple(map(SceneObject, DESK.values()))))
    assert labelled.header == sent.header
    assert names(labelled) == NAMES
    for before, after, found in zip(
        sent.detections, labelled.detections, expected.objects, strict=True
    ):
        assert (after.id, after.bbox) == (before.id, before.bbox)
        scores = [result.hypothesis.score for result in after.results]
        assert scores == sorted(scores, reverse=True)
        assert scores[0] == pytest.approx(found.score, abs=1e-6)


def test_a_box_may_lie_on_any_of_its_sides(send, detections):
    message = detections()
    for detection in message.detections:
        size, turn = detection.bbox.size, detection.bbox.center.orientation
        size.y, size.z = size.z, size.y
        turn.x, turn.y, turn.z, turn.w = math.sqrt(0.5), 0.0, 0.0, math.sqrt(0.5)
    assert names(send(message)) == NAMES


def test_without_tf_an_optical_frame_gets_its_up_from_the_boxes(send, detections):
    sent = detections(frame="camera_optical_frame", origin=inverted(CAMERA))
    labelled = send(sent)
    assert names(labelled) == NAMES
    assert labelled.header == sent.header


def test_each_surface_is_labelled_on_its_own(send, detections):
    shelf = [replace(box, center=tuple(np.add(box.center, (4, 0, 0.6)))) for box in DESK.values()]
    assert names(send(detections([*DESK.values(), *shelf]))) == NAMES * 2


def test_class_scores_count_as_evidence(send, detections):
    def score_of_pen_stand(message):
        results = send(message).detections[3].results
        return sum(it.hypothesis.score for it in results if it.hypothesis.class_id == "PenStand")

    scored = detections()
    hypothesis = make("vision_msgs/ObjectHypothesis", class_id="PenStand", score=0.95)
    scored.detections[3].results = [
        make("vision_msgs/ObjectHypothesisWithPose", hypothesis=hypothesis)
    ]
    assert score_of_pen_stand(scored) > score_of_pen_stand(detections()) + 0.05


def test_impossible_boxes_keep_their_place_and_one_hypothesis(ccs, send, detections):
    message = detections([*DESK.values(), *[DESK["Mug"]] * 4])
    message.detections[4].bbox.size.x = 0.0
    message.detections[5].bbox.size.z = 1e35
    message.detections[6].bbox.center.position.x = math.nan
    message.detections[7].bbox.center.orientation.w = math.nan
    labelled = send(message)
    assert names(labelled) == NAMES + ["unknown"] * 4
    wait_for(lambda: "box 4 is left unlabelled" in ccs.processes["ccs_node"].log, "the complaint")
    assert list(send(detections([])).detections) == []


def test_teaching_and_forgetting_change_the_next_answer(ccs, send, detections):
    boxes = [*DESK.values(), Box((1.45, 0.55, 0.91), (0.17, 0.17, 0.32))]

    def last_name():
        return names(ccs.call(Label, "ccs_node/label", boxes=detections(boxes)).labels)[-1]

    assert last_name() != "Cactus"
    ids = [it.id for it in send(detections(boxes)).detections]
    taught = ccs.call(Teach, "ccs_node/teach", ids=ids[-1:], labels=["Cactus"])
    corrected = ccs.call(
        Teach, "ccs_node/correct", boxes=detections(boxes), labels=[*NAMES, "Cactus"], scene="mine"
    )
    assert taught.success and corrected.success and corrected.scene == "mine"
    assert last_name() == "Cactus"
    for scene in (taught.scene, "mine"):
        assert ccs.call(Forget, "ccs_node/forget", scene=scene).success
    assert last_name() != "Cactus"


@pytest.mark.parametrize(
    ("kind", "service", "fields", "cause"),
    [
        (Teach, "teach", {"labels": ["Mug"]}, "1 labels were given for 4 boxes"),
        (Teach, "teach", {"labels": [""] * 4}, "nothing to teach"),
        (Teach, "teach", {"ids": ["nobody"], "labels": ["Mug"]}, "'nobody' is not the id"),
        (Forget, "forget", {}, "either a scene or a label"),
        (Forget, "forget", {"scene": "never"}, "never"),
        (Search, "search", {"label": "Moose"}, "Mouse"),
    ],
)
def test_a_bad_request_gets_its_cause(ccs, send, detections, kind, service, fields, cause):
    send(detections())
    answer = ccs.call(kind, f"ccs_node/{service}", **fields)
    assert not answer.success and cause in answer.message


def test_describe_says_where_a_thing_is(ccs, detections):
    boxes = detections()
    answer = ccs.call(Describe, "ccs_node/describe", boxes=boxes, subject=boxes.detections[2].id)
    assert (2, 1, "right of") in [
        (it.subject, it.landmark, it.direction) for it in answer.relations
    ]
    assert "right of the keyboard" in answer.message.lower() and answer.reasons


def test_search_answers_in_the_boxes_frame_and_publishes_a_heat_map(ccs, detections):
    rest = [box for name, box in DESK.items() if name != "Mouse"]
    boxes = detections(rest, "camera_optical_frame", inverted(CAMERA))
    answer = ccs.call(Search, "ccs_node/search", boxes=boxes, label="mouse")
    best = answer.places[0].position
    assert answer.header == boxes.header
    assert (CAMERA @ (best.x, best.y, best.z, 1))[:3] == pytest.approx(
        DESK["Mouse"].center, abs=0.15
    )

    maps = ccs.inbox(PointCloud2, "heat_map", latched(1))
    heat = cloud_of_records(point_records(wait_for(lambda: maps, "the heat map")[0]))
    assert heat.points[heat.colors.sum(axis=1).argmax()] == pytest.approx(
        (best.x, best.y, best.z), abs=0.1
    )


def test_anomalies_finds_the_mouse_odder_behind_the_monitor(ccs, detections):
    moved = {**DESK, "Mouse": replace(DESK["Mouse"], center=(0.4, 0.8, 0.77))}
    usual, odd = (
        ccs.call(Anomalies, "ccs_node/anomalies", boxes=detections(desk.values()))
        for desk in (DESK, moved)
    )
    assert odd.oddness[2] > usual.oddness[2] and list(usual.misplaced) == []
    empty = ccs.call(Anomalies, "ccs_node/anomalies", boxes=detections([]))
    assert empty.success and empty.message


def test_with_tf_labels_are_in_the_fixed_frame_and_face_the_observer(ccs, send, detections, table):
    """The desk is turned about, so the default front would swap left and right."""
    desk = rigid(rotation_about_z(math.pi), (5, 2, 0))
    tf = ccs.publisher(TFMessage, "/tf")
    in_camera = detections(frame="camera_optical_frame", origin=inverted(CAMERA))
    in_world = detections(frame="odom", origin=desk)
    for frame in ("camera_optical_frame", "base_link"):
        tf.publish(tf_message(make, stamp_of(in_camera), {("odom", frame): desk @ CAMERA}))
    wait_for(
        lambda: ccs.call(Label, "ccs_node/label", boxes=in_camera).labels.header.frame_id == "odom",
        "tf",
    )
    for message in (in_camera, in_world):
        labelled = send(message)
        assert labelled.header.frame_id == "odom"
        assert table(labelled) == pytest.approx(table(in_world))
        assert (
            "mouse is right of the keyboard"
            in ccs.call(Describe, "ccs_node/describe").message.lower()
        )
