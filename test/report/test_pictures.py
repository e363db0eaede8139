from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from spatial_context.errors import InputError
from spatial_context.geometry.algorithms.crops import crop_jpeg
from spatial_context.geometry.box import Box
from spatial_context.geometry.cloud import Cloud
from spatial_context.geometry.rigid import transformed
from spatial_context.geometry.scene import Scene, SceneObject
from spatial_context.report.colors import BACKGROUND, HEAT, NEUTRAL, category_color, heat_color
from spatial_context.report.gallery import draw_gallery
from spatial_context.report.page import Report
from spatial_context.report.picture import draw_scan
from spatial_context.report.rendering import drawing
from spatial_context.report.rendering.backdrops import backdrop_of
from spatial_context.report.rendering.callouts import place_callouts
from spatial_context.report.rendering.cameras import fitted_camera, framing_camera
from spatial_context.report.rendering.splats import render_points

seeds = st.integers(0, 2**31)


def pixels_of(path, color):
    return np.count_nonzero((np.asarray(Image.open(path)) == color).all(axis=2))


def test_colours_do_not_repeat_in_a_room():
    assert len({category_color(id_) for id_ in range(100, 100 + 200)}) == 200
    assert category_color(None) == NEUTRAL
    assert [heat_color(share) for share in (-1, 0.5, 2)] == [HEAT[0], HEAT[2], HEAT[-1]]


@given(seeds, st.floats(-3, 3), st.floats(0.1, 1.4), st.sampled_from([0, 5e5]))
def test_a_camera_frames_its_subject_and_is_found_again(seed, heading, elevation, offset):
    points = np.random.default_rng(seed).normal(size=(60, 3)) + offset
    camera = framing_camera(points, heading, elevation, (640, 480))
    pixels, depths = camera.project(points)
    assert ((pixels > 0) & (pixels < (640, 480))).all()
    again = fitted_camera(points, pixels, (640, 480)).project(points)
    np.testing.assert_allclose(again[0], pixels, atol=0.01)
    np.testing.assert_allclose(again[1], depths, rtol=1e-4)


@given(seeds, st.integers(0, 60))
def test_tags_stay_in_the_picture_and_off_each_other(seed, count):
    random = np.random.default_rng(seed)
    corner = random.normal(300, 150, (count, 2))
    things = np.hstack([corner, corner + random.uniform(1, 200, (count, 2))])
    places = place_callouts(things, random.uniform((30, 20), (200, 30), (count, 2)), (640, 480))
    covered = np.zeros((480, 640), int)
    for left, top, right, bottom in (place.astype(int) for place in places if place is not None):
        assert min(left, top, 640 - right, 480 - bottom) >= 0
        covered[top:bottom, left:right] += 1
    assert covered.max() == min(count, 1)


def test_a_sparse_near_surface_hides_a_dense_far_one():
    def wall(depth, count):
        x, z = np.mgrid[-1 : 1 : count * 1j, -1 : 1 : count * 1j].reshape(2, -1)
        return np.column_stack([x, np.full_like(x, depth), z])

    near, far = wall(0, 40), wall(1, 60)
    colors = np.repeat([(255, 0, 0), (0, 255, 0)], [len(near), len(far)], axis=0)
    camera = framing_camera(near, np.pi / 2, 0, (120, 120))
    image = render_points(np.vstack([near, far]), colors, camera)
    assert (image[30:90, 30:90, 0] > 100).all()
    assert tuple(image[0, 0]) == BACKGROUND


def test_an_organised_cloud_is_seen_from_its_own_camera(desk):
    cloud, scene, point_ids = desk
    rows, columns = np.nonzero(point_ids)
    points = transformed(scene.sensor_pose, cloud.points[rows, columns])
    pixels, _ = backdrop_of(*desk).camera.project(points)
    np.testing.assert_allclose(pixels, np.column_stack([columns, rows]) + 0.5, atol=0.1)


@pytest.mark.parametrize("kind", ["colour", "depth", "loose", "no pinhole"])
def test_each_named_object_gets_a_box_and_a_tag(tmp_path, desk, loose_desk, kind):
    cloud, scene, point_ids = loose_desk if kind == "loose" else desk
    if kind == "depth":
        cloud = replace(cloud, colors=None)
    if kind == "no pinhole":
        cloud, point_ids = Cloud(cloud.points.reshape(48, -1, 3)), point_ids.reshape(48, -1)
    draw_scan(tmp_path / "scan.png", cloud, scene, point_ids)
    for found in scene.objects[:2]:
        assert pixels_of(tmp_path / "scan.png", category_color(found.id)) > 1000


