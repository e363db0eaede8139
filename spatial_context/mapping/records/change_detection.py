"""Which things are gone, which are new, and which have moved. Seconds are by the map's clock."""

from itertools import product

import numpy as np

from spatial_context.geometry import Vector3
from spatial_context.mapping.fusion.surfels import HORIZONTAL, SPACINGS, Surfels
from spatial_context.mapping.map_state import MapState
from spatial_context.mapping.records.map_record import GONE, MOVED, NEW, Change, MapRecord

_BETWEEN_VISITS = 3600.0  # s that the clock jumps.
_PASSING = 60.0  # s. What leaves sooner than this was passing by, and leaves no trace.
_EARLIER = 30.0  # s by which a place must have been mapped before a thing, for that to be new.
_LEAST_MOVE = 0.3  # m
_SLID = 0.25  # The share of a thing that must be found empty, for a move by less than its size.
_MOST_CHANGES, _MOST_GONE, _MOST_NEWS = 100, 1000, 1000
# The differences at which two things count as unlike: in log sides, in RGB, and in cosine.
_UNLIKE_SIDES, _UNLIKE_COLOR, _UNLIKE_EMBEDDING = (1.1, 0.6, 0.35), 60.0, 0.6
_PADDING = 0.06  # m added to each side before sides are compared.


class ChangeDetector:
    def __init__(self, state: MapState) -> None:
        self._state = state
        self._visit_began = state.clock
        # The records that this visit made, and whether each has appeared in a known place.
        self._young: dict[MapRecord, bool] = {}

    def begin_visit(self) -> None:
        state = self._state
        state.visit += 1
        state.clock += _BETWEEN_VISITS
        self._visit_began, self._young = state.clock, {}
        for record in state.records.values():
            record.rest, record.vacated = record.box.center, 0.0

    def report_gone(self, record: MapRecord, *, fused: bool) -> None:
        """Its place was seen empty. ``fused`` scans do not tell how long a thing was there."""
        state = self._state
        brief = state.clock - record.arrived < _PASSING and not (fused or record.confirmed)
        if record.forgotten or (brief and all(it.change == NEW for it in record.history)):
            state.remove(record)
            return
        record.gone = True
        self._report(GONE, record)
        if len(gone := state.gone()) > _MOST_GONE:
            state.remove(min(gone, key=lambda it: (it.confirmed, it.present)))

    def detect(
        self, seen: list[MapRecord], first_fitted: list[MapRecord], vanished: list[MapRecord]
    ) -> None:
        """Of the records that were ``seen`` or have ``vanished`` since the last call."""
        state = self._state
        self._young = {it: new for it, new in self._young.items() if it in state and not it.gone}
        for record in first_fitted:
            self._young[record] = _has_appeared(record, state.submaps[record.submap].surfels)
        self._find_moved(seen, vanished)
        for record in seen:
            if record in first_fitted and self._young.get(record):
                self._report(NEW, record)
            if self._has_slid(record):
                self._report(MOVED, record, record.rest)
                record.rest, record.vacated = record.box.center, 0.0

    def _find_moved(self, seen: list[MapRecord], vanished: list[MapRecord]) -> None:
        """Pair what has gone with what arrived after it was last seen, the likest first."""
        young_seen = [it for it in seen if it in self._young]
        pairs = {*product(self._state.gone(), young_seen), *product(vanished, self._young)}
        costs = {pair: _unlikeness(*pair) for pair in pairs if self._may_be_one(*pair)}
        for old, young in sorted(costs, key=lambda it: (costs[it], it[0].id, it[1].id)):
            if costs[old, young] < 1 and old in self._state and young in self._young:
                self._reidentify(old, young)

    def _may_be_one(self, old: MapRecord, young: MapRecord) -> bool:
        """What is in a place not seen before may have been there all along, in the same visit."""
        earliest = old.present + (-1 if self._young[young] else _BETWEEN_VISITS)
        heights = (young.box.size[2] + _PADDING) / (old.box.size[2] + _PADDING)
        return young.submap == old.submap and young.arrived >= earliest and 0.5 < heights < 2

    def _reidentify(self, old: MapRecord, young: MapRecord) -> None:
        """The young record is the one that was gone: it takes over that id, name and history."""
        state = self._state
        del self._young[young]
        state.news = [it for it in state.news if it.id not in (old.id, young.id)]
        state.remove(young)
        state.successors[young.id] = old.id
        young.id = old.id
        young.absorb(old)
        state.add(young)
        # A thing that goes and comes back within one visit was never gone.
        missed_before = old.history[-1].visit < state.visit
        young.history = old.history if missed_before else old.history[:-1]
        if np.linalg.norm(np.subtract(young.box.center, old.box.center)) > _LEAST_MOVE:
            self._report(MOVED, young, old.box.center)
        elif missed_before:
            self._report(NEW, young)

    def _has_slid(self, record: MapRecord) -> bool:
        """A thing that moved by less than its size has lost surfels on one side, and gained."""
        if record.arrived >= self._visit_began or record.vacated <= _SLID:
            return False
        shift = np.subtract(record.box.center, record.rest or record.box.center)
        return bool(np.hypot(*shift[:2]) > _LEAST_MOVE)

    def _report(self, kind: str, record: MapRecord, was: Vector3 | None = None) -> None:
        state, center = self._state, record.box.center
        change = Change(kind, record.id, record.label, center, was, state.time, state.visit)
        record.history = (*record.history, change)[-_MOST_CHANGES:]
        state.unsaved.add(record.id)
        if not record.forgotten:
            state.news = [*state.news[-_MOST_NEWS:], change]


def _has_appeared(record: MapRecord, surfels: Surfels) -> bool:
    """Whether its place was known without it, or it is merely seen for the first time.

    The place was known if the map had the surface beneath it or, if it hangs, behind it.
    """
    from scipy.spatial import cKDTree

    table, ground = surfels.table, record.points.copy()
    rows = surfels.near(ground.min(axis=0) - 0.2, ground.max(axis=0) + 0.2)
    rows = rows[table["born"][rows] < record.arrived - _EARLIER]
    if record.views.bottom is not None:
        ground[:, 2] = record.box.bottom
        rows = rows[np.abs(table["normal"][rows, 2]) > HORIZONTAL]
    if not len(rows):
        return False
    distances, _ = cKDTree(table["point"][rows]).query(ground)
    return bool(np.mean(distances < 0.8 * SPACINGS[-1]) > 0.7)


def _unlikeness(first: MapRecord, second: MapRecord) -> float:
    """Below 1, the two may be one thing. Its height shows in any view; its depth does not."""
    sides = np.array([(*sorted(it.box.size[:2]), it.box.size[2]) for it in (first, second)])
    terms = [*np.diff(np.log(sides + _PADDING), axis=0)[0] / _UNLIKE_SIDES]
    if len(first.colors) and len(second.colors):
        step = np.median(first.colors, axis=0) - np.median(second.colors, axis=0)
        # Light changes the brightness of a thing more than its hue.
        terms.append(np.linalg.norm(step - 0.6 * step.mean()) / _UNLIKE_COLOR)
    ours, theirs = first.views.embedding, second.views.embedding
    if ours and theirs and ours.model == theirs.model:
        # An embedding tells more than a box, which two views of one thing may cut differently.
        distance = 1 - ours.features @ theirs.features
        terms = [*np.multiply(terms, 0.7), distance / _UNLIKE_EMBEDDING]
    return float(np.linalg.norm(terms))
