"""The lasting map: keyframes in; records and changes out."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from spatial_context.common.closable import Closable
from spatial_context.errors import InputError
from spatial_context.geometry import UNKNOWN, Floats, Ints, Parts, Scene
from spatial_context.geometry.rigid import inverted
from spatial_context.mapping.keyframe import Keyframe, is_keyframe
from spatial_context.mapping.localisation.localiser import Localiser, is_lasting
from spatial_context.mapping.map_file import MapFile
from spatial_context.mapping.mapper import Mapper
from spatial_context.mapping.records.map_record import Change, MapRecord
from spatial_context.mapping.records.naming import Labelling
from spatial_context.mapping.submap import Submap

_UNSTAMPED_PERIOD = 0.5  # s that scans without a stamp are taken to be apart.
_UPDATE_PERIOD, _PAUSE = 20, 1.0  # Records are updated every so many keyframes; after so many s.
_SAVE_PERIOD = 2.0  # s

NO_POSE = "not mapped: a single view needs a pose in a fixed frame, from tf or from a file"
APART = "mapped apart: this place was not recognised as one that the map has"


class ObjectMap(Closable):
    """One record for each thing, kept in a file. Not thread-safe.

    The first scan after opening begins a visit. Records and changes are those of the submap
    in which the robot was last, in that one's frame.

    Args:
        path: None keeps the map in memory.
        writable: Take the file's lock. Only one may; any number may read meanwhile.
        create: Make the file if there is none.
        label: Names the boxes of a room. Without it, names come from the single views alone.
        least_score: A name that is less likely is withheld.
    """

    def __init__(
        self,
        path: Path | None = None,
        *,
        writable: bool = True,
        create: bool = False,
        label: Labelling | None = None,
        least_score: float = 0.5,
    ) -> None:
        self._file = MapFile(path and Path(path), writable=writable, create=create or path is None)
        self.state, self.writable = self._file.state, writable
        self._mapper = Mapper(self.state, label, least_score)
        self._localiser = Localiser(self.state, self._mapper)
        self._visiting = False
        self._stamps: dict[str, int] = {}  # Of each sensor's latest keyframe.
        self._saved = time.monotonic()

    def observe(
        self, parts: Parts, object_of_part: Ints | Sequence[int], scene: Scene, sensor: str = ""
    ) -> str:
        """`add` a scan, whose parts belong to the scene's objects, counted from 1."""
        if not len(parts) or not is_keyframe(parts.stamp, self._stamps.get(sensor)):
            return ""
        return self.add(Keyframe.of(parts, object_of_part, scene), sensor)

    def add(self, keyframe: Keyframe, sensor: str = "") -> str:
        """Localise a keyframe, fuse it, and look for a known place if the robot is lost.

        Returns:
            What the user should know, if anything: `NO_POSE`, `APART`, or why the file cannot
            be written. Mapping goes on in that case.
        """
        if not keyframe.has_pose:
            return NO_POSE
        if not self._visiting:
            self.begin_visit()
        elapsed = self._advance_clock(keyframe.scene.stamp, sensor)
        if local_map := self._localiser.localise(keyframe):
            self._mapper.fuse(keyframe, local_map)
            self._localiser.relocalise(keyframe)
        if keyframe.fused or self.state.keyframes % _UPDATE_PERIOD == 0 or elapsed > _PAUSE:
            self.update()
        self.save_if_due()
        return self._file.fault or (APART if self._localiser.lost else "")

    def update(self) -> None:
        """Bring boxes, names and changes up to date, as any question also does.

        Later results depend on when this happens, so no caller may go by the wall clock.
        """
        self._mapper.update()

    def begin_visit(self, resumed: int | None = None) -> None:
        """``resumed`` is a visit that was cut short. It goes on, if none came since."""
        self.restart()
        self._visiting = True
        if resumed != self.visit:
            self._mapper.begin_visit()

    def restart(self) -> None:
        """The stream has ended, or begins anew, perhaps in another frame."""
        self._localiser.restart()
        self._stamps.clear()

    @property
    def identity(self) -> str:
        return self.state.identity

    @property
    def visit(self) -> int:
        """The number of the latest, from 1."""
        return self.state.visit

    @property
    def submap(self) -> Submap:
        return self.state.submaps.get(self.state.current) or Submap(0, "")

    @property
    def submaps(self) -> list[Submap]:
        return list(self.state.submaps.values())

    def to_fixed_frame(self) -> Floats | None:
        """The 4x4 from the submap to the tf frame that it names; None if that is not known.

        Odometry starts anew with each boot, so it must first be seen again.
        """
        submap = self.submap
        if submap.frame and is_lasting(submap.frame):
            return inverted(submap.placement)
        return inverted(submap.correction) if submap.frame and self._visiting else None

    def records(self, submap: int | None = None) -> list[MapRecord]:
        """The things that are there now, by id."""
        self.update()
        return sorted(self._submap(submap).listed(), key=lambda it: it.id)

    def gone(self) -> list[MapRecord]:
        """The things that are there no more."""
        self.update()
        submap = self.state.current
        return [it for it in self.state.gone() if it.submap == submap and not it.forgotten]

    def record(self, id_: int) -> MapRecord:
        """The id of a piece that was merged leads to the whole."""
        self.update()
        record = self.state.resolve(id_)
        if not record or record.forgotten:
            raise InputError(f"the map has no thing with the id {id_}")
        return record

    def scene(self, submap: int | None = None) -> Scene:
        """The `records` on their supports."""
        scene = self._submap(submap).scene(self.records(submap))
        return replace(scene, name="map", extra={"map": self.identity})

    def changes(self, since: float | None = None) -> list[Change]:
        """What the latest visit found; or all since a time, in seconds since 1970."""
        self.update()
        records = [it for it in self.state.records.values() if it.history and not it.forgotten]
        changes = [change for record in records for change in record.changes()]
        if since is None:
            changes = [it for it in changes if it.visit == self.visit]
        else:
            changes = [it for it in changes if it.time >= since]
        return sorted(changes, key=lambda it: (it.time, it.id))

    def history(self, id_: int) -> list[Change]:
        return list(self.record(id_).history)

    def take_news(self) -> list[Change]:
        """The changes since the last call. A thing may be `gone`, and later `moved`."""
        news, self.state.news = self.state.news, []
        return news

    def name(self, id_: int, label: str) -> MapRecord:
        """Give a thing its name for good. An empty one hands it back to the labeller."""
        with self._editing(id_) as record:
            record.confirm(label.strip() or UNKNOWN)
            if not label.strip():
                record.confirmed = False
                self._mapper.describe(self.state.submaps[record.submap], [record])
        return record

    def forget(self, id_: int) -> None:
        """It is no longer listed or found, and does not come back while it stays where it is."""
        with self._editing(id_) as record:
            record.forgotten, record.confirmed = True, False
        if record.gone:
            self.state.remove(record)

    def save(self, *, durable: bool = False) -> None:
        """Write the map as it is. It is not updated first, so saving changes no result."""
        if not self.writable:
            raise InputError("the map is open for reading only")
        self._saved = time.monotonic()
        self._file.save(durable=durable)

    def save_if_due(self) -> None:
        """A kill then loses a few seconds at most. `add` tells what goes wrong."""
        if time.monotonic() > self._saved + _SAVE_PERIOD and self._file.outdated:
            with suppress(InputError):
                self.save()

    def keep_crop_features(self, record: MapRecord) -> None:
        """Store what the image-text model made of its crop, which even a reader may do."""
        self.state.unsaved.add(record.id)
        if not self.writable:
            with suppress(InputError):
                self._file.save_crop_features(record)

    def close(self) -> None:
        try:
            if self.writable:
                self.restart()
                self.update()
                self.save(durable=True)
        finally:
            self.writable = False
            self._file.close()

    def _advance_clock(self, stamp: int | None, sensor: str) -> float:
        """Returns the seconds since the latest keyframe of any sensor."""
        elapsed = _UNSTAMPED_PERIOD
        if stamp:
            latest = max(self._stamps.values(), default=stamp)
            elapsed = float(np.clip((stamp - latest) / 1e9, 0, 3600))
            self._stamps[sensor] = stamp
        self.state.clock += elapsed
        self.state.time = stamp / 1e9 if stamp else time.time()
        return elapsed

    def _submap(self, id_: int | None) -> Submap:
        if id_ is not None and id_ not in self.state.submaps:
            raise InputError(f"the map has no submap {id_}, only {list(self.state.submaps)}")
        return self.submap if id_ is None else self.state.submaps[id_]

    @contextmanager
    def _editing(self, id_: int) -> Iterator[MapRecord]:
        """An edit of the record is on disk afterwards, or else leaves no trace."""
        record = self.record(id_)
        before = dict(vars(record))
        yield record
        self.state.unsaved.add(record.id)
        try:
            self.save(durable=True)
        except InputError:
            vars(record).update(before)
            raise
