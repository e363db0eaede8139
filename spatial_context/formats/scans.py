"""From the paths that a user gives to recordings: sequences of files, and bags."""

import math
import os
import re
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, partial
from pathlib import Path

from spatial_context.errors import InputError, naming
from spatial_context.formats.bags.bag import Bag, is_bag_file, is_bag_folder
from spatial_context.formats.clouds import is_read_as_depth, load_cloud
from spatial_context.formats.folders import (
    entries_of,
    scans_among,
    unused_lines,
    without_companions,
    without_run_outputs,
)
from spatial_context.formats.read_options import ReadOptions
from spatial_context.formats.recording import (
    PendingScan,
    Recording,
    Skipped,
    printable,
    unique_name,
)
from spatial_context.formats.rgbd.frames import DepthFrame, depth_frames
from spatial_context.formats.rgbd.layout import RgbdLayout
from spatial_context.formats.ros.sensor_messages import SECOND
from spatial_context.streams.bag_replay import BagRecording

# A recorder that splits a bag begins the next file well within this time.
_SPLIT_GAP = 2 * SECOND


def find_recordings(
    paths: Iterable[Path | str],
    options: ReadOptions | None = None,
    on_unused: Callable[[str], None] | None = None,
) -> list[Recording | InputError]:
    """The recordings at these paths, in order, and an error for each path that holds none.

    Files that follow each other in one folder are one recording, and so are the numbered
    parts of a split bag. ``on_unused`` is told what a folder holds beside them, in lines.
    """
    options, named = options or ReadOptions(), [Path(path) for path in paths]
    found: list[Recording | InputError] = []
    seen: dict[Path, list[Path]] = {}
    for given in without_companions(without_run_outputs(named) or named):
        try:
            with naming(given):
                for path in _scans_at(given, options, seen):
                    _add(path, found, options)
        except InputError as error:
            found.append(error)
    if on_unused:
        for line in _unused(found, seen):
            on_unused(line)
    return found


class FileRecording:
    """A scan in each file."""

    def __init__(self, paths: list[Path], options: ReadOptions) -> None:
        self.paths, self.options = paths, options

    @property
    def expected(self) -> int | None:
        return math.ceil(len(self.paths) / self.options.stride)

    @property
    def companions(self) -> list[Path]:
        """The files of colour, poses and camera that go with the depth images."""
        return self._layout.companions if self._layout else []

    def scans(self) -> Iterator[PendingScan | InputError]:
        paths = self.paths[:: self.options.stride]
        depths, frames = list(filter(is_read_as_depth, paths)), {}
        try:
            if depths:
                others = f" and {len(depths) - 1} more" * (len(depths) > 1)
                with naming(f"{printable(depths[0])}{others}"):
                    found = depth_frames(RgbdLayout(depths), self.options)
                frames = dict(zip(depths, found, strict=True))
        except InputError as error:
            yield error
            paths = [path for path in paths if not is_read_as_depth(path)]
        for path in paths:
            frame = frames.get(path)
            if frame and isinstance(frame.pose, Skipped):
                yield Skipped(f"{printable(path)}: {frame.pose}")
            else:
                yield self._pending(path, frame)

    def _pending(self, path: Path, frame: DepthFrame | None) -> PendingScan:
        posed = frame is not None and frame.pose is not None
        return PendingScan(
            name=unique_name(path, path),
            source=printable(path),
            load=frame.load if frame else partial(load_cloud, path.absolute(), self.options),
            frame="world" if posed else "sensor",
            tilted_world=posed and self.options.up is None,
            notes=frame.notes if frame else (),
        )

    @cached_property
    def _layout(self) -> RgbdLayout | None:
        depths = list(filter(is_read_as_depth, self.paths))
        return RgbdLayout(depths) if depths else None


def _scans_at(path: Path, options: ReadOptions, seen: dict[Path, list[Path]]) -> list[Path]:
    """A file or bag itself, a folder's scans, or else those of each folder in it."""
    path.stat()
    if path.name == "metadata.yaml" and is_bag_folder(path.parent):
        return [path.parent]
    if not path.is_dir() or is_bag_folder(path):
        return [path]
    os.scandir(path).close()  # Names the cause, if it cannot be read.
    seen[path] = entries = entries_of(path)
    scans = scans_among(entries, options.intrinsics is not None)
    for folder in [] if scans else filter(Path.is_dir, list(entries)):
        if inner := scans_among(held := entries_of(folder), options.intrinsics is not None):
            scans += inner
            entries += held
    if not scans:
        raise InputError("the folder has no clouds, meshes, depth images or bags")
    return scans


def _add(path: Path, found: list[Recording | InputError], options: ReadOptions) -> None:
    last = found[-1] if found else None
    if path.is_dir() or is_bag_file(path):
        if isinstance(last, BagRecording) and _continues(last.paths[-1], path):
            last.paths.append(path)
        else:
            found.append(BagRecording([path], options))
    elif isinstance(last, FileRecording) and last.paths[-1].parent == path.parent:
        last.paths.append(path)
    else:
        found.append(FileRecording([path], options))


def _unused(found: list[Recording | InputError], seen: dict[Path, list[Path]]) -> Iterator[str]:
    used: set[str] = set()
    for recording in found if seen else []:
        if not isinstance(recording, InputError):
            companions = recording.companions if isinstance(recording, FileRecording) else []
            used.update(map(os.path.abspath, recording.paths + companions))
    for _ in range(2):  # The folders that hold them.
        used |= set(map(os.path.dirname, used))
    for folder, entries in seen.items():
        unused = (path for path in entries if os.path.abspath(path) not in used)  # noqa: PTH100
        yield from unused_lines(folder, unused)


def _continues(earlier: Path, later: Path) -> bool:
    """Whether ``later`` is the next part of a split bag, by its name and by its times."""
    numbers = [re.search(r"_(\d+)\.[a-z]", path.name) for path in (earlier, later)]
    if earlier.parent != later.parent or earlier.is_dir() or later.is_dir():
        return False
    if not (numbers[0] and numbers[1]) or int(numbers[0][1]) + 1 != int(numbers[1][1]):
        return False
    try:
        with Bag(earlier) as first, Bag(later) as second:
            gap = second.contents.start - first.contents.end
            return abs(gap) < _SPLIT_GAP and second.contents.start > first.contents.start
    except InputError:
        return False
