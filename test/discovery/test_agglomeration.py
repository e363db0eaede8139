"""The merge tree and its cut, against plain references."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spatial_context import simulation
from spatial_context.common.networks import sigmoid
from spatial_context.discovery.grouping import GroupingParameters, group_by_scorers, selection
from spatial_context.discovery.grouping.agglomeration import NO_GROUP, agglomerate
from spatial_context.discovery.grouping.model import MergeScorer, load_model
from spatial_context.segmentation import SegmentationParameters, segment


@pytest.fixture(scope="module")
def parts():
    (scan,) = simulation.office_scans(7, 1, simulation.Camera(320, 240))
    return segment(scan.cloud, SegmentationParameters()).parts


@settings(max_examples=10)
@given(st.integers(0, 999))
def test_any_scores_give_a_tree_whose_groups_are_the_sums_of_their_members(parts, seed):
    random = np.random.default_rng(seed)
    tree = agglomerate(parts, lambda merges: random.random(len(merges.ends)))
    merged = np.flatnonzero(tree.parents != NO_GROUP)
    assert (tree.parents[merged] > np.maximum(merged, len(parts) - 1)).all()
    assert np.bincount(tree.parents[merged])[len(parts) :].min() >= 2
    areas = tree.features[:, 0].astype(float) ** 2
    summed = np.bincount(tree.parents[merged], areas[merged])
    assert summed[len(parts) :] == pytest.approx(areas[len(parts) :], rel=1e-4)
    assert np.isfinite(tree.features).all()


def test_the_scorer_of_one_scan_is_the_plain_network(parts):
    network = load_model("").merges
    score = MergeScorer(network, len(parts))

    def compared(merges):
        chances = score(merges)
        plain = sigmoid(network(merges.table()))[:, 0]
        assert chances == pytest.approx(plain, abs=1e-4)
        return chances

    assert len(agglomerate(parts, compared).parents) > len(parts)


@given(st.integers(0, 9999), st.integers(1, 8))
def test_the_cut_is_the_best_of_all_that_take_no_group_with_its_member(seed, count):
    random = np.random.default_rng(seed)
    parents = np.array([random.integers(n + 1, count + 1) for n in range(count)], np.int32)
    parents[parents == count] = NO_GROUP
    worth = random.random(count) * (random.random(count) < 0.7)

    def above(group):
        return [] if parents[group] == NO_GROUP else [parents[group], *above(parents[group])]

    best = max(
        worth @ taken
        for taken in product((0, 1), repeat=count)
        if not any(taken[n] and taken[m] for n in range(count) for m in above(n))
    )
    chosen = selection._cut(parents, worth, 1.0)
    assert worth[np.unique(chosen[chosen != NO_GROUP])].sum() == pytest.approx(best)


def test_granularity_trades_splitting_against_merging(parts):
    counts = [
        len(group_by_scorers(parts, replace(GroupingParameters(), granularity=value)).objects)
        for value in (-3.0, 0.0, 3.0)
    ]
    assert counts == sorted(counts)
    assert counts[0] < counts[2]
