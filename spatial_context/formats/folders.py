"""Which entries of a folder are scans, and what to say of the others."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from spatial_context.formats.bags.bag import is_bag_file, is_bag_folder
from spatial_context.formats.clouds import CLOUD_SUFFIXES, MESH_SUFFIXES
from spatial_context.formats.files.npy import array_kind
from spatial_context.formats.files.paths import listing
from spatial_context.formats.recording import RUN_RECORD, printable
from spatial_context.formats.rgbd.layout import (
    DEPTH_FOLDER,
    IMAGE_SUFFIXES,
    RgbdLayout,
    is_depth_image,
)

_RUN_OUTPUTS = ("scans.jsonl", "report.html", "labels", "pictures", "previews")
_MOST_LINES = 12


def entries_of(folder: Path) -> list[Path]:
    """In natural order. A disk's lost+found must not cost the scans beside it."""
    return without_run_outputs(listing(folder)) if os.access(folder, os.R_OK) else []


def scans_among(entries: Sequence[Path], has_intrinsics: bool) -> list[Path]:
    """The scan files and bags among a folder's entries, or in its ``depth/``."""
    folders = {path for path in entries if path.is_dir()}
    files = without_companions([path for path in entries if path not in folders])
    chosen = {path for path in files if _is_surely_a_scan(path)}
    for folder in sorted(folders, key=lambda path: (len(path.name), path.name)):
        if DEPTH_FOLDER.fullmatch(folder.name):
            frames = list(filter(is_depth_image, entries_of(folder)))
            # A cloud beside a sequence is mostly its fusion, unless the images have no camera.
            if frames and (not chosen or has_intrinsics or _has_camera(RgbdLayout(frames))):
                return frames
    # Beside other scans, these are more often their labels or models.
    chosen = chosen or {path for path in files if _may_be_a_scan(path)}
    scans = []
    for path in entries:
        bags = list(filter(is_bag_file, entries_of(path))) if path in folders else []
        scans += [path] if path in chosen or (bags and is_bag_folder(path)) else bags
    return scans


def without_companions(paths: Sequence[Path]) -> list[Path]:
    """Beside images that are named as depth, other images and poses are not scans."""
    frames = {path for path in paths if "depth" in path.name.lower() and is_depth_image(path)}
    folders = {path.parent for path in frames if path.suffix.lower() != ".npy"}
    companions = (*IMAGE_SUFFIXES, "pose.txt")
    return [
        path
        for path in paths
        if path in frames or not (path.parent in folders and path.name.lower().endswith(companions))
    ]


def without_run_outputs(paths: Sequence[Path]) -> list[Path]:
    """A run may write into the folder that it reads."""

    def is_output(path: Path) -> bool:
        named = path.name in _RUN_OUTPUTS or (
            path.name == "results" and (path / "results.db3").exists()
        )
        return named and (path.parent / RUN_RECORD).exists()

    return [path for path in paths if not is_output(path)]


def unused_lines(folder: Path, unused: Iterable[Path]) -> Iterator[str]:
    """A line for each file, or for each kind where the names differ only in their numbers."""
    kinds: defaultdict[str, list[str]] = defaultdict(list)
    for path in unused:
        name = printable(path.relative_to(folder)) + "/" * path.is_dir()
        kinds[re.sub(r"\d+", "0", name)].append(name)
    groups = list(kinds.values())
    if len(groups) > _MOST_LINES:
        groups[_MOST_LINES - 1 :] = [
            [name for group in groups[_MOST_LINES - 1 :] for name in group]
        ]
    for first, *others in groups:
        more = (
            f" and {others[0]}" if len(others) == 1 else f" and {len(others)} more" * bool(others)
        )
        yield f"{printable(folder)}: not used: {first}{more}"


def _has_camera(layout: RgbdLayout) -> bool:
    return bool(layout.calibration or layout.trajectory)


def _is_surely_a_scan(path: Path) -> bool:
    suffix = path.suffix.lower()
    return (
        suffix in CLOUD_SUFFIXES or is_bag_file(path) or (suffix != ".npy" and is_depth_image(path))
    )


def _may_be_a_scan(path: Path) -> bool:
    suffix = path.suffix.lower()
    if suffix == ".npy" and not re.search(
        r"colou?r|normal|label|truth|box|pose", path.stem.lower()
    ):
        return array_kind(path) is not None
    return suffix in MESH_SUFFIXES
