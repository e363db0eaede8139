"""Pairing scans with their transform, CameraInfo and colour."""

import pickle
from itertools import pairwise
from types import SimpleNamespace as Message

import numpy as np
import pytest

from spatial_context.formats.ros.result_messages import cloud_message, header_message
from spatial_context.formats.ros.sensor_messages import SECOND
from spatial_context.streams.intake import Intake


def make(_kind, /, **fields):
    return Message(is_bigendian=False, **fields)


def points(second, frame="camera"):
    return cloud_message(make, header_message(make, frame, round(second * SECOND)), np.ones((2, 3)))


def image(second, pixels, encoding, frame="camera"):
    header = header_message(make, frame, round(second * SECOND))
    return make(
        "", header=header, height=1, width=2, step=0, encoding=encoding, data=pixels.tobytes()
    )


def depth(second, frame="camera"):
    return image(second, np.uint16([1000, 2000]), "16UC1", frame)


def color(second, shade, frame="camera"):
    return image(second, np.full(6, shade, np.uint8), "rgb8", frame)


def info(frame="camera", focal=1):
    return Message(
        header=header_message(make, frame, 0),
        height=1,
        width=2,
        k=[focal, 0, 0, 0, focal, 0, 0, 0, 1],
        p=[0] * 12,
        d=[],
        distortion_model="",
        roi=Message(x_offset=0, y_offset=0, width=0, height=0),
    )


def link(intake, parent, child, second=None, x=0):
    stamp = round((second or 0) * SECOND)
    intake.transforms.add(parent, child, stamp, (x, 0, 0), (0, 0, 0, 1), static=second is None)


def test_without_tf_nothing_waits_and_up_is_left_to_the_scene():
    intake = Intake()
    intake.add_points(points(1), now=0)
    (arrival,) = intake.release(0)
    cloud = arrival.decode()
    assert (arrival.frame, cloud.pose, cloud.up, cloud.stamp) == ("camera", None, None, SECOND)


def test_a_cloud_is_held_for_its_transform_and_later_ones_stay_behind_it():
    intake = Intake("/map")
    link(intake, "map", "camera", 1, x=10)
    intake.add_points(points(2, "/camera"), now=0)
    intake.add_points(points(3), now=0.1)
    assert intake.release(0.2) == []
    link(intake, "map", "camera", 3, x=30)
    clouds = [arrival.decode() for arrival in intake.release(0.3)]
    assert [(cloud.pose[0, 3], cloud.up) for cloud in clouds] == [(20, (0, 0, 1)), (30, (0, 0, 1))]


def test_a_transform_that_never_comes_is_explained():
    intake = Intake("map")
    link(intake, "base_link", "camera")
    intake.add_points(points(1), now=0)
    (error,) = intake.release(0.5)
    assert str(error) == "no transform from 'camera' to 'map'; known frames: base_link, camera"
    assert not intake.held


def test_what_is_held_is_bounded_even_if_the_clock_stands_still():
    intake = Intake("map")
    for second in range(1, 500):
        intake.add_points(points(second), now=0)
        intake.release(0)
    assert len(intake.held) < 100


@pytest.mark.parametrize(
    ("chain", "chosen"),
    [
        ("map odom base_link camera", "map"),
        ("world odom base_link camera", "odom"),
        ("map base_link camera", "map"),
        ("base_footprint base_link camera", "base_footprint"),
        ("world one/odom camera", "one/odom"),
        ("camera_link camera", "camera"),
    ],
)
def test_the_automatic_fixed_frame_is_an_upright_one(chain, chosen):
    intake, frames = Intake(), chain.split()
    link(intake, "world", "another/odom")
    for parent, child in pairwise(frames):
        link(intake, parent, child)
    intake.add_points(points(1), now=0)
    (arrival,) = intake.release(1)
    assert (arrival.frame, arrival.pose is None) == (chosen, chosen == "camera")


def test_only_the_first_cloud_waits_for_a_world_frame_and_a_late_one_restarts():
    intake = Intake()
    intake.fixed_frame.expects_tf = True
    intake.add_points(points(1), now=0)
    assert intake.release(0.4) == []
    intake.add_points(points(2), now=0.5)
    first, second = intake.release(0.5)
    assert first.frame == second.frame == "camera" and first.epoch == second.epoch
    link(intake, "odom", "camera")
    intake.add_points(points(3), now=1)
    (arrival,) = intake.release(1)
    assert arrival.frame == arrival.decode().frame == "odom" and arrival.epoch != first.epoch


def test_a_looping_bag_restarts_and_never_uses_the_last_loops_poses():
    intake = Intake("odom")
    for second in (1, 5):
        link(intake, "odom", "camera", second, x=1)
    intake.add_points(points(5), now=0)
    (first,) = intake.release(0)
    intake.add_points(points(2), now=1)
    assert intake.release(1) == []
    link(intake, "odom", "camera", 2, x=7)
    (arrival,) = intake.release(1)
    assert arrival.epoch != first.epoch and arrival.pose[0, 3] == 7


