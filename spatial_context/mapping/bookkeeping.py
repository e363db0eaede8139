"""From what a keyframe found to records and changes."""

from itertools import product

import numpy as np

from spatial_context.geometry import UNKNOWN, Floats
from spatial_context.geometry.rigid import transformed
from spatial_context.mapping import summaries
from spatial_context.mapping.fusion.integration import VIEWS_FOR_A_RECORD, Findings, Integration
from spatial_context.mapping.keyframe import Keyframe
from spatial_context.mapping.ledger import LEAST_MOVE, unlikeness
from spatial_context.mapping.map_record import MOVED, NEW, MapRecord
from spatial_context.mapping.map_tables import MapState
from spatial_context.mapping.sightings import Sightings
from spatial_context.mapping.submap import Submap, Surroundings

# Seconds that the map's clock jumps between visits.
BETWEEN_VISITS = 3600.0
_ROOM, _MOST_IN_A_ROOM = 2.0, 120  # m around the things that are being named, and how many.
_SLID = 0.25  # The share of a thing that must be found empty, for a short move.
_STEP = 0.2  # m
_LEAST_WEIGHT = 2.0
_MOST_UNLIKE = 1.0
_PEOPLE = "Person"


class Bookkeeper:
    """Keeps the records in step with the surfels. What is costly waits for `settle`.

    Attributes:
        time: That of the latest keyframe.
        in_view: The ids of the things that it saw.
    """

    def __init__(self, state: MapState, label: summaries.Labelling | None, least_score: float):
        self.state, self.ledger = state, state.ledger
        self.label, self.least_score = label, least_score
        records = self.ledger.records.values()
        self.time = max((it.last_seen for it in records), default=0.0)
        self.in_view: set[int] = set()
        self.sensor_pose: Floats = np.eye(4)
        self._visit_began = state.clock
        # A file that was saved between two updates has records without a box yet.
        self._stale = {id(it): it for it in records if it.rest is None}
        self._vanished: list[MapRecord] = []
        self._young: dict[MapRecord, bool] = {}

    def begin_visit(self) -> None:
        self.settle()
        self._young.clear()
        self.ledger.visit += 1
        self.state.clock += BETWEEN_VISITS
        self._visit_began = self.state.clock
        for record in self.ledger.records.values():
            record.rest, record.vacated = record.box.center, 0.0

    def fuse(
        self, submap: Submap, view: Keyframe, around: Surroundings, *, partial: bool = False
    ) -> Findings:
        state = self.state
        state.views += 1
        self.sensor_pose = submap.correction @ view.sensor_pose
        self._follow_floor(submap, view)
        found = Integration(submap, view, around, state.clock, state.views).run(partial=partial)
        for owner in found.vacated:
            gone = submap.records.pop(owner)
            self.ledger.vanish(gone, self.time, state.clock, known=view.fused)
            self._vanished.append(gone)
        for owner, heir in found.heirs.items():
            self._pass_on(submap, owner, heir)
        self._pool_sightings(submap, view, found)
        for owner in found.ripe:
            self._admit(submap, owner)
        self.in_view = set()
        for owner in {*found.present, *(owner for _, owner, _ in found.matches)}:
            if record := submap.records.get(owner):
                record.last_seen, record.present = max(self.time, record.last_seen), state.clock
                record.vacated += found.eroded.get(owner, 0.0)
                self._stale[id(record)] = record
                self.in_view.add(record.id)
        return found

    def hand_over(self, own: Submap, home: Submap, pose: Floats) -> None:
        """Lead the ids of one submap to the things that another has in the same places."""
        for piece in own.records.values():
            points = transformed(pose, piece.points)
            whole = home.records.get(home.owner_of(points))
            if whole and piece.may_join(whole):
                piece.sightings = Sightings()  # Its views were fused again.
                self.ledger.merge(piece, whole)
            elif piece.confirmed:
                home.adopt(piece, own, pose)
                self.ledger.history.pop(piece.id, None)  # Its places are in the other frame.
                self._stale[id(piece)] = piece
            else:
                self.ledger.strike(piece)

    def settle(self) -> None:
        """Bring boxes, carriers, names and changes up to date."""
        if not (self._stale or self._vanished):
            return
        stale = [it for it in self._stale.values() if self._stands(it)]
        self._stale = {}
        fresh = [it for it in stale if it.rest is None]
        for record in stale:
            summaries.measure(self.state.submaps[record.submap], record)
            self.ledger.unsaved.add(record.id)
        for id_ in {it.submap for it in stale}:
            self.describe(self.state.submaps[id_], [it for it in stale if it.submap == id_])
        for record in fresh:
            self._young[record] = summaries.has_appeared(self.state.submaps[record.submap], record)
        self._find_moved(stale)
        for record in stale:
            if record in fresh and self._young.get(record):
                self.ledger.note(NEW, record, self.time)
            self._note_short_move(record)

    def describe(self, submap: Submap, records: list[MapRecord]) -> None:
        room = self.room_of(submap, records)
        summaries.find_carriers(records, room)
        scene = summaries.with_evidence(summaries.scene_of(submap, room), room, self.sensor_pose)
        summaries.name(records, self.label and self.label(scene), self.least_score)
        self.ledger.unsaved.update(it.id for it in records)

    def room_of(self, submap: Submap, records: list[MapRecord]) -> list[MapRecord]:
        """The records, and after them their nearest neighbours."""
        centers, known = np.array([it.box.center for it in records]), set(records)
        others = [it for it in submap.records_near(centers, _ROOM) if it.rest and it not in known]
        middle = complex(*centers.mean(axis=0)[:2])
        others.sort(key=lambda it: abs(complex(*it.box.center[:2]) - middle))
        return records + others[: max(_MOST_IN_A_ROOM - len(records), 0)]

    def _stands(self, record: MapRecord) -> bool:
        return self.ledger.records.get(record.id) is record and not record.gone

    def _pass_on(self, submap: Submap, owner: int, heir: int) -> None:
        submap.candidates.pop(owner, None)
        if piece := submap.records.pop(owner, None):
            if (whole := submap.records.get(heir)) and not piece.forgotten:
                self.ledger.merge(piece, whole)
                self._stale[id(whole)] = whole
            else:
                self.ledger.strike(piece)
            self._young.pop(piece, None)

    def _pool_sightings(self, submap: Submap, view: Keyframe, found: Findings) -> None:
        supports = {it.id: it for it in view.scene.supports}
        count, rise = 2 * VIEWS_FOR_A_RECORD if view.fused else 1, submap.correction[2]
        for index, owner, overlap in found.matches:
            seen, record = view.scene.objects[index], submap.records.get(owner)
            pool = record.sightings if record else submap.candidates.setdefault(owner, Sightings())
            bottom = float(rise @ (*seen.box.center[:2], seen.box.bottom, 1))
            pool.absorb(Sightings.of(seen, supports.get(seen.support or 0), bottom, overlap, count))
            pool.consider_crop(seen, overlap)

    def _follow_floor(self, submap: Submap, view: Keyframe) -> None:
        for support in view.scene.supports:
            if support.floor and support.outline is not None:
                middle = np.append(support.outline.mean(axis=0), support.height)
                height = float(transformed(submap.correction, middle)[2])
                known = height if submap.floor is None else submap.floor
                # A view may take a table for the floor.
                submap.floor = known + (height - known) * (0.5 if height < known + _STEP else 0.02)

    def _admit(self, submap: Submap, owner: int) -> None:
        sightings = submap.candidates.get(owner)
        if (
            not sightings
            or sightings.count < VIEWS_FOR_A_RECORD
            or sightings.weight < _LEAST_WEIGHT
        ):
            return
        if sightings.names.get(_PEOPLE, 0) > max(sightings.names.get(UNKNOWN, 0), 0.5):
            return
        del submap.candidates[owner]
        record = MapRecord(self.ledger.next_id, submap.id, owner, sightings, self.time, self.time)
        record.arrived = record.present = self.state.clock
        submap.records[owner] = self._stale[id(record)] = record
        self.ledger.enter(record)

    def _find_moved(self, stale: list[MapRecord]) -> None:
        """Pair what has gone with what arrived after it was last seen, the likest first."""
        changed = product(self.ledger.gone.values(), filter(self._young.__contains__, stale))
        pairs = {
            (unlikeness(old, young), old.id, young.id)
            for old, young in (*changed, *product(self._vanished, self._young))
            if young.submap == old.submap
            and young.arrived >= old.present + (-1 if self._young[young] else BETWEEN_VISITS)
            and 0.5 < (young.box.size[2] + 0.06) / (old.box.size[2] + 0.06) < 2
            and self._stands(young)
        }
        self._vanished = []
        for unlike, old_id, young_id in sorted(pairs):
            old, young = self.ledger.gone.get(old_id), self.ledger.records.get(young_id)
            if unlike < _MOST_UNLIKE and old and young in self._young:
                self.ledger.same_thing(old, young, self.time)
                del self._young[young]

    def _note_short_move(self, record: MapRecord) -> None:
        """A thing that moved by less than its size has lost surfels on one side, and gained."""
        shift = np.subtract(record.box.center, record.rest or record.box.center)
        settled = record.arrived < self._visit_began
        if settled and record.vacated > _SLID and np.hypot(*shift[:2]) > LEAST_MOVE:
            self.ledger.note(MOVED, record, self.time, record.rest)
            record.rest, record.vacated = record.box.center, 0.0