@pytest.mark.parametrize(
    "points",
    [
        np.empty((0, 3)),
        np.empty((0, 0, 3)),
        np.full((20, 30, 3), np.nan),
        np.full((20, 30, 3), np.inf),
        np.ones((20, 30, 3)),
        np.ones((500, 3)),
        np.eye(3),
        np.dstack([*np.mgrid[-1:1:20j, -1:1:30j], np.ones((20, 30))]),
        np.vstack([np.random.default_rng(0).random((500, 3)), [1000, 0, 0]]),
    ],
)
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_degenerate_cloud_still_gets_a_picture(tmp_path, points):
    point_ids = np.zeros(points.shape[:-1], np.int32)
    picture = Report(tmp_path).add(0, Cloud(points), Scene(), point_ids)
    assert max(Image.open(picture).size) == 1120


def test_the_gallery_shows_each_category(tmp_path, ball):
    nothing = replace(ball, id=3, points=np.empty((0, 3), np.float32))
    draw_gallery(tmp_path / "all.png", [ball, replace(ball, id=2, name="Tässe\n" * 40), nothing])
    tiles = np.asarray(Image.open(tmp_path / "all.png"))[90:130]
    for id_, left in [(1, 90), (2, 300)]:
        seen = tiles[:, left : left + 40].mean(axis=(0, 1))
        assert np.corrcoef(seen, category_color(id_))[0, 1] > 0.99
    draw_gallery(tmp_path / "none.png", [])
    assert len(Image.open(tmp_path / "none.png").getcolors()) > 1


def test_a_name_that_is_no_pictures_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"must end in \.png"):
        draw_gallery(tmp_path / "memory.db", [])


def test_the_gallery_prefers_a_photo(tmp_path, ball):
    red = crop_jpeg(np.full((30, 20, 3), (250, 0, 0), np.uint8))
    draw_gallery(tmp_path / "all.png", [replace(ball, crop=red)])
    assert Image.open(tmp_path / "all.png").getpixel((110, 110)) == pytest.approx(
        (250, 0, 0), abs=9
    )


@pytest.mark.parametrize("fonts", ["installed", "missing"])
def test_chinese_names_are_not_empty_boxes(tmp_path, ball, monkeypatch, fonts):
    if fonts == "missing":
        monkeypatch.setattr(drawing, "_font_with", lambda _: None)
    for name in ("杯子", "椅子", "桌灯"):
        draw_gallery(tmp_path / f"{name}.png", [replace(ball, name=name)])
    assert len({path.read_bytes() for path in tmp_path.iterdir()}) == 3


def test_neither_ceiling_nor_walls_hide_an_object():
    def surface(box, count):
        points = random.uniform(-0.5, 0.5, (count, 3))
        points[np.arange(count), random.integers(0, 3, count)] = random.choice([-0.5, 0.5], count)
        return points * box.size + box.center

    random = np.random.default_rng(0)
    boxes = [
        Box((x, y, 0.3), (0.5, 0.5, 0.6)) for x in (-1.6, 0, 1.6) for y in (-1.6, 0, 1.6) if x or y
    ]
    boxes.append(Box((0, 0, 2.5), (0.3, 0.3, 0.4)))  # A lamp, as high as the ceiling.
    clouds = [surface(Box((0, 0, 1.35), (4, 4, 2.7)), 60_000), *(surface(it, 2000) for it in boxes)]
    ids = np.repeat(np.arange(len(clouds)), [len(each) for each in clouds])
    scene = Scene(tuple(SceneObject(box, id=id_) for id_, box in enumerate(boxes, 1)))
    backdrop = backdrop_of(Cloud(np.vstack(clouds)), scene, ids)
    for found in scene.objects[:-1]:
        top = backdrop.camera.project(np.array([[*found.box.center[:2], found.box.top]]))[0][0]
        seen = backdrop.image.getpixel(tuple(top.astype(int)))
        assert np.corrcoef(seen, category_color(found.id))[0, 1] > 0.95
