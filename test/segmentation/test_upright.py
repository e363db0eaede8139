"""Up is found without a prior, and a prior is kept, corrected or overturned as the scene says."""

import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from spatial_context.discovery import DiscoveryParameters
from spatial_context.formats.scans import find_recordings
from spatial_context.geometry.cloud import Cloud
from spatial_context.geometry.rigid import rigid, rotation_about_z, transformed
from spatial_context.pipeline import detect
from spatial_context.segmentation import SegmentationParameters, segment
from spatial_context.settings import Settings
from spatial_context.simulation import Camera, fused_room
from spatial_context.simulation.scenarios import desk_setups, office_setups

UP = (0.0, 0.0, 1.0)
CAMERA = Camera(240, 180)


def parts_of(points, **known):
    return segment(Cloud(points, **known), SegmentationParameters()).parts


def error(parts, up):
    return math.degrees(math.acos(min(parts.sensor_pose[2, :3] @ up, 1)))


def kinds(parts):
    return [note.partition(":")[0] for note in parts.notes]


def turned(axis, degrees):
    return rigid(Rotation.from_euler(axis, degrees, degrees=True).as_matrix())


def view(setup):
    frame = CAMERA.read(setup)
    return CAMERA.labelled(setup, frame).cloud.points, frame.pose


@pytest.fixture(scope="module")
def desks():
    return [view(setup) for setup in desk_setups(1000, 3)]


@pytest.fixture(scope="module")
def room():
    return fused_room(1000, 40_000).cloud.points


@settings(max_examples=20)
@given(st.integers(0, 2), st.floats(-180, 180))
def test_any_roll_is_recovered(desks, number, roll):
    points, pose = desks[number]
    turn = turned("z", roll)
    parts = parts_of(transformed(turn, points).reshape(-1, 3))
    assert error(parts, turn[:3, :3] @ pose[2, :3]) < 1.5


@pytest.mark.parametrize("quarters", [1, 2, 3])
def test_an_image_on_its_side_or_upside_down_is_recovered_and_told(desks, quarters):
    points, pose = desks[0]
    turn = turned("z", -90 * quarters)
    parts = parts_of(transformed(turn, np.rot90(points, quarters)))
    assert error(parts, turn[:3, :3] @ pose[2, :3]) < 1.5
    assert kinds(parts) == ["Up found from the scene"]


@pytest.mark.parametrize("pitch", [70, 90, 100])
def test_a_view_from_above_is_no_wall(blocks, pitch):
    blocks.add((0, 0, 0), (3, 3, 0.1))
    for x, y, size in [(-0.2, 0, (0.2, 0.14, 0.04)), (0.1, 0.15, (0.12, 0.08, 0.1))]:
        blocks.add((x, y, 0.1), size, x)
    points, _, pose = blocks.view((0, 0, 1.0), math.radians(pitch), columns=240)
    assert error(parts_of(points), pose[2, :3]) < 1


@pytest.mark.parametrize("up", np.vstack([np.eye(3), -np.eye(3)]).tolist())
def test_a_room_saved_along_any_axis_is_as_if_that_were_given(room, up):
    axis = np.flatnonzero(up)[0]
    points = np.roll(room, axis + 1, axis=1) * np.float32(sum(up))
    found = parts_of(points)
    assert found.sensor_pose == pytest.approx(parts_of(points, up=tuple(up)).sensor_pose)
    assert bool(found.notes) == (tuple(up) != UP)


def test_a_drawn_table_with_y_up_is_no_view_from_beneath(blocks):
    blocks.add((0, 0, 0.72), (1.2, 0.7, 0.03))
    for x in (-0.3, 0.0, 0.3):
        blocks.add((x, x / 2, 0.75), (0.15, 0.1, 0.1))
    points, _ = blocks.all_over(40_000)
    assert error(parts_of(np.roll(points, -1, axis=1)), (0, 1, 0)) < 0.1


@pytest.mark.parametrize("degrees", [360, 180])
def test_a_spinning_laser_with_a_row_for_each_bearing_has_z_up(degrees):
    setup = next(office_setups(1000, 4))
    bearings, rises = np.radians(np.mgrid[0:degrees:0.4, -15:16:2])
    rays = (
        np.dstack([np.cos(bearings), -np.sin(bearings), np.tan(rises)]) * np.cos(rises)[..., None]
    )
    ranges = setup.world.cast((setup.motion.x, setup.motion.y, 0.6), rays.reshape(-1, 3)).distances
    parts = parts_of(rays * ranges.reshape(-1, 16, 1))
    assert error(parts, UP) < 1
    assert not parts.notes


