"""What a run remembers in its folder: which files it wrote, its scans so far, a checkpoint."""

import os
import sqlite3
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from spatial_context.errors import InputError
from spatial_context.formats.recording import RUN_RECORD
from spatial_context.store import StoreFormat

# The digest of a file that is being written, and so may hold anything.
UNFINISHED = "unfinished"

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


class RunRecord:
    """Opening it locks the folder against a second run."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        path = folder / RUN_RECORD
        try:
            with ExitStack() as opened:
                self._sql = opened.enter_context(closing(_FORMAT.open(path, create=True)))
                self._sql.executescript(
                    "PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL;"
                    "PRAGMA synchronous = NORMAL; BEGIN EXCLUSIVE; COMMIT"
                )
                if self._sql.execute("PRAGMA quick_check(1)").fetchone() != ("ok",):
                    raise sqlite3.DatabaseError("it is damaged")
                opened.pop_all()
        except (InputError, sqlite3.Error) as error:
            cause = str(error) if isinstance(error, InputError) else f"{path}: {error}"
            if "is locked" in cause:
                raise InputError(f"{folder}: another run is writing there") from error
            if "is newer" in cause or not os.access(path, os.W_OK):
                raise InputError(cause) from error
            raise DamagedRecord(f"{cause}; --restart sets it aside, and starts over") from error

    def claim(self, path: Path, digest: str) -> None:
        """Call it before writing: until then, what the file held before still counts as ours."""
        with self._writing():
            self._sql.execute(
                "INSERT INTO files VALUES (?, ?, NULL) ON CONFLICT (name)"
                " DO UPDATE SET earlier = digest, digest = excluded.digest",
                (self._name(path), digest),
            )

    def knows(self, path: Path) -> bool:
        return self._digests(path) is not None

    def owns(self, path: Path) -> bool:
        """Whether a run wrote this file, and nobody has changed it since."""
        digests = self._digests(path)
        if digests is None or path.is_symlink() or not path.is_file():
            return False
        return digests[0] == UNFINISHED or digest_of_file(path) in digests

    def add_scan(self, number: int, line: bytes, place: str) -> None:
        with self._writing():
            self._sql.execute("INSERT INTO scans VALUES (?, ?, ?)", (number, line, place))

    def scans(self) -> Iterator[tuple[bytes, str]]:
        return self._sql.execute("SELECT line, place FROM scans ORDER BY number")

    def drop_scans(self, first: int) -> None:
        with self._writing():
            self._sql.execute("DELETE FROM scans WHERE number >= ?", (first,))

    def save_checkpoint(self, fingerprint: str, state: bytes) -> None:
        with self._writing():
            self._sql.execute("DELETE FROM checkpoint")
            self._sql.execute("INSERT INTO checkpoint VALUES (?, ?)", (fingerprint, state))

    def checkpoint(self) -> tuple[str, bytes] | None:
        """The fingerprint and the state of an unfinished run."""
        return next(self._sql.execute("SELECT fingerprint, state FROM checkpoint"), None)

    def drop_progress(self) -> None:
        """Keep only which files are ours."""
        with self._writing():
            self._sql.executescript(
                "BEGIN; DELETE FROM checkpoint; DELETE FROM scans; COMMIT; VACUUM"
            )

    def drop_files(self) -> None:
        with self._writing():
            self._sql.execute("DELETE FROM files")

    def close(self) -> None:
        self._sql.close()

    def _digests(self, path: Path) -> tuple[str, str | None] | None:
        query = "SELECT digest, earlier FROM files WHERE name = ?"
        return self._sql.execute(query, (self._name(path),)).fetchone()  # type: ignore[no-any-return]

    def _name(self, path: Path) -> str:
        return path.relative_to(self.folder).as_posix()

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            with self._sql:
                yield
        except sqlite3.DatabaseError as error:
            raise InputError(f"{self.folder / RUN_RECORD}: {error}") from error
