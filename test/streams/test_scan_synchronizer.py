"""Pairing scans with their transform, CameraInfo and colour."""

import pickle
from itertools import pairwise
from types import SimpleNamespace as Message

import numpy as np
import pytest

from spatial_context.formats.read_options import ReadOptions
from spatial_context.formats.ros.result_messages import cloud_message, header_message
from spatial_context.formats.ros.sensor_messages import SECOND
from spatial_context.streams.scan_synchronizer import ScanSynchronizer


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


def link(synchronizer, parent, child, second=None, x=0):
    stamp = round((second or 0) * SECOND)
    synchronizer.transforms.add(
        parent, child, stamp, (x, 0, 0), (0, 0, 0, 1), static=second is None
    )


def test_without_tf_nothing_waits_and_up_is_left_to_the_scene():
    synchronizer = ScanSynchronizer(ReadOptions())
    synchronizer.add("points", points(1), now=0)
    (scan,) = synchronizer.release(0)
    cloud = scan.decode()
    assert (scan.frame, cloud.pose, cloud.up, cloud.stamp) == ("camera", None, None, SECOND)


def test_a_cloud_is_held_for_its_transform_and_later_ones_stay_behind_it():
    synchronizer = ScanSynchronizer(ReadOptions(fixed_frame="/map"))
    link(synchronizer, "map", "camera", 1, x=10)
    synchronizer.add("points", points(2, "/camera"), now=0)
    synchronizer.add("points", points(3), now=0.1)
    assert synchronizer.release(0.2) == []
    link(synchronizer, "map", "camera", 3, x=30)
    clouds = [scan.decode() for scan in synchronizer.release(0.3)]
    assert [(cloud.pose[0, 3], cloud.up) for cloud in clouds] == [(20, (0, 0, 1)), (30, (0, 0, 1))]


def test_a_transform_that_never_comes_is_explained():
    synchronizer = ScanSynchronizer(ReadOptions(fixed_frame="map"))
    link(synchronizer, "base_link", "camera")
    synchronizer.add("points", points(1), now=0)
    (error,) = synchronizer.release(0.5)
    assert str(error) == "no transform from 'camera' to 'map'; known frames: base_link, camera"
    assert not synchronizer.held


def test_what_is_held_is_bounded_even_if_the_clock_stands_still():
    synchronizer = ScanSynchronizer(ReadOptions(fixed_frame="map"))
    for second in range(1, 500):
        synchronizer.add("points", points(second), now=0)
        synchronizer.release(0)
    assert len(synchronizer.held) < 100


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
    synchronizer, frames = ScanSynchronizer(ReadOptions()), chain.split()
    link(synchronizer, "world", "another/odom")
    for parent, child in pairwise(frames):
        link(synchronizer, parent, child)
    synchronizer.add("points", points(1), now=0)
    (scan,) = synchronizer.release(1)
    assert (scan.frame, scan.pose is None) == (chosen, chosen == "camera")


def test_only_the_first_cloud_waits_for_a_world_frame_and_a_late_one_restarts():
    synchronizer = ScanSynchronizer(ReadOptions())
    synchronizer.expect({"/tf"})
    synchronizer.add("points", points(1), now=0)
    assert synchronizer.release(0.4) == []
    synchronizer.add("points", points(2), now=0.5)
    first, second = synchronizer.release(0.5)
    assert first.frame == second.frame == "camera" and first.epoch == second.epoch
    link(synchronizer, "odom", "camera")
    synchronizer.add("points", points(3), now=1)
    (scan,) = synchronizer.release(1)
    assert scan.frame == scan.decode().frame == "odom" and scan.epoch != first.epoch


def test_a_looping_bag_restarts_and_never_uses_the_last_loops_poses():
    synchronizer = ScanSynchronizer(ReadOptions(fixed_frame="odom"))
    for second in (1, 5):
        link(synchronizer, "odom", "camera", second, x=1)
    synchronizer.add("points", points(5), now=0)
    (first,) = synchronizer.release(0)
    synchronizer.add("points", points(2), now=1)
    assert synchronizer.release(1) == []
    link(synchronizer, "odom", "camera", 2, x=7)
    (scan,) = synchronizer.release(1)
    assert scan.epoch != first.epoch and scan.pose[0, 3] == 7


def test_depth_waits_for_camera_info_and_decodes_in_another_process():
    synchronizer = ScanSynchronizer(ReadOptions())
    synchronizer.add("depth", depth(1), now=0)
    synchronizer.add("depth", depth(2), now=0.4)
    (error,) = synchronizer.release(0.5)
    assert "CameraInfo" in str(error)
    synchronizer.add("camera_info", info(), now=0)
    (scan,) = synchronizer.release(0.6)
    assert pickle.loads(pickle.dumps(scan)).decode().points.tolist() == [[[0, 0, 1], [2, 0, 2]]]


