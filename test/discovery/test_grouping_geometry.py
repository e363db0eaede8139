"""The graph and box routines under grouping, against plain references."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components

from spatial_context.discovery.grouping.boxes import fit_box
from spatial_context.discovery.grouping.graph import components, contract
from spatial_context.geometry.polygons import distance_outside
from spatial_context.geometry.transforms import rotation_about_z

NODES = 12
EDGES = st.lists(st.tuples(*[st.integers(0, NODES - 1)] * 2), max_size=20)


def together(labels):
    return labels[:, None] == labels


@given(EDGES)
def test_components_agree_with_scipy_and_with_contraction_of_strong_edges(edges):
    pairs = np.array(edges, np.int32).reshape(-1, 2)
    graph = coo_matrix((np.ones(len(pairs)), tuple(pairs.T)), (NODES, NODES))
    count, expected = connected_components(graph, directed=False)
    for labels in (components(NODES, *pairs.T), contract(NODES, pairs, np.ones(len(pairs)), 0.5)):
        assert np.array_equal(together(labels), together(expected))
        assert labels.max() == count - 1


def test_a_crease_outweighs_a_stray_convex_spot():
    pairs = np.array([(0, 1), (2, 3), (1, 2), (0, 3)])
    groups = contract(4, pairs, np.array([30.0, 30.0, 4.0, -10.0]), 1.5)
    assert groups[0] == groups[1] != groups[2] == groups[3]


def test_weak_contacts_add_up():
    groups = contract(3, np.array([(0, 1), (0, 2), (1, 2)]), np.array([9.0, 1.0, 1.0]), 1.5)
    assert not groups.any()


@given(st.integers(0, 999), st.integers(1, 400))
def test_a_box_holds_all_its_points(seed, count):
    points = np.random.default_rng(seed).normal(3, (0.3, 0.1, 0.2), (count, 3))
    box = fit_box(points, 1.0, 2.0)
    assert distance_outside(box.footprint(), points).max() < 1e-9
    assert (box.bottom, box.top) == pytest.approx((1, 2))
    assert box.size[0] >= box.size[1] > 0


@given(st.floats(-math.pi, math.pi), st.floats(0.05, 0.28))
def test_two_faces_in_an_l_give_the_box_and_not_its_diagonal(yaw, width):
    faces = np.vstack([np.linspace((0, 0, 0), end, 60) for end in ((0.3, 0, 0), (0, width, 0))])
    box = fit_box(faces @ rotation_about_z(yaw).T, 0.0, 0.1)
    assert box.size == pytest.approx((0.3, width, 0.1), abs=0.005)
    assert math.sin(box.yaw - yaw) == pytest.approx(0, abs=0.02)
