"""The knowledge bank: labelled scenes in one SQLite file."""

import sqlite3
import threading
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from spatial_context.context.builtin import builtin_classes
from spatial_context.context.examples import Examples
from spatial_context.context.names import class_key, is_class, known_class
from spatial_context.context.records import Record, examples_of, record_of, scene_of
from spatial_context.errors import InputError
from spatial_context.geometry.scene import Scene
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


class Bank:
    """Taught scenes. A change is on disk when its method returns, whole or not at all.

    Threads may share a bank, and processes its file.

    Args:
        path: None keeps the bank in memory.
        create: Make the file if there is none.
    """

    def __init__(self, path: Path | None = None, *, create: bool = False) -> None:
        self.path = path
        self._connection = BANK_FORMAT.open(path, create=create or path is None)
        self._connection.isolation_level = None
        self._lock = threading.RLock()
        self._writes = 0

    @property
    def revision(self) -> int:
        """Rises with every change, whichever process makes it."""
        with self._transaction() as sql:
            return int(self._writes + sql.execute("PRAGMA data_version").fetchone()[0])

    def teach(self, scenes: Iterable[Scene]) -> int:
        """Store the scenes that have a label from a person, and say how many those are."""
        records = [record for record in map(record_of, scenes) if record.labels]
        with self._transaction(write=True) as sql:
            _store(sql, records)
        return len(records)

    def correct(self, scenes: Iterable[Scene]) -> int:
        """`teach`, and reweigh the examples by how they voted on the confirmed labels."""
        return self.teach(scenes)

    def forget_scene(self, name: str) -> None:
        with self._transaction(write=True) as sql:
            if not sql.execute("DELETE FROM scenes WHERE name = ?", (name,)).rowcount:
                raise InputError(f"no scene {name!r} in the bank")

    def forget_class(self, name: str) -> None:
        """Forget a taught or built-in class. Its boxes stay as context for the others."""
        with self._transaction(write=True) as sql:
            key = self._rename_builtin(name, None)
            sql.execute("DELETE FROM classes WHERE key = ?", (key,))
            sql.execute("DELETE FROM scenes WHERE id NOT IN (SELECT scene FROM examples)")

    def rename_class(self, name: str, new_name: str) -> None:
        """Rename a taught or built-in class. If the new name is in use, the two merge."""
        if not is_class(new_name):
            raise InputError(f"{new_name!r} cannot be the name of a class")
        new_name = new_name.strip()
        with self._transaction(write=True) as sql:
            key, target = self._rename_builtin(name, new_name), _class_id(sql, new_name)
            sql.execute("UPDATE classes SET name = ? WHERE id = ?", (new_name, target))
            sql.execute(
                "UPDATE examples SET class = ?"
                " WHERE class = (SELECT id FROM classes WHERE key = ?)",
                (target, key),
            )

    def classes(self) -> dict[str, int]:
        """The taught classes, and how many examples each has."""
        with self._transaction() as sql:
            return dict(
                sql.execute(
                    "SELECT name, count(*) FROM classes JOIN examples ON class = id"
                    " GROUP BY id ORDER BY key"
                )
            )

    def builtin_names(self) -> dict[str, str | None]:
        """What each built-in class is called here; None if it was forgotten."""
        with self._transaction() as sql:
            changed = dict(sql.execute("SELECT original, name FROM builtin_names"))
        return {name: changed.get(name, name) for name in builtin_classes()}

    def scenes(self) -> list[Scene]:
        """All taught scenes, oldest first."""
        with self._transaction() as sql:
            rows = sql.execute("SELECT id, name, boxes, detail FROM scenes ORDER BY id")
            records = {key: Record(*fields, {}) for key, *fields in rows}
            for scene, slot, name in sql.execute(
                "SELECT scene, slot, name FROM examples JOIN classes ON class = id"
            ):
                records[scene].labels[slot] = name
        return [scene_of(record) for record in records.values()]

    def examples(self) -> Examples:
        """The working set."""
        with self._transaction() as sql:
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

    def __len__(self) -> int:
        with self._transaction() as sql:
            return int(sql.execute("SELECT count(*) FROM scenes").fetchone()[0])

    def close(self) -> None:
        with self._lock:
            self._connection.close()

    def __enter__(self) -> "Bank":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _rename_builtin(self, name: str, new_name: str | None) -> str:
        """Follow the change in the built-in classes. Returns the key of the known ``name``."""
        builtin = {old: now for old, now in self.builtin_names().items() if now is not None}
        key = class_key(known_class(name, [*builtin.values(), *self.classes()]))
        self._connection.executemany(
            "REPLACE INTO builtin_names VALUES (?, ?)",
            [(old, new_name) for old, now in builtin.items() if class_key(now) == key],
        )
        return key

    @contextmanager
    def _transaction(self, *, write: bool = False) -> Iterator[sqlite3.Connection]:
        sql = self._connection
        with self._lock:
            if sql.in_transaction:
                yield sql
                return
            try:
                with sql:
                    sql.execute("BEGIN IMMEDIATE" if write else "BEGIN")
                    yield sql
                    if write:
                        sql.execute(
                            "DELETE FROM classes WHERE NOT EXISTS"
                            " (SELECT 1 FROM examples WHERE class = id)"
                        )
                        self._writes += 1
            except (sqlite3.Error, UnicodeEncodeError) as error:
                raise InputError(f"{self.path}: cannot use the knowledge bank: {error}") from error


def _class_id(sql: sqlite3.Connection, name: str) -> int:
    key = class_key(name)
    sql.execute("INSERT OR IGNORE INTO classes (key, name) VALUES (?, ?)", (key, name))
    return int(sql.execute("SELECT id FROM classes WHERE key = ?", (key,)).fetchone()[0])


def _store(sql: sqlite3.Connection, records: list[Record]) -> None:
    names = dict.fromkeys(name for record in records for name in record.labels.values())
    class_ids = {name: _class_id(sql, name) for name in names}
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
