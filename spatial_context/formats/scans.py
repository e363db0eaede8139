"""From the paths that a user gives to recordings: sequences of files, and bags."""

import math
import os
import re
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import filterfalse
from pathlib import Path

from spatial_context.errors import InputError
from spatial_context.formats.bags.bag import Bag, is_bag_file, is_bag_folder
from spatial_context.formats.clouds import (
    CLOUD_READERS,
    IMAGE_SUFFIXES,
    is_depth_frame,
    load_cloud,
    pose_file_of,
)
from spatial_context.formats.files.paths import listing, naming
from spatial_context.formats.read_options import ReadOptions
from spatial_context.formats.recording import PendingScan, Recording, printable, unique_name
from spatial_context.formats.ros.sensor_messages import SECOND
from spatial_context.streams.bag_replay import BagRecording

# A recorder that splits a bag begins the next file well within this time.
_SPLIT_GAP = 2 * SECOND
_PNG_KIND, _SIXTEEN_BIT_GREY = slice(24, 26), b"\x10\x00"


def find_recordings(
    paths: Iterable[Path | str], options: ReadOptions | None = None
) -> list[Recording | InputError]:
    """The recordings at these paths, in order, and an error for each path that holds none.

    Files that follow each other in one folder are one recording, and so are the numbered
    parts of a split bag.
    """
    options = options or ReadOptions()
    found: list[Recording | InputError] = []
    for path in _expanded(_without_companions([Path(path) for path in paths])):
        last = found[-1] if found else None
        if isinstance(path, InputError):
            found.append(path)
        elif path.is_dir() or is_bag_file(path):
            if isinstance(last, BagRecording) and _continues(last.paths[-1], path):
                last.paths.append(path)
            else:
                found.append(BagRecording([path], options))
        elif isinstance(last, FileRecording) and last.paths[-1].parent == path.parent:
            last.paths.append(path)
        else:
            found.append(FileRecording([path], options))
    return found


class FileRecording:
    """A scan in each file."""

    def __init__(self, paths: list[Path], options: ReadOptions) -> None:
        self.paths, self.options = paths, options

    @property
    def expected(self) -> int | None:
        return math.ceil(len(self.paths) / self.options.stride)

    def scans(self) -> Iterator[PendingScan | InputError]:
        paths = self.paths[:: self.options.stride]
        if self.options.intrinsics is None:
            images = [path for path in paths if _is_depth_png(path)]
            if len(images) > 1:
                yield InputError(
                    f"{images[0]} and {len(images) - 1} more:"
                    " depth images need the camera's --intrinsics FX FY CX CY"
                )
                paths = list(filterfalse(set(images).__contains__, paths))
        for path in paths:
            posed = pose_file_of(path) is not None
            yield PendingScan(
                name=unique_name(path, path),
                source=printable(path),
                load=partial(load_cloud, path.absolute(), self.options),
                frame="world" if posed else "sensor",
                tilted_world=posed and self.options.up is None,
            )


def _expanded(paths: list[Path]) -> Iterator[Path | InputError]:
    """Files and bags, with each other folder replaced by those in it."""
    for path in paths:
        try:
            with naming(path):
                path.stat()
                if path.name == "metadata.yaml" and is_bag_folder(path.parent):
                    yield path.parent
                elif not path.is_dir() or is_bag_folder(path):
                    yield path
                else:
                    yield from _scans_in(path)
        except InputError as error:
            yield error


def _scans_in(folder: Path) -> list[Path]:
    scans = []
    for path in _without_companions(listing(folder)):
        if path.is_dir():
            # A disk's lost+found must not cost the scans beside it.
            bags = list(filter(is_bag_file, listing(path))) if os.access(path, os.R_OK) else []
            scans += [path] if bags and is_bag_folder(path) else bags
        elif path.suffix.lower() in CLOUD_READERS or is_bag_file(path) or _is_depth_png(path):
            scans.append(path)
    if not scans:
        raise InputError("the folder has no PCD, PLY or XYZ files, depth PNGs or bags")
    return scans


def _without_companions(paths: list[Path]) -> list[Path]:
    """Beside ``NAME_depth.png`` files, other images and poses are not scans."""
    folders = {path.parent for path in paths if is_depth_frame(path)}
    return [
        path
        for path in paths
        if path.parent not in folders
        or is_depth_frame(path)
        or not path.name.lower().endswith((*IMAGE_SUFFIXES, "_pose.txt"))
    ]


def _is_depth_png(path: Path) -> bool:
    """A PNG whose header is broken counts too, so that it is reported."""
    if is_depth_frame(path) or path.suffix.lower() != ".png":
        return is_depth_frame(path)
    try:
        with path.open("rb") as file:
            header = file.read(_PNG_KIND.stop)
    except OSError:
        return True
    return not header.startswith(b"\x89PNG") or header[_PNG_KIND] in (_SIXTEEN_BIT_GREY, b"")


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
