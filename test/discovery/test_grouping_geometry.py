"""Boxes, against plain references."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spatial_context.geometry.algorithms.box_fitting import fit_box
from spatial_context.geometry.algorithms.polygons import distance_outside
from spatial_context.geometry.rigid import rotation_about_z


@given(st.integers(0, 999), st.integers(1, 400))
def test_a_box_holds_all_its_points(seed, count):
    points = np.random.default_rng(seed).normal(3, (0.3, 0.1, 0.2), (count, 3))
    box = fit_box(points, points, 1.0, 2.0)
    assert distance_outside(box.footprint(), points).max() < 1e-9
    assert (box.bottom, box.top) == pytest.approx((1, 2))
    assert box.size[0] >= box.size[1] > 0


@given(st.floats(-math.pi, math.pi), st.floats(0.05, 0.28))
def test_two_faces_in_an_l_give_the_box_and_not_its_diagonal(yaw, width):
    faces = np.vstack([np.linspace((0, 0, 0), end, 60) for end in ((0.3, 0, 0), (0, width, 0))])
    faces = faces @ rotation_about_z(yaw).T
    box = fit_box(faces, faces, 0.0, 0.1)
    assert box.size == pytest.approx((0.3, width, 0.1), abs=0.005)
    assert math.sin(box.yaw - yaw) == pytest.approx(0, abs=0.02)
