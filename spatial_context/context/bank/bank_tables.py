"""The bank's tables, and the statements that move records in and out of them."""

import sqlite3
import zlib

import numpy as np

from spatial_context.context.bank.scene_records import Record, examples_of
from spatial_context.context.examples import MOST_CLASSES, Examples
from spatial_context.context.names import class_key
from spatial_context.errors import InputError
from spatial_context.geometry.arrays import Floats
from spatial_context.store import StoreFormat

BANK_FORMAT = StoreFormat(
    "knowledge bank",
    application_id=0x53434B42,
    migrations=(
        """
        CREATE TABLE classes (id INTEGER PRIMARY KEY, key TEXT NOT NULL UNIQUE, name TEXT NOT NULL);
        CREATE TABLE scenes (
            id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL UNIQUE,
            lot INTEGER NOT NULL, boxes BLOB NOT NULL, detail TEXT NOT NULL);
        CREATE TABLE examples (
            scene INTEGER NOT NULL REFERENCES scenes ON DELETE CASCADE, slot INTEGER NOT NULL,
            class INTEGER NOT NULL REFERENCES classes ON DELETE CASCADE,
            weight REAL NOT NULL DEFAULT 1, PRIMARY KEY (scene, slot)) WITHOUT ROWID;
        CREATE TABLE builtin_names (original TEXT PRIMARY KEY, name TEXT);
        CREATE INDEX scenes_by_lot ON scenes (lot);
        CREATE INDEX examples_by_class ON examples (class, scene)
        """,
    ),
)

# The working set, in scenes. Labelling reads no others, so it costs the same at any size
# of bank: the newest, a fixed random draw of the rest, and the newest of every class.
NEWEST_SCENES = 300
DRAWN_SCENES = 500
SCENES_PER_CLASS = 20

_WORKING_SET = f"""
    WITH newest AS (SELECT id FROM scenes ORDER BY id DESC LIMIT {NEWEST_SCENES})
    SELECT id, name, boxes FROM scenes WHERE id IN (
        SELECT id FROM newest
        UNION SELECT id FROM (
            SELECT id FROM scenes INDEXED BY scenes_by_lot
            WHERE id < (SELECT min(id) FROM newest) ORDER BY lot LIMIT {DRAWN_SCENES})
        UNION SELECT scenes.id FROM classes CROSS JOIN scenes ON scenes.id IN (
            SELECT DISTINCT scene FROM examples WHERE class = classes.id
            ORDER BY scene DESC LIMIT {SCENES_PER_CLASS})
    ) ORDER BY id"""


def working_set(sql: sqlite3.Connection) -> Examples:
    scenes = sql.execute(_WORKING_SET).fetchall()
    classes = sql.execute("SELECT id, name FROM classes ORDER BY id").fetchall()
    ids = [row[0] for row in scenes]
    rows = sql.execute(
        "SELECT scene, slot, class, weight FROM examples"
        f" WHERE scene IN ({','.join(map(str, ids))})"
    )
    taught = np.array([value for row in rows for value in row], float).reshape(-1, 4)
    taught[:, 0] = np.searchsorted(ids, taught[:, 0])
    taught[:, 2] = np.searchsorted([row[0] for row in classes], taught[:, 2])
    names, boxes = [row[1] for row in scenes], [row[2] for row in scenes]
    return examples_of([row[1] for row in classes], names, boxes, taught)


def class_id(sql: sqlite3.Connection, name: str) -> int:
    key = class_key(name)
    sql.execute("INSERT OR IGNORE INTO classes (key, name) VALUES (?, ?)", (key, name))
    return int(sql.execute("SELECT id FROM classes WHERE key = ?", (key,)).fetchone()[0])


def store(sql: sqlite3.Connection, records: list[Record]) -> None:
    names = dict.fromkeys(name for record in records for name in record.labels.values())
    class_ids = {name: class_id(sql, name) for name in names}
    if (count := sql.execute("SELECT count(*) FROM classes").fetchone()[0]) > MOST_CLASSES:
        raise InputError(f"that would make {count} classes; a bank holds {MOST_CLASSES}")
    for record in records:
        sql.execute("DELETE FROM scenes WHERE name = ?", (record.name,))
        scene = sql.execute(
            "INSERT INTO scenes (name, lot, boxes, detail) VALUES (?, ?, ?, ?)",
            (record.name, zlib.crc32(record.name.encode()), record.boxes, record.detail),
        ).lastrowid
        sql.executemany(
            "INSERT INTO examples (scene, slot, class) VALUES (?, ?, ?)",
            [(scene, slot, class_ids[name]) for slot, name in record.labels.items()],
        )


def holds(sql: sqlite3.Connection, record: Record) -> bool:
    stored = sql.execute(
        "SELECT slot, key FROM scenes JOIN examples ON scene = scenes.id"
        " JOIN classes ON class = classes.id WHERE scenes.name = ? AND boxes = ?",
        (record.name, record.boxes),
    )
    return dict(stored) == {slot: class_key(name) for slot, name in record.labels.items()}


def reweigh(sql: sqlite3.Connection, examples: Examples, weights: Floats) -> None:
    slots = np.arange(len(examples)) - np.searchsorted(examples.scene, examples.scene)
    sql.executemany(
        "UPDATE examples SET weight = ?"
        " WHERE scene = (SELECT id FROM scenes WHERE name = ?) AND slot = ?",
        [
            (weights[row], examples.scene_names[examples.scene[row]], int(slots[row]))
            for row in np.flatnonzero(weights != examples.weight)
        ],
    )