@pytest.mark.parametrize(("axis", "degrees"), [("x", 6), ("x", -12), ("z", 12), ("x", 25)])
def test_a_tilted_mount_is_corrected_about_the_sensor(desks, axis, degrees):
    points, pose = desks[1]
    parts = parts_of(points, pose=pose @ turned(axis, degrees), up=UP)
    assert error(parts, pose[2, :3]) < 1
    assert parts.anchored and parts.sensor_pose[:3, 3] == pytest.approx(pose[:3, 3])
    assert kinds(parts) == ["Up corrected"]


def test_the_note_gives_the_disagreement(desks):
    points, pose = desks[0]
    assert "12°" in parts_of(points, pose=pose @ turned("x", 12), up=UP).notes[0]


@pytest.mark.parametrize(("axis", "degrees"), [("z", 180), ("z", 90), ("x", 90), ("x", 180)])
def test_a_pose_with_other_axes_is_overturned_and_anchors_nothing(desks, axis, degrees):
    points, pose = desks[0]
    parts = parts_of(points, pose=pose @ turned(axis, degrees), up=UP)
    assert error(parts, pose[2, :3]) < 1.5
    assert not parts.anchored
    assert kinds(parts) == ["Up overturned"]


def test_a_right_pose_stands_wherever_the_camera_looks():
    random = np.random.default_rng(0)
    for setup in office_setups(1000, 24):
        points, pose = view(replace(setup, pitch=random.uniform(-1.5, 1.5), pan=random.normal()))
        roll = rigid(rotation_about_z(random.choice([0, math.pi / 2, math.pi])))
        parts = parts_of(transformed(roll, points), pose=pose @ roll.T, up=UP)
        assert np.array_equal(parts.sensor_pose, pose @ roll.T)
        assert not parts.notes or not len(parts)


def test_a_ramp_beside_a_strip_of_floor_leaves_a_right_pose(blocks):
    blocks.floor()
    blocks.add((0, 0.3, 0), (1.5, 3, 0.3))
    place, half = blocks.blocks[-1]
    blocks.blocks[-1] = place @ turned("x", 8), half
    points, truth, pose = blocks.view(pitch=0.9, columns=240)
    assert (truth == 2).mean() > 0.7
    assert np.array_equal(parts_of(points, pose=pose, up=UP).sensor_pose, pose)


def test_a_wall_close_beside_a_real_camera_is_no_table(real_data):
    for scan in find_recordings([str(real_data / "bags")])[0].scans():
        assert error(parts_of(scan.load().points), (0, -1, 0)) < 10


def test_dropping_a_hundredth_of_the_points_barely_moves_up(desks):
    for points, _ in desks:
        dropped = np.random.default_rng(0).random(points.shape[:2]) < 0.01
        fewer = parts_of(np.where(dropped[..., None], np.nan, points))
        assert error(fewer, parts_of(points).sensor_pose[2, :3]) < 0.25


@pytest.mark.parametrize("scale", [5, 0.02])
def test_a_wrong_depth_scale_is_told(desks, scale):
    notes = parts_of(desks[0][0] * scale).notes
    assert any("--depth-scale" in note for note in notes)


@pytest.mark.parametrize(
    ("scene", "preset", "kind"),
    [
        ("nothing", "all", "No readings"),
        ("strays", "all", "No surfaces"),
        ("wall", "all", "No objects, and no level surface"),
        ("floor", "desk", "No objects, and no table"),
        ("floor", "room", "No objects"),
    ],
)
def test_an_empty_scan_says_why(blocks, scene, preset, kind):
    blocks.floor() if scene == "floor" else blocks.wall(0)
    points = blocks.view(pitch=0.6 * (scene == "floor"), columns=160)[0]
    points = {"nothing": points * np.nan, "strays": points[::60, ::60]}.get(scene, points)
    strict = DiscoveryParameters(min_objectness=1.0)
    found = detect(Cloud(points), Settings(SegmentationParameters(preset=preset), strict))
    assert not found.grouping.objects
    assert kinds(found.parts)[-1] == kind
