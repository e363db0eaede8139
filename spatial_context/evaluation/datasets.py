"""Labelled scans on disk, read one at a time. docs/training.md gives the layout of a folder."""

import csv
import json
import re
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from spatial_context.errors import InputError, naming
from spatial_context.formats.clouds import read_cloud
from spatial_context.formats.files.paths import listing
from spatial_context.formats.read_options import ReadOptions
from spatial_context.formats.rgbd.layout import is_depth_frame
from spatial_context.formats.rgbd.pinhole import Intrinsics
from spatial_context.formats.scene_files import read_scenes
from spatial_context.formats.truth_folders import INDEX, read_scan, read_truth
from spatial_context.geometry import LabelledScan, Scene
from spatial_context.geometry.truth import BoxedScan, ImageBox

FOLDS = 5
KINECT = Intrinsics(525, 525, 319.5, 239.5)
NYU_CAMERA = Intrinsics(518.86, 519.47, 324.58, 252.74)
WASHINGTON = ReadOptions(intrinsics=Intrinsics(570.3, 570.3, 319, 239))
_TRUTH_ENDINGS = ("_truth.png", "_truth.npy")
_SCAN_ENDINGS = ("_depth.png", ".ply", ".pcd", ".las", ".xyz")
_STRUCTURE = re.compile(
    r"(closet|shower)?(wall|door|floor)s?|ceiling|doorframe|window|curtain|blinds|stairs|column|pillar"
)


@dataclass(frozen=True, eq=False)
class LabelledFile:
    """A labelled scan that has not been read yet.

    Attributes:
        stem: Its files' path, without their endings.
        classes: The class of each instance; None if the files give none.
        simulated: Its line in the simulator's index, if it has one.
    """

    stem: Path
    room: str
    classes: dict[int, str] | None = None
    simulated: Scene | None = None

    @property
    def fold(self) -> int:
        return fold_of(self.room)

    @property
    def data_set(self) -> str:
        return "the simulator" if self.simulated else self.stem.resolve().parent.name

    def read(self, intrinsics: Intrinsics | None = None) -> LabelledScan:
        if self.simulated:
            return read_scan(self.stem.parent, self.simulated)
        source, truth_file = self._file(_SCAN_ENDINGS), self._file(_TRUTH_ENDINGS)
        cloud = read_cloud(source, ReadOptions(intrinsics=intrinsics or KINECT))
        name, truth = self.stem.name, read_truth(truth_file, cloud)
        if self.classes is None:
            return LabelledScan(name, cloud, truth)
        structure = frozenset(id_ for id_, kind in self.classes.items() if is_structure(kind))
        return LabelledScan(name, cloud, truth, self.classes, structure=structure, partial=True)

    def _file(self, endings: tuple[str, ...]) -> Path:
        for ending in endings:
            if (path := Path(f"{self.stem}{ending}")).exists():
                return path
        raise InputError(f"{self.stem}: no file of this name ends in {' or '.join(endings)}")


def labelled_files(paths: Iterable[Path]) -> list[LabelledFile]:
    """The scans in each folder. A path may also be one scan's file."""
    return [file for path in paths for file in _files_at(path)]


def simulated(folder: Path) -> Iterator[LabelledScan]:
    """The scans that ``spatial-context simulate`` wrote as files."""
    return (read_scan(folder, scene) for scene in read_scenes(folder / INDEX))


def washington(data: Path, folder: str = "washington") -> Iterator[BoxedScan]:
    """The frames of one RGB-D Scenes video, in order, without the boxes marked as truncated."""
    boxes = _image_boxes(data / folder / "boxes.csv")
    with naming(data / folder):
        frames = [path for path in listing(data / folder) if is_depth_frame(path)]
        if not frames:
            raise InputError("no frames named *_depth.png")
    for path in frames:
        name = path.name.rpartition("_")[0]
        yield BoxedScan(name, read_cloud(path, WASHINGTON), tuple(boxes[int(name)]))


def fold_of(room: str) -> int:
    """Scans of one room share one of `FOLDS` folds."""
    return zlib.crc32(room.encode()) % FOLDS


def is_structure(name: str) -> bool:
    """Whether a class is a part of the building, and so no thing."""
    return bool(_STRUCTURE.fullmatch(re.sub(r"[\W_]", "", name.casefold())))


def _files_at(path: Path) -> list[LabelledFile]:
    if (path / INDEX).exists():
        return [
            LabelledFile(path / scene.name, f"{path.name}/{scene.group}", simulated=scene)
            for scene in read_scenes(path / INDEX)
        ]
    with naming(path):
        files, endings = ([path], _SCAN_ENDINGS) if path.is_file() else (listing(path), ())
        stems = [
            file.with_name(file.name.removesuffix(ending))
            for file in files
            for ending in (*_TRUTH_ENDINGS, *endings)
            if file.name.endswith(ending)
        ]
        if not stems:
            raise InputError("no labelled scans: each needs a NAME_truth.png or NAME_truth.npy")
    return [_described(stem) for stem in stems]


def _described(stem: Path) -> LabelledFile:
    path = Path(f"{stem}.json")
    if not path.exists():
        return LabelledFile(stem, stem.name)
    with naming(path):
        try:
            fields = json.loads(path.read_bytes())
            classes = {int(id_): str(name) for id_, name in fields["classes"].items()}
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise InputError(f'expected {{"classes": {{"1": "chair", ...}}}}: {error}') from error
    return LabelledFile(stem, str(fields.get("room", stem.name)), classes)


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
