"""What a run remembers in its folder: which files it wrote, its scans so far, a checkpoint."""

import os
import sqlite3
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path

from spatial_context.common.store import StoreFile, StoreFormat
from spatial_context.errors import InputError
from spatial_context.formats.recording import RUN_RECORD

# In folders of earlier releases: the digest of a file whose writing was cut short.
_UNFINISHED = "unfinished"

_FORMAT = StoreFormat(
    "record of a run",
    0x53435255,
    (
        """
        CREATE TABLE files (name TEXT PRIMARY KEY, digest TEXT, earlier TEXT) WITHOUT ROWID;
        CREATE TABLE scans (number INTEGER PRIMARY KEY, line BLOB NOT NULL, place TEXT NOT NULL);
        CREATE TABLE checkpoint (fingerprint TEXT NOT NULL, state BLOB NOT NULL)
        """,
    ),
)


def digest_of(pieces: Iterable[bytes]) -> str:
    size = checksum = 0
    for piece in pieces:
        size, checksum = size + len(piece), zlib.crc32(piece, checksum)
    return f"{size}:{checksum:08x}"


def digest_of_file(path: Path) -> str:
    with path.open("rb") as file:
        return digest_of(iter(lambda: file.read(1 << 20), b""))


class DamagedRecord(InputError):
    """Nothing tells any more which files a run wrote."""


class RunRecord(StoreFile):
    """Opening it locks the folder against a second run."""

    def __init__(self, folder: Path) -> None:
        self._folder, path = folder, folder / RUN_RECORD
        try:
            super().__init__(_FORMAT, path, create=True)
            with self._refusing():
                self._sql.executescript(
                    "PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL;"
                    "PRAGMA synchronous = NORMAL; BEGIN EXCLUSIVE; COMMIT"
                )
                if self._sql.execute("PRAGMA quick_check(1)").fetchone() != ("ok",):
                    raise sqlite3.DatabaseError("it is damaged")
        except InputError as error:
            if "is locked" in str(error):
                raise InputError(f"{folder}: another run is writing there") from error
            if "is newer" in str(error) or not os.access(path, os.W_OK):
                raise
            raise DamagedRecord(f"{error}; --restart sets it aside, and starts over") from error

    def claim(self, path: Path, digest: str) -> None:
        """Call it before the file is replaced. Its old content and its new both count as ours."""
        with self.writing() as sql:
            sql.execute(
                "INSERT INTO files VALUES (?, ?, NULL) ON CONFLICT (name)"
                " DO UPDATE SET earlier = digest, digest = excluded.digest",
                (self._name_of(path), digest),
            )

    def digests(self, path: Path) -> tuple[str | None, ...]:
        """The last two that were claimed for this file. Empty if no run wrote it."""
        query = "SELECT digest, earlier FROM files WHERE name = ?"
        return self._sql.execute(query, (self._name_of(path),)).fetchone() or ()

    def owns(self, path: Path) -> bool:
        """Whether a run wrote this file, and nobody has changed it since."""
        digests = self.digests(path)
        if not digests or path.is_symlink() or not path.is_file():
            return False
        return digests[0] == _UNFINISHED or digest_of_file(path) in digests

    def drop_files(self) -> None:
        with self.writing() as sql:
            sql.execute("DELETE FROM files")

    def add_scan(self, number: int, line: bytes, place: str) -> None:
        with self.writing() as sql:
            sql.execute("INSERT INTO scans VALUES (?, ?, ?)", (number, line, place))

    def lines(self) -> Iterator[bytes]:
        """Of ``scans.jsonl``, as they were first written."""
        return (line for (line,) in self._sql.execute("SELECT line FROM scans ORDER BY number"))

    def places(self) -> Iterator[str]:
        """For each scan, what the result bag needs to put it in its frame and time."""
        return (place for (place,) in self._sql.execute("SELECT place FROM scans ORDER BY number"))

    def drop_scans(self, first: int) -> None:
        with self.writing() as sql:
            sql.execute("DELETE FROM scans WHERE number >= ?", (first,))

    def save_checkpoint(self, fingerprint: str, state: bytes) -> None:
        with self.writing() as sql:
            sql.execute("DELETE FROM checkpoint")
            sql.execute("INSERT INTO checkpoint VALUES (?, ?)", (fingerprint, state))

    def checkpoint(self) -> tuple[str, bytes] | None:
        """The fingerprint and the state of an unfinished run."""
        return next(self._sql.execute("SELECT fingerprint, state FROM checkpoint"), None)

    def drop_progress(self) -> None:
        """Keep only which files are ours."""
        with self.writing() as sql:
            sql.executescript("BEGIN; DELETE FROM checkpoint; DELETE FROM scans; COMMIT; VACUUM")

    def _name_of(self, path: Path) -> str:
        return path.relative_to(self._folder).as_posix()
