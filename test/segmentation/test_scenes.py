"""Up, supports, walls, saliency and boxes, on scenes whose truth is known."""

import math

import numpy as np
import pytest

from spatial_context.geometry.algorithms.polygons import distance_outside
from spatial_context.geometry.cloud import Cloud
from spatial_context.geometry.rigid import rigid, rotation_about_z
from spatial_context.segmentation import SegmentationParameters, segment

ROOM = {"preset": "room"}
UP = (0.0, 0.0, 1.0)


def tilt(found, pose):
    return math.degrees(math.acos(min(found.parts.sensor_pose[2, :3] @ pose[2, :3], 1)))


def test_up_is_found_from_the_scene(desk, find):
    found = find(desk[0])
    assert tilt(found, desk[2]) < 0.5
    assert not found.parts.anchored


@pytest.mark.parametrize("pitch", [0.0, 0.15, 0.7, -0.3])
@pytest.mark.parametrize("organised", [True, False])
def test_a_wall_ahead_is_not_taken_for_the_floor(blocks, find, pitch, organised):
    blocks.wall(0)
    blocks.add((0, 0, 1.0), (0.5, 0.04, 0.4))
    points, _, pose = blocks.view((0, -1, 1.3), pitch, columns=320)
    found = find(points if organised else points.reshape(-1, 3))
    assert tilt(found, pose) < 2
    assert not any(support.floor for support in found.supports)
    assert found.parts.supports == ()


def test_a_table_seen_from_steeply_above_is_a_table(blocks, find):
    blocks.table()
    tin = blocks.add((0, 0, 0.75), (0.15, 0.1, 0.1))
    points, truth, pose = blocks.view((0, -0.25, 1.5), 1.25, columns=320)
    found = find(points)
    assert tilt(found, pose) < 1
    assert found.objects == (found.of(truth, tin),)


def test_a_pose_and_up_give_boxes_in_exactly_the_fixed_frame(desk, find):
    points, truth, pose, things = desk
    found = find(points, pose=pose, up=UP)
    assert found.parts.anchored
    assert np.array_equal(found.parts.sensor_pose, pose)
    keyboard = found.of(truth, *things["keyboard"]).box
    assert keyboard.center == pytest.approx((0, -0.15, 0.76), abs=0.01)
    assert keyboard.size == pytest.approx((0.44, 0.15, 0.02), abs=0.02)
    assert keyboard.yaw == pytest.approx(0.1, abs=0.03)


@pytest.mark.parametrize("yaw", [0.3, 2.0, 4.5])
def test_turning_the_fixed_frame_turns_the_boxes(desk, find, yaw):
    points, truth, pose, things = desk
    found = find(points, pose=rigid(rotation_about_z(yaw)) @ pose, up=UP)
    tin = found.of(truth, *things["tin"]).box
    assert tin.size == pytest.approx((0.12, 0.08, 0.1), abs=0.015)
    assert math.sin(tin.yaw - yaw - 0.6) == pytest.approx(0, abs=0.06)


def test_boxes_reach_down_to_what_they_stand_on(desk, find):
    points, truth, pose, things = desk
    found = find(points, pose=pose, up=UP)
    bottoms = {name: found.of(truth, *blocks).box.bottom for name, blocks in things.items()}
    assert bottoms == pytest.approx({**dict.fromkeys(things, 0.75), "carton": 0.8}, abs=0.012)


def test_stray_points_do_not_stretch_a_box(desk, find):
    points, truth, _, things = desk
    pixels = np.random.default_rng(0).choice(np.flatnonzero(truth == things["tin"][0]), 30)
    strayed = points.copy()
    strayed.reshape(-1, 3)[pixels] *= 0.9
    clean, box = (find(cloud).of(truth, *things["tin"]).box for cloud in (points, strayed))
    assert box.size == pytest.approx(clean.size, abs=0.01)


def test_only_what_the_view_cuts_off_is_truncated(desk, find):
    points, truth, _, things = desk
    edge = int(np.median(np.nonzero(truth == things["tin"][0])[1]))
    found = find(points[:, :edge])
    truncated = [thing for thing in found.objects if thing.truncated]
    assert truncated == [found.of(truth[:, :edge], *things["tin"])]


def test_each_thing_is_told_its_own_surface(blocks, find):
    blocks.floor(), blocks.wall(0.4), blocks.table()
    blocks.add((0.3, 0.27, 1.15), (0.9, 0.26, 0.02))
    low = blocks.add((-0.3, -0.1, 0.75), (0.15, 0.1, 0.15))
    high = blocks.add((0.3, 0.25, 1.17), (0.15, 0.1, 0.15))
    points, truth, pose = blocks.view((0, -1.5, 1.7), 0.5)
    found = find(points, pose=pose, up=UP)
    floor, table, shelf = supports = found.parts.supports
    assert [s.height for s in supports] == pytest.approx([0, 0.75, 1.17], abs=0.01)
    assert [s.floor for s in supports] == [True, False, False]
    assert (found.of(truth, low).support, found.of(truth, high).support) == (table.id, shelf.id)
    corners = np.array([(x, y) for x in (-0.75, 0.75) for y in (-0.4, 0.4)])
    assert np.abs(distance_outside(table.outline, corners)).max() < 0.06
    assert floor.id not in [thing.support for thing in found.objects]


