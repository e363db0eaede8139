"""Scans on disk with the true instance of every point. docs/training.md gives the layout."""

import json
import re
import zlib
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from spatial_context.errors import InputError, naming
from spatial_context.formats.clouds import read_cloud
from spatial_context.formats.files.paths import listing
from spatial_context.formats.read_options import ReadOptions
from spatial_context.formats.rgbd.pinhole import Intrinsics
from spatial_context.formats.scene_files import read_scenes
from spatial_context.formats.truth_folders import INDEX, labelled_scan
from spatial_context.geometry import Ints, LabelledScan, Scene

FOLDS = 5
KINECT = Intrinsics(525, 525, 319.5, 239.5)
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

    def read(self, intrinsics: Intrinsics | None = None) -> LabelledScan:
        if self.simulated:
            return labelled_scan(self.stem.parent, self.simulated)
        source, truth_file = self._file(_SCAN_ENDINGS), self._file(_TRUTH_ENDINGS)
        cloud = read_cloud(source, ReadOptions(intrinsics=intrinsics or KINECT))
        with naming(truth_file):
            truth = _read_truth(truth_file, cloud.points.shape[:-1])
        scan = LabelledScan(self.stem.name, cloud, truth)
        if self.classes is None:
            return scan
        structure = frozenset(id_ for id_, name in self.classes.items() if is_structure(name))
        return replace(scan, classes=self.classes, structure=structure, partial=True)

    def _file(self, endings: tuple[str, ...]) -> Path:
        for ending in endings:
            if (path := Path(f"{self.stem}{ending}")).exists():
                return path
        raise InputError(f"{self.stem}: no file of this name ends in {' or '.join(endings)}")


def labelled_files(paths: Iterable[Path]) -> list[LabelledFile]:
    """The scans in each folder. A path may also be one scan's file."""
    return [file for path in paths for file in _files_at(path)]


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


def _read_truth(path: Path, shape: tuple[int, ...]) -> Ints:
    from PIL import Image

    try:
        truth = np.load(path) if path.suffix == ".npy" else np.array(Image.open(path))
        return truth.astype(np.int32).reshape(shape).clip(min=0)
    except (EOFError, ValueError) as error:
        raise InputError(f"not one id for each point: {error}") from error
