import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from shapely.geometry import MultiPoint, Point, Polygon

from spatial_context.geometry.algorithms.extents import Extents, gap_between
from spatial_context.geometry.algorithms.polygons import distance_outside

SEEDS = st.integers(0, 9999)


def three_sets(seed):
    random, owners = np.random.default_rng(seed), np.arange(60, dtype=np.int32) % 3
    return random.normal(0, 1, (60, 3)) + random.uniform(-6, 6, (3, 3))[owners], owners


@given(SEEDS)
def test_a_gap_is_never_more_than_that_between_the_hulls(seed):
    points, owners = three_sets(seed)
    a, b = (MultiPoint(points[owners == owner, :2]).convex_hull for owner in (0, 1))
    gap = gap_between(Extents.of(points, owners, 3).reaches, 0, 1)
    assert gap <= a.distance(b) + 1e-9
    assert max(gap, 0) == pytest.approx(a.distance(b), rel=0.02, abs=0.6)


@given(SEEDS)
def test_distances_from_an_outline_agree_with_shapely(seed):
    points, owners = three_sets(seed)
    outline = Extents.of(points, owners, 3).outline(np.array([0, 1]))
    polygon = Polygon(outline)
    assert polygon.exterior.is_ccw
    expected = [
        polygon.exterior.distance(Point(xy)) * (-1 if polygon.contains(Point(xy)) else 1)
        for xy in points[:, :2]
    ]
    assert distance_outside(outline, points) == pytest.approx(expected, abs=1e-9)
