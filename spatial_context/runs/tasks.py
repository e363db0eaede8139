"""The part of a run that needs no other scan: loading a cloud and finding its boxes."""

import traceback
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from spatial_context.errors import InputError, naming
from spatial_context.formats.recording import PendingScan, Recording
from spatial_context.geometry import Floats, Vector3
from spatial_context.geometry.algorithms.crops import packed_copy
from spatial_context.pipeline import Detection, detect
from spatial_context.settings import Settings
from spatial_context.streams.shared_up import SharedUp

# The number of a recording, and how many of its items are done.
Position = tuple[int, int]


@dataclass(frozen=True, eq=False)
class TaskResult:
    """What a worker sends back. ``pose`` is the cloud's."""

    detection: Detection
    pose: Floats | None

    def __reduce__(self) -> tuple[type, tuple[Detection, Floats | None]]:
        """A photo that is a view into its cloud would be pickled byte by byte."""
        detection, parts = self.detection, self.detection.parts
        if parts.photo is not None and not parts.photo.flags.c_contiguous:
            detection = replace(detection, parts=replace(parts, photo=packed_copy(parts.photo)))
        return TaskResult, (detection, self.pose)


@dataclass(frozen=True, eq=False)
class Task:
    """One item of a recording, which any process can do. The run is at ``position`` after it."""

    position: Position
    item: PendingScan | InputError
    settings: Settings
    up: Vector3 | None

    def do(self) -> TaskResult | InputError:
        if isinstance(self.item, InputError):
            return self.item
        source = self.item.source
        try:
            with naming(source):
                cloud = self.item.load()
                detection = detect(replace(cloud, up=cloud.up or self.up), self.settings)
                return TaskResult(detection, cloud.pose)
        except InputError as error:
            return error
        except MemoryError:
            return InputError(f"{source}: the cloud does not fit in this machine's memory")
        except Exception as error:  # One strange scan must not block the months of scans behind it.
            where = traceback.extract_tb(error.__traceback__)[-1]
            fault = f"{error!r} in {where.name}, {Path(where.filename).name}:{where.lineno}"
            return InputError(f"{source}: a fault of this program: {fault}")


def tasks_after(
    done: Position, recordings: Sequence[Recording | InputError], settings: Settings
) -> Iterator[Task]:
    for number, recording in enumerate(recordings[done[0] :], done[0]):
        shared = SharedUp(settings.segmentation)
        items = [recording] if isinstance(recording, InputError) else recording.scans()
        for count, item in enumerate(items, 1):
            up = None
            if isinstance(item, PendingScan) and item.tilted_world:
                # The first scan that tells which way is up tells it for all, even if it is done.
                if shared.up is None:
                    with suppress(InputError), naming(item.source):  # Its task will say so.
                        shared.oriented(item.load())
                up = shared.up
            if (number, count) > done:
                yield Task((number, count), item, settings, up)
