"""The knowledge bank: labelled scenes in one SQLite file."""

import sqlite3
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from spatial_context.common.closable import Closable
from spatial_context.context.bank import bank_tables
from spatial_context.context.bank.merging import (
    Changes,
    counterparts,
    is_correction,
    is_same_scene,
    merged,
)
from spatial_context.context.bank.reweighing import Reweigher
from spatial_context.context.bank.scene_records import SceneRecord, record_of, scene_of
from spatial_context.context.bank.working_set import WorkingSet
from spatial_context.context.examples import Examples
from spatial_context.context.labels.class_names import (
    class_key,
    denial,
    denied_classes,
    is_class,
    is_retracted,
)
from spatial_context.context.labels.vocabulary import BUILTIN_CLASSES, known_class, word_key
from spatial_context.errors import InputError
from spatial_context.geometry import Scene, SceneObject


class Bank(Closable):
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
        self._working_set = WorkingSet()

    @property
    def revision(self) -> int:
        """Rises with every change, whichever process makes it."""
        return int(self._query("PRAGMA data_version")[0][0] + self._writes)

    def teach(self, scenes: Iterable[Scene]) -> Changes:
        """Store the scenes that have a label from a person.

        A name that is taught again replaces that scene, but labels that are confirmed on the
        same boxes add to those before.
        """
        changes = Changes()
        with self._transaction(write=True) as sql:
            for scene, record in _with_labels(scenes, changes):
                before = _stored_scene(sql, record.name)
                if before and is_correction(scene) and is_same_scene(before, scene):
                    record = record_of(replace(merged(before, scene), name=record.name))
                changes.count(before, record)
                bank_tables.store(sql, record)
        return changes

    def correct(self, scenes: Iterable[Scene], *, replacing: bool = False) -> Changes:
        """Add to what was taught, and reweigh examples by how they voted on confirmed labels.

        Labels of a scene that the bank holds add up, box by box. Another scene of the same name
        is kept beside it, under a numbered name. With ``replacing``, it takes its place.
        """
        changes = Changes()
        with self._transaction(write=True) as sql:
            reweigher = Reweigher(sql, self._working_set)
            for scene, record in _with_labels(scenes, changes):
                if replacing:
                    before = _stored_scene(sql, record.name)
                else:
                    name, before = _own_place(sql, record.name, scene)
                    if name != record.name:
                        changes.renamed[record.name] = name
                    if before:
                        record = record_of(merged(before, scene))
                    record = replace(record, name=name)
                if changes.count(before, record):
                    reweigher.judge(scene)
                elif bank_tables.stored(sql, record.name) == record:
                    continue  # Its examples keep their weights.
                bank_tables.store(sql, record)
        return changes

    def has_scene(self, name: str) -> bool:
        return bool(self._query("SELECT 1 FROM scenes WHERE name = ?", name))

    def taught(self, scene: Scene) -> tuple[SceneObject | None, ...]:
        """For each of a scene's objects, the labelled box that the bank holds for it, if any."""
        with self._transaction() as sql:
            before = _own_place(sql, scene.name, scene)[1] or Scene()
        pairs = counterparts(before, scene).items()
        held = {new: before.objects[old] for new, old in pairs if before.objects[old].label}
        return tuple(map(held.get, range(len(scene.objects))))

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
            taken = self.has_scene(new_name)
            if taken or not new_name:
                raise InputError(f"the name {new_name!r} is {'in use' if taken else 'empty'}")
            renaming = sql.execute("UPDATE scenes SET name = ? WHERE name = ?", (new_name, name))
            if not renaming.rowcount:
                raise InputError(f"no scene {name!r} in the bank")

    def forget_class(self, name: str) -> None:
        """Forget a taught or built-in class. Its boxes stay as context for the others."""
        self._rename(name, None)

    def rename_class(self, name: str, new_name: str) -> None:
        """Rename a taught or built-in class. If the new name is in use, the two merge."""
        if not is_class(new_name):
            raise InputError(f"{new_name!r} cannot be the name of a class")
        self._rename(name, new_name.strip())

    def add_synonym(self, word: str, name: str) -> None:
        """Make a detector's ``word`` count as evidence for the class ``name``."""
        with self._transaction(write=True) as sql:
            known = self._known_names()
            if not is_class(word) or word_key(word) in map(word_key, [*known, *BUILTIN_CLASSES]):
                raise InputError(f"{word!r} cannot be a synonym; to merge two classes, rename one")
            row = word_key(word), known_class(name, known)
            sql.execute("REPLACE INTO builtin_names VALUES (?, ?)", row)

    def forget_synonym(self, word: str) -> None:
        with self._transaction(write=True) as sql:
            key = word_key(word)
            if not sql.execute("DELETE FROM builtin_names WHERE original = ?", (key,)).rowcount:
                raise InputError(f"no synonym {word!r} in the bank")

    def synonyms(self) -> dict[str, str | None]:
        """What built-in classes and detectors' words are called here; None if forgotten."""
        return dict(self._query("SELECT original, name FROM builtin_names ORDER BY original"))

    def labels(self) -> dict[str, int]:
        """The taught labels, with `UNKNOWN` and denials, and how many examples each has."""
        query = "SELECT name, count(*) FROM classes JOIN examples ON class = id GROUP BY id"
        return dict(self._query(f"{query} ORDER BY key"))

    def classes(self) -> dict[str, int]:
        """The taught classes, and how many examples each has."""
        return {name: count for name, count in self.labels().items() if is_class(name)}

    def scenes(self) -> Iterator[Scene]:
        """All scenes that are taught by now, oldest first. Each is built when it is reached."""
        with self._transaction() as sql:
            names = self._query("SELECT name FROM scenes ORDER BY id")
            records = [bank_tables.stored(sql, name) for (name,) in names]
        return map(scene_of, filter(None, records))

    def examples(self) -> Examples:
        """The boxes of the `WorkingSet`: the bounded choice of scenes that labels come from."""
        with self._transaction() as sql:
            return self._working_set.read(sql)

    def __len__(self) -> int:
        return int(self._query("SELECT count(*) FROM scenes")[0][0])

    def close(self) -> None:
        with self._lock:
            self._connection.close()

    def _known_names(self) -> list[str]:
        synonyms = self.synonyms()
        builtin = (synonyms.get(name, name) for name in BUILTIN_CLASSES)
        return [*filter(None, builtin), *self.classes()]

    def _rename(self, name: str, new_name: str | None) -> None:
        """Rename a class, or forget it, in the examples, the denials and the synonyms."""
        with self._transaction(write=True) as sql:
            key = class_key(known_class(name, [*self._known_names(), *self.labels()]))
            words = {name: name for name in BUILTIN_CLASSES} | self.synonyms()
            sql.executemany(
                "REPLACE INTO builtin_names VALUES (?, ?)",
                [(word, new_name) for word, now in words.items() if now and class_key(now) == key],
            )
            for label in self.labels():
                denied = [new_name if class_key(it) == key else it for it in denied_classes(label)]
                if class_key(label) == key:
                    bank_tables.relabel(sql, label, new_name)
                elif denied != denied_classes(label):
                    bank_tables.relabel(sql, label, denial(filter(None, denied)))

    def _query(self, statement: str, *values: object) -> list[Any]:
        with self._transaction() as sql:
            return sql.execute(statement, values).fetchall()

    @contextmanager
    def _transaction(self, *, write: bool = False) -> Iterator[sqlite3.Connection]:
        """One that is nested joins the outer one. A write ends by dropping unused classes."""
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
            except BaseException as error:
                self._working_set = WorkingSet()  # It may hold scenes that were undone.
                if not isinstance(error, sqlite3.Error | UnicodeEncodeError):
                    raise
                raise InputError(f"{self.path}: cannot use the knowledge bank: {error}") from error


def _with_labels(scenes: Iterable[Scene], changes: Changes) -> Iterator[tuple[Scene, SceneRecord]]:
    """Those that teach or take back something. The others are counted as skipped."""
    for scene in scenes:
        record = record_of(scene)
        if record.labels or any(map(is_retracted, scene.objects)):
            yield scene, record
        else:
            changes.skipped += 1


def _own_place(sql: sqlite3.Connection, name: str, scene: Scene) -> tuple[str, Scene | None]:
    """The first of "name", "name (2)" and so on that holds this very scene, or is free."""
    place, number = name, 1
    while (held := _stored_scene(sql, place)) and not is_same_scene(held, scene):
        number += 1
        place = f"{name} ({number})"
    return place, held


def _stored_scene(sql: sqlite3.Connection, name: str) -> Scene | None:
    record = bank_tables.stored(sql, name)
    return scene_of(record) if record else None
