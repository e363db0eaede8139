"""Opening the SQLite files that hold the knowledge bank and the category memory."""

import sqlite3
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

    @property
    def version(self) -> int:
        return len(self.migrations)

    def open(self, path: Path | None, *, create: bool) -> sqlite3.Connection:
        """Open the store at today's version, or refuse it untouched. None is in memory."""
        if path is not None:
            if create:
                path.parent.mkdir(parents=True, exist_ok=True)
            elif not path.exists():
                raise InputError(f"{path}: no such {self.name}")
        try:
            connection = sqlite3.connect(path or ":memory:", check_same_thread=False)
        except sqlite3.Error as error:
            raise InputError(f"{path}: cannot open the {self.name}: {error}") from error
        try:
            self._migrate(connection, self._version_of(connection, create))
        except (sqlite3.Error, InputError) as error:
            connection.close()
            raise InputError(f"{path}: not a usable {self.name}: {error}") from error
        connection.execute("PRAGMA foreign_keys = ON")
        return connection

    def _version_of(self, connection: sqlite3.Connection, create: bool) -> int:
        application_id, version, tables = connection.execute(
            "SELECT *, (SELECT count(*) FROM sqlite_master)"
            " FROM pragma_application_id, pragma_user_version"
        ).fetchone()
        if application_id == version == tables == 0:
            if not create:
                raise InputError("the file is empty")
        elif application_id != self.application_id:
            raise InputError("it is a database of another kind")
        elif version > self.version:
            raise InputError(
                f"its format version {version} is newer than this release's {self.version}"
            )
        return int(version)

    def _migrate(self, connection: sqlite3.Connection, version: int) -> None:
        if version < self.version:
            connection.executescript(
                f"BEGIN IMMEDIATE; {';'.join(self.migrations[version:])};"
                f"PRAGMA application_id = {self.application_id};"
                f"PRAGMA user_version = {self.version}; COMMIT"
            )
