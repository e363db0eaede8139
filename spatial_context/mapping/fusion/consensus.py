"""Grouping surfels by view consensus: together if most views that saw both say so.

Each view cuts the groups that it sees along its own objects. The fragments are then joined
again by all the votes, so one step both splits and merges, and no early error is final.
"""

import math
from typing import NamedTuple

import numpy as np

from spatial_context.geometry.arrays import Bools, Floats, Ints
from spatial_context.kernels import kernel
from spatial_context.mapping.fusion.surfels import (
    BACKGROUND,
    LABEL_BITS,
    MOST_LABELS,
    PRIMES,
    VOTES,
)

CONSENSUS = 0.5
# By this much a record resists being cut, and two records being joined, so that ids last.
HYSTERESIS = 0.15
# How much the votes count where two groups touch. Views cut a long table in different places, so
# they seldom join its two ends, but mostly any two neighbours.
LOCALITY = 0.6
_CONTACT, _FEW_VOTES = 0.16, 10.0  # m; and what it takes to outweigh the votes at large.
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
    tallies = np.stack([together, both, *_tally_contacts(table, rows, fragment, len(size))], axis=2)
    settled = np.array([it in recorded for it in owner.tolist()])
    group = _agglomerate(tallies, owner, settled, size.copy(), CONSENSUS, (HYSTERESIS, LOCALITY))
    return Fragments(fragment, group, owner, label, size)


@kernel
def _tally(table: Floats, rows: Ints, starts: Ints) -> tuple[Floats, Floats, Floats]:
    """(F, F) pairs of surfels that a view put in one object; (F, V) surfels that each view saw,
    and that it took for background."""
    count, slots = len(starts) - 1, 1 << 14
    votes, latest = np.zeros(slots, np.int64), np.full(slots, -1, np.int32)
    # An entry is a slot, a fragment, how many of its surfels, and the slot's entry before it.
    entries, used, distinct = np.empty((VOTES * len(rows), 4), np.int32), 0, 0
    for fragment in range(count):
        for row in rows[starts[fragment] : starts[fragment + 1]]:
            surfel = table[row]
            for index in range(np.int64(surfel.voters)):
                vote = np.int64(surfel.votes[index])
                slot = _slot_of(votes, vote)
                if votes[slot] == 0:
                    if 2 * distinct > slots:
                        continue
                    votes[slot], distinct = vote, distinct + 1
                entry = latest[slot]
                if entry >= 0 and entries[entry, 1] == fragment:
                    entries[entry, 2] += 1
                else:
                    entries[used, 0], entries[used, 1] = slot, fragment
                    entries[used, 2], entries[used, 3] = 1, entry
                    latest[slot], used = used, used + 1

    views, column_of, columns = np.zeros(slots, np.int64), np.zeros(slots, np.int32), 0
    for slot in np.flatnonzero(votes):
        place = _slot_of(views, votes[slot] >> LABEL_BITS)
        if views[place] == 0:
            views[place], latest[place], columns = votes[slot] >> LABEL_BITS, columns, columns + 1
        column_of[slot] = latest[place]

    together = np.zeros((count, count), np.float32)
    seen = np.zeros((count, columns), np.float32)
    background = np.zeros_like(seen)
    for entry in range(used):
        slot, fragment, surfels = entries[entry, 0], entries[entry, 1], entries[entry, 2]
        seen[fragment, column_of[slot]] += surfels
        if votes[slot] & MOST_LABELS == 0:
            background[fragment, column_of[slot]] += surfels
            continue
        other = entries[entry, 3]
        while other >= 0:
            together[fragment, entries[other, 1]] += surfels * entries[other, 2]
            other = entries[other, 3]
    return together + together.T, seen, background


@kernel
def _tally_contacts(table: Floats, rows: Ints, fragment: Ints, count: int) -> tuple[Floats, Floats]:
    """(F, F) as `_tally`, of neighbouring surfels alone: put in one object, and seen together."""
    together, both = np.zeros((count, count), np.float32), np.zeros((count, count), np.float32)
    last_in_cell = np.full(1 << 14, -1, np.int32)
    for step in range(len(rows)):
        index = step * 7919 % len(rows)  # Out of order, so that fragments alternate in a cell.
        ours, cell = table[rows[index]], 0
        for axis in range(3):
            cell += math.floor(ours.point[axis] / _CONTACT) * PRIMES[axis]
        cell = cell >> 8 & (len(last_in_cell) - 1)
        other, last_in_cell[cell] = last_in_cell[cell], index
        if other < 0 or fragment[other] == fragment[index]:
            continue
        theirs, same, seen = table[rows[other]], 0, 0
        if (
            abs(ours.point[0] - theirs.point[0]) + abs(ours.point[1] - theirs.point[1])
            > 2 * _CONTACT
        ):
            continue
        for i in range(np.int64(ours.voters)):
            for j in range(np.int64(theirs.voters)):
                a, b = np.int64(ours.votes[i]), np.int64(theirs.votes[j])
                if a ^ b <= MOST_LABELS and (a | b) & MOST_LABELS:
                    same, seen = same + (a == b), seen + 1
        together[fragment[index], fragment[other]] += same
        both[fragment[index], fragment[other]] += seen
    return together + together.T, both + both.T


@kernel
def _slot_of(keys: Ints, key: int) -> int:
    slot = (key * 1597334677 >> 18) & (len(keys) - 1)
    while keys[slot] and keys[slot] != key:
        slot = (slot + 1) & (len(keys) - 1)
    return slot


@kernel
def _agglomerate(
    tallies: Floats, owner: Ints, settled: Bools, size: Ints, least: float, weights: tuple
) -> Ints:
    """Average linkage: the two groups with most consensus join, while that is enough."""
    count = len(size)
    group, scores = np.arange(count), np.zeros((count, count), np.float32)
    state = (tallies, owner, settled, weights)
    for a in range(count):
        for b in range(a):
            if tallies[a, b, 0] > 0 or owner[a] == owner[b]:
                scores[a, b] = scores[b, a] = _consensus(state, a, b)
    partner = np.array([scores[a].argmax() for a in range(count)])
    best = np.array([scores[a, partner[a]] for a in range(count)])
    while best.max() > least:
        a = best.argmax()
        b = partner[a]
        if size[b] > size[a]:
            a, b = b, a
        size[a] += size[b]
        for other in range(count):
            if group[other] == b:
                group[other] = a
            scores[b, other] = scores[other, b] = 0
            if group[other] == other and other != a:
                for kind in range(4):
                    tallies[a, other, kind] += tallies[b, other, kind]
                    tallies[other, a, kind] = tallies[a, other, kind]
                scores[a, other] = scores[other, a] = _consensus(state, a, other)
        best[b] = 0
        for other in range(count):
            if other == a or (best[other] > least and partner[other] in (a, b)):
                partner[other] = scores[other].argmax()
            elif scores[a, other] > best[other]:
                partner[other] = a
            best[other] = scores[other, partner[other]]
    return group


@kernel
def _consensus(state: tuple, a: int, b: int) -> float:
    """Pieces of one group that no view saw together stay as they were."""
    tallies, owner, settled, (hysteresis, locality) = state
    kin = owner[a] == owner[b] != BACKGROUND
    share = (tallies[a, b, 0] + 0.1 * kin) / (tallies[a, b, 1] + 0.1)
    at_contact = (tallies[a, b, 2] + _FEW_VOTES * share) / (tallies[a, b, 3] + _FEW_VOTES)
    share += locality * (at_contact - share)
    if settled[a] and settled[b]:
        share += hysteresis if kin else -hysteresis
    return share
