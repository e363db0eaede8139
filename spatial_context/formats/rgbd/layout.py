"""Which files belong to a depth image, as ScanNet, TUM, 7-Scenes and Redwood lay them out.

A file's role (depth, colour, pose...) is a word in its name or its folder's. Files belong together
if the rest of their names is the same or, failing that, if they name nearly the same time.
"""

import os
import re
from bisect import bisect
from collections.abc import Sequence
from contextlib import suppress
from decimal import Decimal
from functools import cache, cached_property
from itertools import product
from pathlib import Path

from spatial_context.formats.files.npy import array_kind
from spatial_context.formats.rgbd.detection_files import mask_beside

IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".ppm", ".tif", ".tiff", ".webp", ".pgm")
DEPTH_FOLDER = re.compile(
    r"((aligned|registered|filtered|raw)[_-])?depths?([_-](noisy|clean|raw|images?|maps?))?", re.I
)
_ROLE_WORDS = re.compile(r"(?<![a-z])(depth|colou?r|rgb|image|img|pose|frame|detection)s?(?![a-z])")
_COLOR_FOLDERS = ("color", "colors", "colour", "rgb", "image", "images")
# Names of files that serve the whole sequence, the most telling first.
_TRAJECTORIES = (
    r"groundtruth\.(txt|csv)|.*\.freiburg",
    r".*traj.*\.(txt|log|csv)",
    r"(.*[_-])?poses\.(txt|csv)|odometry\.log",
)
_CALIBRATIONS = (
    r"\D*(depth\D*intrinsic|intrinsic\D*depth)\D*\.(txt|json)|_info\.txt",
    r"\D*intrinsic\D*\.(txt|json)|camera_primesense\.json|(cam_)?k\.txt",
)
_PNG_KIND, _SIXTEEN_BIT_GREY = slice(24, 26), b"\x10\x00"
# A colour image this many nanoseconds from a depth image shows the same view: a frame at 25 Hz.
_SAME_TIME = 40_000_000


def is_depth_frame(path: Path) -> bool:
    """Whether its name alone says that it is a depth image."""
    return path.name.lower().endswith(("_depth.png", ".depth.png"))


def is_depth_image(path: Path) -> bool:
    """By its name or its header. A PNG whose header is broken counts, so that it is reported."""
    suffix = path.suffix.lower()
    if suffix == ".npy":
        return array_kind(path) == "image"
    if is_depth_frame(path) or path.name.lower().endswith("depth.pgm"):
        return True
    if suffix != ".png":
        return False
    try:
        with path.open("rb") as file:
            header = file.read(_PNG_KIND.stop)
    except OSError:
        return True
    return not header.startswith(b"\x89PNG") or header[_PNG_KIND] in (_SIXTEEN_BIT_GREY, b"")


def frame_key(name: str) -> str:
    """``000007`` for ``frame-000007.depth.png``, ``000007_color.jpg`` and ``000007.txt``."""
    return _ROLE_WORDS.sub("", name.rpartition(".")[0].lower()).strip("._- ")


