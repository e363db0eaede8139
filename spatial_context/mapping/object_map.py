"""The lasting map: keyframes in; records and changes out."""

import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from operator import attrgetter
from pathlib import Path

import numpy as np

from spatial_context.errors import InputError
from spatial_context.geometry import UNKNOWN, Floats, Ints, Parts, Scene
from spatial_context.geometry.rigid import inverted
from spatial_context.mapping import summaries
from spatial_context.mapping.bookkeeping import Bookkeeper
from spatial_context.mapping.fusion.surfels import BACKGROUND
from spatial_context.mapping.keyframe import Keyframe, is_keyframe
from spatial_context.mapping.localisation.localiser import Localiser, is_lasting
from spatial_context.mapping.map_record import Change, MapRecord
from spatial_context.mapping.map_tables import MapFile
from spatial_context.mapping.submap import Submap

_UNSTAMPED_PERIOD = 0.5  # s that scans without a stamp are taken to be apart.
_SETTLE_PERIOD, _SAVE_PERIOD = 20, 2.0  # In keyframes; in seconds.
_FLOOR_BAND = 0.15  # m

NO_POSE = "not mapped: a single view needs a pose in a fixed frame, from tf or from a file"
APART = "mapped apart: this place was not recognised as one that the map has"


class ObjectMap:
    """One record for each thing, kept in a file. Not thread-safe.

    The first scan after opening begins a visit. Records and changes are those of the submap
    in which the robot was last, in that one's frame.

    Args:
        path: None keeps the map in memory.
        writable: Take the file's lock. Only one may; any number may read meanwhile.
        create: Make the file if there is none.
        label: Names the boxes of a room. Without it, names come from the single views alone.
        least_score: A name that is less likely is withheld.

    Attributes:
        fault: Why the file could not be written, until it can. Mapping goes on.
    """

    def __init__(
        self,
        path: Path | None = None,
        *,
        writable: bool = True,
        create: bool = False,
        label: summaries.Labelling | None = None,
        least_score: float = 0.5,
    ) -> None:
        self._file = MapFile(path and Path(path), writable=writable, create=create or path is None)
        self._state, self._ledger = self._file.state, self._file.state.ledger
        self._books = Bookkeeper(self._state, label, least_score)
        self._localiser = Localiser(self._books)
        self.writable, self.fault = writable, ""
        self._visiting = self._unsaved = False
        self._stamps: dict[str, int] = {}
        self._saved = time.monotonic()

    @property
    def identity(self) -> str:
        return self._state.identity

    @property
    def visit(self) -> int:
        """The number of the latest, from 1."""
        return self._ledger.visit

    @property
    def submap(self) -> Submap:
        return self._state.submaps.get(self._state.current) or Submap(0, "")

    @property
    def submaps(self) -> list[Submap]:
        return list(self._state.submaps.values())

    @property
    def in_view(self) -> set[int]:
        """The ids of the things that the latest keyframe saw."""
        return self._books.in_view

    @property
    def sensor_pose(self) -> Floats | None:
        """That of the latest keyframe since the map was opened."""
        return self._books.sensor_pose if self._visiting else None

    def to_fixed_frame(self) -> Floats | None:
        """The 4x4 from the submap to the tf frame that it names; None if that is not known.

        Odometry starts anew with each boot, so it must first be seen again.
        """
        submap = self.submap
        if submap.frame and is_lasting(submap.frame):
            return inverted(submap.placement)
        return inverted(submap.correction) if submap.frame and self._visiting else None

    def observe(
        self, parts: Parts, object_of_part: Ints | Sequence[int], scene: Scene, sensor: str = ""
    ) -> str:
        """Fuse a scan, whose parts belong to the scene's objects, counted from 1.

        Returns:
            What the user should know, if anything: `NO_POSE`, `APART` or the ``fault``.
        """
        if not len(parts) or not is_keyframe(parts.stamp, self._stamps.get(sensor)):
            return ""
        return self.add(Keyframe.of(parts, object_of_part, scene), sensor)

    def add(self, view: Keyframe, sensor: str = "") -> str:
        on_the_robot = view.scene.frame.rpartition("/")[2].startswith("base_")
        if on_the_robot or not (view.scene.anchored or view.fused):
            return NO_POSE
        if not self._visiting:
            self.begin_visit()
        stamp, period = view.scene.stamp, _UNSTAMPED_PERIOD
        if stamp:
            period = np.clip((stamp - max(self._stamps.values(), default=stamp)) / 1e9, 0, 3600)
            self._stamps[sensor] = stamp
        self._state.clock += float(period)
        self._books.time = stamp / 1e9 if stamp else time.time()
        self._localiser.add(view)
        if self._state.views % _SETTLE_PERIOD == 0 or period > 2 * _UNSTAMPED_PERIOD:
            self._books.settle()
        self._unsaved = True
        self.save_if_due()
        return self.fault or (APART if self._localiser.lost else "")

    def begin_visit(self, resumed: int | None = None) -> None:
        """``resumed`` is a visit that was cut short. It goes on, if none came since."""
        self.restart()
        self._visiting = True
        if resumed != self.visit:
            self._books.begin_visit()

    def restart(self) -> None:
        """The stream has ended, or begins anew, perhaps in another frame."""
        self._localiser.restart()
        self._stamps.clear()

    def update(self) -> None:
        """Bring boxes, names and changes up to date, as any question also does.

        Later results depend on when this happens, so no caller may go by the wall clock.
        """
        self._books.settle()

    def records(self, *, gone: bool = False, submap: int | None = None) -> list[MapRecord]:
        """By id. With ``gone``, also those that are there no more."""
        self._books.settle()
        missing = self.gone(submap) if gone else []
        return sorted(self._submap(submap).listed() + missing, key=attrgetter("id"))

    def gone(self, submap: int | None = None) -> list[MapRecord]:
        id_ = self._submap(submap).id
        return [it for it in self._ledger.gone.values() if it.submap == id_ and not it.forgotten]

    def carrier_of(self, record: MapRecord) -> MapRecord | None:
        return self._ledger.resolve(record.on or 0)

    def scene_of(self, records: list[MapRecord]) -> Scene:
        """Some of the things, on their supports."""
        return summaries.scene_of(self.submap, records)

    def record(self, id_: int) -> MapRecord:
        """The id of a piece that was merged leads to the whole."""
        self._books.settle()
        return self._ledger.record(id_)

    def scene(self, submap: int | None = None) -> Scene:
        """The things that are there now."""
        scene = summaries.scene_of(self._submap(submap), self.records(submap=submap))
        return replace(scene, name="map", extra={"map": self.identity})

    def room_around(self, records: list[MapRecord]) -> Scene:
        """A scene of these, and then their neighbours, with all the evidence on each."""
        submap = self._state.submaps[records[0].submap]
        room = self._books.room_of(submap, records)
        scene = summaries.scene_of(submap, room)
        return summaries.with_evidence(scene, room, self._books.sensor_pose)

    def changes(self, since: float | None = None) -> list[Change]:
        """What the latest visit found; or all since a time, in seconds since 1970."""
        self._books.settle()
        return self._ledger.changes(since)

    def history(self, id_: int) -> list[Change]:
        return list(self._ledger.history.get(self.record(id_).id, ()))

    def take_news(self) -> list[Change]:
        """The changes since the last call. A thing may be `gone`, and later `moved`."""
        news, self._ledger.news = self._ledger.news, []
        return news

    def floor(self) -> Floats:
        """(N, 3) points of the floor that was seen."""
        return self._background(on_floor=True)

    def structure(self) -> Floats:
        """(N, 3) points of walls, and whatever else is neither a thing nor the floor."""
        return self._background(on_floor=False)

    def name(self, id_: int, label: str) -> MapRecord:
        """Give a thing its name for good. An empty one hands it back to the labeller."""
        record, label = self.record(id_), label.strip()
        before = dict(vars(record))
        record.label, record.score, record.runners_up = label or UNKNOWN, 1.0, ()
        record.confirmed = bool(label)
        if not label:
            self._books.describe(self._state.submaps[record.submap], [record])
        return self._acknowledged(record, before)

    def forget(self, id_: int) -> None:
        """It is no longer listed or found, and does not come back while it stays where it is."""
        record = self.record(id_)
        before = dict(vars(record))
        record.forgotten, record.confirmed = True, False
        self._acknowledged(record, before)
        if record.gone:
            self._ledger.strike(record)

    def keep(self, records: Sequence[MapRecord]) -> None:
        """Have the next save write these again."""
        self._ledger.unsaved.update(it.id for it in records)

    def save_captions(self) -> None:
        """Keep what the image-text model made of the crops, which even a reader may do."""
        with suppress(InputError):
            self._file.save_captions()

    def save_if_due(self) -> None:
        """A kill then loses a few seconds at most. What goes wrong shows in ``fault``."""
        changed = self._unsaved or self._ledger.unsaved
        if changed and time.monotonic() > self._saved + _SAVE_PERIOD:
            with suppress(InputError):
                self.save()

    def save(self, *, durable: bool = False) -> None:
        """Write the map as it is. It is not updated first, so saving changes no result."""
        if not self.writable:
            raise InputError("the map is open for reading only")
        self._saved = time.monotonic()
        try:
            self._file.save(durable=durable)
        except InputError as error:
            self.fault = str(error)
            raise
        self.fault, self._unsaved = "", False

    def close(self) -> None:
        try:
            if self.writable:
                self.restart()
                self.update()
                self.save(durable=True)
        finally:
            self.writable = False
            self._file.close()

    def __enter__(self) -> "ObjectMap":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _submap(self, id_: int | None) -> Submap:
        if id_ is not None and id_ not in self._state.submaps:
            raise InputError(f"the map has no submap {id_}, only {list(self._state.submaps)}")
        return self.submap if id_ is None else self._state.submaps[id_]

    def _acknowledged(self, record: MapRecord, before: dict) -> MapRecord:
        """An edit is on disk afterwards, or else leaves no trace."""
        self.keep([record])
        try:
            self.save(durable=True)
        except InputError:
            vars(record).update(before)
            raise
        return record

    def _background(self, *, on_floor: bool) -> Floats:
        submap = self.submap
        table, rows = submap.surfels.table, submap.surfels.rows()
        points = table["point"][rows[table["owner"][rows] == BACKGROUND]]
        low = points[:, 2] < (-np.inf if submap.floor is None else submap.floor + _FLOOR_BAND)
        return points[low == on_floor]
