"""Results as messages, and any detector's messages as scenes, with rosbags' classes."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spatial_context.errors import InputError
from spatial_context.formats.bags.message_types import make_message as make
from spatial_context.formats.bags.message_types import ros2_types
from spatial_context.formats.ros.detections import (
    MOST_DETECTIONS,
    poses_of,
    scene_of_detections,
    upright_box,
    upright_origin,
)
from spatial_context.formats.ros.result_messages import (
    Placement,
    boxes_message,
    labels_message,
    xyz_message,
)
from spatial_context.geometry.box import Box
from spatial_context.geometry.rigid import (
    inverted,
    rigid,
    rotation_about_z,
    rotation_from_quaternion,
    transformed,
)
from spatial_context.geometry.scene import Scene, SceneObject

TYPES = ros2_types()
MAP = Placement("map", 3_000_000_007, np.eye(4))

sizes = st.tuples(*[st.floats(0.01, 2)] * 3)
boxes = st.builds(Box, st.tuples(*[st.floats(-5, 5)] * 3), sizes, st.floats(-3, 3))
rotations = st.tuples(*[st.floats(-1, 1)] * 3, st.floats(0.1, 1)).map(rotation_from_quaternion)


def same_solid(first, second):
    gaps = np.linalg.norm(first.corners()[:, None] - second.corners(), axis=2)
    return gaps.min(axis=1).max() < 1e-6


@given(boxes, st.permutations(range(3)))
def test_the_order_of_a_box_s_axes_does_not_matter(box, order):
    axes = np.eye(3)[:, order]
    axes[:, 0] *= np.linalg.det(axes)
    pose = rigid(rotation_about_z(box.yaw) @ axes, box.center)
    assert same_solid(upright_box(pose, xyz_message(make, np.take(box.size, order))), box)


@given(rotations, sizes)
def test_a_tilted_box_fits_tightly_in_its_upright_one(rotation, size):
    box = upright_box(rigid(rotation), xyz_message(make, size))
    corners = transformed(
        rigid(rotation_about_z(-box.yaw) @ rotation), Box((0, 0, 0), size).corners()
    )
    assert np.ptp(corners, axis=0) == pytest.approx(box.size)


@given(st.floats(-0.2, 1.1), st.floats(-0.2, 0.2))
def test_up_in_an_optical_frame_is_the_axis_that_the_boxes_share(pitch, roll):
    turn = np.tan((np.pi / 2 + pitch) / 2)
    camera = rigid(rotation_from_quaternion((-turn, 0, 0, 1)) @ rotation_about_z(roll))
    poses = np.array([inverted(camera) @ rigid(rotation_about_z(yaw)) for yaw in (0, 0.4, 0.9)])
    assert (camera @ upright_origin("eye_optical_frame", poses))[2, 2] == pytest.approx(1)


def test_one_leaning_box_does_not_tilt_the_world():
    leaning = rigid(rotation_from_quaternion((0.2, 0, 0, 1)))
    for poses in ([leaning], [leaning, np.eye(4)], [leaning, *[np.eye(4)] * 3]):
        assert upright_origin("map", np.array(poses)) == pytest.approx(np.eye(4))


@given(st.lists(boxes, max_size=4), rotations)
def test_boxes_and_evidence_survive_serialisation_in_any_frame(boxes, rotation):
    evidence = {"Mug": 0.25, "Tasse à café": 0.5}
    scene = Scene(
        tuple(SceneObject(box, id=i + 1, evidence=evidence) for i, box in enumerate(boxes))
    )
    place = Placement("eye", 5, rigid(rotation, (1, 2, 3)))
    kind = "vision_msgs/msg/Detection3DArray"
    message = TYPES.deserialize_cdr(
        TYPES.serialize_cdr(boxes_message(make, scene, place), kind), kind
    )
    read = scene_of_detections(message, poses_of(message), place.origin, None, False)
    assert len({it.id for it in read.objects}) == len(boxes)
    for found, box in zip(read.objects, boxes, strict=True):
        assert same_solid(found.box, box) and found.evidence == evidence


def test_a_detection_always_has_a_hypothesis_and_plain_numbers():
    box = Box(tuple(np.float32([1, 2, 3])), (1, 1, 1))
    named = SceneObject(box, label="Mug", score=np.float32(0.5), runners_up=(("Pen", 0.25),))
    message = labels_message(make, Scene((SceneObject(box), named)), MAP)
    ranked = [
        [(it.hypothesis.class_id, it.hypothesis.score) for it in d.results]
        for d in message.detections
    ]
    assert ranked == [[("unknown", 0.0)], [("Mug", 0.5), ("Pen", 0.25)]]
    assert type(ranked[1][0][1]) is type(message.detections[0].bbox.center.position.x) is float
    assert (message.header.stamp.sec, message.header.stamp.nanosec) == (3, 7)


def test_empty_and_repeated_ids_identify_nothing():
    message = boxes_message(make, Scene((SceneObject(Box((0, 0, 0), (1, 1, 1))),) * 4), MAP)
    for detection, identity in zip(message.detections, ["", "a", "a", "b"], strict=True):
        detection.id = identity
    scene = scene_of_detections(message, poses_of(message), np.eye(4), None, False)
    assert [it.id is None for it in scene.objects] == [True, True, True, False]


def test_too_many_boxes_are_refused():
    detections = [make("vision_msgs/Detection3D")] * (MOST_DETECTIONS + 1)
    with pytest.raises(InputError, match="more than"):
        poses_of(make("vision_msgs/Detection3DArray", detections=detections))
