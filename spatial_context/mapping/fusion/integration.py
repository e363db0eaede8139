"""One keyframe goes into a submap: what has left, what is new, and what belongs together."""

from collections import Counter

import numpy as np

from spatial_context.geometry import Bools, Floats, Ints
from spatial_context.geometry.algorithms.vectors import lengths
from spatial_context.geometry.rigid import inverted, transformed
from spatial_context.mapping.fusion.consensus import (
    UNSEEN,
    Regrouping,
    ballot_for,
    cast_votes,
    regroup,
)
from spatial_context.mapping.fusion.data_association import (
    EMPTY,
    FARTHEST,
    HIDDEN,
    OUT_OF_VIEW,
    PRESENT,
    TOUCHING,
)
from spatial_context.mapping.fusion.surfels import (
    BACKGROUND,
    COARSEST,
    HORIZONTAL,
    SURFEL,
    uncovered,
)
from spatial_context.mapping.keyframe import VIEWS_FOR_A_RECORD, Keyframe
from spatial_context.mapping.submap import LocalMap

_MISSES = 2  # Views that must find a surfel empty.
_FEWEST_SURFELS = 8  # Of a group.
_MOST_SURFELS, _MATURE = 300, 3  # A larger thing loses crowded surfels that have so many votes.
# The share of its votes that must be for an object: to become a record, and to stay a group.
_BACKING, _LEAST_BACKING = 0.5, 0.2
# A thing has left if this share of it was found empty, and that is so many times what is left.
_VACATED, _ODDS, _FUSED_ODDS = 0.3, 2.0, 0.8
# A fused scan covers a thing's place if, within so many metres, it lacks less than this share.
_NEIGHBOURHOOD, _UNCOVERED = 0.35, 0.4
_STILL = 0.8  # Seconds that a thing must stay where it is. No passer-by does.
_SAME_OBJECT = 0.5  # The overlap of an object in the keyframe with what is in view of a group.
_FLAT = 0.95  # A surfel lies flat if the z of its normal is larger.
_FLOOR_BAND = 0.08  # m


