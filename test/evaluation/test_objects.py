import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from benchmarks.overlap import Overlap, overlap
from spatial_context.evaluation.matching import match_image_boxes, match_points
from spatial_context.evaluation.objects import Tally, tally
from spatial_context.geometry.cloud import Cloud
from spatial_context.geometry.truth import ImageBox, LabelledScan

labellings = arrays(np.int32, 30, elements=st.integers(0, 4))


def scan_of(truth, optional=(), points=None):
    points = np.ones((len(truth), 3)) if points is None else points
    return LabelledScan("scan", Cloud(points), np.array(truth), optional=frozenset(optional))


def test_overlap_of_a_split_object_and_a_false_one():
    truth = [1, 1, 1, 1, 2, 2, 2, 2, 0, 0]
    found = np.array([5, 5, 5, 0, 6, 6, 7, 7, 8, 0])
    assert overlap(found, scan_of(truth)) == Overlap(f=2 * (3 + 2) / (8 + 8), found=0.5)


def test_matching_maximises_pairwise_f_and_not_shared_points():
    # 9 shares more points with 1, but has F = 4/7 with 2 and only 6/25 with 1.
    truth = [1] * 20 + [2] * 2
    found = np.array([0] * 17 + [9] * 5)
    assert overlap(found, scan_of(truth)).f == pytest.approx(2 * 2 / 27)


@pytest.mark.parametrize("no_return", [0.0, np.nan, np.inf])
def test_points_without_a_return_do_not_count(no_return):
    points = np.ones((4, 3))
    points[2:] = no_return
    scan = scan_of([1, 1, 2, 0], points=points)
    assert overlap(np.array([3, 3, 0, 4]), scan) == Overlap(1.0, 1.0)


def test_nothing_found_scores_zero_unless_nothing_is_there():
    nothing = np.zeros(3, int)
    assert overlap(nothing, scan_of([1, 1, 0])) == Overlap(0.0, 0.0)
    assert overlap(nothing, scan_of([0, 0, 0])) == Overlap(1.0, 1.0)


@given(labellings, labellings, st.permutations([7, 2_000_000, 3, 11]))
def test_scores_do_not_depend_on_how_objects_are_numbered(found, truth, ids):
    renamed = np.array([0, *ids])
    assert tally(renamed[found], scan_of(truth)) == tally(found, scan_of(truth))
    assert overlap(renamed[truth], scan_of(truth)) == Overlap(1.0, 1.0)


def test_only_one_of_two_exact_halves_counts():
    assert tally(np.array([1, 1, 2, 2]), scan_of([1, 1, 1, 1])) == Tally(1, 2, 1)


def test_an_optional_object_is_neither_missed_nor_false_but_a_scrap_of_it_is_false():
    scan = scan_of([1, 1, 2, 2, 3, 3, 3, 4], optional={2, 3, 4})
    found = np.array([5, 5, 6, 6, 7, 0, 0, 0])
    assert match_points(found, scan) == {5: 1, 6: 2}
    assert tally(found, scan) == Tally(matched=1, predicted=2, true=1)
    assert overlap(found, scan).found == 1.0


def test_tallies_pool():
    pooled = Tally(1, 2, 1) + Tally(2, 2, 5)
    assert (pooled.precision, pooled.recall) == (0.75, 0.5)


def test_image_boxes_are_inclusive_and_need_half_their_union():
    ids = np.zeros((10, 10), int)
    ids[2, 2] = ids[3, 5] = 400
    boxes = [ImageBox("mug", 1, 2, bottom, 2, 5) for bottom in (3, 5, 6)]
    assert match_image_boxes(ids, boxes) == [400, 400, 0]
    assert match_image_boxes(0 * ids, boxes) == [0, 0, 0]


def test_finding_nothing_is_precise_only_if_nothing_is_there():
    assert (Tally(0, 0, 3).precision, Tally(0, 0, 0).precision) == (0.0, 1.0)
