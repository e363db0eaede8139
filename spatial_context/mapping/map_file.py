"""The map's SQLite file."""

import json
import sqlite3
from dataclasses import astuple
from pathlib import Path
from typing import Any

import numpy as np

from spatial_context.common.store import StoreFile, StoreFormat
from spatial_context.geometry import Box, Floats
from spatial_context.mapping.fusion.surfels import SURFEL, Surfels
from spatial_context.mapping.map_state import MapState
from spatial_context.mapping.records.map_record import Change, MapRecord
from spatial_context.mapping.records.pooled_views import PooledViews
from spatial_context.mapping.submap import Submap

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


class MapFile(StoreFile):
    """Holds the ``state`` that it read, and saves what changes in that."""

    def __init__(self, path: Path | None, *, writable: bool, create: bool) -> None:
        super().__init__(MAP_FORMAT, path, create=create)
        if writable:
            self.lock()
        with self.reading() as sql:
            self.state = _read(sql)

    @property
    def outdated(self) -> bool:
        submaps = self.state.submaps.values()
        return bool(self.state.unsaved) or any(it.surfels.unsaved for it in submaps)

    def save(self, *, durable: bool) -> None:
        state = self.state
        submaps = [it for it in state.submaps.values() if it.id != state.tentative]
        records = map(state.records.get, state.unsaved)
        tentative = {it.id for it in records if it and it.submap == state.tentative}
        if self.path:
            with self.writing(durable=durable) as sql:
                _write_state(sql, state)
                for submap in submaps:
                    _write_submap(sql, submap)
                for id_ in state.unsaved - tentative:
                    _write_record(sql, state, id_)
        state.unsaved = tentative
        for submap in submaps:
            submap.surfels.unsaved.clear()

    def save_crop_features(self, record: MapRecord) -> None:
        """Unless the map's writer has replaced the crop meanwhile."""
        views = record.views
        with self.writing() as sql:
            sql.execute(
                "UPDATE records SET caption = ?, fields = json_set(fields, '$.sightings.captioner',"
                " ?) WHERE id = ? AND crop = ?",
                (_bytes(views.crop_features, "<f4"), views.crop_model, record.id, views.crop),
            )


def _read(sql: sqlite3.Connection) -> MapState:
    state = MapState(*sql.execute("SELECT * FROM state").fetchone() or ())
    for id_, frame, *poses, floor, next_owner in sql.execute("SELECT * FROM submaps").fetchall():
        tiles = sql.execute("SELECT surfels FROM tiles WHERE submap = ?", (id_,))
        surfels = Surfels(np.frombuffer(b"".join(it for (it,) in tiles), SURFEL))
        correction, placement = (np.frombuffer(it, "<f8").reshape(4, 4).copy() for it in poses)
        state.submaps[id_] = Submap(id_, frame, surfels, correction, placement, floor, next_owner)
    for row in sql.execute("SELECT * FROM records"):
        record = _record_of(row)
        state.records[record.id], state.time = record, max(state.time, record.last_seen)
        if not record.gone:
            state.submaps[record.submap].records[record.owner] = record
    state.successors = dict(sql.execute("SELECT * FROM successors"))
    return state


def _write_state(sql: sqlite3.Connection, state: MapState) -> None:
    sql.execute("DELETE FROM state")
    sql.execute(
        "INSERT INTO state VALUES (?, ?, ?, ?, ?, ?)",
        (state.identity, state.visit, state.next_id, state.clock, state.keyframes, state.current),
    )
    placeholders = ", ".join("?" * len(state.submaps))
    sql.execute(f"DELETE FROM submaps WHERE id NOT IN ({placeholders})", list(state.submaps))


def _write_submap(sql: sqlite3.Connection, submap: Submap) -> None:
    poses = _bytes(submap.correction, "<f8"), _bytes(submap.placement, "<f8")
    sql.execute(  # A REPLACE would delete its tiles.
        "INSERT INTO submaps VALUES (?1, ?2, ?3, ?4, ?5, ?6) ON CONFLICT (id) DO UPDATE"
        " SET (frame, correction, placement, floor, next_owner) = (?2, ?3, ?4, ?5, ?6)",
        (submap.id, submap.frame, *poses, submap.floor, submap.next_owner),
    )
    for tile in submap.surfels.unsaved:
        surfels = submap.surfels.table.take(submap.surfels.tiles.get(tile, []))
        sql.execute("REPLACE INTO tiles VALUES (?, ?, ?, ?)", (submap.id, *tile, surfels.tobytes()))


def _write_record(sql: sqlite3.Connection, state: MapState, id_: int) -> None:
    if record := state.records.get(id_):
        sql.execute("REPLACE INTO records VALUES (?, ?, ?, ?, ?, ?, ?, ?)", _row_of(record))
    else:
        sql.execute("DELETE FROM records WHERE id = ?", (id_,))
    if id_ in state.successors:
        sql.execute("REPLACE INTO successors VALUES (?, ?)", (id_, state.successors[id_]))


def _row_of(record: MapRecord) -> tuple[Any, ...]:
    """Arrays and the history have columns of their own. The other fields are one JSON object.

    The file calls the views ``sightings``, and a crop's features and model ``caption(er)``.
    """
    fields = dict(vars(record))
    views = dict(vars(fields.pop("views")))
    columns = (
        json.dumps([astuple(it) for it in fields.pop("history")]),
        _bytes(fields.pop("points"), "<f8"),
        _bytes(fields.pop("colors"), "u1"),
        _bytes(views.pop("features"), "<f4"),
        _bytes(views.pop("crop_features"), "<f4"),
        views.pop("crop"),
    )
    views["captioner"] = views.pop("crop_model")
    fields.update(sightings=views, box=(record.box.center, record.box.size, record.box.yaw))
    return record.id, json.dumps(fields, default=float), *columns


def _record_of(row: tuple[Any, ...]) -> MapRecord:
    _, text, history, points, colors, features, crop_features, crop = row
    fields = {name: _tupled(value) for name, value in dict(json.loads(text)).items()}
    views = dict(fields.pop("sightings"))
    views.update(
        features=np.frombuffer(features, "<f4") if features else None,
        crop_features=np.frombuffer(crop_features, "<f4") if crop_features else None,
        crop_model=views.pop("captioner"),
    )
    fields.update(
        views=PooledViews(**views, crop=crop),
        box=Box(*fields["box"]),
        history=tuple(Change(*it) for it in _tupled(json.loads(history))),
        points=np.frombuffer(points, "<f8").reshape(-1, 3),
        colors=np.frombuffer(colors, np.uint8).reshape(-1, 3),
    )
    return MapRecord(**fields)


def _bytes(array: Floats | None, dtype: str) -> bytes | None:
    return None if array is None else np.asarray(array, dtype).tobytes()


def _tupled(value: Any) -> Any:
    return tuple(map(_tupled, value)) if isinstance(value, list) else value
