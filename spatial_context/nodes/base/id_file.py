"""Ids that are never used again, though the node that gives them restarts."""

import time
from contextlib import suppress
from pathlib import Path

# Ids are set aside this many at a time, so that few scans write to the disk.
_BLOCK = 1000


class IdFile:
    """Holds a number that no id has passed. None keeps nothing.

    Attributes:
        first: The first id to give. If the file is of no use, it comes from the clock.
    """

    def __init__(self, path: Path | None) -> None:
        self._path, self._reserved = path, 0
        try:
            self._reserved = int(path.read_text()) if path and path.exists() else 0
            self._write(self._reserved)
        except (OSError, ValueError):
            self._reserved = time.time_ns() // 10**6
        self.first = self._reserved + 1

    def reserve(self, last: int) -> None:
        """Call it before any id up to ``last`` is published."""
        if last > self._reserved:
            with suppress(OSError):  # The next start then fails to write too, and takes the clock.
                self._write((last // _BLOCK + 1) * _BLOCK)

    def _write(self, reserved: int) -> None:
        if self._path:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            scratch = self._path.with_name(f"{self._path.name}.new")
            scratch.write_text(f"{reserved}\n")
            scratch.replace(self._path)
        self._reserved = reserved
