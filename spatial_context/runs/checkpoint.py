"""The state of an unfinished run, which a later run goes on from."""

import io
import pickle
from dataclasses import dataclass
from typing import Any

from spatial_context.errors import InputError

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
class RunCheckpoint:
    """How far a run has come, and the snapshots of the stages that learn."""

    progress: dict[str, Any]
    discovery: Any
    labeller: Any
    words: Any = None

    def to_bytes(self) -> bytes:
        return pickle.dumps(vars(self), protocol=4)

    @classmethod
    def from_bytes(cls, data: bytes) -> "RunCheckpoint":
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
