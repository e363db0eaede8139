"""Reading scans from files: a cloud, a mesh, or a depth image with its colour and pose."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import BinaryIO

from spatial_context.errors import InputError, naming
from spatial_context.formats.files.las import read_las
from spatial_context.formats.files.meshes import read_mesh
from spatial_context.formats.files.npy import array_kind, read_npy
from spatial_context.formats.files.pcd import read_pcd
from spatial_context.formats.files.ply import read_ply
from spatial_context.formats.files.text_clouds import read_text_cloud
from spatial_context.formats.read_options import ReadOptions
from spatial_context.formats.recording import PendingScan, Skipped, printable, unique_name
from spatial_context.formats.rgbd.frames import DepthFrame, depth_frames
from spatial_context.formats.rgbd.layout import RgbdLayout
from spatial_context.geometry import Cloud

_TEXT_SUFFIXES = (".xyz", ".xyzn", ".xyzrgb", ".asc", ".pts")
# Read when named, but in a folder they are more often poses or notes than points.
_TABLE_SUFFIXES = (".txt", ".csv", ".tsv")
MESH_SUFFIXES = (".obj", ".stl", ".off", ".glb", ".gltf")
CLOUD_SUFFIXES = (".pcd", ".ply", ".las", ".laz", *_TEXT_SUFFIXES)
_READERS: dict[str, Callable[[BinaryIO], Cloud]] = {
    ".pcd": read_pcd,
    ".ply": read_ply,
    ".las": read_las,
    ".laz": read_las,
    ".npy": read_npy,
    **dict.fromkeys(MESH_SUFFIXES, read_mesh),
}


def read_cloud(path: Path | str, options: ReadOptions | None = None) -> Cloud:
    """Any one file that ``run`` takes. A depth image brings its colour, pose and camera."""
    path, options = Path(path), options or ReadOptions()
    with naming(path):
        if _is_read_as_depth(path):
            return next(depth_frames([path], options)).load()
        return _load_cloud(path, options)


class FileRecording:
    """A `Recording` with a scan in each file."""

    def __init__(self, paths: list[Path], options: ReadOptions) -> None:
        self.paths, self.options = paths, options

    @property
    def expected(self) -> int | None:
        return math.ceil(len(self.paths) / self.options.stride)

    @cached_property
    def companions(self) -> list[Path]:
        """The files of colour, poses and camera that go with the depth images."""
        depths = list(filter(_is_read_as_depth, self.paths))
        return RgbdLayout(depths).companions if depths else []

    def scans(self) -> Iterator[PendingScan | InputError]:
        paths = self.paths[:: self.options.stride]
        depths, frames = list(filter(_is_read_as_depth, paths)), {}
        if depths:
            others = f" and {len(depths) - 1} more" if len(depths) > 1 else ""
            try:
                with naming(f"{printable(depths[0])}{others}"):
                    frames = dict(zip(depths, depth_frames(depths, self.options), strict=True))
            except InputError as error:
                yield error
                paths = [path for path in paths if not _is_read_as_depth(path)]
        for path in paths:
            yield self._scan(path, frames.get(path))

    def _scan(self, path: Path, frame: DepthFrame | None) -> PendingScan | Skipped:
        if frame and isinstance(frame.pose, Skipped):
            return Skipped(f"{printable(path)}: {frame.pose}")
        posed = frame is not None and frame.pose is not None
        return PendingScan(
            name=unique_name(path, path),
            source=printable(path),
            load=frame.load if frame else partial(_load_cloud, path.absolute(), self.options),
            frame="world" if posed else "sensor",
            tilted_world=posed and self.options.up is None,
            notes=frame.notes if frame else (),
        )


def _is_read_as_depth(path: Path) -> bool:
    suffix = path.suffix.lower()
    return suffix in (".png", ".pgm") or (suffix == ".npy" and array_kind(path) == "image")


def _load_cloud(path: Path, options: ReadOptions) -> Cloud:
    suffix = path.suffix.lower()
    with path.open("rb") as file:
        if not file.peek(1):
            raise InputError("the file is empty")
        if suffix in _READERS:
            cloud = _READERS[suffix](file)
        elif suffix in _TEXT_SUFFIXES + _TABLE_SUFFIXES:
            cloud, unit = read_text_cloud(file)
            options = replace(options, unit=unit or options.unit)
        else:
            known = ", ".join([*_READERS, ".xyz", ".csv"])
            raise InputError(f"unknown format: expected {known}, a depth .png or a bag")
    return replace(options.in_metres(cloud), up=options.up)
