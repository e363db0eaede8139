"""From localised keyframes to records."""

from spatial_context.geometry import UNKNOWN, Floats
from spatial_context.geometry.rigid import transformed
from spatial_context.mapping.fusion.integration import Integration
from spatial_context.mapping.keyframe import VIEWS_FOR_A_RECORD, Keyframe
from spatial_context.mapping.map_state import MapState
from spatial_context.mapping.records.change_detection import ChangeDetector
from spatial_context.mapping.records.map_record import MapRecord
from spatial_context.mapping.records.naming import Labelling, choose_name, scene_to_label
from spatial_context.mapping.records.pooled_views import PooledViews
from spatial_context.mapping.records.shape import find_carriers, fit_shape
from spatial_context.mapping.submap import LocalMap, Submap

_LEAST_WEIGHT = 2.0  # A thing gets a record only if its pooled views weigh this much.
_PEOPLE = "Person"


class Mapper:
    """`fuse` keeps the records in step with the surfels. What is costly waits for `update`."""

    def __init__(self, state: MapState, label: Labelling | None, least_score: float) -> None:
        self._state, self._label, self._least_score = state, label, least_score
        self._changes = ChangeDetector(state)
        # An ordered set. A file that was saved between two updates has records without a box.
        self._outdated = dict.fromkeys(it for it in state.records.values() if it.rest is None)

    def begin_visit(self) -> None:
        self.update()
        self._changes.begin_visit()

    def fuse(self, keyframe: Keyframe, local_map: LocalMap, *, partial: bool = False) -> None:
        """A ``partial`` scan has no say in what is absent."""
        state, submap = self._state, local_map.submap
        state.keyframes += 1
        state.sensor_pose = submap.correction @ keyframe.sensor_pose
        submap.follow_floor(keyframe)
        integration = Integration(keyframe, local_map, state.clock, state.keyframes)
        integration.run(partial=partial)

        for owner in integration.vacated:
            vacated = submap.records.pop(owner)
            self._changes.report_gone(vacated, fused=keyframe.fused)
            self._outdated[vacated] = None
        for owner, heir in integration.heirs.items():
            self._pass_on(submap, owner, heir)
        for index, owner, overlap in integration.matches:
            submap.views_of(owner).observe(keyframe, index, overlap, submap.correction)
        for owner in integration.stable:
            self._admit(submap, owner)

        state.in_view = set()
        seen = [*integration.present, *(owner for _, owner, _ in integration.matches)]
        for owner in set(seen):
            if record := submap.records.get(owner):
                record.last_seen, record.present = max(state.time, record.last_seen), state.clock
                record.vacated += integration.present.get(owner, 0.0)
                self._outdated[record] = None
                state.in_view.add(record.id)
                state.unsaved.add(record.id)

    def update(self) -> None:
        """Fit, name and compare the records that were seen since the last update."""
        if not self._outdated:
            return
        state = self._state
        seen = [it for it in self._outdated if it in state and not it.gone]
        vanished = [it for it in self._outdated if it in state and it.gone]
        first_fitted = [it for it in seen if it.rest is None]
        self._outdated = {}
        for record in seen:
            fit_shape(record, state.submaps[record.submap].surfels)
            state.unsaved.add(record.id)
        for id_ in {it.submap for it in seen}:
            self.describe(state.submaps[id_], [it for it in seen if it.submap == id_])
        self._changes.detect(seen, first_fitted, vanished)

    def describe(self, submap: Submap, records: list[MapRecord]) -> None:
        """Find what each stands on, and name it among its neighbours."""
        room = submap.with_neighbours(records)
        find_carriers(records, room)
        labelled = self._label and self._label(scene_to_label(self._state, room))
        for index, record in enumerate(records):
            if not record.confirmed:
                in_room = labelled.objects[index] if labelled else None
                choose_name(record, in_room, self._least_score)

    def hand_over(self, own: Submap, home: Submap, pose: Floats) -> None:
        """Lead the ids of one submap to the things that another has in the same places."""
        for piece in own.records.values():
            whole = home.record_at(transformed(pose, piece.points))
            if whole and piece.may_join(whole):
                piece.views = PooledViews()  # They were fused into ``home`` already.
                self._state.merge(piece, whole)
            elif piece.confirmed:
                home.adopt(piece, own, pose)
                self._outdated[piece] = None
            else:
                self._state.remove(piece)

    def _pass_on(self, submap: Submap, owner: int, heir: int) -> None:
        """An owner has lost its surfels. Its record merges with the heir's, if both have one."""
        submap.candidates.pop(owner, None)
        piece, whole = submap.records.pop(owner, None), submap.records.get(heir)
        if piece and whole and not piece.forgotten:
            self._state.merge(piece, whole)
            self._outdated[whole] = None
        elif piece:
            self._state.remove(piece)

    def _admit(self, submap: Submap, owner: int) -> None:
        """Give a candidate its record, if enough views saw it as one object that is no person."""
        state, views = self._state, submap.candidates.get(owner)
        if not views or views.count < VIEWS_FOR_A_RECORD or views.weight < _LEAST_WEIGHT:
            return
        if views.names.get(_PEOPLE, 0) > max(views.names.get(UNKNOWN, 0), 0.5):
            return
        del submap.candidates[owner]
        record = MapRecord(state.next_id, submap.id, owner, views, state.time, state.time)
        record.arrived = record.present = state.clock
        submap.records[owner] = record
        self._outdated[record] = None
        state.add(record)
