"""Rigid transforms as 4x4 matrices. Quaternions are (x, y, z, w), as in ROS."""

import math
from collections.abc import Sequence

import numpy as np

from spatial_context.errors import InputError
from spatial_context.geometry.arrays import Floats


def rigid(
    rotation: Floats | None = None, translation: Sequence[float] | Floats = (0, 0, 0)
) -> Floats:
    """The transform that turns by a 3x3 ``rotation``, then moves by ``translation``."""
    transform = np.eye(4)
    if rotation is not None:
        transform[:3, :3] = rotation
    transform[:3, 3] = translation
    return transform


def inverted(transform: Floats) -> Floats:
    back = transform[:3, :3].T
    return rigid(back, -back @ transform[:3, 3])


def transformed(transform: Floats, points: Floats) -> Floats:
    """Apply a transform to points of shape (..., 3)."""
    return points @ transform[:3, :3].T + transform[:3, 3]


def rotation_about_z(yaw: float) -> Floats:
    cos, sin = math.cos(yaw), math.sin(yaw)
    return np.array([[cos, -sin, 0.0], [sin, cos, 0.0], [0.0, 0.0, 1.0]])


def rotation_from_quaternion(quaternion: Sequence[float] | Floats) -> Floats:
    """The 3x3 rotation of a quaternion, which need not have unit length."""
    x, y, z, w = _unit(quaternion, "a rotation's quaternion")
    return np.array(
        [
            [1 - 2 * (y * y + z * z), 2 * (x * y - z * w), 2 * (x * z + y * w)],
            [2 * (x * y + z * w), 1 - 2 * (x * x + z * z), 2 * (y * z - x * w)],
            [2 * (x * z - y * w), 2 * (y * z + x * w), 1 - 2 * (x * x + y * y)],
        ]
    )


def quaternion_from_rotation(rotation: Floats) -> Floats:
    """The unit quaternion of a 3x3 rotation, with w >= 0."""
    (xx, xy, xz), (yx, yy, yz), (zx, zy, zz) = rotation
    # Row i is the quaternion times four times its own component i: the largest is the most exact.
    multiples = np.array(
        [
            [1 + xx - yy - zz, xy + yx, xz + zx, zy - yz],
            [xy + yx, 1 - xx + yy - zz, yz + zy, xz - zx],
            [xz + zx, yz + zy, 1 - xx - yy + zz, yx - xy],
            [zy - yz, xz - zx, yx - xy, 1 + xx + yy + zz],
        ]
    )
    best = multiples[multiples.diagonal().argmax()]
    return best / math.copysign(math.hypot(*best), best[3])


def rotation_to_upright(up: Sequence[float] | Floats) -> Floats:
    """The smallest rotation that takes ``up`` to +z; half a turn about x if it is -z."""
    x, y, z = _unit(up, "the up direction")
    tilt = math.atan2(math.hypot(x, y), z)
    axis = math.atan2(-x, y) if x or y else 0.0
    sin = math.sin(tilt / 2)
    return rotation_from_quaternion(
        (sin * math.cos(axis), sin * math.sin(axis), 0.0, math.cos(tilt / 2))
    )


def _unit(vector: Sequence[float] | Floats, name: str) -> list[float]:
    values = [float(value) for value in vector]
    length = math.hypot(*values)
    if not 0 < length < math.inf:
        raise InputError(f"{name} must be finite and not zero, but is {tuple(values)}")
    return [value / length for value in values]
