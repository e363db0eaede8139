"""The bank's tables, and the statements that move records in and out of them."""

import sqlite3
import zlib

from spatial_context.common.store import StoreFormat
from spatial_context.context.bank.scene_records import SceneRecord
from spatial_context.context.labels.class_names import class_key
from spatial_context.errors import InputError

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

MOST_CLASSES = 2000


def _class_id(sql: sqlite3.Connection, name: str) -> int:
    key = class_key(name)
    sql.execute("INSERT OR IGNORE INTO classes (key, name) VALUES (?, ?)", (key, name))
    return int(sql.execute("SELECT id FROM classes WHERE key = ?", (key,)).fetchone()[0])


def relabel(sql: sqlite3.Connection, label: str, new_label: str | None) -> None:
    """Give the examples with one label another, or none."""
    if new_label:
        target = _class_id(sql, new_label)
        sql.execute("UPDATE classes SET name = ? WHERE id = ?", (new_label, target))
        sql.execute(
            "UPDATE examples SET class = ? WHERE class = (SELECT id FROM classes WHERE key = ?)",
            (target, class_key(label)),
        )
    else:
        sql.execute("DELETE FROM classes WHERE key = ?", (class_key(label),))
        sql.execute("DELETE FROM scenes WHERE id NOT IN (SELECT scene FROM examples)")


def store(sql: sqlite3.Connection, record: SceneRecord) -> None:
    """Replace the scene of that name. A record without labels only removes it."""
    class_ids = {name: _class_id(sql, name) for name in dict.fromkeys(record.labels.values())}
    if (count := sql.execute("SELECT count(*) FROM classes").fetchone()[0]) > MOST_CLASSES:
        raise InputError(f"that would make {count} classes; a bank holds {MOST_CLASSES}")
    sql.execute("DELETE FROM scenes WHERE name = ?", (record.name,))
    if not record.labels:
        return
    scene = sql.execute(
        "INSERT INTO scenes (name, lot, boxes, detail) VALUES (?, ?, ?, ?)",
        (record.name, zlib.crc32(record.name.encode()), record.boxes, record.detail),
    ).lastrowid
    sql.executemany(
        "INSERT INTO examples (scene, slot, class) VALUES (?, ?, ?)",
        [(scene, slot, class_ids[name]) for slot, name in record.labels.items()],
    )


def stored(sql: sqlite3.Connection, name: str) -> SceneRecord | None:
    row = sql.execute("SELECT id, boxes, detail FROM scenes WHERE name = ?", (name,)).fetchone()
    if row is None:
        return None
    labels = sql.execute(
        "SELECT slot, name FROM examples JOIN classes ON class = id WHERE scene = ?", row[:1]
    )
    return SceneRecord(name, row[1], row[2], dict(labels))
