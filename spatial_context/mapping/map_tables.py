"""The map's SQLite file."""

import json
import sqlite3
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from spatial_context.errors import InputError
from spatial_context.geometry import Box
from spatial_context.mapping.fusion.surfels import SURFEL, Surfels
from spatial_context.mapping.ledger import Ledger
from spatial_context.mapping.map_record import Change, MapRecord
from spatial_context.mapping.sightings import Sightings
from spatial_context.mapping.submap import Submap
from spatial_context.store import StoreFormat, is_read_only, lock_for_writing

_SCHEMA = """
CREATE TABLE state (
    identity TEXT NOT NULL, visit INTEGER NOT NULL, next_id INTEGER NOT NULL,
    clock REAL NOT NULL, views INTEGER NOT NULL, submap INTEGER NOT NULL
);
CREATE TABLE submaps (
    id INTEGER PRIMARY KEY, frame TEXT NOT NULL, correction BLOB NOT NULL,
    placement BLOB NOT NULL, floor REAL, next_owner INTEGER NOT NULL
);
CREATE TABLE tiles (
    submap INTEGER NOT NULL REFERENCES submaps ON DELETE CASCADE,
    x INTEGER NOT NULL, y INTEGER NOT NULL, surfels BLOB NOT NULL, PRIMARY KEY (submap, x, y)
);
CREATE TABLE records (
    id INTEGER PRIMARY KEY, fields TEXT NOT NULL, history TEXT NOT NULL, points BLOB NOT NULL,
    colors BLOB NOT NULL, features BLOB, caption BLOB, crop BLOB NOT NULL
);
CREATE TABLE successors (id INTEGER PRIMARY KEY, successor INTEGER NOT NULL)
"""
MAP_FORMAT = StoreFormat("object map", 0x53434D50, (_SCHEMA,))


@dataclass(eq=False)
class MapState:
    """All that a map file holds.

    Attributes:
        clock: Seconds that only ever rise, whatever the scans' stamps do.
        views: How many keyframes were fused.
        current: The id of the submap in which the robot was last; 0 for none.
        tentative: That of one which is about to join another, and so is not saved.
    """

    identity: str = field(default_factory=lambda: uuid.uuid4().hex)
    ledger: Ledger = field(default_factory=Ledger)
    submaps: dict[int, Submap] = field(default_factory=dict)
    clock: float = 0.0
    views: int = 0
    current: int = 0
    tentative: int = 0

    def lasting(self) -> dict[int, Submap]:
        return {id_: it for id_, it in self.submaps.items() if id_ != self.tentative}

    def tentative_ids(self) -> set[int]:
        records = map(self.ledger.records.get, self.ledger.unsaved)
        return {it.id for it in records if it and it.submap == self.tentative}


class MapFile:
    """One writer at a time, and any number of readers. None is a file in memory.

    If it cannot be written, that shows on saving.
    """

    def __init__(self, path: Path | None, *, writable: bool, create: bool) -> None:
        self._path = path
        with ExitStack() as stack, self._naming("not a usable"):
            self._sql = MAP_FORMAT.open(path, create=create)
            stack.callback(self._sql.close)
            if writable and path and not is_read_only(self._sql):
                stack.enter_context(lock_for_writing(self._sql, path, "map"))
            with self._sql:
                self._sql.execute("BEGIN")
                self.state = _read(self._sql)
            self.close = stack.pop_all().close

    def save(self, *, durable: bool = False) -> None:
        """Write what has changed. That survives a kill; if ``durable``, a power cut too."""
        state = self.state
        if self._path:
            with self._naming("cannot write the"):
                self._sql.execute(f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}")
                with self._sql:
                    _write(self._sql, state)
        state.ledger.unsaved = state.tentative_ids()
        for submap in state.lasting().values():
            submap.surfels.unsaved.clear()

    def save_captions(self) -> None:
        ledger = self.state.ledger
        pools = {id_: it.sightings for id_, it in ledger.records.items() if id_ in ledger.unsaved}
        with self._naming("cannot write the"), self._sql:
            self._sql.executemany(
                "UPDATE records SET caption = ?, fields = json_set(fields, '$.sightings.captioner',"
                " ?) WHERE id = ? AND crop = ?",
                [
                    (np.asarray(it.caption, "<f4").tobytes(), it.captioner, id_, it.crop)
                    for id_, it in pools.items()
                    if it.caption is not None
                ],
            )

    @contextmanager
    def _naming(self, fault: str) -> Iterator[None]:
        try:
            yield
        except InputError:
            raise
        except (sqlite3.Error, OSError, ValueError, TypeError, KeyError) as error:
            raise InputError(f"{self._path}: {fault} object map: {error}") from error


