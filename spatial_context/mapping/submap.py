"""The surfels and records that share one frame."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from spatial_context.geometry import Floats, Ints
from spatial_context.geometry.rigid import transformed
from spatial_context.mapping.fusion.sight import FARTHEST
from spatial_context.mapping.fusion.surfels import BACKGROUND, Surfels
from spatial_context.mapping.keyframe import Keyframe
from spatial_context.mapping.map_record import MapRecord
from spatial_context.mapping.sightings import Sightings

_MARGIN = 0.4  # m around a view, for drift.


@dataclass(eq=False)
class Submap:
    """A map has one for each place that it could not join to another.

    Attributes:
        frame: The name of the frame in which it was last seen.
        correction: 4x4 from that frame to this one, as it was then.
        placement: The same without the drift: the identity, or what recognition found.
        floor: The floor's height, where the robot last saw it.
        records: By their owner numbers. Those that are gone have none.
        candidates: The sightings of owners that have no record yet.
    """

    id: int
    frame: str
    surfels: Surfels = field(default_factory=Surfels)
    correction: Floats = field(default_factory=lambda: np.eye(4))
    placement: Floats = field(default_factory=lambda: np.eye(4))
    floor: float | None = None
    next_owner: int = 1
    records: dict[int, MapRecord] = field(default_factory=dict)
    candidates: dict[int, Sightings] = field(default_factory=dict)

    def listed(self) -> list[MapRecord]:
        return [record for record in self.records.values() if not record.forgotten]

    def owners_at(self, rows: Ints) -> list[int]:
        return np.unique(self.surfels.table["owner"][rows]).tolist()

    def owner_of(self, points: Floats) -> int:
        """The owner of most of the surfels that are nearest to the points."""
        from scipy.spatial import cKDTree

        if not len(rows := self.surfels.near(points.min(axis=0), points.max(axis=0))):
            return BACKGROUND
        nearest = rows[cKDTree(self.surfels.table["point"][rows]).query(points)[1]]
        return int(np.bincount(self.surfels.table["owner"][nearest]).argmax())

    def adopt(self, record: MapRecord, source: "Submap", pose: Floats) -> None:
        """Take a record over, with its surfels. ``pose`` leads here from ``source``."""
        surfels = source.surfels.table[source.surfels.members[record.owner]]
        surfels["point"] = transformed(pose, surfels["point"])
        surfels["normal"] = surfels["normal"] @ pose[:3, :3].T
        record.submap, record.owner, record.rest = self.id, self.next_owner, None
        self.surfels.assign(self.surfels.add(surfels), np.full(len(surfels), record.owner), ())
        self.records[record.owner], self.next_owner = record, self.next_owner + 1

    def records_near(self, centers: Iterable[Iterable[float]], reach: float) -> list[MapRecord]:
        """At least those with a surfel within ``reach`` of the rectangle around the centres."""
        places = np.array(list(centers))
        rows = self.surfels.near(places.min(axis=0) - reach, places.max(axis=0) + reach)
        found = map(self.records.get, self.owners_at(rows))
        return [record for record in found if record and not record.forgotten]


class Surroundings:
    """The surfels that a keyframe might see. ``to_map`` is the 4x4 from its frame to theirs."""

    def __init__(self, submap: Submap, view: Keyframe, to_map: Floats) -> None:
        some = view.points[:: math.ceil(len(view.points) / 500)]
        if not view.fused:
            eye = view.sensor_pose[:3, 3]
            some = np.vstack([some.clip(eye - FARTHEST, eye + FARTHEST), eye])
        some = transformed(to_map, some)
        self.low, self.high = some.min(axis=0) - _MARGIN, some.max(axis=0) + _MARGIN
        self.rows = submap.surfels.near(self.low, self.high)
        self.points, self.normals = submap.surfels.geometry(self.rows)
