"""The memory: a catalogue kept in one SQLite file, by one writer at a time."""

import uuid
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from spatial_context.common.store import StoreFile
from spatial_context.discovery.categories.catalogue import Catalogue
from spatial_context.discovery.categories.columns import as_columns, as_records
from spatial_context.discovery.categories.memory_tables import (
    MEMORY_FORMAT,
    agreed_metric,
    read_catalogue,
    write_changes,
)
from spatial_context.errors import InputError

# A kill loses the examples of at most this many scans. A new category is written at once.
_SAVE_INTERVAL = 30


class Memory:
    """A catalogue, and the file that keeps it if there is a path.

    Args:
        metric: The setting of `furniture_metric`, which must be the file's. None takes the
            file's, and so needs one that exists.
    """

    def __init__(self, path: Path | None, metric: str | None) -> None:
        self.catalogue = Catalogue()
        self._writer = uuid.uuid4().hex  # Marks the file as last written by this run.
        self._file: StoreFile | None = None
        if path is not None:
            self._file = StoreFile(MEMORY_FORMAT, Path(path), create=metric is not None)
            with self._file.reading() as sql:  # Before locking, which may change the file.
                self._metric = agreed_metric(sql, path, metric)
            self._file.lock()
            with self._file.reading() as sql:
                self.catalogue = read_catalogue(sql)

    @property
    def fault(self) -> str:
        """Why the file could not be written, until it can."""
        return self._file.fault if self._file else ""

    def save(self, *, durable: bool = False) -> None:
        if self._file:
            with self._file.writing(durable=durable) as sql:
                write_changes(sql, self.catalogue, self._metric, self._writer)
        self.catalogue.forget_changes()

    def save_if_due(self) -> None:
        """Call it after each scan. What goes wrong shows in `fault`."""
        urgent = self.catalogue.changed_categories and not self.fault
        if urgent or self.catalogue.scans % _SAVE_INTERVAL == 0:
            with suppress(InputError):
                self.save()

    @contextmanager
    def editing(self) -> Iterator[Catalogue]:
        """An edit is on disk afterwards, or else leaves no trace."""
        before = self.catalogue.snapshot()
        yield self.catalogue
        try:
            self.save(durable=True)
        except InputError:
            self.catalogue.restore(before)
            raise

    def snapshot(self) -> dict[str, Any]:
        self.save()
        tables = self.catalogue.snapshot()
        return tables | {"examples": as_columns(tables["examples"]), "writer": self._writer}

    def restore(self, snapshot: dict[str, Any]) -> None:
        """Go back to a snapshot, the file too, unless another run has written that since."""
        if self._file:
            with self._file.reading() as sql:
                last_writer = sql.execute("SELECT writer FROM state").fetchone()
            if last_writer != (snapshot["writer"],):
                raise InputError(f"{self._file.path}: the memory has changed since that run")
        self._writer = snapshot["writer"]
        self.catalogue.restore(snapshot | {"examples": as_records(snapshot["examples"])})
        self.save()

    def close(self) -> None:
        try:
            if self.catalogue.changed_examples or self.catalogue.changed_categories:
                self.save()
        finally:
            if self._file:
                self._file.close()
            self._file = None


@contextmanager
def edit_memory(path: Path) -> Iterator[Catalogue]:
    """An existing memory's catalogue, whatever its settings. Saved unless the block fails."""
    with closing(Memory(path, None)) as memory:
        try:
            yield memory.catalogue
            memory.save(durable=True)
        finally:
            memory.catalogue.forget_changes()


def read_memory(path: Path) -> Catalogue:
    """What a memory holds now. A writer may have it open."""
    with closing(StoreFile(MEMORY_FORMAT, path, create=False)) as file, file.reading() as sql:
        agreed_metric(sql, path, None)
        return read_catalogue(sql)
