"""Pose files, and trajectories in the formats of TUM, Redwood and KITTI."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from spatial_context.errors import InputError, naming
from spatial_context.formats.files.paths import listing
from spatial_context.formats.recording import Skipped
from spatial_context.formats.rgbd.layout import RgbdLayout, frame_key
from spatial_context.geometry import Floats
from spatial_context.geometry.rigid import rigid, rotation_from_quaternion

# Poses from a tracker drift a little from being rotations.
_ROTATION_TOLERANCE = 0.01
# Seconds. A pose is interpolated across a gap up to the first, and else held for the second.
_LONGEST_GAP, _LONGEST_HOLD = 0.25, 0.02
_TUM_COLUMNS = 8
_REDWOOD_LINES = [3, 4, 4, 4, 4]  # Three frame numbers, then a matrix.

Pose = Floats | InputError | None


def poses_of(layout: RgbdLayout) -> list[Pose]:
    """For each depth image, its matrix as written, why that cannot be used, or None."""
    if layout.trajectory:
        with naming(layout.trajectory.name):
            entries = _trajectory_entries(layout, _read_table(layout.trajectory))
        return [_pose_or_error(layout.trajectory, values) for values in entries]
    files = (layout.poses.get(depth) for depth in layout.depths)
    return [_pose_or_error(file) if file else None for file in files]


def numbers_in(text: str) -> list[float]:
    """Whatever separates them, and without comments. Raises `ValueError`."""
    text = re.sub(r"#.*|[\[\]\"]", " ", text)
    if ";" in text or re.search(r"\d,\d+\s+-?\d+,\d+\s+-?\d", text.partition("\n")[0]):
        text = re.sub(r"(?<=\d),(?=\d)", ".", text)  # These are decimal commas.
    return [float(word) for word in re.findall(r"[^\s,;]+", text)]


def _pose_or_error(file: Path, values: Sequence[float] | None = None) -> Floats | InputError:
    """The pose in ``file``, whose ``values`` may have been read already."""
    try:
        with naming(file.name):
            values = _read_pose(file) if values is None else values
            if np.isfinite(values).all():
                return _matrix(values)
    except InputError as error:
        return error
    # ScanNet writes -inf where its tracking was lost.
    return Skipped(f"skipped, since {file.name} has no pose for it")


def _read_pose(file: Path) -> list[float]:
    text = file.read_text("utf-8-sig")
    try:
        return numbers_in(text)
    except ValueError as error:
        raise InputError(f"a pose must be a 4x4 matrix: {error}") from error


def _matrix(values: Sequence[float]) -> Floats:
    """Of 4x4 or 3x4 entries, or of ``tx ty tz qx qy qz qw``."""
    if len(values) == 7:
        return rigid(rotation_from_quaternion(values[3:]), values[:3])
    if len(values) not in (12, 16):
        raise InputError(f"a pose must be a 4x4 matrix: it has {len(values)} entries")
    pose = np.eye(4)
    pose.flat[: len(values)] = values
    if not pose[:3, 3].any() and pose[3, :3].any():  # Written by columns.
        pose = pose.T.copy()
    drift = np.abs(pose[:3, :3] @ pose[:3, :3].T - np.eye(3)).max()
    if drift > _ROTATION_TOLERANCE or np.abs(pose[3] - (0, 0, 0, 1)).max() > 1e-5:
        raise InputError("the pose is not a rotation and a translation")
    return pose


def _trajectory_entries(layout: RgbdLayout, table: Floats) -> list[Sequence[float]]:
    """The numbers of each depth image's pose, or NaN."""
    times = [layout.time_of(depth) for depth in layout.depths]
    has_stamps = table.shape[1] == _TUM_COLUMNS
    if has_stamps and None not in times:
        table = table[table[:, 0].argsort(kind="stable")]
        stamps = table[:, 0] / (1e9 if table[0, 0] > 1e15 else 1)  # Some count nanoseconds.
        return [_interpolated(stamps, table[:, 1:], (time or 0) / 1e9) for time in times]
    poses = table[:, 1:] if has_stamps else table
    suffix = layout.depths[0].suffix
    names = [it.name for it in listing(layout.folder) if it.suffix == suffix]
    names = [name for name in names if "depth" in name.lower()] or names
    if len(names) == len(poses):
        rows = {name: row for row, name in enumerate(names)}
    else:  # Some images were left out, so their numbers must tell.
        keys = [frame_key(name) for name in names]
        first = table[0, 0] if has_stamps else int(keys[0].lstrip("0") == "1")
        if not all(key.isdecimal() and 0 <= int(key) - first < len(poses) for key in keys):
            raise InputError(f"it has {len(poses)} poses, for {len(names)} depth images")
        rows = {name: int(key) - int(first) for name, key in zip(names, keys, strict=True)}
    return [poses[rows[it.name]] if it.name in rows else [np.nan] for it in layout.depths]


def _read_table(path: Path) -> Floats:
    """A row for each pose: TUM's time, place and quaternion, or the entries of a matrix."""
    rows: list[list[float]] = []
    for number, line in enumerate(path.read_text("utf-8-sig").splitlines(), 1):
        try:
            rows += filter(None, [numbers_in(line)])
        except ValueError:
            if rows:  # Or else it is a heading.
                raise InputError(f"line {number} is damaged: {line[:60]!r}") from None
    lengths = [len(row) for row in rows]
    if rows and lengths == _REDWOOD_LINES * (len(rows) // 5):
        return np.array([row for row in rows if len(row) == 4]).reshape(-1, 16)
    if set(lengths) == {4} and len(rows) % 4 == 0:
        return np.array(rows).reshape(-1, 16)
    if set(lengths) in ({_TUM_COLUMNS}, {12}, {16}):
        return np.array(rows)
    raise InputError("cut short, or not a trajectory in the format of TUM, Redwood or KITTI")


def _interpolated(stamps: Floats, poses: Floats, time: float) -> Sequence[float]:
    after = min(int(stamps.searchsorted(time)), len(stamps) - 1)
    before = max(after - 1, 0)
    if stamps[before] < time < stamps[after] < stamps[before] + _LONGEST_GAP:
        share = (time - stamps[before]) / (stamps[after] - stamps[before])
        start, end = poses[before], poses[after].copy()
        end[3:] *= np.copysign(1, start[3:] @ end[3:])
        return list(start + share * (end - start))
    nearest = min(before, after, key=lambda row: abs(stamps[row] - time))
    return list(poses[nearest]) if abs(stamps[nearest] - time) <= _LONGEST_HOLD else [np.nan]