def _read(sql: sqlite3.Connection) -> MapState:
    state = MapState()
    ledger = state.ledger
    for row in sql.execute("SELECT * FROM state"):
        state.identity, ledger.visit, ledger.next_id, state.clock, state.views, state.current = row
    for id_, frame, *poses, floor, next_owner in sql.execute("SELECT * FROM submaps").fetchall():
        tiles = sql.execute("SELECT surfels FROM tiles WHERE submap = ?", (id_,))
        surfels = Surfels(np.frombuffer(b"".join(it for (it,) in tiles), SURFEL))
        correction, placement = (np.frombuffer(it, "<f8").reshape(4, 4).copy() for it in poses)
        state.submaps[id_] = Submap(id_, frame, surfels, correction, placement, floor, next_owner)
    for id_, fields, history, *arrays in sql.execute("SELECT * FROM records"):
        record = ledger.records[id_] = _record_of(json.loads(fields), *arrays)
        if record.gone:
            ledger.gone[id_] = record
        else:
            state.submaps[record.submap].records[record.owner] = record
        if changes := [Change(*map(_tupled, it)) for it in json.loads(history)]:
            ledger.history[id_] = changes
    ledger.successors = dict(sql.execute("SELECT * FROM successors"))
    return state


def _write(sql: sqlite3.Connection, state: MapState) -> None:
    ledger = state.ledger
    sql.execute("DELETE FROM state")
    sql.execute(
        "INSERT INTO state VALUES (?, ?, ?, ?, ?, ?)",
        (state.identity, ledger.visit, ledger.next_id, state.clock, state.views, state.current),
    )
    stored = sql.execute("SELECT id FROM submaps").fetchall()
    sql.executemany(
        "DELETE FROM submaps WHERE id = ?", [it for it in stored if it[0] not in state.submaps]
    )
    for id_, submap in state.lasting().items():
        poses = (np.asarray(it, "<f8").tobytes() for it in (submap.correction, submap.placement))
        sql.execute(
            "INSERT INTO submaps VALUES (?1, ?2, ?3, ?4, ?5, ?6) ON CONFLICT (id) DO UPDATE"
            " SET (frame, correction, placement, floor, next_owner) = (?2, ?3, ?4, ?5, ?6)",
            (id_, submap.frame, *poses, submap.floor, submap.next_owner),
        )
        surfels = submap.surfels
        for tile in surfels.unsaved:
            blob = (
                surfels.table.take(surfels.tiles[tile]).tobytes() if tile in surfels.tiles else b""
            )
            sql.execute("REPLACE INTO tiles VALUES (?, ?, ?, ?)", (id_, *tile, blob))
    for id_ in ledger.unsaved - state.tentative_ids():
        if record := ledger.records.get(id_):
            history = json.dumps([[*asdict(it).values()] for it in ledger.history.get(id_, ())])
            fields, *arrays = _row_of(record)
            sql.execute(
                "REPLACE INTO records VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                (id_, fields, history, *arrays),
            )
        else:
            sql.execute("DELETE FROM records WHERE id = ?", (id_,))
        if id_ in ledger.successors:
            sql.execute("REPLACE INTO successors VALUES (?, ?)", (id_, ledger.successors[id_]))


def _row_of(record: MapRecord) -> tuple[Any, ...]:
    fields, sightings, box = dict(vars(record)), dict(vars(record.sightings)), record.box
    vectors = [sightings.pop(name) for name in ("features", "caption")]
    points, colors, crop = fields.pop("points"), fields.pop("colors"), sightings.pop("crop")
    fields |= {"sightings": sightings, "box": (box.center, box.size, box.yaw)}
    return (
        json.dumps(fields, default=float),
        np.asarray(points, "<f8").tobytes(),
        colors.tobytes(),
        *(None if it is None else np.asarray(it, "<f4").tobytes() for it in vectors),
        crop,
    )


def _record_of(fields: dict[str, Any], points: bytes, colors: bytes, *blobs: bytes) -> MapRecord:
    features, caption = (np.frombuffer(it, "<f4") if it else None for it in blobs[:2])
    fields = {name: _tupled(value) for name, value in fields.items()}
    fields["box"] = Box(*fields["box"])
    fields["sightings"] = Sightings(
        **fields["sightings"], features=features, caption=caption, crop=blobs[2]
    )
    return MapRecord(
        **fields,
        points=np.frombuffer(points, "<f8").reshape(-1, 3),
        colors=np.frombuffer(colors, np.uint8).reshape(-1, 3),
    )


def _tupled(value: Any) -> Any:
    return tuple(map(_tupled, value)) if isinstance(value, list) else value