class Integration:
    """`run` changes the surfels, and leaves in these attributes what that means for their owners.

    Attributes:
        vacated: Owners with a record whose place was seen empty. Their surfels are removed.
        present: Those that were seen in their place, with the share of surfels that they lost.
        heirs: For each owner that is no more, the one that took most of its surfels.
        matches: The index of an object in the keyframe, its owner, and their overlap.
        stable: The owners that stayed put, and that most views took for an object.
    """

    def __init__(self, keyframe: Keyframe, local_map: LocalMap, clock: float, number: int) -> None:
        self.vacated: list[int] = []
        self.present: dict[int, float] = {}
        self.heirs: dict[int, int] = {}
        self.matches: list[tuple[int, int, float]] = []
        self.stable: list[int] = []
        self._keyframe, self._clock, self._number = keyframe, clock, number
        self._submap, self._surfels = local_map.submap, local_map.submap.surfels
        self._surfels.unsaved.update(self._surfels.tiles_in(local_map.low, local_map.high))
        # The surfels that are still of concern, each one's nearest sample, and its state.
        self._rows = local_map.rows
        self._nearest, self._states = keyframe.association.match(
            local_map.points, local_map.normals, inverted(self._submap.correction)
        )
        self._keep(self._states != OUT_OF_VIEW)

    def run(self, *, partial: bool) -> None:
        """A ``partial`` scan has no say in what is absent."""
        if self._keyframe.fused:
            unjudged = True if partial else ~self._in_covered_places()
            self._states[unjudged & (self._states == EMPTY)] = HIDDEN
        oversized, moving = self._carve()
        sample_labels = self._add_surfels(oversized)
        self._color()
        rows, labels, former = self._vote(sample_labels[self._nearest])
        if len(rows):
            fragments = regroup(self._surfels.table, rows, labels, set(self._submap.records))
            owners = self._assign_owners(rows, fragments, former, moving)
            self._match_objects(fragments, owners)

    def _in_covered_places(self) -> Bools:
        """A fused scan has no lines of sight. It saw a thing's place if it has what is around."""
        from scipy.spatial import cKDTree

        table, empty = self._surfels.table, self._states == EMPTY
        points, owners = table["point"][self._rows], table["owner"][self._rows]
        covered, tree = np.zeros(len(points), bool), cKDTree(points)
        for owner in set(owners[empty].tolist()) - {BACKGROUND}:
            own = owners == owner
            nearby = np.unique(np.concatenate(tree.query_ball_point(points[own], _NEIGHBOURHOOD)))
            nearby = nearby[~own[nearby]]
            covered[own] = len(nearby) > 0 and np.mean(empty[nearby]) < _UNCOVERED
        return covered

    def _carve(self) -> tuple[list[int], set[int]]:
        """Remove what was seen through. Returns the owners that are oversized, and that move."""
        table, members, rows = self._surfels.table, self._surfels.members, self._rows
        present, empty = self._states == PRESENT, self._states == EMPTY
        misses = np.where(present, 0, table["misses"][rows] + self._keyframe.weight * empty)
        table["misses"][rows] = misses.clip(max=_MISSES)
        missed = misses >= _MISSES
        owners, owner_of = np.unique(table["owner"][rows], return_inverse=True)
        there, lacking, lost = (np.bincount(owner_of, it) for it in (present, empty, missed))

        # A record keeps all its surfels until it is plain whether it has left.
        odds = _FUSED_ODDS if self._keyframe.fused else _ODDS
        recorded = np.array([it in self._submap.records for it in owners.tolist()], bool)
        stayed = recorded & (odds * there > 2 * lacking)
        left = recorded & ~stayed & (lost > 0) & (lacking > odds * there)
        for index in np.flatnonzero(left):
            left[index] = np.mean(table["misses"][members[owners[index]]] >= _MISSES) > _VACATED
        self.vacated = owners[left].tolist()
        for owner, count in zip(owners[stayed].tolist(), lost[stayed].tolist(), strict=True):
            self.present[owner] = count / len(members[owner])
        oversized = [it for it in owners.tolist() if len(members.get(it, ())) > _MOST_SURFELS]
        moving = set() if self._keyframe.fused else set(owners[lacking > 0.15 * there].tolist())

        carved = missed & (stayed | ~recorded)[owner_of]
        self._surfels.remove(np.append(rows[carved], self._surfels.of_owners(self.vacated)))
        self.heirs = dict.fromkeys(set(owners.tolist()) - members.keys(), BACKGROUND)
        self._keep(~(carved | left[owner_of] | empty))
        return oversized, moving

    def _add_surfels(self, oversized: list[int]) -> Ints:
        """Add some where there are none, and thin where they crowd. Returns the samples' labels."""
        keyframe, table, to_map = self._keyframe, self._surfels.table, self._submap.correction
        points, labels = transformed(to_map, keyframe.points), keyframe.labels
        levels, usable = keyframe.levels, np.ones(len(points), bool)
        if not keyframe.fused:
            usable = lengths(keyframe.points - keyframe.sensor_pose[:3, 3]) < FARTHEST
        if self._submap.floor is not None:  # A single view may take the floor for a thing.
            floor = points[:, 2] < self._submap.floor + _FLOOR_BAND
            floor &= keyframe.normals[:, 2] > HORIZONTAL
            labels, levels = labels * ~floor, np.where(floor, np.int8(COARSEST), levels)

        # Fragments and false objects leave fine surfels behind, which would pile up.
        rows, present = self._rows, self._states == PRESENT
        owners, own_levels = table["owner"][rows], table["level"][rows]
        wanted = np.where(owners == BACKGROUND, levels[self._nearest], own_levels)
        wanted += (owners[:, None] == oversized).any(axis=1) & (own_levels < COARSEST - 1)
        known, normals = self._surfels.geometry(rows)
        lacking, crowded = uncovered(known, wanted, points, levels, usable)
        crowded &= present & (wanted > own_levels) & (table["voters"][rows] >= _MATURE)
        self._surfels.remove(rows[crowded])
        # Where leaves or fine shapes fill a voxel, a surfel's normal says little.
        rough = (self._states == TOUCHING) & (np.abs(normals[:, 2]) < _FLAT)
        self._keep((present | rough) & ~crowded)

        chosen = np.flatnonzero(lacking)
        new = np.zeros(len(chosen), SURFEL)
        new["point"], new["normal"] = points[chosen], keyframe.normals[chosen] @ to_map[:3, :3].T
        new["level"], new["born"] = levels[chosen], self._clock
        self._rows = np.append(self._rows, self._surfels.add(new))
        self._nearest = np.append(self._nearest, chosen)
        return labels

    def _color(self) -> None:
        """A surfel keeps the first colour that it is seen in."""
        if len(self._keyframe.colors):
            colors = self._surfels.table["color"]
            blank = np.flatnonzero(colors[self._rows, 3] == 0)
            colors[self._rows[blank], :3] = self._keyframe.colors[self._nearest[blank]]
            colors[self._rows[blank], 3] = 1

    def _vote(self, labels: Ints) -> tuple[Ints, Ints, list[int]]:
        """Returns all surfels of the groups in view, this view's label for each, and the owners."""
        keyframe, table, rows = self._keyframe, self._surfels.table, self._rows
        owners = table["owner"][rows]
        if not keyframe.exhaustive:
            voting = (labels > 0) | (owners == BACKGROUND)
            rows, labels, owners = rows[voting], labels[voting], owners[voting]
        pose = self._submap.correction @ keyframe.sensor_pose
        for repeat in range(keyframe.weight):
            ballot = ballot_for(pose, keyframe.weight * self._number + repeat)
            cast_votes(table, rows, labels, ballot)

        owned = owners != BACKGROUND
        in_view, loose = np.unique(owners[owned]).tolist(), ~owned & (labels > 0)
        members = np.sort(self._surfels.of_owners(in_view))
        their_labels = np.full(len(members), UNSEEN)
        their_labels[members.searchsorted(rows[owned])] = labels[owned]
        return np.append(members, rows[loose]), np.append(their_labels, labels[loose]), in_view

    def _assign_owners(
        self, rows: Ints, fragments: Regrouping, former: list[int], moving: set[int]
    ) -> Ints:
        """Give the surfels the owners of their new groups. Returns each group's."""
        table, group = self._surfels.table, fragments.group[fragments.fragment]

        def total(values: Floats) -> Floats:
            return np.bincount(group, values, len(fragments.group))

        backers, sizes = table["backers"][rows], np.bincount(group, minlength=len(fragments.group))
        backing = total(backers) / np.maximum(total(table["voters"][rows]), 1)
        viable = (backing > _LEAST_BACKING) & (sizes >= _FEWEST_SURFELS)
        owners, kept_apart = self._inherit(fragments, viable)
        assigned = owners[group]
        for owner in kept_apart:
            assigned[table["owner"][rows] == owner] = owner
        self._surfels.assign(rows, assigned, former)

        in_view = fragments.label[fragments.fragment] != UNSEEN
        still = self._keyframe.fused | (table["born"][rows] <= self._clock - _STILL)
        stable = (backing > _BACKING) & (total(in_view & still) > 0.5 * total(in_view))
        stable &= total(backers >= VIEWS_FOR_A_RECORD) >= np.maximum(_FEWEST_SURFELS, 0.3 * sizes)
        self.stable = [it for it in owners[stable].tolist() if it not in moving]
        return owners

    def _inherit(self, fragments: Regrouping, viable: Bools) -> tuple[Ints, list[int]]:
        """Each group's owner, and the named records that keep their surfels whatever views say.

        An owner's number goes where most of its surfels go. Those with a record choose first.
        """
        shares: Counter[tuple[int, int]] = Counter()
        columns = np.column_stack([fragments.owner, fragments.group, fragments.size])
        for owner, group, size in columns[fragments.owner != BACKGROUND].tolist():
            shares[owner, group] += size
        destinations: dict[int, int] = {}
        for (owner, group), _ in shares.most_common():
            destinations.setdefault(owner, group)

        owners, records, kept_apart = np.zeros(len(viable), np.int32), self._submap.records, []
        for owner in sorted(destinations, key=lambda it: it not in records):
            group = destinations[owner]
            rival, named = int(owners[group]), owner in records and records[owner].confirmed
            if named and rival and not records[owner].may_join(records[rival]):
                kept_apart.append(owner)
            elif rival or not (viable[group] or named):
                self.heirs[owner] = rival
            else:
                owners[group] = owner
        fresh = np.flatnonzero(viable & (owners == BACKGROUND))
        owners[fresh] = self._submap.next_owner + np.arange(len(fresh))
        self._submap.next_owner += len(fresh)
        return owners, kept_apart

    def _match_objects(self, fragments: Regrouping, owners: Ints) -> None:
        """Pair objects and groups by their intersection over union, among the surfels in view."""
        seen = fragments.label != UNSEEN
        shared = np.zeros((len(owners), len(self._keyframe.scene.objects) + 1))
        np.add.at(shared, (fragments.group[seen], fragments.label[seen]), fragments.size[seen])
        unions = shared.sum(axis=1, keepdims=True) + shared.sum(axis=0) - shared
        overlaps = (shared / np.maximum(unions, 1))[:, 1:]
        for group, index in np.argwhere(overlaps > _SAME_OBJECT).tolist():
            if owners[group] != BACKGROUND:
                self.matches.append((index, int(owners[group]), float(overlaps[group, index])))

    def _keep(self, kept: Bools) -> None:
        self._rows, self._nearest = self._rows[kept], self._nearest[kept]
        self._states = self._states[kept]
