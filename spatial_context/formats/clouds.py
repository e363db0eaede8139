"""Reading one scan from disk: a cloud, a mesh, or a depth image with its colour and pose."""

from collections.abc import Callable
from dataclasses import replace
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
from spatial_context.formats.rgbd.frames import depth_frames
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
        if not is_read_as_depth(path):
            return load_cloud(path, options)
        return depth_frames(RgbdLayout([path]), options)[0].load()


def is_read_as_depth(path: Path) -> bool:
    suffix = path.suffix.lower()
    return suffix in (".png", ".pgm") or (suffix == ".npy" and array_kind(path) == "image")


def load_cloud(path: Path, options: ReadOptions) -> Cloud:
    """A file of points or faces, for a caller that names it in errors itself."""
    suffix = path.suffix.lower()
    with path.open("rb") as file:
        if not file.peek(1):
            raise InputError("the file is empty")
        if suffix in _READERS:
            cloud, unit = _READERS[suffix](file), None
        elif suffix in _TEXT_SUFFIXES + _TABLE_SUFFIXES:
            cloud, unit = read_text_cloud(file)
        else:
            known = ", ".join([*_READERS, ".xyz", ".csv"])
            raise InputError(f"unknown format: expected {known}, a depth .png or a bag")
    return replace(replace(options, unit=unit or options.unit).in_metres(cloud), up=options.up)
