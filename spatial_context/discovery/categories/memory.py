"""The memory: a catalogue kept in one SQLite file, by one writer at a time."""

import sqlite3
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from spatial_context.discovery.categories.catalogue import Catalogue
from spatial_context.discovery.categories.memory_tables import (
    CROPS,
    IDENTITY,
    LOOKS,
    SCHEMA,
    read_catalogue,
    write_changes,
)
from spatial_context.discovery.description.descriptors import descriptor_version
from spatial_context.discovery.parameters import DiscoveryParameters
from spatial_context.errors import InputError
from spatial_context.store import StoreFormat, is_read_only, lock_for_writing

FORMAT = StoreFormat("category memory", 0x53434D45, (SCHEMA, IDENTITY, CROPS, LOOKS))


class Memory:
    """A memory file, open for writing. If it cannot be written, that shows on saving.

    Args:
        metric: The setting of `furniture_metric`, which must be the file's. None takes the
            file's, and so needs one that exists.

    Attributes:
        catalogue: What the file held when it was opened.
        writer: Marks the file as last written by this run.
    """

    def __init__(self, path: Path, metric: str | None) -> None:
        self._path = path
        self.writer = uuid.uuid4().hex
        with ExitStack() as stack, _naming(path):
            self._connection = FORMAT.open(path, create=metric is not None)
            stack.callback(self._connection.close)
            metric = _agreed_metric(self._connection, path, metric)
            self._descriptors = (descriptor_version(metric), metric)
            _check(self._connection)
            if not is_read_only(self._connection):
                stack.enter_context(lock_for_writing(self._connection, path, "memory"))
            self.catalogue = read_catalogue(self._connection)
            self._open = stack.pop_all()

    def save(self, *, durable: bool = False) -> None:
        """Write what has changed. That survives a kill; if ``durable``, a power cut too."""
        with _naming(self._path, "cannot write the"):
            # Waiting for the disk would stall a scan.
            self._connection.execute(f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}")
            with self._connection:
                write_changes(self._connection, self.catalogue, (*self._descriptors, self.writer))
        self.catalogue.forget_changes()

    def rewind(self, catalogue: Catalogue, writer: str | None) -> None:
        """Go back to an earlier catalogue of the run that wrote last."""
        with _naming(self._path):
            if self._connection.execute("SELECT writer FROM state").fetchone() != (writer,):
                raise InputError(f"{self._path}: the memory has changed since that run")
            catalogue.changed_examples = {
                *catalogue.examples.by_id,
                *self.catalogue.examples.by_id,
            }
            made = max(catalogue.categories_made, self.catalogue.categories_made)
            catalogue.changed_categories = set(range(1, made + 1))
        catalogue.identity = self.catalogue.identity
        self.catalogue, self.writer = catalogue, str(writer)
        self.save()

    def close(self) -> None:
        with self._open:
            if self.catalogue.changed_examples or self.catalogue.changed_categories:
                self.save()


@contextmanager
def edit_memory(path: Path) -> Iterator[Catalogue]:
    """An existing memory's catalogue, whatever its settings. Saved unless the block fails."""
    memory = Memory(path, None)
    try:
        yield memory.catalogue
        memory.save(durable=True)
    finally:
        memory.catalogue.forget_changes()
        memory.close()


def read_memory(path: Path) -> Catalogue:
    """What a memory holds now. A writer may have it open."""
    with _naming(path), closing(FORMAT.open(path, create=False)) as connection:
        connection.execute("BEGIN")
        _check(connection)
        _agreed_metric(connection, path, None)
        return read_catalogue(connection)


def _agreed_metric(connection: sqlite3.Connection, path: Path, wanted: str | None) -> str:
    """The file's metric, if its descriptors can be compared with today's."""
    state = connection.execute("SELECT descriptor_version, furniture_metric FROM state").fetchone()
    if state is None:
        return wanted or DiscoveryParameters().furniture_metric
    version, metric = state
    if wanted not in (None, metric):
        raise InputError(
            f"{path}: the memory was made with other descriptors: furniture_metric was {metric},"
            f" and is now {wanted}"
        )
    if version != descriptor_version(metric):
        raise InputError(
            f"{path}: the memory was made with descriptors of version {version}, and this release"
            f" has {descriptor_version(metric)}; start a new memory"
        )
    return str(metric)


def _check(connection: sqlite3.Connection) -> None:
    (verdict,) = connection.execute("PRAGMA quick_check(1)").fetchone()
    if verdict != "ok":
        raise sqlite3.DatabaseError(f"it is damaged: {verdict}")


@contextmanager
def _naming(path: Path, fault: str = "not a usable") -> Iterator[None]:
    try:
        yield
    except sqlite3.Error as error:
        raise InputError(f"{path}: {fault} {FORMAT.name}: {error}") from error
