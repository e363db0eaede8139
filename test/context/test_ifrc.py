import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.labels_plain import plain_ifrc
from spatial_context.context.layout import ifrc
from spatial_context.context.layout.arrangement import LENGTH, layout_of_rows, turn_of
from spatial_context.geometry.box import Box, box_rows

seeds = st.integers(0, 2**32 - 1)
angles = st.floats(-math.pi, math.pi)


def scattered(seed, count=4):
    random = np.random.default_rng(seed)
    return [
        Box(tuple(random.uniform(-0.4, 0.4, 3)), tuple(random.uniform(0.02, 0.6, 3)), yaw)
        for yaw in random.uniform(-7, 7, count)
    ]


def relations(boxes, front=(0, -1)):
    return ifrc.relations(layout_of_rows(box_rows(boxes), 0.0, turn_of(front)))


@settings(max_examples=100)
@given(seeds, angles)
def test_equals_the_shapely_version(seed, angle):
    boxes, front = scattered(seed), (math.cos(angle), math.sin(angle))
    plain = [[plain_ifrc(landmark, each, front) for each in boxes] for landmark in boxes]
    np.testing.assert_allclose(relations(boxes, front), plain, atol=1e-7)


@given(seeds, angles, st.floats(-1000, 1000))
def test_moving_and_turning_a_scene_changes_nothing(seed, angle, shift):
    boxes, turn = scattered(seed), np.exp(1j * angle)
    places = [complex(*box.center[:2]) * turn + shift for box in boxes]
    turned = [
        Box((place.real, place.imag, shift), box.size, box.yaw + angle)
        for box, place in zip(boxes, places, strict=True)
    ]
    front = (math.sin(angle), -math.cos(angle))
    np.testing.assert_allclose(relations(turned, front), relations(boxes), atol=1e-7)


@given(seeds, st.permutations(range(4)))
def test_reordering_objects_reorders_relations(seed, order):
    boxes = scattered(seed)
    shuffled = relations([boxes[index] for index in order])
    np.testing.assert_allclose(shuffled, relations(boxes)[np.ix_(order, order)], atol=1e-12)


@given(seeds, st.sampled_from([-3, -1, 1, 3]))
def test_swapping_a_boxs_sides_changes_nothing(seed, quarters):
    boxes = scattered(seed)
    swapped = [
        Box(box.center, (box.size[1], box.size[0], box.size[2]), box.yaw + quarters * math.pi / 2)
        for box in boxes
    ]
    np.testing.assert_allclose(relations(swapped), relations(boxes), atol=1e-9)


@pytest.mark.parametrize("eighths", [1, 3, 5, 7, -1])
@pytest.mark.parametrize("size", [(0.4, 0.1, 0.1), (0.1, 0.4, 0.1)])
def test_a_box_at_45_degrees_shows_its_longer_side(eighths, size):
    layout = layout_of_rows(box_rows([Box((0, 0, 0), size, eighths * math.pi / 4)]), 0.0, 0.0)
    assert layout[0, LENGTH] == 0.4


def test_a_worked_example():
    landmark, before = Box((0, 0, 0), (0.4, 0.3, 1)), Box((0.1, -0.4, 0), (0.08, 0.06, 1))
    expected = [0, 1, 0, 0, math.exp(-0.22 / 0.36), math.exp(-0.22 / 0.6), 0]
    np.testing.assert_allclose(relations([landmark, before])[0, 1], expected, atol=1e-12)


@pytest.mark.parametrize("x, overlap", [(0.0, 1.0), (0.1, 0.5), (0.2, 0.0)])
def test_boxes_with_edges_in_common(x, overlap):
    vector = relations([Box((0, 0, 0), (0.2, 0.2, 1)), Box((x, 0, 0), (0.2, 0.2, 1))])[0, 1]
    np.testing.assert_allclose(vector, [0, 0, 0, 1 - overlap, 1, 1, overlap], atol=1e-12)
