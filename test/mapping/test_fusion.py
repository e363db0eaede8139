"""Votes, consensus and lines of sight, on made-up surfels."""

import numpy as np
import pytest

from spatial_context.geometry.rigid import rigid
from spatial_context.mapping.fusion.consensus import ballot_for, cast_votes, regroup
from spatial_context.mapping.fusion.data_association import (
    EMPTY,
    HIDDEN,
    OUT_OF_VIEW,
    PRESENT,
    ProjectiveAssociation,
)
from spatial_context.mapping.fusion.surfels import SURFEL, VOTES, Surfels


def voted(labellings, owners):
    table = np.zeros(len(owners), SURFEL)
    table["owner"], table["point"][:, 0] = owners, 0.02 * np.arange(len(owners))
    for number, labels in enumerate(labellings):
        ballot = ballot_for(rigid(translation=(number, 0, 0)), number)
        cast_votes(table, np.arange(len(table)), np.asarray(labels, np.int32), ballot)
    return table


@pytest.mark.parametrize("seed", range(10))
def test_the_majority_of_views_wins_whatever_the_last_says_and_the_owners_were(seed):
    random, truth = np.random.default_rng(seed), np.repeat([1, 2, 3], 40)
    cut = truth + 3 * (np.arange(120) % 40 > random.integers(5, 35))
    labellings = [random.permutation(9)[truth] + 1 for _ in range(7)] + [np.ones(120), cut]
    table = voted(labellings, random.integers(0, 3, 120))
    fragments = regroup(table, np.arange(120), cut, set())
    groups = fragments.group[fragments.fragment]
    assert ((groups[:, None] == groups) == (truth[:, None] == truth)).all()


def test_a_robot_that_stands_still_does_not_outvote_other_views():
    table = voted([[1]] * 10, [1])
    for number in range(500):
        cast_votes(table, np.arange(1), np.zeros(1, np.int32), ballot_for(np.eye(4) + 50, number))
    assert (table["backers"][0], table["voters"][0]) == (10, 14)
    assert voted([[1]] * 100, [1])["voters"][0] == VOTES


@pytest.mark.parametrize("seed", range(5))
def test_surfels_are_found_by_tile_and_owner_after_any_edits(seed):
    random, surfels = np.random.default_rng(seed), Surfels()
    for _ in range(6):
        new = np.zeros(random.integers(0, 200), SURFEL)
        new["point"] = random.uniform(-7, 7, (len(new), 3))
        surfels.add(new)
        rows = surfels.rows()
        surfels.assign(rows, random.integers(0, 5, len(rows)), list(surfels.members))
        surfels.remove(rows[random.random(len(rows)) < 0.3])
    rows, table = surfels.rows(), surfels.table
    assert len(set(rows)) == len(rows) == len(surfels)
    inside = rows[(np.abs(table["point"][rows, :2]) < 3).all(axis=1)]
    assert set(inside) <= set(surfels.near(np.full(2, -3), np.full(2, 3)))
    for owner, members in surfels.members.items():
        assert set(members) == set(rows[table["owner"][rows] == owner])


def test_a_point_is_empty_only_if_returns_came_from_behind_it():
    wall = np.mgrid[-1:1:0.02, -1:1:0.02, 3:4].reshape(3, -1).T
    wall = np.ascontiguousarray(wall[np.hypot(wall[:, 0] - 0.6, wall[:, 1]) > 0.15])
    facing = np.tile(np.float32([0, 0, -1]), (len(wall), 1))
    points = np.array([(0, 0, 3), (0, 0, 2), (0, 0, 4), (0, 0, -2), (0.4, 0, 2)], float)
    _, states = ProjectiveAssociation(wall, facing, np.eye(4)).match(points, facing[:5], np.eye(4))
    assert states.tolist() == [PRESENT, EMPTY, HIDDEN, OUT_OF_VIEW, OUT_OF_VIEW]
