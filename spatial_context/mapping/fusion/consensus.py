"""Grouping surfels by view consensus: together if most views that saw both say so.

Each view cuts the groups that it sees along its own objects. The fragments are then joined
again by all the votes, so one step both splits and merges, and no early error is final.
"""

from typing import NamedTuple

import numpy as np

from spatial_context.common.kernels import kernel
from spatial_context.geometry import Bools, Floats, Index, Ints
from spatial_context.geometry.algorithms.extents import Extents, gap_between
from spatial_context.mapping.fusion.surfels import BACKGROUND, VOTES

# A vote is a view's rank, its number, and the label that it gave, from the top bit down.
_RANK_BITS, _NUMBER_BITS, _LABEL_BITS = 12, 10, 10
MOST_LABELS = (1 << _LABEL_BITS) - 1
UNSEEN = -1  # As a label.
_VOTES_FROM_ONE_POSE, _POSE_STEP = 4, 0.25

_CONSENSUS = 0.4  # Two groups join if their consensus is higher.
# By this much a record resists being cut, and two records being joined, so that ids last.
_HYSTERESIS = 0.15
_MARGIN = 0.15  # m. What the gap between two groups has beyond it is subtracted from consensus.


class Regrouping(NamedTuple):
    """F fragments in groups. A fragment is the surfels of one owner that got one label.

    Attributes:
        fragment: Of each surfel.
        group: (F,) as are the rest. A group has the index of one of its fragments.
    """

    fragment: Ints
    group: Ints
    owner: Ints
    label: Ints
    size: Ints


class _Groups(NamedTuple):
    """What is known of F groups while they join.

    Attributes:
        together, both: (F, F) over all views, the pairs of surfels in one object; and seen.
        reaches: `Extents.reaches`.
        recorded: Whether the ``owner`` has a record.
    """

    together: Floats
    both: Floats
    reaches: Floats
    owner: Ints
    recorded: Bools
    size: Ints


def ballot_for(sensor_pose: Floats, number: int) -> int:
    """A view's vote, without the label.

    A full surfel keeps the votes of the lowest ranks. Ranks are a hash of the pose, so that
    neighbours keep the same views, these are spread over all sides, and a robot that stands
    still only replaces its own few votes.
    """
    pose = tuple(np.floor(sensor_pose[:3].ravel()[[2, 3, 6, 7, 11, 0, 4]] / _POSE_STEP).tolist())
    rank = hash((*pose, number % _VOTES_FROM_ONE_POSE)) % ((1 << _RANK_BITS) - 1) + 1
    return (rank << _NUMBER_BITS | number % (1 << _NUMBER_BITS)) << _LABEL_BITS


@kernel
def cast_votes(table: Floats, rows: Ints, labels: Ints, ballot: int) -> None:
    """A vote replaces that of the same rank; else, on a full surfel, that of the highest."""
    shift = _LABEL_BITS + _NUMBER_BITS
    for index in range(len(rows)):
        surfel = table[rows[index]]
        votes, voters = surfel.votes, np.int64(surfel.voters)
        slot: Index = voters
        last = 0
        for other in range(voters):
            if votes[other] >> shift == ballot >> shift:
                slot = other
            if votes[other] > votes[last]:
                last = other
        slot = last if slot == VOTES else slot
        surfel.voters = max(voters, slot + 1)
        surfel.backers += int(labels[index] > 0) - int(votes[slot] & MOST_LABELS > 0)
        votes[slot] = ballot | labels[index]


def regroup(table: Floats, rows: Ints, labels: Ints, recorded: set[int]) -> Regrouping:
    """``labels`` are what this view calls the rows; ``recorded`` are the owners with a record."""
    keys = table["owner"][rows].astype(np.int64) * (MOST_LABELS + 2) + (labels - UNSEEN)
    keys, fragment, size = np.unique(keys, return_inverse=True, return_counts=True)
    owner, label = keys // (MOST_LABELS + 2), keys % (MOST_LABELS + 2) + UNSEEN
    by_fragment, starts = rows[fragment.argsort(kind="stable")], np.append(0, size.cumsum())
    together, seen, background = _tally(table, by_fragment, starts)
    groups = _Groups(
        together + together.T,
        # Two surfels that a view took for background are neither together nor apart.
        seen @ seen.T - background @ background.T,
        Extents.of(table["point"][rows], fragment.astype(np.int32), len(size)).reaches,
        owner,
        np.array([it in recorded for it in owner.tolist()]),
        size.copy(),
    )
    return Regrouping(fragment, _agglomerate(groups), owner, label, size)


