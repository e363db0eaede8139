"""The SQLite files that hold the bank, the memory, the map and a run's record."""

import fcntl
import os
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from spatial_context.errors import InputError


@dataclass(frozen=True)
class StoreFormat:
    """One kind of store.

    Attributes:
        name: What messages call it.
        application_id: Marks the file's header as this kind.
        migrations: SQL scripts. The nth takes the file from version n - 1 to n, so the
            first is the schema. A released script never changes.
    """

    name: str
    application_id: int
    migrations: tuple[str, ...]

    def open(self, path: Path | None, *, create: bool) -> sqlite3.Connection:
        """Open the store at today's version, or refuse it untouched. None is in memory.

        One that cannot be written or made, as on a read-only or full disk, opens for reading.
        """
        if path is not None and not create and not path.exists():
            raise InputError(f"{path}: no such {self.name}")
        try:
            try:
                return self._migrated(_writable(path), create)
            except (OSError, sqlite3.OperationalError):
                if path is None or path.is_dir():
                    raise
                connection = self._migrated(_copied(path), create)
                connection.execute("PRAGMA query_only = ON")
                return connection
        except (OSError, sqlite3.Error, InputError) as error:
            raise InputError(f"{path}: not a usable {self.name}: {error}") from error

    def _migrated(self, connection: sqlite3.Connection, create: bool) -> sqlite3.Connection:
        try:
            if pending := self.migrations[self._version_of(connection, create) :]:
                connection.executescript(
                    f"BEGIN IMMEDIATE; {';'.join(pending)};"
                    f"PRAGMA application_id = {self.application_id};"
                    f"PRAGMA user_version = {len(self.migrations)}; COMMIT"
                )
        except (sqlite3.Error, InputError):
            connection.close()
            raise
        connection.execute("PRAGMA foreign_keys = ON")
        return connection

    def _version_of(self, connection: sqlite3.Connection, create: bool) -> int:
        application_id, version, tables = connection.execute(
            "SELECT *, (SELECT count(*) FROM sqlite_master)"
            " FROM pragma_application_id, pragma_user_version"
        ).fetchone()
        newest = len(self.migrations)
        if application_id == version == tables == 0:
            if not create:
                raise InputError("the file is empty")
        elif application_id != self.application_id:
            raise InputError("it is a database of another kind")
        elif version > newest:
            raise InputError(f"its format version {version} is newer than this release's {newest}")
        return int(version)


class StoreFile:
    """An open store with one writer at a time, and any number of readers. None is in memory.

    If it cannot be written, that shows only on writing. If it cannot be locked or read, it closes.

    Attributes:
        fault: Why the latest writing failed. Empty if it did not.
    """

    def __init__(self, kind: StoreFormat, path: Path | None, *, create: bool) -> None:
        self.path, self.fault = path, ""
        self._name = kind.name
        self._opened = ExitStack()
        self._sql = self._opened.enter_context(closing(kind.open(path, create=create)))

    def lock(self) -> None:
        """Become the one writer, until closed. The lock is on the log, so readers stay free."""
        if self.path is None or self._sql.execute("PRAGMA query_only").fetchone()[0]:
            return
        with self._refusing():
            self._sql.execute("PRAGMA journal_mode = WAL")
            self._sql.execute("SELECT count(*) FROM sqlite_master").fetchall()  # Makes the log.
            log = os.open(f"{self.path.resolve()}-wal", os.O_RDONLY)
            self._opened.callback(os.close, log)
            try:
                fcntl.flock(log, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise InputError(
                    f"{self.path}: another run or node is writing this {self._name}; stop it, or"
                    " use the node's services"
                ) from None

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        """One transaction, in which a value that cannot be decoded counts as damage."""
        with self._refusing(), self._sql:
            self._sql.execute("BEGIN")
            yield self._sql

    @contextmanager
    def writing(self, *, durable: bool = False) -> Iterator[sqlite3.Connection]:
        """One transaction. It survives a kill; if ``durable``, a power cut too, which is slower."""
        try:
            self._sql.execute(f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}")
            with self._sql:
                yield self._sql
        except (sqlite3.Error, UnicodeEncodeError) as error:
            self.fault = f"{self.path}: cannot write the {self._name}: {error}"
            raise InputError(self.fault) from error
        self.fault = ""

    def close(self) -> None:
        self._opened.close()

    @contextmanager
    def _refusing(self) -> Iterator[None]:
        unusable = f"{self.path}: not a usable {self._name}"
        with ExitStack() as on_failure:
            on_failure.callback(self.close)
            try:
                yield
            except InputError:
                raise
            except (OSError, sqlite3.Error) as error:
                raise InputError(f"{unusable}: {error}") from error
            except (KeyError, TypeError, ValueError) as error:
                raise InputError(f"{unusable}: it is damaged: {error}") from error
            on_failure.pop_all()


def _writable(path: Path | None) -> sqlite3.Connection:
    if path is not None:
        path.parent.mkdir(parents=True, exist_ok=True)
        if not all(os.access(it, os.W_OK) for it in (path, path.parent) if it.exists()):
            raise PermissionError("it is read-only")
    return sqlite3.connect(path or ":memory:", check_same_thread=False)


def _copied(path: Path) -> sqlite3.Connection:
    """Into memory, where it can be migrated. Empty if there is no file."""
    copy = sqlite3.connect(":memory:", check_same_thread=False)
    if path.exists():
        # Without a log to read, SQLite must not try to make one beside the file.
        mode = "mode=ro" if Path(f"{path.resolve()}-wal").exists() else "immutable=1"
        with closing(sqlite3.connect(f"{path.resolve().as_uri()}?{mode}", uri=True)) as file:
            file.execute("PRAGMA user_version")  # A backup would wait for ever on a lock.
            file.backup(copy)
    return copy