def test_depth_waits_for_camera_info_and_decodes_in_another_process():
    intake = Intake()
    intake.add_depth(depth(1), now=0)
    intake.add_depth(depth(2), now=0.4)
    (error,) = intake.release(0.5)
    assert "CameraInfo" in str(error)
    intake.calibrations.add(info(), True)
    (arrival,) = intake.release(0.6)
    assert pickle.loads(pickle.dumps(arrival)).decode().points.tolist() == [[[0, 0, 1], [2, 0, 2]]]


def test_depth_gets_the_colour_of_its_own_moment_and_lens():
    intake = Intake()
    intake.calibrations.add(info(), True)
    intake.colors.add(color(0.97, 1))
    intake.add_depth(depth(1), now=0)
    assert intake.release(0) == []
    intake.colors.add(color(1.005, 2))
    intake.colors.add(color(2, 3, frame="other_lens"))
    intake.add_depth(depth(2), now=0)
    matched, unregistered = (arrival.decode().colors for arrival in intake.release(1))
    assert (matched == 2).all() and unregistered is None


def test_colour_that_stops_delays_one_image_only():
    intake = Intake()
    intake.calibrations.add(info(), True)
    intake.colors.add(color(1, 1))
    intake.add_depth(depth(2), now=0)
    assert len(intake.release(0.5)) == 1
    intake.add_depth(depth(3), now=1)
    assert len(intake.release(1)) == 1


@pytest.mark.parametrize("posed", [False, True])
def test_late_clouds_and_a_second_camera_that_lags_restart_nothing(posed):
    intake = Intake()
    for frame in ("left", "right") * posed:
        link(intake, "map", frame)
    for second, frame in [(9, "left"), (8.99, "left"), (6, "right"), (10, "left"), (7, "right")]:
        intake.add_points(points(second, frame), now=0)
    assert [it.epoch for it in intake.release(0)] == [intake.timeline.epoch] * 5


def test_each_camera_on_a_topic_gets_its_own_camera_info_and_colour():
    intake = Intake()
    intake.calibrations.add(info("left", 1), True)
    intake.add_depth(depth(1, "right"), now=0)
    intake.add_depth(depth(1, "left"), now=0)
    assert intake.release(0) == []
    intake.calibrations.add(info("right", 2), True)
    intake.colors.add(color(1.001, 7, "left"))
    intake.colors.add(color(1, 9, "right"))
    clouds = [arrival.decode() for arrival in intake.release(0.1)]
    assert [(it.points[0, 1, 0], it.colors.max()) for it in clouds] == [(1, 9), (2, 7)]


def test_a_camera_info_in_another_frame_serves_one_camera_only():
    intake = Intake()
    intake.calibrations.add(info("camera_link"), True)
    intake.add_depth(depth(1), now=0)
    assert len(intake.release(0.5)) == 1
    intake.add_depth(depth(2), now=1)
    intake.add_depth(depth(2, "other"), now=1)
    assert intake.release(1)[0].stamp == 2 * SECOND
    assert "in 'other', only for 'camera_link'" in str(intake.release(2)[0])


def test_the_first_cloud_waits_for_the_map_and_a_stopped_localiser_delays_one_only():
    intake = Intake()
    for second in (1, 1.1):
        link(intake, "odom", "camera", second, x=1)
    intake.add_points(points(1), now=0)
    assert intake.release(0) == []
    link(intake, "map", "odom", 1.05, x=10)
    assert [(it.frame, it.pose[0, 3]) for it in intake.release(0)] == [("map", 11)]
    for second, wait in ((5, 0.5), (6, 0)):
        link(intake, "odom", "camera", second, x=second)
        intake.add_points(points(second), now=second)
        assert intake.release(second + wait)[0].pose[0, 3] == 10 + second


@pytest.mark.parametrize("pitch", [0, 0.6, 1.2])
def test_images_stamped_with_the_camera_s_body_frame_are_placed_ahead_of_it(pitch):
    intake, down = Intake(), (0, np.sin(pitch / 2), 0, np.cos(pitch / 2))
    intake.transforms.add("map", "camera", 0, (0, 0, 0), down, static=True)
    intake.calibrations.add(info(), True)
    across, below = np.meshgrid(np.linspace(0, 1, 30), np.linspace(0, 1, 20))
    optical = np.dstack([across, below, np.ones_like(below)])
    intake.add_depth(depth(1), now=0)
    for cloud in (optical, optical[..., [2, 0, 1]] * (1, -1, -1)):
        intake.add_points(cloud_message(make, header_message(make, "camera", SECOND), cloud), 0)
    arrivals = intake.release(0)
    for cloud in (arrival.decode() for arrival in arrivals):
        ahead = cloud.pose[:3, :3] @ cloud.points[0, 0]
        assert ahead == pytest.approx([np.cos(pitch), 0, -np.sin(pitch)], abs=1e-6)
    assert [len(arrival.notes) for arrival in arrivals] == [1, 1, 0]
