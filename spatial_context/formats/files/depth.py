"""From a depth image to an organised cloud in the optical frame: x right, y down, z forward."""

import io
import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from spatial_context.errors import InputError
from spatial_context.formats.files.npy import mapped_array
from spatial_context.geometry import Bytes, Floats
from spatial_context.kernels import kernel

MILLIMETRES = 1000.0
# Kinect drivers write the largest 16-bit value where they have no reading.
_SATURATED = 65535
# Shares of an image's side by which a principal point may lie off its middle: in any camera,
# in one for another size of image, and at most.
_CENTRED, _RESIZED, _OUTERMOST = 0.12, 0.2, 0.47
# ScanNet's 1296x968 colour is registered to its 640x480 depth.
_SAME_ASPECT = 0.01


@dataclass(frozen=True)
class Intrinsics:
    """A pinhole camera's focal lengths and principal point, in pixels."""

    fx: float
    fy: float
    cx: float
    cy: float

    def __post_init__(self) -> None:
        values = (self.fx, self.fy, self.cx, self.cy)
        if not all(map(math.isfinite, values)) or self.fx == 0 or self.fy == 0:
            raise InputError(
                f"intrinsics must be finite, with focal lengths other than 0, not {self}"
            )

    def __str__(self) -> str:
        return f"{self.fx:g} {self.fy:g} {self.cx:g} {self.cy:g}"

    def check(self, rows: int, columns: int) -> None:
        """Refuse intrinsics that belong to an image of another size."""
        across, down = self._off_centre(rows, columns)
        resized = abs(across) > _RESIZED and abs(across - down) < _CENTRED / 4
        if resized or max(abs(across), abs(down)) > _OUTERMOST:
            raise InputError(
                f"{self._mismatch(rows, columns)}; give those of the depth image, in pixels"
            )

    def doubts(self, rows: int, columns: int) -> tuple[str, ...]:
        """`check`, and a note for the user if only a cropped image could have them."""
        self.check(rows, columns)
        if max(map(abs, self._off_centre(rows, columns))) <= _CENTRED:
            return ()
        return (f"Intrinsics off centre: {self._mismatch(rows, columns)}. Was it cropped?",)

    def _off_centre(self, rows: int, columns: int) -> tuple[float, float]:
        return (self.cx + 0.5) / columns - 0.5, (self.cy + 0.5) / rows - 0.5

    def _mismatch(self, rows: int, columns: int) -> str:
        return (
            f"the image is {columns}x{rows}, but the intrinsics have their principal point at"
            f" ({self.cx:g}, {self.cy:g}), as for {2 * self.cx + 1:.0f}x{2 * self.cy + 1:.0f}"
        )


def back_project(depth: Floats, camera: Intrinsics, units_per_metre: float = MILLIMETRES) -> Floats:
    """(rows, columns, 3) float32 metres. Pixels without a reading become (0, 0, 0)."""
    rows, columns = depth.shape
    limit = _SATURATED if depth.dtype.kind in "ui" else math.inf
    points = np.empty((rows, columns, 3), np.float32)
    _scale_rays(
        np.array(depth, np.float32, order="C"),
        ((np.arange(columns) - camera.cx) / camera.fx).astype(np.float32),
        ((np.arange(rows) - camera.cy) / camera.fy).astype(np.float32),
        np.float32(units_per_metre),
        np.float32(limit),
        points,
    )
    return points


@kernel
def _scale_rays(
    depth: Floats, xs: Floats, ys: Floats, units: np.float32, limit: np.float32, points: Floats
) -> None:
    for row in range(len(ys)):
        for column in range(len(xs)):
            reading = depth[row, column]
            z = reading / units if 0 < reading < limit else np.float32(0)
            points[row, column, 0] = xs[column] * z
            points[row, column, 1] = ys[row] * z
            points[row, column, 2] = z


def read_depth_image(path: Path) -> Floats:
    if path.suffix.lower() == ".npy":
        return np.array(mapped_array(path))
    return decode_depth_image(path.read_bytes())


def image_shape(path: Path) -> tuple[int, int]:
    """Rows and columns, from the header alone."""
    if path.suffix.lower() == ".npy":
        return mapped_array(path).shape[:2]
    with path.open("rb") as file, opened_image(file) as image:
        return image.height, image.width


def decode_depth_image(data: bytes) -> Floats:
    """(rows, columns) readings of a 16-bit PNG."""
    with opened_image(io.BytesIO(data)) as image:
        image.load()  # NumPy 1.21 would swallow the error of a damaged file.
        depth = np.asarray(image)
    if depth.ndim != 2 or depth.itemsize < 2:
        kind = "8-bit grey" if depth.ndim == 2 else "colour"
        raise InputError(f"a depth image must be 16-bit grey, and this one is {kind}")
    return depth


def decode_color_image(data: bytes, enough: tuple[int, ...] | None = None) -> Bytes:
    """(rows, columns, 3) RGB. A large JPEG is decoded only as finely as the shape ``enough``."""
    with opened_image(io.BytesIO(data)) as image:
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
def opened_image(file: Any) -> Iterator[Any]:
    from PIL import Image

    try:
        yield Image.open(file)
    except Image.UnidentifiedImageError:
        raise InputError("not an image" if file.seek(0, 2) else "the file is empty") from None
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        raise InputError(f"cannot decode the image: {error}") from error
