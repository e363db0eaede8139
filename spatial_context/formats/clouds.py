"""Reading one scan from disk: a cloud file, or a depth image with its colour and pose."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import BinaryIO

import numpy as np

from spatial_context.errors import InputError
from spatial_context.formats.files.depth import (
    decode_color_image,
    decode_depth_image,
)
from spatial_context.formats.files.paths import naming
from spatial_context.formats.files.pcd import read_pcd
from spatial_context.formats.files.ply import read_ply
from spatial_context.formats.files.xyz import read_xyz
from spatial_context.formats.read_options import ReadOptions
from spatial_context.formats.ros.images import Camera, cloud_of_pixels
from spatial_context.geometry.arrays import Bytes, Floats
from spatial_context.geometry.cloud import Cloud

CLOUD_READERS: dict[str, Callable[[BinaryIO], Cloud]] = {
    ".pcd": read_pcd,
    ".ply": read_ply,
    **dict.fromkeys((".xyz", ".xyzn", ".xyzrgb", ".asc", ".pts"), read_xyz),
}
# Read when named, but in a folder they are more often poses or notes than points.
_TABLE_SUFFIXES = (".txt", ".csv")
IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".ppm", ".tif", ".tiff", ".webp")
# Poses from a tracker drift a little from being rotations.
_ROTATION_TOLERANCE = 0.01


def read_cloud(path: Path | str, options: ReadOptions | None = None) -> Cloud:
    """A PCD, PLY or XYZ file, or a depth PNG.

    ``NAME_depth.png`` brings ``NAME_color.*`` and ``NAME_pose.txt`` with it, if they exist.
    """
    with naming(path):
        return load_cloud(Path(path), options or ReadOptions())


def load_cloud(path: Path, options: ReadOptions) -> Cloud:
    """`read_cloud`, for a caller that names the file in errors itself."""
    suffix = path.suffix.lower()
    with path.open("rb") as file:
        if not file.peek(1):
            raise InputError("the file is empty")
        if suffix == ".png":
            cloud = _read_depth_frame(path, file.read(), options)
        elif suffix in CLOUD_READERS or suffix in _TABLE_SUFFIXES:
            cloud = options.in_metres(CLOUD_READERS.get(suffix, read_xyz)(file))
        else:
            raise InputError("unknown format: expected .pcd, .ply, .xyz, a depth .png or a bag")
    return replace(cloud, up=options.up)


def is_depth_frame(path: Path) -> bool:
    return path.name.lower().endswith("_depth.png")


def pose_file_of(depth: Path) -> Path | None:
    return _companion(depth, "pose", (".txt",))


def _read_depth_frame(path: Path, data: bytes, options: ReadOptions) -> Cloud:
    depth = decode_depth_image(data)
    if options.intrinsics is None:
        raise InputError("a depth image needs the camera's --intrinsics FX FY CX CY")
    color_file, pose = _companion(path, "color", IMAGE_SUFFIXES), None
    colors = partial(_read_colors, color_file) if color_file else None
    if pose_file := pose_file_of(path):
        with naming(pose_file.name):
            pose = _read_pose(pose_file)
    cloud = cloud_of_pixels(depth, Camera(options.intrinsics), colors, options.depth_scale)
    return replace(cloud, pose=pose)


def _read_colors(path: Path) -> Bytes:
    with naming(path.name):
        return decode_color_image(path.read_bytes())


def _companion(depth: Path, role: str, suffixes: tuple[str, ...]) -> Path | None:
    """Tries the usual spellings, since listing a large folder for each frame is slow."""
    if not is_depth_frame(depth):
        return None
    stem = depth.name[: -len("depth.png")]
    candidates = (
        depth.with_name(stem + spelt + ending)
        for spelt in (role, role.title(), role.upper())
        for suffix in suffixes
        for ending in (suffix, suffix.upper())
    )
    return next(filter(Path.exists, candidates), None)


def _read_pose(path: Path) -> Floats:
    """Camera to world, as a 4x4 or 3x4 matrix in metres."""
    lines = path.read_text(encoding="utf-8-sig").replace(",", " ").splitlines()
    words = [word for line in lines for word in line.partition("#")[0].split()]
    pose = np.eye(4)
    try:
        if len(words) not in (12, 16):
            raise ValueError(f"it has {len(words)} entries")
        pose.flat[: len(words)] = [float(word) for word in words]
    except ValueError as error:
        raise InputError(f"a pose must be a 4x4 matrix: {error}") from error
    rotation = pose[:3, :3]
    if not (
        np.isfinite(pose).all()
        and np.allclose(rotation @ rotation.T, np.eye(3), atol=_ROTATION_TOLERANCE)
        and np.linalg.det(rotation) > 0
        and np.allclose(pose[3], (0, 0, 0, 1))
    ):
        raise InputError("the pose is not a rotation and a translation")
    return pose
