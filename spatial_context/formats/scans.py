"""From the paths that a user gives to recordings: sequences of files, and bags."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from spatial_context.errors import InputError, naming
from spatial_context.formats.bags.bag import Bag, is_bag_file, is_bag_folder
from spatial_context.formats.clouds import CLOUD_SUFFIXES, MESH_SUFFIXES, FileRecording
from spatial_context.formats.files.npy import array_kind
from spatial_context.formats.files.paths import listing
from spatial_context.formats.read_options import ReadOptions
from spatial_context.formats.recording import RUN_RECORD, Recording, printable
from spatial_context.formats.rgbd.layout import (
    DEPTH_FOLDER,
    IMAGE_SUFFIXES,
    RgbdLayout,
    is_depth_image,
)
from spatial_context.formats.ros.sensor_messages import SECOND
from spatial_context.streams.bag_replay import BagRecording

_RUN_OUTPUTS = ("scans.jsonl", "report.html", "labels", "pictures", "previews")
_OTHER_ARRAYS = re.compile(r"colou?r|normal|label|truth|box|pose")
_MOST_LINES = 12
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
    searched: dict[Path, list[Path]] = {}
    for given in _without_companions(_without_run_outputs(named) or named):
        try:
            with naming(given):
                for path in _scans_at(given, options, searched):
                    _add(path, found, options)
        except InputError as error:
            found.append(error)
    if on_unused and searched:
        used = _used_paths(found)
        for folder, entries in searched.items():
            unused = (path for path in entries if os.path.abspath(path) not in used)  # noqa: PTH100
            for line in _unused_lines(folder, unused):
                on_unused(line)
    return found


def _scans_at(path: Path, options: ReadOptions, searched: dict[Path, list[Path]]) -> list[Path]:
    """A file or bag itself, a folder's scans, or else those of each folder in it.

    A folder is entered in ``searched``, with the entries that were considered.
    """
    path.stat()  # Names the cause, if it is not there.
    if path.name == "metadata.yaml" and is_bag_folder(path.parent):
        return [path.parent]
    if not path.is_dir() or is_bag_folder(path):
        return [path]
    searched[path] = entries = _without_run_outputs(listing(path))
    scans = _scans_among(entries, options)
    if not scans:
        for held in map(_entries_of, list(filter(Path.is_dir, entries))):
            if inner := _scans_among(held, options):
                scans += inner
                entries += held
    if not scans:
        raise InputError("the folder has no clouds, meshes, depth images or bags")
    return scans


def _scans_among(entries: Sequence[Path], options: ReadOptions) -> list[Path]:
    """The scan files and bags among a folder's entries, or in its ``depth/``."""
    folders = set(filter(Path.is_dir, entries))
    files = _without_companions([path for path in entries if path not in folders])
    chosen = set(filter(_is_surely_a_scan, files))
    for folder in sorted(folders, key=lambda path: (len(path.name), path.name)):
        if DEPTH_FOLDER.fullmatch(folder.name):
            frames = list(filter(is_depth_image, _entries_of(folder)))
            # A cloud beside a sequence is mostly its fusion, unless the images have no camera.
            if frames and (not chosen or options.intrinsics or _has_camera(RgbdLayout(frames))):
                return frames
    # Beside other scans, arrays and meshes are more often their labels or models.
    chosen = chosen or set(filter(_may_be_a_scan, files))
    scans = []
    for path in entries:
        bags = list(filter(is_bag_file, _entries_of(path))) if path in folders else []
        scans += [path] if path in chosen or (bags and is_bag_folder(path)) else bags
    return scans


def _entries_of(folder: Path) -> list[Path]:
    """Nothing if it cannot be read: a disk's lost+found must not cost the scans beside it."""
    return _without_run_outputs(listing(folder)) if os.access(folder, os.R_OK) else []


def _has_camera(layout: RgbdLayout) -> bool:
    return bool(layout.calibration or layout.trajectory)


def _is_surely_a_scan(path: Path) -> bool:
    suffix = path.suffix.lower()
    if suffix in CLOUD_SUFFIXES or is_bag_file(path):
        return True
    return suffix != ".npy" and is_depth_image(path)


def _may_be_a_scan(path: Path) -> bool:
    suffix = path.suffix.lower()
    if suffix == ".npy" and not _OTHER_ARRAYS.search(path.stem.lower()):
        return array_kind(path) is not None
    return suffix in MESH_SUFFIXES


def _without_companions(paths: Sequence[Path]) -> list[Path]:
    """Beside images that are named as depth, other images and poses are not scans."""
    frames = {path for path in paths if "depth" in path.name.lower() and is_depth_image(path)}
    folders = {path.parent for path in frames if path.suffix.lower() != ".npy"}
    companions = (*IMAGE_SUFFIXES, "pose.txt")
    return [
        path
        for path in paths
        if path in frames or not (path.parent in folders and path.name.lower().endswith(companions))
    ]


def _without_run_outputs(paths: Sequence[Path]) -> list[Path]:
    """A run may write into the folder that it reads."""
    return [path for path in paths if not _is_run_output(path)]


def _is_run_output(path: Path) -> bool:
    is_result_bag = path.name == "results" and (path / "results.db3").exists()
    return (is_result_bag or path.name in _RUN_OUTPUTS) and (path.parent / RUN_RECORD).exists()


def _add(path: Path, found: list[Recording | InputError], options: ReadOptions) -> None:
    """Append a file or bag to the last recording if it continues that, or else begin one."""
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


def _used_paths(found: list[Recording | InputError]) -> set[str]:
    """The absolute paths of the recordings' files, and of the two levels of folders above them."""
    used: set[str] = set()
    for recording in found:
        if not isinstance(recording, InputError):
            companions = recording.companions if isinstance(recording, FileRecording) else []
            used.update(map(os.path.abspath, recording.paths + companions))
    folders = set(map(os.path.dirname, used))
    return used | folders | set(map(os.path.dirname, folders))


def _unused_lines(folder: Path, unused: Iterable[Path]) -> Iterator[str]:
    """A line for each file, or for each kind where the names differ only in their numbers."""
    kinds: defaultdict[str, list[str]] = defaultdict(list)
    for path in unused:
        name = printable(path.relative_to(folder)) + ("/" if path.is_dir() else "")
        kinds[re.sub(r"\d+", "0", name)].append(name)
    groups = list(kinds.values())
    rest = [name for group in groups[_MOST_LINES - 1 :] for name in group]
    for names in filter(None, [*groups[: _MOST_LINES - 1], rest]):
        listed = " and ".join(names) if len(names) < 3 else f"{names[0]} and {len(names) - 1} more"
        yield f"{printable(folder)}: not used: {listed}"
