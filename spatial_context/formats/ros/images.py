"""Depth and colour images, raw or compressed, and the CameraInfo that goes with them."""

import struct
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from spatial_context.errors import InputError
from spatial_context.formats.files.depth import (
    MILLIMETRES,
    Intrinsics,
    back_project,
    decode_color_image,
    decode_depth_image,
)
from spatial_context.formats.files.point_records import check_point_count
from spatial_context.formats.ros.sensor_messages import grid_view
from spatial_context.geometry.arrays import Bytes, Floats
from spatial_context.geometry.cloud import Cloud

DEPTH_TYPES = {"16uc1": "u2", "mono16": "u2", "32fc1": "f4"}
# The number of channels, and where red, green and blue are among them.
COLOR_CHANNELS = {
    "rgb8": (3, slice(0, 3)),
    "rgba8": (4, slice(0, 3)),
    "bgr8": (3, slice(2, None, -1)),
    "bgra8": (4, slice(2, None, -1)),
}
# compressed_depth_image_transport puts a format and two quantisation factors before its PNG.
_DEPTH_PREFIX = struct.Struct("<iff")
_PNG = b"\x89PNG"


@dataclass(frozen=True)
class Camera:
    """Intrinsics, and the (rows, columns) that they were calibrated for, if known."""

    intrinsics: Intrinsics
    shape: tuple[int, int] | None = None

    @classmethod
    def of(cls, info: Any) -> "Camera":
        """From a CameraInfo. Depth is taken as rectified, as depth_image_proc takes it."""
        p, k = (info.p, info.k) if hasattr(info, "k") else (info.P, info.K)
        if not (p[0] or k[0]):
            raise InputError("the CameraInfo is uncalibrated: its focal length is 0")
        fx, fy, cx, cy = map(float, (p[0], p[5], p[2], p[6]) if p[0] else (k[0], k[4], k[2], k[5]))
        region = info.roi
        shape = (int(region.height or info.height), int(region.width or info.width))
        intrinsics = Intrinsics(fx, fy, cx - region.x_offset, cy - region.y_offset)
        return cls(intrinsics, shape if all(shape) else None)

    def for_image(self, rows: int, columns: int) -> Intrinsics:
        """A binned or resized image sees the same view with other pixels."""
        if self.shape in (None, (rows, columns)):
            return self.intrinsics
        assert self.shape is not None
        scale = columns / self.shape[1]
        if abs(rows - scale * self.shape[0]) > 1:
            raise InputError(
                f"the image is {columns}x{rows}, but its CameraInfo is for"
                f" {self.shape[1]}x{self.shape[0]}"
            )
        fx, fy, cx, cy = (scale * value for value in vars(self.intrinsics).values())
        return Intrinsics(fx, fy, cx, cy)


def encoding_of(image: Any) -> str:
    """Of an Image or a CompressedImage, in lower case."""
    if hasattr(image, "encoding"):
        return str(image.encoding).lower()
    encoding = str(image.format).partition(";")[0].strip().lower()
    return "bgr8" if encoding in ("jpeg", "jpg") else encoding


def depth_pixels(image: Any) -> Floats | bytes:
    """A view of an Image's readings, or a CompressedImage's bytes. Nothing is decoded yet."""
    encoding = encoding_of(image)
    if encoding not in DEPTH_TYPES:
        raise InputError(f"a depth image must be 16UC1, mono16 or 32FC1, not {encoding!r}")
    if not hasattr(image, "encoding"):
        if "rvl" in image.format:
            raise InputError("RVL-compressed depth is not read; record it as PNG or raw")
        data = bytes(image.data)
        return data if encoding == "32fc1" else data[max(data.find(_PNG), 0) :]
    check_point_count(int(image.height) * int(image.width))
    order = ">" if image.is_bigendian else "<"
    return grid_view(image, np.dtype(order + DEPTH_TYPES[encoding]), int(image.step))


def color_pixels(image: Any) -> Callable[[], Bytes]:
    """Checks an Image or a CompressedImage now. The call gives its RGB, in any process."""
    if not hasattr(image, "encoding"):
        return partial(decode_color_image, bytes(image.data))
    if encoding_of(image) not in COLOR_CHANNELS:
        known = ", ".join(COLOR_CHANNELS)
        raise InputError(f"a colour image must be {known}, not {image.encoding!r}")
    channels, rgb = COLOR_CHANNELS[encoding_of(image)]
    pixels = grid_view(image, np.dtype((np.uint8, channels)), int(image.step))
    return partial(_channels, pixels, rgb)


def _channels(pixels: Bytes, which: slice) -> Bytes:
    return pixels[..., which]


def cloud_of_pixels(
    depth: Floats | bytes,
    camera: Camera,
    color: Callable[[], Bytes] | None = None,
    units_per_metre: float | None = None,
) -> Cloud:
    """Integer depth is in millimetres and float depth in metres, unless a scale is given."""
    if isinstance(depth, bytes):
        depth = _decompressed(depth)
    units = units_per_metre or (1.0 if depth.dtype.kind == "f" else MILLIMETRES)
    points = back_project(depth, camera.for_image(*depth.shape), units)
    colors = color() if color else None
    # Colour of another size comes from another lens, and would not line up.
    return Cloud(points, colors if colors is not None and colors.shape == points.shape else None)


def _decompressed(data: bytes) -> Floats:
    if data.find(_PNG) != _DEPTH_PREFIX.size:
        return decode_depth_image(data)
    _, factor, offset = _DEPTH_PREFIX.unpack_from(data)
    inverse = decode_depth_image(data[_DEPTH_PREFIX.size :]).astype(np.float32)
    with np.errstate(all="ignore"):
        return np.where(inverse > 0, np.float32(factor) / (inverse - np.float32(offset)), 0)
