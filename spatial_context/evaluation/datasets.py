"""The labelled scans that objects and categories are measured on. docs/results.md credits them.

``data`` is the folder that holds the public data sets. Scans are read one at a time.
"""

import csv
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from spatial_context.errors import InputError, naming
from spatial_context.evaluation.labelled_files import labelled_files
from spatial_context.formats.clouds import read_cloud
from spatial_context.formats.files.paths import listing
from spatial_context.formats.read_options import ReadOptions
from spatial_context.formats.rgbd.layout import is_depth_frame
from spatial_context.formats.rgbd.pinhole import Intrinsics
from spatial_context.formats.truth_folders import read_labelled_scans as simulated
from spatial_context.geometry import LabelledScan
from spatial_context.geometry.truth import BoxedScan, ImageBox

__all__ = ["NYU_CAMERA", "WASHINGTON", "mosd", "simulated", "washington"]

NYU_CAMERA = Intrinsics(518.86, 519.47, 324.58, 252.74)
WASHINGTON = ReadOptions(intrinsics=Intrinsics(570.3, 570.3, 319, 239))


def mosd(data: Path, split: str = "test") -> Iterator[LabelledScan]:
    """The ``learn`` or ``test`` frames of the modified Object Segmentation Database."""
    frames = [path for _, path in _depth_frames(data / "mosd", split)]
    return (file.read() for file in labelled_files(frames))


def washington(data: Path, folder: str = "washington") -> Iterator[BoxedScan]:
    """The frames of one RGB-D Scenes video, in order, without the boxes marked as truncated."""
    boxes = _image_boxes(data / folder / "boxes.csv")
    for name, path in _depth_frames(data / folder):
        yield BoxedScan(name, read_cloud(path, WASHINGTON), tuple(boxes[int(name)]))


def _depth_frames(folder: Path, prefix: str = "") -> list[tuple[str, Path]]:
    with naming(folder):
        paths = [p for p in listing(folder) if is_depth_frame(p) and p.name.startswith(prefix)]
        if not paths:
            raise InputError(f"no frames named {prefix}*_depth.png")
    return [(path.name.rpartition("_")[0], path) for path in paths]


def _image_boxes(path: Path) -> dict[int, list[ImageBox]]:
    boxes = defaultdict(list)
    with naming(path), path.open(encoding="utf-8-sig", newline="") as file:
        try:
            for row in csv.DictReader(file):
                bounds = (int(row[side]) - 1 for side in ("top", "bottom", "left", "right"))
                if not int(row["truncated"]):
                    box = ImageBox(row["category"], int(row["instance"]), *bounds)
                    boxes[int(row["frame"])].append(box)
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(f"not a table of image boxes: {error!r}") from error
    return boxes
