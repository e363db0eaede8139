"""The state of an unfinished run, which a later run goes on from."""

import io
import pickle
from dataclasses import dataclass
from typing import Any

from spatial_context.errors import InputError

_ARRAY_MAKERS = {"dtype", "ndarray", "_reconstruct", "scalar"}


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
        if module.partition(".")[0] == "numpy" and name in _ARRAY_MAKERS:
            return super().find_class(module, name)
        raise pickle.UnpicklingError(f"{module}.{name} is not plain data")
