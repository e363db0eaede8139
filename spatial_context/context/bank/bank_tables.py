"""The bank's tables, and the statements that move records in and out of them."""

import sqlite3
import zlib
from dataclasses import replace
from itertools import chain

import numpy as np

from spatial_context.context.bank.scene_records import SceneRecord, unpacked
from spatial_context.context.examples import Examples, no_examples
from spatial_context.context.labels.class_names import class_key
from spatial_context.context.layout.arrangement import concatenated, starts_of
from spatial_context.errors import InputError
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

MOST_CLASSES = 2000
# The working set, in scenes. Labelling reads no others, so it costs the same at any size
# of bank: the newest, a fixed random draw of the rest, and the newest of every class.
NEWEST_SCENES = 300
DRAWN_SCENES = 500
SCENES_PER_CLASS = 20

_WORKING_SET = f"""
    WITH newest AS (SELECT id FROM scenes ORDER BY id DESC LIMIT {NEWEST_SCENES})
    SELECT id, name FROM scenes WHERE id IN (
        SELECT id FROM newest
        UNION SELECT id FROM (
            SELECT id FROM scenes INDEXED BY scenes_by_lot
            WHERE id < (SELECT min(id) FROM newest) ORDER BY lot LIMIT {DRAWN_SCENES})
        UNION SELECT scenes.id FROM classes CROSS JOIN scenes ON scenes.id IN (
            SELECT DISTINCT scene FROM examples WHERE class = classes.id
            ORDER BY scene DESC LIMIT {SCENES_PER_CLASS})
    ) ORDER BY id"""


class WorkingSet:
    """Keeps the scenes that it has unpacked, so that a change costs only what is new.

    A scene's boxes never change under its id, and no id that was committed is used again.
    """

    def __init__(self) -> None:
        self._unpacked: dict[int, Examples] = {}

    def read(self, sql: sqlite3.Connection) -> Examples:
        names = dict(sql.execute(_WORKING_SET))
        query = "SELECT boxes, detail FROM scenes WHERE id = ?"
        self._unpacked = {
            key: self._unpacked.get(key) or unpacked(*sql.execute(query, (key,)).fetchone())
            for key in names
        }
        scenes = list(self._unpacked.values())
        examples = concatenated(scenes or [no_examples()])

        classes = dict(sql.execute("SELECT id, name FROM classes ORDER BY id"))
        table = sql.execute(
            "SELECT scene, slot, class, weight FROM examples"
            f" WHERE scene IN ({','.join(map(str, names))})"
        )
        values = np.fromiter(chain.from_iterable(table), float)
        scene, slot, class_, weight = values.reshape(-1, 4).T
        # Scenes and classes are sorted by id, so a search gives their indices.
        rows = starts_of(examples.scene)[np.searchsorted(list(names), scene)] + slot.astype(int)
        examples.label[rows], examples.weight[rows] = np.searchsorted(list(classes), class_), weight
        groups = tuple(it.groups[0] for it in scenes)
        examples = replace(examples, scene_names=tuple(names.values()), groups=groups)
        return examples.renamed(list(classes.values()))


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
