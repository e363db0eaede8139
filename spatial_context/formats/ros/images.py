"""Depth and colour images, raw or compressed."""

from collections.abc import Callable
from functools import partial
from operator import itemgetter
from typing import Any

import numpy as np

from spatial_context.errors import InputError
from spatial_context.formats.files.point_records import check_point_count
from spatial_context.formats.rgbd.image_files import decode_color_image, registered_colors
from spatial_context.formats.ros.compressed_depth import decompress_depth
from spatial_context.formats.ros.lenses import Lens
from spatial_context.formats.ros.sensor_messages import grid_view
from spatial_context.geometry import Bytes, Cloud, Floats

DEPTH_TYPES = {"16uc1": "u2", "mono16": "u2", "32fc1": "f4"}
# The number of channels, and where red, green and blue are among them.
COLOR_CHANNELS = {
    "rgb8": (3, slice(0, 3)),
    "rgba8": (4, slice(0, 3)),
    "bgr8": (3, slice(2, None, -1)),
    "bgra8": (4, slice(2, None, -1)),
}


def is_compressed(image: Any) -> bool:
    """Whether it is a CompressedImage, and not an Image."""
    return not hasattr(image, "encoding")


def encoding_of(image: Any) -> str:
    """Of an Image or a CompressedImage, in lower case."""
    if not is_compressed(image):
        return str(image.encoding).lower()
    encoding = str(image.format).partition(";")[0].strip().lower()
    return "bgr8" if encoding in ("jpeg", "jpg") else encoding


def pixel_view(image: Any, kind: str) -> np.ndarray:
    """An Image's data as pixels of a NumPy type, such as ``u2``."""
    order = ">" if image.is_bigendian else "<"
    return grid_view(image, np.dtype(order + kind), int(image.step))


def depth_pixels(image: Any) -> Floats | Callable[[], Floats]:
    """A view of an Image's readings, or a call that decodes a CompressedImage's."""
    encoding = encoding_of(image)
    if encoding not in DEPTH_TYPES:
        raise InputError(f"a depth image must be 16UC1, mono16 or 32FC1, not {encoding!r}")
    if is_compressed(image):
        return partial(decompress_depth, bytes(image.data), encoding, "rvl" in image.format)
    check_point_count(int(image.height) * int(image.width))
    return pixel_view(image, DEPTH_TYPES[encoding])


def color_pixels(image: Any) -> Callable[[], Bytes]:
    """Checks an Image or a CompressedImage now. The call gives its RGB, in any process."""
    if is_compressed(image):
        return partial(decode_color_image, bytes(image.data))
    if encoding_of(image) not in COLOR_CHANNELS:
        known = ", ".join(COLOR_CHANNELS)
        raise InputError(f"a colour image must be {known}, not {image.encoding!r}")
    channels, rgb = COLOR_CHANNELS[encoding_of(image)]
    pixels = grid_view(image, np.dtype((np.uint8, channels)), int(image.step))
    return partial(itemgetter((..., rgb)), pixels)


def cloud_of_pixels(
    depth: Floats | Callable[[], Floats],
    lens: Lens,
    color: Callable[[], Bytes] | None = None,
    units_per_metre: float | None = None,
) -> Cloud:
    """An organised cloud of what `depth_pixels` and `color_pixels` gave."""
    if callable(depth):
        depth = depth()
    points = lens.back_project(depth, units_per_metre)
    return Cloud(points, registered_colors(color(), *depth.shape) if color else None)
