"""Grouping surfels by view consensus: together if most views that saw both say so.

Each view cuts the groups that it sees along its own objects. The fragments are then joined
again by all the votes, so one step both splits and merges, and no early error is final.
"""

from typing import NamedTuple

import numpy as np

from spatial_context.geometry import Floats, Index, Ints
from spatial_context.geometry.algorithms.extents import Extents, gap_between
from spatial_context.kernels import kernel
from spatial_context.mapping.fusion.surfels import (
    BACKGROUND,
    LABEL_BITS,
    MOST_LABELS,
    VOTES,
)

CONSENSUS = 0.4
# By this much a record resists being cut, and two records being joined, so that ids last.
HYSTERESIS = 0.15
# What each metre of a gap between two groups takes from their consensus, beyond a margin.
APART, _MARGIN = 1.0, 0.15
UNSEEN = -1  # As a label.


class Fragments(NamedTuple):
    """F fragments in groups. A group has the index of one of its fragments.

    Attributes:
        fragment: Of each row.
        group: Of each fragment, as are ``owner``, ``label`` and ``size``.
    """

    fragment: Ints
    group: Ints
    owner: Ints
    label: Ints
    size: Ints


def regroup(table: Floats, rows: Ints, labels: Ints, recorded: set[int]) -> Fragments:
    """``labels`` are what this view calls the rows; ``recorded`` are the owners with a record."""
    keys = table["owner"][rows].astype(np.int64) << LABEL_BITS + 1 | labels + 1
    order = keys.argsort(kind="stable")
    firsts = np.append(True, np.diff(keys[order]) > 0)
    starts, keys = np.append(np.flatnonzero(firsts), len(rows)), keys[order[firsts]]
    fragment = np.empty(len(rows), np.int64)
    fragment[order] = firsts.cumsum() - 1
    owner, label, size = keys >> LABEL_BITS + 1, (keys & 2 * MOST_LABELS + 1) - 1, np.diff(starts)

    together, seen, background = _tally(table, rows[order], starts)
    # Two surfels that a view took for background are neither together nor apart.
    both = seen @ seen.T - background @ background.T
    reaches = Extents.of(table["point"][rows], fragment.astype(np.int32), len(size)).reaches
    settled = np.array([it in recorded for it in owner.tolist()])
    weights = (CONSENSUS, HYSTERESIS, APART)
    state = (together + together.T, both, reaches, owner, settled, size.copy(), weights)
    group = np.arange(len(size))
    _agglomerate(state, group, group.copy(), np.zeros_like(both))
    return Fragments(fragment, group, owner, label, size)


@kernel
def _tally(table: Floats, rows: Ints, starts: Ints) -> tuple[Floats, Floats, Floats]:
    """(F, F) below the diagonal, the pairs of surfels that a view put in one object; and (F, V)
    the surfels that each view saw, and that it took for background."""
    count, slots = len(starts) - 1, 1 << 14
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

    views, column_of, columns = np.zeros(slots, np.int64), np.zeros(slots, np.int32), 0
    for slot in range(slots):
        if votes[slot] == 0:
            continue
        place = _slot_of(views, votes[slot] >> LABEL_BITS)
        if views[place] == 0:
            views[place], latest[place], columns = votes[slot] >> LABEL_BITS, columns, columns + 1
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
def _agglomerate(state: tuple, group: Ints, partner: Ints, scores: Floats) -> None:
    """Average linkage: the two groups with most consensus join, while that is enough."""
    together, both, reaches, _, _, size, (least, _, _) = state
    count = len(size)
    for a in range(count):
        for b in range(a):
            scores[a, b] = scores[b, a] = _consensus(state, a, b)
    for a in range(count):
        _find_partner(scores, partner, a)
    while True:
        a = 0
        for other in range(count):
            if scores[other, partner[other]] > scores[a, partner[a]]:
                a = other
        if scores[a, partner[a]] <= least:
            return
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
                scores[a, other] = scores[other, a] = _consensus(state, a, other)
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
def _consensus(state: tuple, a: int, b: int) -> float:
    """Pieces of one group that no view saw together stay as they were."""
    together, both, reaches, owner, settled, _, (_, hysteresis, apart) = state
    kin = owner[a] == owner[b] != BACKGROUND
    if together[a, b] == 0 and not kin:
        return 0.0
    share = (together[a, b] + 0.1 * kin) / (both[a, b] + 0.1)
    if settled[a] and settled[b]:
        share += hysteresis if kin else -hysteresis
    gap = max(gap_between(reaches, a, b) - _MARGIN, 0.0)
    return share - apart * gap
