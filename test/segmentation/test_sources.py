"""One desk gives the same things, however its points arrive."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spatial_context.errors import InputError
from spatial_context.evaluation.matching import match_points
from spatial_context.geometry.cloud import MAX_POINTS, Cloud
from spatial_context.geometry.rigid import rigid, rotation_from_quaternion, transformed
from spatial_context.segmentation import SegmentationParameters, segment, spreading
from spatial_context.segmentation.sampling import organised
from spatial_context.simulation import fused_room
from spatial_context.simulation.mesh_tables import mesh_tables


def assert_finds_all(found, truth, things):
    assert len({found.of(truth, *blocks).id for blocks in things.values()}) == len(things)
    assert len(found.objects) == len(things)


def assert_finds_most(found, truth, things):
    """Without a viewpoint, a stack may be one thing, and a stand one of its own."""
    for name in ("monitor", "keyboard", "tin"):
        assert found.of(truth, *things[name])
    assert abs(len(found.objects) - len(things)) <= 1


def shuffled(points, truth):
    order = np.random.default_rng(0).permutation(np.flatnonzero(truth))
    return points.reshape(-1, 3)[order], truth.ravel()[order]


def test_an_organised_cloud(desk, find):
    points, truth, _, things = desk
    assert_finds_all(find(points), truth, things)


def test_a_quarter_of_the_pixels(desk, find):
    points, truth, _, things = desk
    assert_finds_all(find(points[::2, ::2]), truth[::2, ::2], things)


def test_shuffled_points_each_given_twice(desk, find):
    points, truth = shuffled(*desk[:2])
    assert_finds_all(find(np.tile(points, (2, 1))), np.tile(truth, 2), desk[3])


def test_a_camera_that_looks_along_minus_z(desk, find):
    points, truth = shuffled(*desk[:2])
    assert_finds_all(find(points * (1, -1, -1)), truth, desk[3])


@settings(max_examples=8)
@given(
    st.tuples(*[st.floats(-1, 1)] * 4).filter(lambda q: np.linalg.norm(q) > 0.1),
    st.tuples(*[st.floats(-5, 5)] * 3),
)
def test_an_organised_cloud_in_any_frame(desk, find, quaternion, translation):
    points, truth, pose, things = desk
    moved = rigid(rotation_from_quaternion(quaternion), translation)
    up = moved[:3, :3] @ pose[2, :3]
    assert_finds_all(find(transformed(moved, points), up=tuple(up)), truth, things)


@pytest.mark.parametrize(
    "offset", [(2, -3, 0), (0, 150, 0), (5, 5, 30), (5, 5, -30), (600_000, 5_400_000, 300)]
)
@pytest.mark.parametrize("organised", [True, False])
def test_map_coordinates(desk, find, offset, organised):
    points, truth, pose, things = desk
    if not organised:
        points, truth = shuffled(points, truth)
    found = find(transformed(pose, points) + offset)
    (assert_finds_all if organised else assert_finds_most)(found, truth, things)
    upright_tin = transformed(found.parts.sensor_pose, np.add((0.42, -0.05, 0.8), offset))
    assert found.of(truth, *things["tin"]).box.center == pytest.approx(upright_tin, abs=0.02)


@pytest.mark.parametrize("height", [4, 7, -8])
def test_a_room_on_another_storey_is_not_taken_for_a_cameras_view(find, height):
    points = fused_room(1, 100_000).cloud.points + np.array([1, 2, height])
    found = find(points, {"preset": "room"})
    assert found.parts.sensor_pose[2, 2] > 0.999
    assert len(found.objects) > 10


def test_shuffled_points_of_a_camera_far_from_the_origin(desk, find):
    points, truth = shuffled(*desk[:2])
    assert_finds_most(find(points + np.array([500_000.0, 6_500_000, 100])), truth, desk[3])


def test_a_fused_scan_with_no_viewpoint(blocks, find):
    blocks.add((0, 0, 0.72), (1.2, 0.8, 0.03))
    things = {x: [blocks.add((x, 0, 0.75), (0.15, 0.1, 0.2), x)] for x in (-0.3, 0.2)}
    points, truth = blocks.all_over(60_000)
    assert_finds_all(find(points), truth, things)


def test_things_on_a_drawn_table_stand_on_its_top_and_not_its_underside(find):
    right = []
    for scan in mesh_tables(1000, 4):
        found = find(scan.cloud.points, {"preset": "all"}, up=(0, 0, 1))
        heights = {
            true: found.objects[id_ - 1].box.size[2]
            for id_, true in match_points(found.ids, scan).items()
        }
        right += [
            abs(heights.get(it.id, 0) - it.box.size[2]) < 0.01 for it in scan.scene.objects[1:]
        ]
    assert np.mean(right) > 0.85


def test_every_memory_layout_gives_the_same_from_one_compiled_kernel(desk, find):
    points = desk[0]
    padded = np.zeros((*points.shape[:2], 8), np.float32)
    padded[..., :3] = points
    padded.flags.writeable = False
    expected = find(points).ids
    for same in (padded[..., :3], points.astype(np.float64), np.asfortranarray(points)):
        assert np.array_equal(find(same).ids, expected)
    assert len(organised._pool_blocks.signatures) == len(spreading._spread.signatures) == 1


@pytest.mark.parametrize("nothing", [0.0, np.nan, np.inf])
def test_pixels_without_a_return_have_no_object(desk, find, nothing):
    points, truth, _, things = desk
    missing = np.random.default_rng(0).random(truth.shape) < 0.1
    found = find(np.where(missing[..., None], np.float32(nothing), points))
    assert not found.ids[missing].any()
    assert_finds_all(found, truth * ~missing, things)


@pytest.mark.parametrize("moved", [False, True])
def test_one_point_a_kilometre_away_changes_nothing(desk, find, moved):
    points, truth = shuffled(*desk[:2])
    points = transformed(desk[2], points) if moved else points
    points[0] = (1000, 0, 0)
    found = find(points)
    assert found.ids[0] == 0
    assert_finds_all(found, truth, desk[3])


def test_maximum_range_returns_are_no_surface(blocks, find):
    blocks.floor()
    bin_ = blocks.add((0, 1, 0), (0.3, 0.3, 0.45), 0.5)
    points, truth, _ = blocks.view(pitch=0.2, columns=320)
    down, across = np.nonzero(truth == 0)
    rays = np.column_stack([across - 160, down - 120, np.full(len(down), 262)])
    points[truth == 0] = 8 * rays / np.linalg.norm(rays, axis=1, keepdims=True)
    found = find(points, {"preset": "room", "saliency": "none"})
    assert found.objects == (found.of(truth, bin_),)
    assert np.linalg.norm(found.parts.points, axis=1).max() < 7


RANDOM = np.random.default_rng(0)
DEGENERATE = {
    "empty": np.empty((0, 3)),
    "empty image": np.empty((0, 640, 3)),
    "no returns": np.full((48, 64, 3), np.nan),
    "one point": np.ones((1, 3)),
    "three points": np.eye(3),
    "all equal": np.ones((50_000, 3)),
    "an image of equal points": np.ones((120, 160, 3)),
    "a ray": np.linspace((0, 0, 1), (0, 0, 3), 5000),
    "a level plane": RANDOM.random((20_000, 3)) * (2, 2, 0),
    "a plane ahead": RANDOM.uniform(-1, 1, (20_000, 3)) * (1, 1, 0) + (0, 0, 2),
    "scattered strays": RANDOM.uniform(-20, 20, (40, 3)),
}


@pytest.mark.parametrize("saliency", ["adapted", "published"])
@pytest.mark.parametrize("preset", ["desk", "room"])
@pytest.mark.parametrize("name", DEGENERATE)
@pytest.mark.filterwarnings("error")
def test_a_cloud_with_nothing_in_it_gives_an_empty_scene(find, name, preset, saliency):
    found = find(DEGENERATE[name], {"preset": preset, "saliency": saliency})
    assert found.objects == ()
    assert found.ids.shape == DEGENERATE[name].shape[:-1]
    assert not found.ids.any()


def test_a_cloud_without_readings_keeps_its_frame():
    cloud = Cloud(np.full((20, 20, 3), np.nan), frame="map")
    assert segment(cloud, SegmentationParameters()).parts.frame == "map"


@given(st.integers(0, 3000), st.floats(0.01, 10), st.sampled_from(["desk", "room"]), st.booleans())
@pytest.mark.filterwarnings("error")
def test_noise_gives_a_valid_result(find, count, scale, preset, organised):
    points = np.random.default_rng(count).normal(scale, scale, (count // 10, 10, 3))
    found = find(points if organised else points.reshape(-1, 3), {"preset": preset})
    assert found.ids.max(initial=0) <= len(found.objects)
    assert all(np.isfinite(thing.box.corners()).all() for thing in found.objects)


def test_a_hall_is_as_many_rooms_and_is_not_taken_for_millimetres(find):
    room = fused_room(3, 60_000)
    alone = len(match_points(find(room.cloud.points, {"preset": "all"}).ids, room))
    hall = np.concatenate([room.cloud.points + np.float32([75 * n, 0, 0]) for n in range(4)])
    found = [
        len(match_points(ids, room)) for ids in find(hall, {"preset": "all"}).ids.reshape(4, -1)
    ]
    assert np.mean(found) >= 0.9 * alone > 10


def test_dropping_a_few_points_leaves_the_boxes_of_a_desk(desk, find):
    points = shuffled(*desk[:2])[0]
    whole, fewer = (
        sorted((*it.box.center, *it.box.size) for it in find(cloud).objects)
        for cloud in (points, points[len(points) // 100 :])
    )
    assert np.allclose(whole, fewer, atol=0.02)


def test_millimetres_are_refused_by_name(desk, find):
    with pytest.raises(InputError, match="millimetres"):
        find(desk[0] * 1000)


def test_too_many_points_are_refused_before_any_is_read(find):
    with pytest.raises(InputError, match="limit"):
        find(np.broadcast_to(np.float32(1), (MAX_POINTS + 1, 3)))


def test_points_of_the_wrong_shape_are_refused(find):
    with pytest.raises(InputError, match="shape"):
        find(np.ones((100, 4)))


def test_colors_that_do_not_match_the_points_are_refused(desk, find):
    with pytest.raises(InputError, match="colors"):
        find(desk[0], colors=np.zeros((10, 3), np.uint8))


def test_a_pose_that_is_not_finite_is_refused(desk, find):
    with pytest.raises(InputError, match="pose"):
        find(desk[0], pose=rigid(translation=(np.nan, 0, 0)), up=(0, 0, 1))
