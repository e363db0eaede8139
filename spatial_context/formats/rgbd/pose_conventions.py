"""What a sequence's poses mean, found by which reading of them makes its scans agree.

A few pairs of frames are projected into each other. Under the right reading, a point lands on
the surface that the other camera saw, or behind it, and never in the free space before it.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from itertools import permutations, product, starmap
from typing import NamedTuple

import numpy as np

from spatial_context.errors import InputError
from spatial_context.formats.rgbd.pinhole import Intrinsics
from spatial_context.formats.rgbd.poses import Pose
from spatial_context.geometry import Floats
from spatial_context.geometry.rigid import inverted, rigid, transformed

# Where right, down and forward point among the camera's own axes.
_CAMERA_AXES = {
    "": ((1, 0, 0), (0, 1, 0), (0, 0, 1)),
    "for a camera with y up and z back (OpenGL, ARKit)": ((1, 0, 0), (0, -1, 0), (0, 0, -1)),
    "for a camera with x forward and z up (a ROS body)": ((0, -1, 0), (0, 0, -1), (1, 0, 0)),
    "for a camera with x left and y up (PyTorch3D)": ((-1, 0, 0), (0, -1, 0), (0, 0, 1)),
    "left-handed with y up (Unity)": ((1, 0, 0), (0, -1, 0), (0, 0, 1)),
    "left-handed with z up (Unreal)": ((0, 1, 0), (0, 0, -1), (1, 0, 0)),
}
_UNITS = {"": 1.0, "in centimetres": 0.01, "in millimetres": 0.001}
# Poses may be in a smaller unit only if a pair of frames would be this many metres apart.
_FARTHEST_PAIR = 8.0
_ANCHORS, _POINTS = 3, 800
# A pair is telling once the camera has turned this far, and overlaps for about so many frames.
_TELLING_COSINE, _LONGEST_PAIR = math.cos(math.radians(15)), 30
# Depths agree within this many metres, and this share.
_TOLERANCE = 0.02, 0.02
# Of the points that land on or before a surface, the share in free space under sound poses,
# and under plainly wrong ones.
_SOUND, _WRONG = 0.1, 0.25
_LEAST_OVERLAP, _CLEAR_GAIN = 0.05, 0.1


@dataclass(frozen=True)
class _Convention:
    """One reading of a pose. The default is camera to world, in metres, for the optical frame."""

    unit: str = ""
    axes: str = ""
    inverse: bool = False

    def camera_to_world(self, written: Floats) -> Floats:
        pose = inverted(written) if self.inverse else written
        rotation = pose[:3, :3] @ np.transpose(_CAMERA_AXES[self.axes])
        pose = rigid(rotation, _UNITS[self.unit] * pose[:3, 3])
        if np.linalg.det(rotation) < 0:
            pose[0] *= -1  # A left-handed world, mirrored so that y or z stays up.
        return pose

    def __str__(self) -> str:
        direction = "world to camera" if self.inverse else ""
        return ", ".join(filter(None, [direction, self.axes, self.unit]))


class _View(NamedTuple):
    """(N, 3) points of one frame and the depth image of another, with their poses as written."""

    pose: Floats
    points: Floats
    other_pose: Floats
    other_depth: Floats


@dataclass(frozen=True)
class _Fit:
    """The shares of points that land on the other frame's surfaces, and in its free space."""

    agreeing: float
    conflicting: float

    @property
    def merit(self) -> float:
        return self.agreeing - 2 * self.conflicting

    @property
    def overlaps(self) -> bool:
        return self.agreeing + self.conflicting > _LEAST_OVERLAP

    @property
    def conflict(self) -> float:
        return self.conflicting / (self.agreeing + self.conflicting) if self.overlaps else 1.0


