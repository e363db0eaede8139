"""Agglomerative clustering of parts: the surest merges first, since each tells of the next."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from spatial_context.common.kernels import kernel
from spatial_context.discovery.grouping.geometric_features import (
    GROUP_FEATURES,
    SWAPPED,
    describe_groups,
    describe_pairs,
)
from spatial_context.discovery.grouping.group_sums import AREA, DOWN, UP, Groups, absorb
from spatial_context.geometry import Floats, Ints, Parts
from spatial_context.geometry.algorithms.adjacency import EdgeTable, edge_between
from spatial_context.geometry.algorithms.extents import WAYS, gap_between
from spatial_context.geometry.arrays import Sparse, sparse_matrix
from spatial_context.geometry.parts import CONTACT_CUES

# The least probability of a merge in each round. Unlikely merges are made too, as candidates.
THRESHOLDS = (0.93, 0.88, 0.82, 0.75, 0.68, 0.6, 0.52, 0.44, 0.36, 0.28, 0.2, 0.14)
SURE = 0.85  # Merges so likely are made all at once; of others, a group makes one a round.
MINOR = 0.15  # A group may take in, in one round, any number that have this share of its area.
UNCHANGED = 0.8  # An edge keeps its score if its ends are this share of the groups that they join.
# In these rounds, groups that do not touch become candidates: a chair's back and its seat.
NEARNESS_ROUNDS = (2, 6)
NEAREST = 4  # Such candidates, for each group.
LEAST_REACH, MOST_REACH = 0.05, 0.6  # m. Between these, a group reaches twice the root of its area.
NO_GROUP = -1
_CHANCE = len(CONTACT_CUES)  # An edge's last column: the chance of its merge, or 0 if not scored.


class Merges(NamedTuple):
    """E pairs that might be merged, among the N groups so far.

    Attributes:
        parents: (N,) as in `MergeTree`.
        groups: (N, G) the features of all groups.
        ends: (E, 2) the larger group of each pair, then the smaller.
        relations: (E, R) the features of the pairs.
    """

    parents: Ints
    groups: Floats
    ends: Ints
    relations: Floats

    def table(self) -> Floats:
        """(E, 2 G + R) all that is known of each pair."""
        large, small = self.ends.T
        return np.hstack([self.groups[large], self.groups[small], self.relations])


class MergeTree(NamedTuple):
    """N groups: the parts, then each merged group after its members.

    Attributes:
        parents: (N,) the group that each was merged into, or `NO_GROUP`.
        features: (N, GROUP_FEATURES) float32.
        inner_chance: (N,) of the least likely merge that went into each; 1 for a part.
        outer_chance: (N,) of each one's likeliest merge with another, when it was last scored.
        partners: (N,) that other; the group itself if there is none.
    """

    parents: Ints
    features: Floats
    inner_chance: Floats
    outer_chance: Floats
    partners: Ints

    @classmethod
    def empty(cls, capacity: int) -> "MergeTree":
        return cls(
            parents=np.full(capacity, NO_GROUP, np.int32),
            features=np.zeros((capacity, GROUP_FEATURES), np.float32),
            inner_chance=np.ones(capacity, np.float32),
            outer_chance=np.zeros(capacity, np.float32),
            partners=np.arange(capacity, dtype=np.int32),
        )


def agglomerate(parts: Parts, score: Callable[[Merges], Floats]) -> MergeTree:
    """Merge in rounds, ever less surely. ``score`` gives the chance that each merge is right."""
    groups, tree = Groups.of(parts), MergeTree.empty(2 * len(parts))
    ends, cues = parts.contacts, np.zeros((len(parts.contacts), _CHANCE + 1), np.float32)
    cues[:, :_CHANCE] = parts.contact_cues
    described, count, has_floor = 0, len(parts), parts.floor is not None
    # The last round merges nothing. It describes the groups that the one before made.
    for number, threshold in enumerate((*THRESHOLDS, 1.0)):
        if described < count or number in NEARNESS_ROUNDS:
            parents, features = tree.parents[:count], tree.features[:count]
            ends, cues = _contracted(groups, parents, ends, cues, number in NEARNESS_ROUNDS)
            describe_groups(groups, ends, cues, described, has_floor, features)
            described = count
            unscored = (cues[:, _CHANCE] == 0).nonzero()[0]
            pairs = ends.take(unscored, axis=0)
            relations = describe_pairs(groups, features, pairs, cues.take(unscored, axis=0))
            chances = score(Merges(parents, features, pairs, relations))
            _note_chances(tree, ends, cues, unscored, chances.astype(np.float32))
        likely = _likelier_than(threshold, cues[:, _CHANCE])
        count = _merge(groups, tree, ends, cues, likely, threshold > SURE, count)
    return MergeTree(*(column[:count] for column in tree))


def membership(parents: Ints, part_count: int) -> Sparse:
    """(N, P) 1 where a group of a tree holds a part."""
    parts, groups = [np.arange(part_count)], [np.arange(part_count)]
    while (merged := parents[groups[-1]] != NO_GROUP).any():
        parts.append(parts[-1][merged])
        groups.append(parents[groups[-1]][merged])
    cells = np.concatenate(groups), np.concatenate(parts)
    return sparse_matrix((np.ones(len(cells[0]), np.float32), cells), (len(parents), part_count))


def _contracted(
    groups: Groups, parents: Ints, ends: Ints, cues: Floats, link_nearest: bool
) -> tuple[Ints, Floats]:
    """The edges between the groups as they are now, each from the larger to the smaller."""
    capacity = len(ends) + (NEAREST * len(parents) if link_nearest else 0)
    table = EdgeTable.empty(len(parents), capacity, _CHANCE + 1)
    _contract(groups.sums, parents, ends, cues, table)
    if link_nearest:
        alive = np.flatnonzero(parents == NO_GROUP)
        # The sweep goes along the way in which the groups are spread the widest.
        way = int(np.ptp(groups.reaches[alive, : WAYS // 2], axis=0).argmax())
        in_a_row = alive[np.argsort(-groups.reaches[alive, way + WAYS // 2], kind="stable")]
        _link_nearest(groups, in_a_row, way, table)
    return table.filled()


@kernel
def _is_larger(sums: Floats, a: int, b: int) -> bool:
    return sums[a, AREA] > sums[b, AREA] or (sums[a, AREA] == sums[b, AREA] and a < b)


@kernel
def _contract(sums: Floats, parents: Ints, ends: Ints, cues: Floats, table: EdgeTable) -> None:
    """Move each edge to the parents of its ends, and add up the cues of those that coincide."""
    for old in range(len(ends)):
        was_a, was_b = ends[old, 0], ends[old, 1]
        a, b = max(was_a, parents[was_a]), max(was_b, parents[was_b])
        if a == b:
            continue
        swapped, next_edge = _is_larger(sums, b, a), table.used[0]
        edge = edge_between(table, b, a) if swapped else edge_between(table, a, b)
        for cue in range(_CHANCE):
            table.sums[edge, cue] += cues[old, cue] * (SWAPPED[cue] if swapped else np.float32(1))
        kept = min(sums[was_a, AREA] / sums[a, AREA], sums[was_b, AREA] / sums[b, AREA])
        table.sums[edge, _CHANCE] = cues[old, _CHANCE] * (kept > UNCHANGED and edge == next_edge)


@kernel
def _link_nearest(groups: Groups, in_a_row: Ints, way: int, table: EdgeTable) -> None:
    """Give each group an edge to the nearest larger ones, by a sweep along one way."""
    sums, reaches = groups
    gaps = np.empty((len(table.first), NEAREST))
    nearest = np.full(gaps.shape, NO_GROUP, np.int32)
    for group in in_a_row:
        gaps[group] = min(max(2 * np.sqrt(sums[group, AREA]), LEAST_REACH), MOST_REACH)
    for place, a in enumerate(in_a_row):
        for b in in_a_row[place + 1 :]:
            if -reaches[b, way + WAYS // 2] > reaches[a, way] + MOST_REACH:
                break
            large, small = (a, b) if _is_larger(sums, a, b) else (b, a)
            gap = max(-reaches[a, DOWN] - reaches[b, UP], -reaches[b, DOWN] - reaches[a, UP])
            slot = NEAREST - 1
            if gap >= gaps[small, slot]:
                continue
            gap = max(gap, gap_between(reaches, a, b), 0.0)
            # An insertion into the small group's list, which is sorted by gap.
            while slot >= 0 and gap < gaps[small, slot]:
                if slot < NEAREST - 1:
                    gaps[small, slot + 1] = gaps[small, slot]
                    nearest[small, slot + 1] = nearest[small, slot]
                gaps[small, slot], nearest[small, slot] = gap, large
                slot -= 1
    for small in in_a_row:
        for large in nearest[small]:
            if large != NO_GROUP:
                edge_between(table, large, small)


def _likelier_than(threshold: float, chances: Floats) -> Ints:
    """The edges above a threshold, the likeliest first."""
    likely = (chances > threshold + 1e-5).nonzero()[0]
    return likely[(-chances[likely]).argsort(kind="stable")]


@kernel
def _note_chances(tree: MergeTree, ends: Ints, cues: Floats, edges: Ints, scores: Floats) -> None:
    """Give some edges their scores, and each group the chance and end of its likeliest."""
    chances, partners = tree.outer_chance, tree.partners
    for place, edge in enumerate(edges):
        cues[edge, _CHANCE] = scores[place] + 1e-6  # Never 0, which stands for "not scored".
    for edge in range(len(ends)):
        chances[ends[edge, 0]] = chances[ends[edge, 1]] = 0
    for edge in range(len(ends)):
        for side in range(2):
            if cues[edge, _CHANCE] > chances[ends[edge, side]]:
                chances[ends[edge, side]] = cues[edge, _CHANCE]
                partners[ends[edge, side]] = ends[edge, 1 - side]


@kernel
def _merge(
    groups: Groups,
    tree: MergeTree,
    ends: Ints,
    cues: Floats,
    likeliest_first: Ints,
    at_once: bool,
    count: int,
) -> int:
    """Join each group to its likeliest larger neighbour, and give the new number of groups."""
    target = np.full(count, NO_GROUP, np.int32)
    chance, grown = np.empty(count, np.float32), np.zeros(count, np.bool_)
    for edge in likeliest_first:
        large, small = ends[edge, 0], ends[edge, 1]
        minor = groups.sums[small, AREA] < MINOR * groups.sums[large, AREA]
        # A chance holds only for the two groups as they were when it was scored.
        as_scored = not grown[small] and target[large] == NO_GROUP and (minor or not grown[large])
        if target[small] == NO_GROUP and (at_once or as_scored):
            target[small], chance[small], grown[large] = large, cues[edge, _CHANCE], True

    parents, inner_chance = tree.parents, tree.inner_chance
    for small in range(len(target)):
        if target[small] == NO_GROUP:
            continue
        root = target[small]
        while target[root] != NO_GROUP:
            root = target[root]
        if parents[root] == NO_GROUP:
            parents[root], inner_chance[count] = count, inner_chance[root]
            absorb(groups, count, root)
            count += 1
        whole = parents[root]
        parents[small] = whole
        absorb(groups, whole, small)
        inner_chance[whole] = min(inner_chance[whole], inner_chance[small], chance[small])
    return count
