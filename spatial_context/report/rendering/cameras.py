"""Pinhole cameras that take the upright frame to the pixels of a picture."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from spatial_context.geometry import Floats

# A fit that misses by more than this share of the image is of no pinhole camera.
_WORST_FIT = 0.01
_FEWEST_POINTS = 12
# In radii of what is shown: far enough for mild perspective.
_STAND_BACK = 3.5


@dataclass(frozen=True, eq=False)
class PinholeCamera:
    """``matrix`` (3, 4) gives (column x depth, row x depth, depth); ``size`` is (width, height)."""

    matrix: Floats
    size: tuple[int, int]

    @cached_property
    def position(self) -> Floats:
        return -np.linalg.lstsq(self.matrix[:, :3], self.matrix[:, 3], rcond=None)[0]

    def project(self, points: Floats) -> tuple[Floats, Floats]:
        """(N, 2) pixels and (N,) depths. Pixels mean nothing where the depth is not positive."""
        seen = points @ self.matrix[:, :3].T + self.matrix[:, 3]
        return seen[:, :2] / np.maximum(seen[:, 2:], 1e-6), seen[:, 2]

    def resized(self, size: tuple[int, int]) -> "PinholeCamera":
        stretch = np.array([size[0] / self.size[0], size[1] / self.size[1], 1.0])
        return PinholeCamera(self.matrix * stretch[:, None], size)


def fitted_camera(points: Floats, pixels: Floats, size: tuple[int, int]) -> PinholeCamera | None:
    """The camera that saw ``points`` at ``pixels`` (a direct linear transform), if any did."""
    if len(points) < _FEWEST_POINTS:
        return None
    middle = np.median(points, axis=0)
    centred = np.column_stack([points - middle, np.ones(len(points))])
    across, down = (pixels / size).T[:, :, None]
    blank = np.zeros_like(centred)
    equations = np.block([[centred, blank, -across * centred], [blank, centred, -down * centred]])
    matrix = np.linalg.eigh(equations.T @ equations)[1][:, 0].reshape(3, 4)
    metre = math.copysign(float(np.linalg.norm(matrix[2, :3])), matrix[2, 3])
    if metre == 0:
        return None
    matrix[:, 3] -= matrix[:, :3] @ middle
    camera = PinholeCamera(matrix / metre, (1, 1)).resized(size)
    misses = np.abs(camera.project(points)[0] - pixels).max(axis=1)
    return camera if np.percentile(misses, 90) < _WORST_FIT * max(size) else None


def framing_camera(
    subject: Floats, heading: float, elevation: float, size: tuple[int, int], fill: float = 0.86
) -> PinholeCamera:
    """A camera that looks along ``heading`` and down by ``elevation`` at (N, 3) points.

    They take up the share ``fill`` of the picture's width or height.
    """
    right = np.array([math.sin(heading), -math.cos(heading), 0.0])
    level = np.array([math.cos(heading), math.sin(heading), 0.0])
    forward = math.cos(elevation) * level - (0, 0, math.sin(elevation))
    rotation = np.array([right, np.cross(forward, right), forward])
    low, high = subject.min(axis=0), subject.max(axis=0)
    radius = max(float(np.linalg.norm(high - low)) / 2, 0.01)
    position = (low + high) / 2 - _STAND_BACK * radius * forward
    pose = np.column_stack([rotation, -rotation @ position])

    slopes = PinholeCamera(pose, size).project(subject)[0]
    first, last = slopes.min(axis=0), slopes.max(axis=0)
    focal = fill * np.min(size / np.maximum(last - first, 0.05))
    column, row = np.divide(size, 2) - focal * (first + last) / 2
    return PinholeCamera(np.array([[focal, 0, column], [0, focal, row], [0, 0, 1]]) @ pose, size)
