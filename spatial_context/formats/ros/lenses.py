"""A CameraInfo as the ray of each pixel.

The distortion models are OpenCV's. None of our dependencies inverts them, so a table does.
"""

import math
from dataclasses import astuple, dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from spatial_context.errors import InputError
from spatial_context.formats.rgbd.pinhole import Intrinsics, back_project
from spatial_context.geometry import Floats
from spatial_context.geometry.photos import PhotoCamera

_FISHEYE = ("equidistant", "fisheye")
_MODELS = ("", "plumb_bob", "rational_polynomial", *_FISHEYE)
# Angles from the axis at which the radial distortion is tabulated, to be inverted.
_ANGLES = np.linspace(0, math.radians(85), 4096)
_TANGENTIAL_ROUNDS = 4


@dataclass(frozen=True)
class Lens:
    """Intrinsics, and the (rows, columns) that they were calibrated for, if known.

    Attributes:
        distortion: The coefficients of ``model``, in OpenCV's order. Empty for a pinhole.
        given: A person gave the intrinsics, so they may be those of another image.
    """

    intrinsics: Intrinsics
    shape: tuple[int, int] | None = None
    model: str = ""
    distortion: tuple[float, ...] = ()
    given: bool = False

    @classmethod
    def of(cls, info: Any, rectified: bool = False) -> "Lens":
        """From a CameraInfo, whose K and D describe the raw image, and P the rectified one."""
        p, k, d = (info.p, info.k, info.d) if hasattr(info, "k") else (info.P, info.K, info.D)
        if not (p[0] or k[0]):
            raise InputError("the CameraInfo is uncalibrated: its focal length is 0")
        distorted = bool(k[0] and not rectified and (any(d) or info.distortion_model in _FISHEYE))
        matrix = (p[0], p[5], p[2], p[6]) if p[0] and not distorted else (k[0], k[4], k[2], k[5])
        fx, fy, cx, cy = map(float, matrix)
        region = info.roi
        shape = (int(region.height or info.height), int(region.width or info.width))
        intrinsics = Intrinsics(fx, fy, cx - region.x_offset, cy - region.y_offset)
        known_shape = shape if all(shape) else None
        if not distorted:
            return cls(intrinsics, known_shape)
        if info.distortion_model not in _MODELS or any(d[8:]) or not np.isfinite(d).all():
            raise InputError(
                f"the CameraInfo's distortion, {info.distortion_model!r} with {len(d)} numbers,"
                " cannot be undone; give a rectified image, or set distortion to ignore"
            )
        coefficients = (*map(float, d), *[0.0] * 8)[:8]
        return cls(intrinsics, known_shape, info.distortion_model, coefficients)

    def for_image(self, rows: int, columns: int) -> Intrinsics:
        """A binned or resized image sees the same view with other pixels."""
        if self.shape is None:
            if self.given:
                self.intrinsics.check(rows, columns)
            return self.intrinsics
        scale = columns / self.shape[1]
        if abs(rows - scale * self.shape[0]) > 1:
            raise InputError(
                f"the image is {columns}x{rows}, but its CameraInfo is for"
                f" {self.shape[1]}x{self.shape[0]}"
            )
        return Intrinsics(*(scale * value for value in astuple(self.intrinsics)))

    def camera(self, shape: tuple[int, ...], pose: Floats) -> PhotoCamera:
        """For an image of this shape. Tangential distortion, a pixel or so, is left out."""
        rows, columns = shape
        table = _radial_table(self) if self.distortion else None
        return PhotoCamera(astuple(self.for_image(rows, columns)), (rows, columns), pose, table)

    def back_project(self, depth: Floats, units_per_metre: float | None) -> Floats:
        """Each pixel keeps its place, so colour and point labels still match the image."""
        points = back_project(depth, self.for_image(*depth.shape), units_per_metre)
        if self.distortion:
            for axis, slopes in enumerate(_slopes(self, *depth.shape)):
                np.multiply(slopes, points[..., 2], out=points[..., axis])
        return points


@lru_cache(maxsize=8)
def _slopes(lens: Lens, rows: int, columns: int) -> Floats:
    """(2, rows, columns) x/z and y/z of each pixel's ray; NaN where the model gives none."""
    fx, fy, cx, cy = astuple(lens.for_image(rows, columns))
    # Points of the image plane are complex numbers here, which keeps the tangential terms short.
    seen = (np.arange(columns) - cx) / fx + 1j * (np.arange(rows)[:, None] - cy) / fy
    radii, bent = _radial_table(lens)
    tangential = 0j if lens.model in _FISHEYE else lens.distortion[3] + 1j * lens.distortion[2]
    rays = np.zeros_like(seen)
    for _ in range(_TANGENTIAL_ROUNDS if tangential else 1):
        radial = seen - 2 * tangential * np.abs(rays) ** 2 - np.conj(tangential) * rays**2
        length = np.maximum(np.abs(radial), 1e-12)
        rays = radial * (np.interp(length, bent, radii, right=np.nan) / length)
    return np.array([rays.real, rays.imag], np.float32)


@lru_cache(maxsize=8)
def _radial_table(lens: Lens) -> Floats:
    """(2, N) distances from the axis at unit depth, and where the lens bends each of them to."""
    radii = np.tan(_ANGLES)
    if lens.model in _FISHEYE:
        bent = _ANGLES * np.polyval([*lens.distortion[3::-1], 1], _ANGLES**2)
    else:
        k1, k2, _, _, k3, k4, k5, k6 = lens.distortion
        bent = radii * np.polyval([k3, k2, k1, 1], radii**2) / np.polyval([k6, k5, k4, 1], radii**2)
    # Far outside what was calibrated, the polynomial turns back.
    rising = 1 + np.argmin(np.append(np.diff(bent) > 0, False))
    return np.array([radii[:rising], bent[:rising]])
