"""The part of a run that needs no other scan: loading a cloud and finding its boxes."""

import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from spatial_context.errors import InputError, naming
from spatial_context.formats.recording import PendingScan, Recording
from spatial_context.geometry import Floats, Vector3
from spatial_context.geometry.algorithms.crops import packed_copy
from spatial_context.pipeline import Detection, detect
from spatial_context.settings import Settings
from spatial_context.streams.shared_up import SharedUp

# How far a run has come: the number of a recording, and how many of its items are done.
Position = tuple[int, int]


@dataclass(frozen=True, eq=False)
class Detected:
    """What a worker sends back. ``pose`` is the cloud's."""

    detection: Detection
    pose: Floats | None

    def __reduce__(self) -> tuple[type, tuple[Detection, Floats | None]]:
        """A photo that is a view into its cloud would be pickled byte by byte."""
        detection, parts = self.detection, self.detection.parts
        if parts.photo is not None and not parts.photo.flags.c_contiguous:
            detection = replace(detection, parts=replace(parts, photo=packed_copy(parts.photo)))
        return Detected, (detection, self.pose)


Step = tuple[Position, PendingScan | None]
Task = Callable[[], Detected | InputError]


def tasks_of(
    recordings: Sequence[Recording | InputError], settings: Settings, done: Position
) -> Iterator[tuple[Step, Task]]:
    """A task for each scan or error after ``done``, with the position that it leads to."""
    for number, recording in enumerate(recordings[done[0] :], done[0]):
        shared = SharedUp(settings.segmentation)
        items = [recording] if isinstance(recording, InputError) else recording.scans()
        for count, item in enumerate(items, 1):
            if isinstance(item, InputError):
                if (number, count) > done:
                    yield ((number, count), None), partial(type(item), str(item))
                continue
            if item.tilted_world and shared.up is None:
                with suppress(InputError), naming(item.source):  # Its task will say so.
                    shared.oriented(item.load())
            if (number, count) > done:
                task = partial(_find, item, shared.up if item.tilted_world else None, settings)
                yield ((number, count), item), task


def _find(scan: PendingScan, up: Vector3 | None, settings: Settings) -> Detected | InputError:
    try:
        with naming(scan.source):
            cloud = scan.load()
            return Detected(detect(replace(cloud, up=cloud.up or up), settings), cloud.pose)
    except InputError as error:
        return error
    except MemoryError:
        return InputError(f"{scan.source}: the cloud does not fit in this machine's memory")
    except Exception as error:  # One strange scan must not block the months of scans behind it.
        where = traceback.extract_tb(error.__traceback__)[-1]
        fault = f"{error!r} in {where.name}, {Path(where.filename).name}:{where.lineno}"
        return InputError(f"{scan.source}: a fault of this program: {fault}")
