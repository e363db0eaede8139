"""The state of an unfinished run, and how a later run knows that it is the same one."""

import hashlib
import io
import pickle
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from spatial_context.errors import InputError
from spatial_context.formats.files.paths import listing

_PLAIN_DATA = {
    "builtins": {
        "set",
        "frozenset",
        "complex",
        "slice",
        "range",
        "bytearray",
        "list",
        "dict",
        "int",
    },
    "collections": {"deque", "Counter", "defaultdict", "OrderedDict"},
    "numpy": {"dtype", "ndarray", "_reconstruct", "_frombuffer", "scalar"},
}
# Whose classes hold state. The stores are not among them, since making one opens a file.
_STATE_PACKAGES = tuple(f"spatial_context.{name}." for name in ("geometry", "discovery", "context"))
_STORES = {"Bank", "Discovery", "Memory"}


@dataclass(frozen=True)
class Checkpoint:
    """The counts of a run at one position, and the snapshots of the stages that learn."""

    position: tuple[int, int]
    scans: int
    failures: int
    discovery: Any
    labeller: Any

    def to_bytes(self) -> bytes:
        return pickle.dumps(vars(self), protocol=4)

    @classmethod
    def from_bytes(cls, data: bytes) -> "Checkpoint":
        try:
            return cls(**_DataUnpickler(io.BytesIO(data)).load())
        except (pickle.PickleError, ImportError, AttributeError, EOFError, TypeError) as error:
            raise InputError(f"its checkpoint cannot be read: {error}") from error


class _DataUnpickler(pickle.Unpickler):
    """Builds data and calls nothing else, since an output folder may come from anyone."""

    def find_class(self, module: str, name: str) -> Any:
        if name in _PLAIN_DATA.get(module.partition(".")[0], ()):
            return super().find_class(module, name)
        if module.startswith(_STATE_PACKAGES) and name.isidentifier() and name not in _STORES:
            found = super().find_class(module, name)
            if isinstance(found, type) and found.__module__ == module:
                return found
        raise pickle.UnpicklingError(f"{module}.{name} is not plain data")


def fingerprint(files: Iterable[Path], *choices: object) -> str:
    """Changes with any file, any choice, or this package's code: with all that shapes results."""
    digest = hashlib.blake2s(repr(choices).encode())
    for path in sorted(Path(__file__).parents[1].rglob("*.py")):
        digest.update(path.read_bytes())
    for fact in _facts(files):
        digest.update(repr(fact).encode())
    return digest.hexdigest()


def _facts(paths: Iterable[Path]) -> Iterator[object]:
    for path in paths:
        if path.is_dir():
            yield from _facts(file for file in listing(path) if not file.name.endswith("-shm"))
        elif path.exists():
            status = path.stat()
            yield path.absolute(), status.st_size, status.st_mtime_ns
