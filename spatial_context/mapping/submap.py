"""The surfels and records that share one frame."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from spatial_context.geometry import Floats, Scene, Support
from spatial_context.geometry.rigid import transformed
from spatial_context.mapping.fusion.data_association import FARTHEST
from spatial_context.mapping.fusion.surfels import BACKGROUND, Surfels
from spatial_context.mapping.keyframe import Keyframe
from spatial_context.mapping.records.map_record import RESTING_GAP, MapRecord
from spatial_context.mapping.records.pooled_views import PooledViews

_DRIFT_MARGIN = 0.4  # m around a view.
_NEIGHBOURHOOD, _MOST_IN_A_ROOM = 2.0, 120  # m around the things being named; and things in all.
_FLOOR_STEP, _FLOOR_BAND = 0.2, 0.15  # m that the floor may rise at once; and that it is thick.


@dataclass(eq=False)
class Submap:
    """A map has one for each place that it could not join to another.

    Attributes:
        frame: The name of the frame in which it was last seen.
        correction: 4x4 from that frame to this one, as it was then.
        placement: The same without the drift: the identity, or what recognition found.
        floor: The floor's height, where the robot last saw it.
        records: By their owner numbers. Those that are gone have none.
        candidates: The views of owners that have no record yet.
    """

    id: int
    frame: str
    surfels: Surfels = field(default_factory=Surfels)
    correction: Floats = field(default_factory=lambda: np.eye(4))
    placement: Floats = field(default_factory=lambda: np.eye(4))
    floor: float | None = None
    next_owner: int = 1
    records: dict[int, MapRecord] = field(default_factory=dict)
    candidates: dict[int, PooledViews] = field(default_factory=dict)

    def listed(self) -> list[MapRecord]:
        return [record for record in self.records.values() if not record.forgotten]

    def views_of(self, owner: int) -> PooledViews:
        record = self.records.get(owner)
        return record.views if record else self.candidates.setdefault(owner, PooledViews())

    def record_at(self, points: Floats) -> MapRecord | None:
        """That of most of the surfels that are nearest to the points."""
        from scipy.spatial import cKDTree

        table, rows = self.surfels.table, self.surfels.near(points.min(axis=0), points.max(axis=0))
        if not len(rows):
            return None
        _, nearest = cKDTree(table["point"][rows]).query(points)
        return self.records.get(int(np.bincount(table["owner"][rows[nearest]]).argmax()))

    def with_neighbours(self, records: list[MapRecord]) -> list[MapRecord]:
        """The records, and after them the nearest others that have a box."""
        centers = np.array([it.box.center for it in records])
        low, high = centers.min(axis=0) - _NEIGHBOURHOOD, centers.max(axis=0) + _NEIGHBOURHOOD
        owners = np.unique(self.surfels.table["owner"][self.surfels.near(low, high)]).tolist()
        nearby, known = map(self.records.get, owners), set(records)
        others = [it for it in nearby if it and it.rest and not it.forgotten and it not in known]
        room = max(_MOST_IN_A_ROOM - len(records), 0)
        return records + nearest_first(others, centers.mean(axis=0))[:room]

    def scene(self, records: Sequence[MapRecord]) -> Scene:
        """Records on their supports: the floor, and the tops and shelves of their carriers."""
        floor = None if self.floor is None else Support(1, self.floor, floor=True)
        by_id, objects = {it.id: it for it in records}, []
        supports = {(0, 0): floor} if floor else {}  # By carrier, and by shelf from its top.
        for record in records:
            support = floor if record.on_floor else None
            if carrier := by_id.get(record.on or 0):
                height = record.box.bottom
                shelf = carrier.id, round((carrier.box.top - height) / (2 * RESTING_GAP))
                if shelf not in supports:
                    id_, outline = len(supports) + 2, carrier.box.footprint()
                    supports[shelf] = Support(id_, height, outline=outline, object=carrier.id)
                support = supports[shelf]
            objects.append(replace(record.scene_object(), support=support.id if support else None))
        return Scene(tuple(objects), tuple(supports.values()), anchored=True, frame=self.frame)

    def background(self) -> tuple[Floats, Floats]:
        """(N, 3) points of the floor; and those of walls, and whatever else is no thing."""
        table, rows = self.surfels.table, self.surfels.rows()
        points = table["point"][rows[table["owner"][rows] == BACKGROUND]]
        low = points[:, 2] < (-np.inf if self.floor is None else self.floor + _FLOOR_BAND)
        return points[low], points[~low]

    def follow_floor(self, keyframe: Keyframe) -> None:
        for support in keyframe.scene.supports:
            if support.floor and support.outline is not None:
                middle = np.append(support.outline.mean(axis=0), support.height)
                height = float(transformed(self.correction, middle)[2])
                known = height if self.floor is None else self.floor
                # A view may take a table for the floor, so a high one counts for little.
                gain = 0.5 if height < known + _FLOOR_STEP else 0.02
                self.floor = known + (height - known) * gain

    def adopt(self, record: MapRecord, source: "Submap", pose: Floats) -> None:
        """Take a record over, with its surfels. ``pose`` leads here from ``source``."""
        surfels = source.surfels.table[source.surfels.members[record.owner]]
        surfels["point"] = transformed(pose, surfels["point"])
        surfels["normal"] = surfels["normal"] @ pose[:3, :3].T
        record.submap, record.owner = self.id, self.next_owner
        record.rest, record.history = None, ()  # Their places are in the other frame.
        self.surfels.assign(self.surfels.add(surfels), np.full(len(surfels), record.owner))
        self.records[record.owner] = record
        self.next_owner += 1


class LocalMap:
    """The surfels that a keyframe might see, if the 4x4 ``to_map`` leads from it to the submap."""

    def __init__(self, submap: Submap, keyframe: Keyframe, to_map: Floats) -> None:
        some = keyframe.points[:: math.ceil(len(keyframe.points) / 500)]
        if not keyframe.fused:
            eye = keyframe.sensor_pose[:3, 3]
            some = np.vstack([some.clip(eye - FARTHEST, eye + FARTHEST), eye])
        some = transformed(to_map, some)
        self.submap = submap
        self.low, self.high = some.min(axis=0) - _DRIFT_MARGIN, some.max(axis=0) + _DRIFT_MARGIN
        self.rows = submap.surfels.near(self.low, self.high)
        self.points, self.normals = submap.surfels.geometry(self.rows)


def nearest_first(records: Sequence[MapRecord], place: Sequence[float] | Floats) -> list[MapRecord]:
    """As seen from above."""
    here = complex(place[0], place[1])
    return sorted(records, key=lambda it: abs(complex(*it.box.center[:2]) - here))