@kernel
def _tally(table: Floats, rows: Ints, starts: Ints) -> tuple[Floats, Floats, Floats]:
    """Count the votes of F fragments, whose ``rows`` begin at ``starts``, from V views.

    Returns (F, F) below the diagonal, the pairs of surfels that a view put in one object; and
    (F, V) the surfels that each view saw, and those that it took for background.
    NumPy takes four times as long, since it has to sort the votes.
    """
    count, slots = len(starts) - 1, 1 << 14
    # A hash table of the distinct votes, each with a linked list of entries.
    votes, latest = np.zeros(slots, np.int64), np.zeros(slots, np.int32)
    # An entry is a slot, a fragment, how many of its surfels, and the slot's entry before it.
    entries, used, distinct = np.empty((VOTES * len(rows) + 1, 4), np.int32), 1, 0
    for fragment in range(count):
        for position in range(starts[fragment], starts[fragment + 1]):
            surfel = table[rows[position]]
            for index in range(np.int64(surfel.voters)):
                vote = np.int64(surfel.votes[index])
                slot = _slot_of(votes, vote)
                if votes[slot] == 0:
                    if 2 * distinct > slots:
                        continue
                    votes[slot], distinct = vote, distinct + 1
                entry = latest[slot]
                if entry and entries[entry, 1] == fragment:
                    entries[entry, 2] += 1
                else:
                    entries[used, 0], entries[used, 1] = slot, fragment
                    entries[used, 2], entries[used, 3] = 1, entry
                    latest[slot], used = used, used + 1

    # Number the views. A second hash table has them, and ``latest`` now has their columns.
    views, column_of, columns = np.zeros(slots, np.int64), np.zeros(slots, np.int32), 0
    for slot in range(slots):
        if votes[slot] == 0:
            continue
        view = votes[slot] >> _LABEL_BITS
        place = _slot_of(views, view)
        if views[place] == 0:
            views[place], latest[place], columns = view, columns, columns + 1
        column_of[slot] = latest[place]

    together = np.zeros((count, count), np.float32)
    seen = np.zeros((count, columns), np.float32)
    background = np.zeros_like(seen)
    for entry in range(1, used):
        slot, fragment, surfels = entries[entry, 0], entries[entry, 1], entries[entry, 2]
        seen[fragment, column_of[slot]] += surfels
        if votes[slot] & MOST_LABELS == 0:
            background[fragment, column_of[slot]] += surfels
            continue
        other = entries[entry, 3]
        while other:
            together[fragment, entries[other, 1]] += surfels * entries[other, 2]
            other = entries[other, 3]
    return together, seen, background


@kernel
def _slot_of(keys: Ints, key: Index) -> Index:
    slot = (key * 1597334677 >> 18) & (len(keys) - 1)
    while keys[slot] and keys[slot] != key:
        slot = (slot + 1) & (len(keys) - 1)
    return slot


@kernel
def _agglomerate(groups: _Groups) -> Ints:
    """Average linkage: the two groups with most consensus join, while that is enough."""
    together, both, reaches, _, _, size = groups
    count = len(size)
    # Each group's best partner is kept, so that no step searches all the pairs.
    group, partner, scores = np.arange(count), np.arange(count), np.zeros_like(both)
    for a in range(count):
        for b in range(a):
            scores[a, b] = scores[b, a] = _consensus(groups, a, b)
    for a in range(count):
        _find_partner(scores, partner, a)
    while True:
        a = 0
        for other in range(count):
            if scores[other, partner[other]] > scores[a, partner[a]]:
                a = other
        if scores[a, partner[a]] <= _CONSENSUS:
            return group
        b = partner[a]
        if size[b] > size[a]:
            a, b = b, a
        size[a] += size[b]
        for way in range(reaches.shape[1]):
            reaches[a, way] = max(reaches[a, way], reaches[b, way])
        for other in range(count):
            if group[other] == b:
                group[other] = a
            scores[b, other] = scores[other, b] = 0
            if group[other] == other and other != a:
                together[a, other] = together[other, a] = together[a, other] + together[b, other]
                both[a, other] = both[other, a] = both[a, other] + both[b, other]
                scores[a, other] = scores[other, a] = _consensus(groups, a, other)
        for other in range(count):
            if group[other] == other and (other == a or partner[other] in (a, b)):
                _find_partner(scores, partner, other)
            elif scores[other, a] > scores[other, partner[other]]:
                partner[other] = a


@kernel
def _find_partner(scores: Floats, partner: Ints, a: int) -> None:
    best = a
    for other in range(len(partner)):
        if scores[a, other] > scores[a, best]:
            best = other
    partner[a] = best


@kernel
def _consensus(groups: _Groups, a: int, b: int) -> float:
    """Pieces of one group that no view saw together stay as they were."""
    together, both, reaches, owner, recorded, _ = groups
    kin = owner[a] == owner[b] != BACKGROUND
    if together[a, b] == 0 and not kin:
        return 0.0
    share = (together[a, b] + 0.1 * kin) / (both[a, b] + 0.1)
    if recorded[a] and recorded[b]:
        share += _HYSTERESIS if kin else -_HYSTERESIS
    return share - max(gap_between(reaches, a, b) - _MARGIN, 0.0)