def test_depth_gets_the_colour_of_its_own_moment_and_lens():
    synchronizer = ScanSynchronizer(ReadOptions())
    synchronizer.add("camera_info", info(), now=0)
    synchronizer.add("color", color(0.97, 1), now=0)
    synchronizer.add("depth", depth(1), now=0)
    assert synchronizer.release(0) == []
    synchronizer.add("color", color(1.005, 2), now=0)
    synchronizer.add("color", color(2, 3, frame="other_lens"), now=0)
    synchronizer.add("depth", depth(2), now=0)
    matched, unregistered = (scan.decode().colors for scan in synchronizer.release(1))
    assert (matched == 2).all() and unregistered is None


def test_colour_that_stops_delays_one_image_only():
    synchronizer = ScanSynchronizer(ReadOptions())
    synchronizer.add("camera_info", info(), now=0)
    synchronizer.add("color", color(1, 1), now=0)
    synchronizer.add("depth", depth(2), now=0)
    assert len(synchronizer.release(0.5)) == 1
    synchronizer.add("depth", depth(3), now=1)
    assert len(synchronizer.release(1)) == 1


@pytest.mark.parametrize("posed", [False, True])
def test_late_clouds_and_a_second_camera_that_lags_restart_nothing(posed):
    synchronizer = ScanSynchronizer(ReadOptions())
    for frame in ("left", "right") * posed:
        link(synchronizer, "map", frame)
    for second, frame in [(9, "left"), (8.99, "left"), (6, "right"), (10, "left"), (7, "right")]:
        synchronizer.add("points", points(second, frame), now=0)
    assert [it.epoch for it in synchronizer.release(0)] == [synchronizer.timeline.epoch] * 5


def test_each_camera_on_a_topic_gets_its_own_camera_info_and_colour():
    synchronizer = ScanSynchronizer(ReadOptions())
    synchronizer.add("camera_info", info("left", 1), now=0)
    synchronizer.add("depth", depth(1, "right"), now=0)
    synchronizer.add("depth", depth(1, "left"), now=0)
    assert synchronizer.release(0) == []
    synchronizer.add("camera_info", info("right", 2), now=0)
    synchronizer.add("color", color(1.001, 7, "left"), now=0)
    synchronizer.add("color", color(1, 9, "right"), now=0)
    clouds = [scan.decode() for scan in synchronizer.release(0.1)]
    assert [(it.points[0, 1, 0], it.colors.max()) for it in clouds] == [(1, 9), (2, 7)]


def test_a_camera_info_in_another_frame_serves_one_camera_only():
    synchronizer = ScanSynchronizer(ReadOptions())
    synchronizer.add("camera_info", info("camera_link"), now=0)
    synchronizer.add("depth", depth(1), now=0)
    assert len(synchronizer.release(0.5)) == 1
    synchronizer.add("depth", depth(2), now=1)
    synchronizer.add("depth", depth(2, "other"), now=1)
    assert synchronizer.release(1)[0].stamp == 2 * SECOND
    assert "in 'other', only for 'camera_link'" in str(synchronizer.release(2)[0])


def test_the_first_cloud_waits_for_the_map_and_a_stopped_localiser_delays_one_only():
    synchronizer = ScanSynchronizer(ReadOptions())
    for second in (1, 1.1):
        link(synchronizer, "odom", "camera", second, x=1)
    synchronizer.add("points", points(1), now=0)
    assert synchronizer.release(0) == []
    link(synchronizer, "map", "odom", 1.05, x=10)
    assert [(it.frame, it.pose[0, 3]) for it in synchronizer.release(0)] == [("map", 11)]
    for second, wait in ((5, 0.5), (6, 0)):
        link(synchronizer, "odom", "camera", second, x=second)
        synchronizer.add("points", points(second), now=second)
        assert synchronizer.release(second + wait)[0].pose[0, 3] == 10 + second


@pytest.mark.parametrize("pitch", [0, 0.6, 1.2])
def test_images_stamped_with_the_camera_s_body_frame_are_placed_ahead_of_it(pitch):
    synchronizer = ScanSynchronizer(ReadOptions())
    down = (0, np.sin(pitch / 2), 0, np.cos(pitch / 2))
    synchronizer.transforms.add("map", "camera", 0, (0, 0, 0), down, static=True)
    synchronizer.add("camera_info", info(), now=0)
    across, below = np.meshgrid(np.linspace(0, 1, 30), np.linspace(0, 1, 20))
    optical = np.dstack([across, below, np.ones_like(below)])
    synchronizer.add("depth", depth(1), now=0)
    for cloud in (optical, optical[..., [2, 0, 1]] * (1, -1, -1)):
        synchronizer.add(
            "points", cloud_message(make, header_message(make, "camera", SECOND), cloud), 0
        )
    scans = synchronizer.release(0)
    for cloud in (scan.decode() for scan in scans):
        ahead = cloud.pose[:3, :3] @ cloud.points[0, 0]
        assert ahead == pytest.approx([np.cos(pitch), 0, -np.sin(pitch)], abs=1e-6)
    assert [len(scan.notes) for scan in scans] == [1, 1, 0]
