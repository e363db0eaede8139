"""The state of an unfinished run, and the fingerprint by which a later run knows it as its own."""

import hashlib
import io
import pickle
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from spatial_context.errors import InputError
from spatial_context.formats.bags.bag import is_bag_file
from spatial_context.formats.clouds import FileRecording
from spatial_context.formats.files.paths import listing
from spatial_context.formats.recording import Recording
from spatial_context.pipeline import Pipeline
from spatial_context.runs.options import RunOptions
from spatial_context.runs.run_record import digest_of_file

_PACKAGE = Path(__file__).parents[1]
_ARRAY_MAKERS = {"dtype", "ndarray", "_reconstruct", "scalar"}


@dataclass
class RunProgress:
    """How far a run has come."""

    recording: int = 0  # The number of the current one.
    items: int = 0  # Its scans and errors so far.
    skipped: int = 0  # Those of them that lacked a pose or CameraInfo.
    scans: int = 0
    failures: int = 0
    visit: int | None = None  # To the map.


@dataclass(frozen=True)
class RunCheckpoint:
    """A run's progress, and a snapshot of each stage that learns."""

    progress: RunProgress
    snapshots: list[Any]

    @classmethod
    def of(cls, progress: RunProgress, pipeline: Pipeline) -> "RunCheckpoint":
        return cls(progress, [stage.snapshot() for stage in _learning_stages(pipeline)])

    def restore(self, pipeline: Pipeline) -> None:
        for stage, snapshot in zip(_learning_stages(pipeline), self.snapshots, strict=True):
            stage.restore(snapshot)

    def to_bytes(self) -> bytes:
        return pickle.dumps((vars(self.progress), self.snapshots), protocol=4)

    @classmethod
    def from_bytes(cls, data: bytes) -> "RunCheckpoint":
        try:
            progress, snapshots = _DataUnpickler(io.BytesIO(data)).load()
            return cls(RunProgress(**progress), snapshots)
        except Exception as error:  # A damaged pickle can raise almost anything.
            raise InputError(f"its checkpoint cannot be read: {error}") from error


def _learning_stages(pipeline: Pipeline) -> list[Any]:
    return [pipeline.discovery, pipeline.labeller, pipeline.words]


class _DataUnpickler(pickle.Unpickler):
    """Builds data and calls nothing else, since an output folder may come from anyone."""

    def find_class(self, module: str, name: str) -> Any:
        if module.partition(".")[0] == "numpy" and name in _ARRAY_MAKERS:
            return super().find_class(module, name)
        raise pickle.UnpicklingError(f"{module}.{name} is not plain data")


def fingerprint(recordings: Sequence[Recording | InputError], options: RunOptions) -> str:
    """Changes with all that shapes results: the inputs, the options, and this package."""
    digest = hashlib.blake2s()
    for fact in _facts(recordings, options):
        digest.update(repr(fact).encode())
    return digest.hexdigest()


def _facts(recordings: Sequence[Recording | InputError], options: RunOptions) -> Iterator[object]:
    binding = replace(options, jobs=1, scheduler=None, result_bag=False, restart=False, bank=None)
    memory, map_file = (path and path.resolve() for path in (options.memory, options.map))
    yield replace(binding, memory=memory, map=map_file)
    # These count by their content, so they may be touched or copied.
    shipped = (path for kind in ("py", "json", "npz") for path in _PACKAGE.rglob(f"*.{kind}"))
    for path in (*sorted(shipped), *options.knowledge_files):
        if path.exists() and path.stat().st_size:
            yield digest_of_file(path)
    for recording in recordings:
        if isinstance(recording, InputError):
            yield recording
            continue
        yield recording.options
        companions = recording.companions if isinstance(recording, FileRecording) else []
        for path in recording.paths + companions:
            # Scans are too large to read twice, so they count by their size and time.
            for file in filter(is_bag_file, listing(path)) if path.is_dir() else [path]:
                status = file.stat() if file.exists() else None
                yield file.absolute(), status and (status.st_size, status.st_mtime_ns)
