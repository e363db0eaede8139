"""All that a map holds: its submaps, its records by id, and where the robot is in it."""

import uuid
from dataclasses import dataclass, field

from spatial_context.geometry import Floats
from spatial_context.mapping.records.map_record import Change, MapRecord
from spatial_context.mapping.submap import Submap


@dataclass(eq=False)
class MapState:
    """The fields from ``tentative`` on are not stored.

    Attributes:
        clock: Seconds that only ever rise, whatever the scans' stamps do.
        keyframes: How many were fused.
        current: The id of the submap in which the robot was last; 0 for none.
        records: Of all submaps, with those that are gone or forgotten.
        successors: Where the id of a merged record leads.
        tentative: The id of a submap that is about to join another, and so is not saved.
        time, sensor_pose: Those of the latest keyframe. The time is in seconds since 1970.
        in_view: The ids of the things that it saw.
        unsaved: The ids of which anything has changed.
        news: The changes that nobody has been told of yet.
    """

    identity: str = field(default_factory=lambda: uuid.uuid4().hex)
    visit: int = 0
    next_id: int = 1
    clock: float = 0.0
    keyframes: int = 0
    current: int = 0
    submaps: dict[int, Submap] = field(default_factory=dict)
    records: dict[int, MapRecord] = field(default_factory=dict)
    successors: dict[int, int] = field(default_factory=dict)
    tentative: int = 0
    time: float = 0.0
    sensor_pose: Floats | None = None
    in_view: set[int] = field(default_factory=set)
    unsaved: set[int] = field(default_factory=set)
    news: list[Change] = field(default_factory=list)

    def __contains__(self, record: MapRecord) -> bool:
        return self.records.get(record.id) is record

    def gone(self) -> list[MapRecord]:
        return [record for record in self.records.values() if record.gone]

    def resolve(self, id_: int) -> MapRecord | None:
        while id_ in self.successors:
            id_ = self.successors[id_]
        return self.records.get(id_)

    def add(self, record: MapRecord) -> None:
        self.records[record.id] = record
        self.next_id = max(self.next_id, record.id + 1)
        self.unsaved.add(record.id)

    def remove(self, record: MapRecord) -> None:
        """Drop it with its history, as if it had never been a thing."""
        self.records.pop(record.id, None)
        self.unsaved.add(record.id)

    def merge(self, piece: MapRecord, whole: MapRecord) -> None:
        whole.absorb(piece)
        self.remove(piece)
        self.successors[piece.id] = whole.id
        self.unsaved.add(whole.id)