def test_a_worktop_too_dark_to_see_is_known_by_its_front(blocks, find):
    blocks.floor(), blocks.wall(0.6)
    counter = blocks.add((0, 0.3, 0), (2, 0.6, 0.9))
    tin = blocks.add((0.2, 0.25, 0.9), (0.2, 0.15, 0.1))
    points, truth, pose = blocks.view((0, -1.7, 1.5), 0.5)
    points[(truth == counter) & (points @ pose[2, :3] + pose[2, 3] > 0.89)] = np.nan
    found = find(points, pose=pose, up=UP)
    assert [s.height for s in found.supports] == pytest.approx([0, 0.9], abs=0.03)
    assert found.objects == (found.of(truth, tin),)


def test_a_bare_room_has_no_things(blocks, find):
    blocks.floor(), blocks.wall(0.4), blocks.table()
    assert find(blocks.view(columns=320)[0]).objects == ()


@pytest.mark.parametrize("distance", [1.0, 2.0])
def test_a_monitor_flat_against_the_wall_is_a_thing(blocks, find, distance):
    blocks.floor(), blocks.wall(0.4), blocks.table()
    screen = blocks.add((0, 0.375, 0.85), (0.5, 0.05, 0.3))
    neck = blocks.add((0, 0.38, 0.75), (0.06, 0.03, 0.1))
    points, truth, _ = blocks.view((0, -0.88 * distance, 0.75 + 0.47 * distance), 0.5, noise=0.0015)
    found = find(points)
    assert found.objects == (found.of(truth, screen, neck),)


def test_monitors_side_by_side_are_no_wall(blocks, find):
    blocks.wall(0.4), blocks.table()
    screens = [blocks.add((x, 0.2, 0.85), (0.5, 0.04, 0.3)) for x in (-0.29, 0.29)]
    points, truth, _ = blocks.view()
    found = find(points)
    assert len({found.of(truth, screen).id for screen in screens}) == 2


def test_a_thing_is_whole_behind_what_hides_its_middle(blocks, find):
    blocks.table()
    behind = blocks.add((0, 0, 0.75), (0.35, 0.06, 0.1))
    front = blocks.add((0, -0.15, 0.75), (0.06, 0.05, 0.3))
    points, truth, _ = blocks.view()
    found = find(points)
    assert found.of(truth, behind) != found.of(truth, front)


@pytest.mark.parametrize("fused", [False, True])
def test_a_chair_is_whole_and_apart_from_the_table_it_is_under(blocks, find, fused):
    blocks.floor(), blocks.wall(2)
    table, chair = blocks.table(), blocks.chair(0.1, -0.3)
    points, truth = blocks.all_over(4000) if fused else blocks.view((1, -2.8, 1.3), 0.3)[:2]
    found = find(points, ROOM)
    seat = found.of(truth, *chair)
    on_table = found.ids[np.isin(truth, table)]
    assert np.mean((on_table > 0) & (on_table != seat.id)) > 0.8
    assert seat.box.bottom == pytest.approx(found.parts.supports[0].height)


def test_a_wall_is_not_salient_and_what_stands_before_it_is(desk):
    points, truth, _, things = desk
    segmentation = segment(Cloud(points), SegmentationParameters())
    percent = segmentation.spread(np.rint(100 * segmentation.parts.saliency))
    assert np.median(percent[truth == 2]) == 0
    assert np.median(percent[truth == things["tin"][0]]) == 100


def test_one_run_gives_furniture_what_is_on_it_and_what_hangs_above(blocks, find):
    floor, wall, table = blocks.floor(), blocks.wall(0.4), blocks.table()
    tin = blocks.add((0.3, -0.1, 0.75), (0.2, 0.15, 0.2))
    cupboard = blocks.add((-0.4, 0.25, 1.4), (0.7, 0.3, 0.5))
    points, truth, pose = blocks.view((0.4, -2.4, 1.4), 0.2)
    found = find(points, {"preset": "all"}, pose=pose, up=UP)
    wanted = found.of(truth, *table), found.of(truth, tin), found.of(truth, cupboard)
    assert len({one.id for one in wanted}) == len(found.objects) == 3
    assert found.ids[np.isin(truth, (floor, wall))].mean() < 0.02
    assert found.supports[wanted[1].support - 1].object == wanted[0].id
    for preset, thing in (("room", wanted[0]), ("desk", wanted[1])):
        part = find(points, {"preset": preset}, pose=pose, up=UP)
        assert [one.box for one in part.objects] == [thing.box]


def test_parts_are_consistent_and_stay_small_enough_for_a_message(blocks, find):
    blocks.wall(0.4)
    parts = find(blocks.view((0, -1, 1.3), 0)[0]).parts
    assert 500 < len(parts.points) == parts.starts[-1] < 2000
    assert parts.sizes.min() > 0
    assert np.linalg.norm(parts.normals, axis=1) == pytest.approx(1, abs=1e-3)
