"""One keyframe goes into a submap: what has left, what is new, and what belongs together."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from spatial_context.geometry import Bools, Floats, Ints
from spatial_context.geometry.algorithms.vectors import lengths
from spatial_context.geometry.rigid import inverted, transformed
from spatial_context.mapping.fusion.consensus import UNSEEN, Fragments, regroup
from spatial_context.mapping.fusion.sight import EMPTY, FARTHEST, OUT_OF_VIEW, PRESENT, TOUCHING
from spatial_context.mapping.fusion.surfels import (
    BACKGROUND,
    COARSEST,
    SURFEL,
    ballot_for,
    cast_votes,
    uncovered,
)
from spatial_context.mapping.keyframe import Keyframe
from spatial_context.mapping.submap import Submap, Surroundings

VIEWS_FOR_A_RECORD = 3  # A fused scan counts as so many.
MISSES = 2  # Views that must find a surfel empty.
FEWEST_SURFELS = 8
MOST_SURFELS = 300  # A thing with more is thinned,
MATURE = 3  # of surfels that had so many votes.
# The share of its votes that must be for an object: to become a record, and to stay a group.
BACKING, LEAST_BACKING = 0.5, 0.2
# A thing has left if this share of it was found empty, and that is so many times what is left.
VACATED, ODDS, FUSED_ODDS = 0.3, 2.0, 0.8
UNCOVERED = 0.4  # The share of what is around a thing that a fused scan may lack.
STILL = 0.8  # Seconds that a thing must stay where it is. No passer-by does.
SAME_OBJECT = 0.5  # The overlap of a sighting with what is in view of a group.
_FLAT = 0.95
_NEIGHBOURHOOD = 0.35  # m
_FLOOR_BAND, _LEVEL = 0.08, 0.7


@dataclass
class Findings:
    """By owner numbers.

    Attributes:
        vacated: Things whose place was seen empty. Their surfels are removed.
        present: Those that were seen in their place.
        eroded: For some of those, the share of the surfels that were removed.
        heirs: For each owner that is no more, the one that took most of its surfels.
        matches: The index of an object in the view, its owner, and their overlap.
        ripe: Those that have what it takes for a record.
    """

    vacated: list[int] = field(default_factory=list)
    present: list[int] = field(default_factory=list)
    eroded: dict[int, float] = field(default_factory=dict)
    heirs: dict[int, int] = field(default_factory=dict)
    matches: list[tuple[int, int, float]] = field(default_factory=list)
    ripe: list[int] = field(default_factory=list)


class Integration:
    """The steps, in the order of `run`. ``rows`` are the surfels in view."""

    def __init__(
        self, submap: Submap, view: Keyframe, around: Surroundings, clock: float, number: int
    ) -> None:
        self.submap, self.view, self.clock, self.number = submap, view, clock, number
        self.surfels, self.findings = submap.surfels, Findings()
        self.weight = VIEWS_FOR_A_RECORD if view.fused else 1
        probe = view.sight.probe(around.points, around.normals, inverted(submap.correction))
        seen = np.flatnonzero(probe.states != OUT_OF_VIEW)
        self.rows, self.nearest = around.rows[seen], probe.nearest[seen]
        self.present, self.empty = probe.states[seen] == PRESENT, probe.states[seen] == EMPTY
        self.touching = probe.states[seen] == TOUCHING
        self.surfels.unsaved.update(self.surfels.tiles_in(around.low, around.high))

    def run(self, *, partial: bool = False) -> Findings:
        """A ``partial`` scan has no say in what is absent."""
        if self.view.fused:
            self.empty &= False if partial else self._in_covered_places()
        self._clear_what_has_left()
        self._add_what_is_new()
        rows, labels = self._vote()
        if len(rows):
            fragments = regroup(self.surfels.table, rows, labels, set(self.submap.records))
            self._settle_owners(rows, fragments)
        return self.findings

    def _in_covered_places(self) -> Bools:
        """A fused scan has no lines of sight. It saw a thing's place if it has what is around."""
        from scipy.spatial import cKDTree

        table = self.surfels.table
        points, owners = table["point"][self.rows], table["owner"][self.rows]
        covered, tree = np.zeros(len(points), bool), cKDTree(points)
        for owner in set(owners[self.empty].tolist()) - {BACKGROUND}:
            own = owners == owner
            nearby = np.unique(np.concatenate(tree.query_ball_point(points[own], _NEIGHBOURHOOD)))
            nearby = nearby[~own[nearby]]
            covered[own] = len(nearby) and np.mean(self.empty[nearby]) < UNCOVERED
        return covered

    def _clear_what_has_left(self) -> None:
        table, members, findings = self.surfels.table, self.surfels.members, self.findings
        misses = np.where(self.present, 0, table["misses"][self.rows] + self.weight * self.empty)
        table["misses"][self.rows] = misses.clip(max=MISSES)
        owners, index = np.unique(table["owner"][self.rows], return_inverse=True)
        present, empty, missed = (
            np.bincount(index, it, len(owners))
            for it in (self.present, self.empty, misses >= MISSES)
        )
        odds = FUSED_ODDS if self.view.fused else ODDS
        # A record keeps its surfels until it is plain whether it has left.
        cleared, left = np.ones(len(owners), bool), np.zeros(len(owners), bool)
        counts = zip(
            owners.tolist(), present.tolist(), empty.tolist(), missed.tolist(), strict=True
        )
        for i, (owner, there, lacking, lost) in enumerate(counts):
            if owner not in self.submap.records:
                continue
            cleared[i] = odds * there > 2 * lacking
            if cleared[i]:
                findings.present.append(owner)
                findings.eroded[owner] = lost / len(members[owner])
            elif lost and lacking > odds * there:
                left[i] = np.mean(table["misses"][members[owner]] >= MISSES) > VACATED
        self.large = [it for it in owners.tolist() if len(members.get(it, ())) > MOST_SURFELS]
        self.restless = set(owners[empty > 0.15 * present].tolist())
        findings.vacated = owners[left].tolist()
        carved = cleared[index] & (misses >= MISSES)
        self.surfels.remove(np.append(self.rows[carved], self.surfels.of_owners(findings.vacated)))
        findings.heirs = dict.fromkeys(set(owners.tolist()) - members.keys(), BACKGROUND)
        self._keep(~(carved | left[index] | self.empty))

    def _add_what_is_new(self) -> None:
        view, table, to_map = self.view, self.surfels.table, self.submap.correction
        points, usable = transformed(to_map, view.points), np.ones(len(view.points), bool)
        if not view.fused:
            usable = lengths(view.points - view.sensor_pose[:3, 3]) < FARTHEST
        labels, levels = view.labels, view.levels
        if self.submap.floor is not None:  # A single view may take the floor for a thing.
            floor = (points[:, 2] < self.submap.floor + _FLOOR_BAND) & (view.normals[:, 2] > _LEVEL)
            labels, levels = labels * ~floor, np.where(floor, np.int8(COARSEST), levels)
        self.labels = labels
        # Fragments and false objects leave fine surfels behind, which would pile up.
        owners, own_levels = table["owner"][self.rows], table["level"][self.rows]
        wanted = np.where(owners == BACKGROUND, levels[self.nearest], own_levels)
        wanted += (owners[:, None] == self.large).any(axis=1) & (own_levels < COARSEST - 1)
        known, normals = self.surfels.geometry(self.rows)
        lacking, crowded = uncovered(known, wanted, points, levels, usable)
        chosen = np.flatnonzero(lacking)
        crowded &= self.present & (wanted > own_levels) & (table["voters"][self.rows] >= MATURE)
        self.surfels.remove(self.rows[crowded])
        # Where leaves or fine shapes fill a voxel, a surfel's normal says little.
        rough = self.touching & (np.abs(normals[:, 2]) < _FLAT)
        self._keep((self.present | rough) & ~crowded)

        new = np.zeros(len(chosen), SURFEL)
        new["point"], new["normal"] = points[chosen], view.normals[chosen] @ to_map[:3, :3].T
        new["level"], new["born"] = levels[chosen], self.clock
        self.rows = np.append(self.rows, self.surfels.add(new))
        self.nearest = np.append(self.nearest, chosen)

    def _vote(self) -> tuple[Ints, Ints]:
        """Returns all surfels of the groups in view, and what this view calls each."""
        view, table, rows = self.view, self.surfels.table, self.rows
        if len(view.colors):
            blank = np.flatnonzero(table["color"][rows, 3] == 0)
            table["color"][rows[blank], :3] = view.colors[self.nearest[blank]]
            table["color"][rows[blank], 3] = 1
        labels, owners = self.labels[self.nearest], table["owner"][rows]
        if not view.exhaustive:
            voting = (labels > 0) | (owners == BACKGROUND)
            rows, labels, owners = rows[voting], labels[voting], owners[voting]
        pose = self.submap.correction @ view.sensor_pose
        for repeat in range(self.weight):
            cast_votes(table, rows, labels, ballot_for(pose, self.weight * self.number + repeat))

        owned = owners != BACKGROUND
        self.touched = np.unique(owners[owned]).tolist()
        members, loose = np.sort(self.surfels.of_owners(self.touched)), ~owned & (labels > 0)
        their_labels = np.full(len(members), UNSEEN)
        their_labels[members.searchsorted(rows[owned])] = labels[owned]
        return np.append(members, rows[loose]), np.append(their_labels, labels[loose])

    def _settle_owners(self, rows: Ints, fragments: Fragments) -> None:
        table, count = self.surfels.table, len(fragments.group)
        group, seen = fragments.group[fragments.fragment], fragments.label != UNSEEN

        def total(values: Floats) -> Floats:
            return np.bincount(group, values, count)

        backers, in_view = table["backers"][rows], seen[fragments.fragment]
        backing = total(backers) / np.maximum(total(table["voters"][rows]), 1)
        sizes = np.bincount(group, minlength=count)
        viable = (backing > LEAST_BACKING) & (sizes >= FEWEST_SURFELS)
        owners, apart = self._inherit(fragments, viable)
        assigned = owners[group]
        for owner in apart:
            assigned[table["owner"][rows] == owner] = owner
        self.surfels.assign(rows, assigned, self.touched)

        sizes_in_view = total(in_view)
        still = self.view.fused | (table["born"][rows] <= self.clock - STILL)
        ripe = (backing > BACKING) & (total(in_view & still) > 0.5 * sizes_in_view)
        ripe &= total(backers >= VIEWS_FOR_A_RECORD) >= np.maximum(FEWEST_SURFELS, 0.3 * sizes)
        restless = set() if self.view.fused else self.restless
        self.findings.ripe = [it for it in owners[ripe].tolist() if it and it not in restless]

        shared = np.zeros((count, len(self.view.scene.objects) + 1))
        np.add.at(shared, (fragments.group[seen], fragments.label[seen]), fragments.size[seen])
        overlaps = shared / np.maximum(sizes_in_view[:, None] + shared.sum(axis=0) - shared, 1)
        groups, labels = np.nonzero((overlaps[:, 1:] > SAME_OBJECT) & (owners[:, None] > 0))
        columns = (labels, owners[groups], overlaps[groups, labels + 1])
        self.findings.matches = list(zip(*(it.tolist() for it in columns), strict=True))

    def _inherit(self, fragments: Fragments, viable: Bools) -> tuple[Ints, list[int]]:
        """Each group's owner, and the records that keep their surfels whatever the views say.

        A number goes where most of its surfels go, records' first.
        """
        shares: Counter[tuple[int, int]] = Counter()
        for owner, group, size in np.column_stack(
            [fragments.owner, fragments.group, fragments.size]
        ).tolist():
            shares[owner, group] += size
        destinations: dict[int, int] = {}
        for (owner, group), _ in shares.most_common():
            destinations.setdefault(owner, group)
        destinations.pop(BACKGROUND, None)

        owners, records = np.zeros(len(viable), np.int32), self.submap.records
        apart = []
        for owner in sorted(destinations, key=lambda it: it not in records):
            group = destinations[owner]
            vouched = owner in records and records[owner].confirmed
            if vouched and owners[group] and not records[owner].may_join(records[owners[group]]):
                apart.append(owner)
            elif owners[group] or not (viable[group] or vouched):
                self.findings.heirs[owner] = int(owners[group])
            else:
                owners[group] = owner
        fresh = np.flatnonzero(viable & (owners == BACKGROUND))
        owners[fresh] = self.submap.next_owner + np.arange(len(fresh))
        self.submap.next_owner += len(fresh)
        return owners, apart

    def _keep(self, kept: Bools) -> None:
        self.rows, self.nearest = self.rows[kept], self.nearest[kept]
        self.present, self.empty = self.present[kept], self.empty[kept]
        self.touching = self.touching[kept]
