"""From samples to pixels, and from pixels' features to parts."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spatial_context.appearance import add_appearance, photo_notes
from spatial_context.appearance.dense_features import NO_COLOUR, OUT_OF_VIEW, pooled
from spatial_context.appearance.photo_projection import own_camera
from spatial_context.errors import InputError
from spatial_context.formats.rgbd.pinhole import Intrinsics
from spatial_context.formats.ros.lenses import Lens
from spatial_context.geometry.cloud import Cloud
from spatial_context.geometry.embeddings import Embedding, overlaid
from spatial_context.geometry.photos import Photo
from spatial_context.geometry.rigid import rigid, rotation_from_quaternion, transformed
from spatial_context.segmentation import SegmentationParameters, segment

small = st.floats(-0.2, 0.2)


def photographed(cloud):
    segmentation = segment(cloud, SegmentationParameters())
    return add_appearance(segmentation.parts, cloud, segmentation.sources), segmentation.sources


@given(st.sampled_from(["plumb_bob", "equidistant"]), small, st.tuples(small, small, small))
def test_a_camera_projects_each_point_to_the_pixel_that_it_came_from(model, bend, turn):
    lens = Lens(Intrinsics(60, 62, 31, 25), (48, 64), model, (bend, *[0.0] * 7))
    pose = rigid(rotation_from_quaternion((*turn, 1)), turn)
    points = transformed(pose, lens.back_project(np.full((48, 64), 2, np.float32), 1.0))
    pixels, depths = lens.camera((48, 64), pose).project(points.reshape(-1, 3))
    assert np.allclose(pixels.reshape(48, 64, 2), np.dstack(np.indices((48, 64))[::-1]), atol=0.05)
    assert np.allclose(depths, 2, atol=1e-5)


def test_a_loose_cloud_finds_its_pixels_in_a_photo(desk):
    pose = rigid(rotation_from_quaternion((1, 2, 3, 4)), (0.3, 0.2, 0.1))
    camera = replace(own_camera(desk.cloud), pose=pose)
    points = transformed(pose, desk.cloud.points.reshape(-1, 3))
    parts, sources = photographed(Cloud(points, photo=Photo(desk.cloud.colors, camera)))
    seen = parts.pixels[:, 0] >= 0
    errors = np.abs(parts.pixels - np.column_stack([sources % 320, sources // 320]))[seen]
    assert seen.mean() > 0.9 and np.quantile(errors, 0.95) <= 3
    assert photo_notes(parts) == ()


def test_what_is_hidden_from_the_camera_takes_no_colour(desk):
    across, down = np.mgrid[-1:1:0.01, -1:1:0.01].reshape(2, -1)
    wall = np.column_stack([across, down, np.full(len(down), 3)])
    screen = (wall * (0.2, 1, 0.5) + (0.75, 0, 0))[::2]
    camera = replace(own_camera(desk.cloud), pose=rigid(translation=(1.5, 0, 0)))
    cloud = Cloud(np.vstack([wall, screen]), photo=Photo(desk.cloud.colors, camera))
    parts, sources = photographed(cloud)
    x, y, z = cloud.points[sources].T
    seen, on_wall = parts.pixels[:, 0] >= 0, (z > 2) & (np.abs(y) < 0.9)
    assert seen[on_wall & (x > 0.55)].all()
    assert not seen[on_wall & (np.abs(x) < 0.3)].any()


def test_it_says_why_there_is_no_photo(desk):
    assert photo_notes(photographed(replace(desk.cloud, colors=None))[0]) == (NO_COLOUR,)
    backward = replace(own_camera(desk.cloud), pose=np.diag([-1.0, 1, -1, 1]))
    cloud = replace(desk.cloud, photo=Photo(desk.cloud.colors, backward))
    assert photo_notes(photographed(cloud)[0]) == (OUT_OF_VIEW,)
    with pytest.raises(InputError, match="as its camera says"):
        Photo(desk.cloud.colors[::2], backward)


def test_a_part_has_the_mean_of_its_pixels_or_nothing():
    grid = 5 * np.eye(4).reshape(2, 2, 4)
    places = np.array([[0.1, 0.1], [0.9, 0.1], [0.5, 0.99], [-1, -1], [-1, -1]])
    means = pooled(grid, places, np.array([0, 2, 4, 5]))
    assert np.allclose(means, [[0.5, 0.5, 0, 0], [0, 0, 0.5, 0.5], [0, 0, 0, 0]])


@given(st.integers(0, 1000))
def test_embeddings_survive_as_text(seed):
    features = np.random.default_rng(seed).standard_t(3, 384)
    embedding = Embedding(features / np.linalg.norm(features), "dinov2-0123abcd")
    again = Embedding.from_text(embedding.as_text())
    assert again.model == embedding.model and again.features @ embedding.features > 0.99


def test_evidence_shares_out_what_a_better_source_leaves():
    assert overlaid({"a": 0.8}, {"a": 0.5, "b": 0.5}) == pytest.approx({"a": 0.9, "b": 0.1})
    assert overlaid({"a": 3, "b": 1}, {"c": 1}) == {"a": 0.75, "b": 0.25, "c": 0}