def camera_to_world(
    poses: Sequence[Pose], points_of: Callable[[int], Floats], camera: Intrinsics
) -> tuple[list[Pose], tuple[str, ...]]:
    """The poses as they were meant, and notes for the user. ``points_of`` loads a frame."""
    usable = {row: pose for row, pose in enumerate(poses) if isinstance(pose, np.ndarray)}
    rows, points_of, views = list(usable), cache(points_of), []
    for first, second in _pairs(list(usable.values())):
        with suppress(InputError, OSError):  # A damaged frame is reported when its turn comes.
            for one, other in permutations((rows[first], rows[second])):
                points, depth = _sampled(points_of(one)), points_of(other)[..., 2]
                views.append(_View(usable[one], points, usable[other], depth))
    convention, notes = _best_convention(views, camera) if views else (_Convention(), ())
    meant = {row: convention.camera_to_world(pose) for row, pose in usable.items()}
    return [meant.get(row, pose) for row, pose in enumerate(poses)], notes


def _best_convention(views: list[_View], camera: Intrinsics) -> tuple[_Convention, tuple[str, ...]]:
    apart = max(math.dist(view.pose[:3, 3], view.other_pose[:3, 3]) for view in views)
    units = _UNITS if apart > _FARTHEST_PAIR else [""]
    conventions = starmap(_Convention, product(units, _CAMERA_AXES, (False, True)))
    fits = {convention: _fit(convention, views, camera) for convention in conventions}
    best = max(fits, key=lambda convention: fits[convention].merit)
    written, found = fits[_Convention()], fits[best]
    is_sound = found.conflict < min(_SOUND, written.conflict / 2)
    if is_sound and found.merit > written.merit + _CLEAR_GAIN:
        return best, (f"Poses reinterpreted: the scans agree only if they are {best}.",)
    if written.overlaps and written.conflict > _WRONG:
        note = (
            f"Poses disagree with the scans: {written.conflict:.0%} of what two frames share lies"
            " in each other's free space, so ids will not last. Poses must lead from each frame's"
            " camera to one world. Check them, --depth-scale and --intrinsics."
        )
        return _Convention(), (note,)
    return _Convention(), ()


def _pairs(poses: Sequence[Floats]) -> Iterator[tuple[int, int]]:
    """From a few frames, to the next and to one that has turned enough to tell."""
    for first in sorted({(len(poses) - 1) * step // _ANCHORS for step in range(_ANCHORS)}):
        if later := range(first + 1, min(first + _LONGEST_PAIR + 1, len(poses))):
            traces = {it: np.sum(poses[first][:3, :3] * poses[it][:3, :3]) for it in later}
            turned = next((it for it in later if (traces[it] - 1) / 2 < _TELLING_COSINE), later[-1])
            yield from ((first, second) for second in sorted({later[0], turned}))


def _sampled(points: Floats) -> Floats:
    step = max(round(math.sqrt(points[..., 2].size / _POINTS)), 1)
    points = points[::step, ::step].reshape(-1, 3)
    return points[points[:, 2] > 0]


def _fit(convention: _Convention, views: list[_View], camera: Intrinsics) -> _Fit:
    agreeing = conflicting = total = 0
    for pose, points, other_pose, depth in views:
        motion = inverted(convention.camera_to_world(other_pose)) @ convention.camera_to_world(pose)
        moved = transformed(motion, points)
        x, y, z = moved[moved[:, 2] > 0].T
        rows, columns = np.rint([camera.fy * y / z + camera.cy, camera.fx * x / z + camera.cx])
        inside = (rows >= 0) & (rows < depth.shape[0]) & (columns >= 0) & (columns < depth.shape[1])
        seen = depth[rows[inside].astype(int), columns[inside].astype(int)]
        ahead = ((seen - z[inside]) / (_TOLERANCE[0] + _TOLERANCE[1] * seen))[seen > 0]
        agreeing += int(np.count_nonzero(np.abs(ahead) <= 1))
        conflicting += int(np.count_nonzero(ahead > 1))
        total += len(points)
    return _Fit(agreeing / max(total, 1), conflicting / max(total, 1))
