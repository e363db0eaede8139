"""Ids and history: which record is which, and what changed."""

from dataclasses import dataclass, field, replace

import numpy as np

from spatial_context.errors import InputError
from spatial_context.geometry import Vector3
from spatial_context.mapping.map_record import GONE, MOVED, NEW, Change, MapRecord

# Seconds by the map's clock. What leaves sooner than this was passing, and leaves no trace.
PASSING = 60.0
LEAST_MOVE = 0.3  # m
_MOST_CHANGES = 100  # Kept for each thing.
_MOST_GONE = 1000
_UNLIKE_COLOR, _UNLIKE_LOOKS = 60.0, 0.6


@dataclass(eq=False)
class Ledger:
    """Attributes:
    successors: Where the id of a merged record leads.
    history: Each thing's changes, oldest first.
    unsaved: The ids of which anything has changed.
    news: The changes that nobody has been told of yet.
    """

    records: dict[int, MapRecord] = field(default_factory=dict)
    gone: dict[int, MapRecord] = field(default_factory=dict)
    successors: dict[int, int] = field(default_factory=dict)
    history: dict[int, list[Change]] = field(default_factory=dict)
    next_id: int = 1
    visit: int = 0
    unsaved: set[int] = field(default_factory=set)
    news: list[Change] = field(default_factory=list)

    def resolve(self, id_: int) -> MapRecord | None:
        while id_ in self.successors:
            id_ = self.successors[id_]
        return self.records.get(id_)

    def record(self, id_: int) -> MapRecord:
        if not (record := self.resolve(id_)) or record.forgotten:
            raise InputError(f"the map has no thing with the id {id_}")
        return record

    def enter(self, record: MapRecord) -> None:
        self.records[record.id], self.next_id = record, max(self.next_id, record.id + 1)
        self.unsaved.add(record.id)

    def strike(self, record: MapRecord) -> None:
        """It was never a thing."""
        for table in (self.records, self.gone, self.history):
            table.pop(record.id, None)
        self.unsaved.add(record.id)

    def merge(self, piece: MapRecord, whole: MapRecord) -> None:
        if piece.confirmed and not whole.confirmed:
            whole.label, whole.score, whole.confirmed = piece.label, piece.score, True
            whole.runners_up, whole.forgotten = (), False
        whole.sightings.absorb(piece.sightings)
        whole.first_seen = min(whole.first_seen, piece.first_seen)
        if piece.arrived < whole.arrived and piece.id in self.history:
            inherited = [replace(it, id=whole.id) for it in self.history[piece.id]]
            self.history[whole.id] = inherited + self.history.get(whole.id, [])
        self.strike(piece)
        self.successors[piece.id] = whole.id
        self.unsaved.add(whole.id)

    def note(self, change: str, record: MapRecord, time: float, was: Vector3 | None = None) -> None:
        entry = Change(change, record.id, record.label, record.box.center, was, time, self.visit)
        self.history[record.id] = [*self.history.get(record.id, ()), entry][-_MOST_CHANGES:]
        self.unsaved.add(record.id)
        if not record.forgotten:
            self.news = [*self.news[-_MOST_GONE:], entry]

    def vanish(self, record: MapRecord, time: float, clock: float, *, known: bool) -> None:
        """Its place was seen empty. ``known`` says whether to go by how long it was there."""
        passing = clock - record.arrived < PASSING and not (known or record.confirmed)
        if record.forgotten or (passing and self._only_new(record)):
            self.strike(record)
            return
        record.gone, self.gone[record.id] = True, record
        self.note(GONE, record, time)
        if len(self.gone) > _MOST_GONE:
            self.strike(min(self.gone.values(), key=lambda it: (it.confirmed, it.present)))

    def same_thing(self, old: MapRecord, young: MapRecord, time: float) -> None:
        """The young record is the one that was gone: it takes over that id, name and history."""
        was, history = old.box.center, self.history.pop(old.id)
        self.news = [it for it in self.news if it.id not in (old.id, young.id)]
        self.strike(young)
        self.strike(old)
        self.successors[young.id], young.id = old.id, old.id
        self.merge(old, young)
        del self.successors[old.id]
        self.enter(young)
        missed_before = history[-1].visit < self.visit
        self.history[old.id] = history if missed_before else history[:-1]
        if np.linalg.norm(np.subtract(young.box.center, was)) > LEAST_MOVE:
            self.note(MOVED, young, time, was)
        elif missed_before:
            self.note(NEW, young, time)

    def changes(self, since: float | None = None) -> list[Change]:
        """Those of the latest visit, or all since a time; with today's names and boxes."""
        listed = []
        for id_, history in self.history.items():
            record = self.records[id_]
            for it in history if not record.forgotten else ():
                if it.visit == self.visit if since is None else it.time >= since:
                    center = record.box.center if it is history[-1] else it.center
                    listed.append(replace(it, label=record.label, center=center))
        return sorted(listed, key=lambda it: (it.time, it.id))

    def _only_new(self, record: MapRecord) -> bool:
        return all(it.change == NEW for it in self.history.get(record.id, ()))


def unlikeness(first: MapRecord, second: MapRecord) -> float:
    """Below 1, the two may be one thing. Its height shows in any view; its depth does not."""
    sizes = np.array([(*sorted(it.box.size[:2]), it.box.size[2]) for it in (first, second)])
    terms = [*np.diff(np.log(sizes + 0.06), axis=0)[0] / (1.1, 0.6, 0.35)]
    if len(first.colors) and len(second.colors):
        tints = [np.median(it.colors, axis=0) for it in (first, second)]
        # Light changes the brightness of a thing more than its hue.
        step = tints[0] - tints[1]
        terms.append(np.linalg.norm(step - 0.6 * step.mean()) / _UNLIKE_COLOR)
    ours, theirs = first.sightings.embedding, second.sightings.embedding
    if ours and theirs and ours.model == theirs.model:
        # Looks tell more than a box does, which two views of one thing may cut differently.
        terms = [*np.multiply(terms, 0.7), (1 - ours.features @ theirs.features) / _UNLIKE_LOOKS]
    return float(np.linalg.norm(terms))