class RgbdLayout:
    """The files around some depth images of one folder.

    Attributes:
        root: The sequence's folder: that of the images, or the one above ``depth/``.
        colors, poses, detections: The file of each depth image that has one.
        trajectory: A file with all poses, if they have no file each.
        time_lists: TUM's ``depth.txt`` and ``rgb.txt``.
    """

    def __init__(self, depths: Sequence[Path]) -> None:
        self.depths = depths
        self.folder = Path(os.path.abspath(depths[0].parent))  # noqa: PTH100
        self.root = self.folder.parent if DEPTH_FOLDER.fullmatch(self.folder.name) else self.folder
        self._names = cache(_names_in)
        self._keys = [frame_key(path.name) for path in depths]
        self.time_lists = self._in_root(("depth.txt", "rgb.txt"))
        colors = self._files(_COLOR_FOLDERS, IMAGE_SUFFIXES, r"colou?r|rgb|\.jpe?g$")
        self.colors = self._matched(colors)
        if unmatched := [depth for depth in depths if depth not in self.colors]:
            self.colors |= self._matched_by_time(unmatched, colors)
        self.poses = self._matched(self._files(("pose", "poses"), (".txt",), "pose"))
        self.detections = self._matched(self._files(("detections",), (".json",), "detection"))
        self.trajectory = None if self.poses else self._trajectory()

    @cached_property
    def calibration(self) -> Path | None:
        """ScanNet keeps it in ``intrinsic/``, and 3DMatch above ``seq-01/``."""
        folders = [self.folder, self.root, *self._sub_folders(("intrinsic", "intrinsics"))]
        if self.root.name.startswith("seq"):
            folders.append(self.root.parent)
        return self._first(folders, _CALIBRATIONS)

    @property
    def companions(self) -> list[Path]:
        """Every file that is read along with the depth images."""
        shared = filter(None, [self.trajectory, self.calibration])
        own = [*self.colors.values(), *self.poses.values(), *self.detections.values()]
        return [*own, *map(mask_beside, self.detections.values()), *self.time_lists, *shared]

    def time_of(self, path: Path) -> int | None:
        """Nanoseconds, from TUM's lists or names, or from Redwood's ``FRAME-MICROSECONDS``."""
        key, listed = frame_key(path.name), self._listed_times.get("/".join(path.parts[-2:]))
        if listed or re.fullmatch(r"\d+\.\d{3,}", key):
            return int(Decimal(listed or key) * 10**9)
        if redwood := re.fullmatch(r"\d{7}-(\d{12})", key):
            return int(redwood[1]) * 1000
        return int(key) if re.fullmatch(r"\d{19}", key) else None

    @cached_property
    def _listed_times(self) -> dict[str, str]:
        text = "\n".join(path.read_text("utf-8-sig", "replace") for path in self.time_lists)
        return {name: time for time, name in re.findall(r"(?m)^(\d+\.?\d*)[ \t]+(\S+)", text)}

    def _matched_by_time(self, depths: list[Path], files: list[Path]) -> dict[Path, Path]:
        stamped = ((self.time_of(path), path) for path in files)
        timed = sorted((time, path) for time, path in stamped if time is not None)
        matched = {}
        for depth in depths:
            if timed and (time := self.time_of(depth)) is not None:
                after = bisect(timed, (time,))
                nearby = timed[max(after - 1, 0) : after + 1]
                gap, path = min((abs(other - time), path) for other, path in nearby)
                if gap <= _SAME_TIME:
                    matched[depth] = path
        return matched

    def _matched(self, files: list[Path]) -> dict[Path, Path]:
        by_key = {frame_key(path.name): path for path in files}
        pairs = zip(self.depths, self._keys, strict=True)
        return {depth: by_key[key] for depth, key in pairs if key in by_key}

    def _files(self, folders: Sequence[str], suffixes: tuple[str, ...], word: str) -> list[Path]:
        """Those in a folder of the role, then those beside the images that have it in the name."""
        files = []
        for folder in self._sub_folders(folders)[:1]:
            names = self._names(folder).items()
            files += [folder / name for low, name in names if low.endswith(suffixes)]
        # For one image of thousands, this saves making a path of each name.
        only_key = self._keys[0] if len(self._keys) == 1 else ""
        for low, name in self._names(self.folder).items():
            has_role = only_key in low and low.endswith(suffixes) and re.search(word, low)
            if has_role and not re.search(r"depth\W*\d*\.\w+$", low):
                files.append(self.folder / name)
        return files

    def _trajectory(self) -> Path | None:
        """Open3D writes it into ``scene/``. Redwood may name it after the room, as ``ROOM.log``."""
        if named := self._first([self.root, *self._sub_folders(("scene",))], _TRAJECTORIES):
            return named
        names = self._names(self.root).items()
        for path in (self.root / name for low, name in names if low.endswith(".log")):
            with suppress(OSError), path.open("rb") as file:
                if re.fullmatch(rb"\d+\s+\d+\s+\d+\s+", file.readline(99)):
                    return path
        return None

    def _first(self, folders: Sequence[Path], patterns: Sequence[str]) -> Path | None:
        """A file that fits the earliest of the patterns."""
        for pattern, folder in product(map(re.compile, patterns), folders):
            if found := list(filter(pattern.fullmatch, self._names(folder))):
                return folder / self._names(folder)[min(found)]
        return None

    def _sub_folders(self, names: Sequence[str]) -> list[Path]:
        return list(filter(Path.is_dir, self._in_root(names)))

    def _in_root(self, names: Sequence[str]) -> list[Path]:
        """Those that are there, in any letter case."""
        spelt = self._names(self.root)
        return [self.root / spelt[name] for name in names if name in spelt]


def _names_in(folder: Path) -> dict[str, str]:
    """The name of each visible entry, by its lower case."""
    names = os.listdir(folder) if os.access(folder, os.R_OK) else []  # noqa: PTH208
    return {name.lower(): name for name in names if name[0] != "."}
