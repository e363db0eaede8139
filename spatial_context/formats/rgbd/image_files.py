"""Depth, colour and mask images as arrays, through Pillow."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from spatial_context.errors import InputError
from spatial_context.formats.files.npy import mapped_array
from spatial_context.geometry import Bytes, Floats, Ints

# ScanNet's 1296x968 colour is registered to its 640x480 depth.
_SAME_ASPECT = 0.01


def read_depth_image(path: Path) -> Floats:
    if path.suffix.lower() == ".npy":
        return np.array(mapped_array(path))
    return decode_depth_image(path.read_bytes())


def image_shape(path: Path) -> tuple[int, int]:
    """Rows and columns, from the header alone."""
    if path.suffix.lower() == ".npy":
        return mapped_array(path).shape[:2]
    with path.open("rb") as file, _opened_image(file) as image:
        return image.height, image.width


def decode_image(data: bytes) -> Ints:
    """The pixels as they are stored."""
    with _opened_image(io.BytesIO(data)) as image:
        image.load()  # NumPy 1.21 would swallow the error of a damaged file.
        return np.asarray(image)


def decode_depth_image(data: bytes) -> Floats:
    """(rows, columns) readings of a 16-bit PNG."""
    depth = decode_image(data)
    if depth.ndim != 2 or depth.itemsize < 2:
        kind = "8-bit grey" if depth.ndim == 2 else "colour"
        raise InputError(f"a depth image must be 16-bit grey, and this one is {kind}")
    return depth


def decode_color_image(data: bytes, enough: tuple[int, ...] | None = None) -> Bytes:
    """(rows, columns, 3) RGB. A large JPEG is decoded only as finely as the shape ``enough``."""
    with _opened_image(io.BytesIO(data)) as image:
        if enough:
            image.draft("RGB", enough[::-1])
        image.load()
        return np.asarray(image if image.mode == "RGB" else image.convert("RGB"))


def same_view(shape: tuple[int, ...], other: tuple[int, ...]) -> bool:
    """Images of other proportions come from another lens, and would not line up."""
    return abs(shape[0] * other[1] - shape[1] * other[0]) <= _SAME_ASPECT * shape[0] * other[1]


def registered_colors(colors: Bytes, rows: int, columns: int) -> Bytes | None:
    """The colour of each pixel of a depth image, if this is the same view at any size."""
    if colors.shape[:2] == (rows, columns):
        return colors
    if not same_view(colors.shape, (rows, columns)):
        return None
    for axis, count in enumerate((rows, columns)):
        colors = colors.take((2 * np.arange(count) + 1) * colors.shape[axis] // (2 * count), axis)
    return colors


@contextmanager
def _opened_image(file: BinaryIO) -> Iterator[Any]:
    from PIL import Image

    try:
        yield Image.open(file)
    except Image.UnidentifiedImageError:
        raise InputError("not an image" if file.seek(0, 2) else "the file is empty") from None
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        raise InputError(f"cannot decode the image: {error}") from error
