"""The knowledge bank: labelled scenes in one SQLite file."""

import sqlite3
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from spatial_context.context.bank import bank_tables
from spatial_context.context.bank.corrections import corrected_weights
from spatial_context.context.bank.scene_records import Record, record_of, scene_of
from spatial_context.context.evidence import is_confirmed
from spatial_context.context.examples import Examples
from spatial_context.context.models.builtin import builtin_classes
from spatial_context.context.names import class_key, is_class, known_class
from spatial_context.errors import InputError
from spatial_context.geometry.scene import Scene


class Bank:
    """Taught scenes. A change is on disk when its method returns, whole or not at all.

    Threads may share a bank, and processes its file.

    Args:
        path: None keeps the bank in memory.
        create: Make the file if there is none.
    """

    def __init__(self, path: Path | None = None, *, create: bool = False) -> None:
        self.path = path
        self._connection = bank_tables.BANK_FORMAT.open(path, create=create or path is None)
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
            bank_tables.store(sql, records)
        return len(records)

    def correct(self, scenes: Iterable[Scene]) -> int:
        """`teach`, and reweigh the examples by how they voted on the confirmed labels.

        A scene that the bank holds already, with the same labels, is not counted twice.
        """
        lessons = [(scene, record) for scene in scenes if (record := record_of(scene)).labels]
        with self._transaction(write=True) as sql:
            news = [
                scene
                for scene, record in lessons
                if any(map(is_confirmed, scene.objects)) and not bank_tables.holds(sql, record)
            ]
            if news:
                examples = self.examples()
                bank_tables.reweigh(sql, examples, corrected_weights(examples, news))
            bank_tables.store(sql, [record for _, record in lessons])
        return len(lessons)

    def prune(self, size: int) -> int:
        """Keep ``size`` scenes, and say how many went.

        The newest scene of each class is kept first, then those whose examples weigh most.
        """
        if size < 1:
            raise InputError(f"a bank can be pruned to 1 scene or more, not {size}")
        with self._transaction(write=True) as sql:
            dropped = sql.execute(
                """DELETE FROM scenes WHERE id IN (
                    SELECT id FROM scenes JOIN examples ON scene = id GROUP BY id ORDER BY
                        id IN (SELECT max(scene) FROM examples GROUP BY class) DESC,
                        avg(weight) DESC, lot
                    LIMIT -1 OFFSET ?)""",
                (min(size, len(self)),),
            ).rowcount
        with self._lock, suppress(sqlite3.OperationalError):
            self._connection.execute("VACUUM")  # If it cannot, later scenes reuse the space.
        return dropped

    def forget_scene(self, name: str) -> None:
        with self._transaction(write=True) as sql:
            if not sql.execute("DELETE FROM scenes WHERE name = ?", (name,)).rowcount:
                raise InputError(f"no scene {name!r} in the bank")

    def rename_scene(self, name: str, new_name: str) -> None:
        with self._transaction(write=True) as sql:
            taken = sql.execute("SELECT 1 FROM scenes WHERE name = ?", (new_name,)).fetchone()
            if taken or not new_name:
                raise InputError(f"the name {new_name!r} is {'in use' if taken else 'empty'}")
            renaming = sql.execute("UPDATE scenes SET name = ? WHERE name = ?", (new_name, name))
            if not renaming.rowcount:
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
            key, target = self._rename_builtin(name, new_name), bank_tables.class_id(sql, new_name)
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

    def scenes(self) -> Iterator[Scene]:
        """All scenes that are taught by now, oldest first. Each is built when it is reached."""
        with self._transaction() as sql:
            rows = sql.execute("SELECT id, name, boxes, detail FROM scenes ORDER BY id")
            records = {key: Record(name, boxes, detail, {}) for key, name, boxes, detail in rows}
            for scene, slot, name in sql.execute(
                "SELECT scene, slot, name FROM examples JOIN classes ON class = id"
            ):
                records[scene].labels[slot] = name
        return map(scene_of, records.values())

    def examples(self) -> Examples:
        """The working set."""
        with self._transaction() as sql:
            return bank_tables.working_set(sql)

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
