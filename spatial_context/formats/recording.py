"""A recording: scans from one sensor, in order, none of them read until it is needed."""

import hashlib
import os
import unicodedata
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from spatial_context.errors import InputError
from spatial_context.formats.read_options import ReadOptions
from spatial_context.geometry import Cloud

# The file by which a run's output folder is known.
RUN_RECORD = ".spatial-context.sqlite"
_SAMPLE_BYTES = 1 << 14


class Skipped(InputError):
    """A scan lacked its pose or CameraInfo. Many recordings begin or end with a few of these."""


class Notice(InputError):
    """Something that the user should know, though no scan is lost."""


@dataclass(frozen=True, eq=False)
class PendingScan:
    """A scan that any process can load.

    Attributes:
        name: Unique across recordings, and the same in every run.
        source: The file, and the stamp within a bag.
        restarted: Objects of earlier scans cannot be tracked into this one.
        frame: The tf frame that its pose leads to or, without one, that its points are in.
        recorded: When a bag recorded it, in nanoseconds.
        tilted_world: It has a pose, but nothing says which way is up in that world.
        notes: What was assumed in reading it, in sentences like those of `Parts.notes`.
    """

    name: str
    source: str
    load: Callable[[], Cloud]
    restarted: bool = False
    frame: str = ""
    recorded: int | None = None
    tilted_world: bool = False
    notes: tuple[str, ...] = ()


class Recording(Protocol):
    """The scans in ``paths``, read with ``options``."""

    paths: list[Path]
    options: ReadOptions

    @property
    def expected(self) -> int | None:
        """About how many scans there are, once that is known."""

    def scans(self) -> Iterator[PendingScan | InputError]:
        """Whatever cannot be used gives an error in its place, and the rest goes on."""


def unique_name(path: Path, content: Path, topic: str = "") -> str:
    """The stem, and a digest that differs for another folder or a new recording in its place."""
    digest = hashlib.blake2s(os.fsencode(path.resolve()) + topic.encode(), digest_size=5)
    with suppress(OSError), content.open("rb") as file:
        size = file.seek(0, os.SEEK_END)
        for place in (0, size // 2, max(size - _SAMPLE_BYTES, 0)):
            file.seek(place)
            digest.update(file.read(_SAMPLE_BYTES))
    return f"{unicodedata.normalize('NFC', printable(path.resolve().stem))}-{digest.hexdigest()}"


def printable(path: Path | str) -> str:
    """A path as valid text, even if its bytes are not UTF-8."""
    return os.fsencode(path).decode(errors="backslashreplace")
