"""From a depth image to an organised cloud in the optical frame: x right, y down, z forward."""

import io
import math
from dataclasses import dataclass

import numpy as np

from spatial_context.errors import InputError
from spatial_context.geometry.arrays import Bytes, Floats
from spatial_context.kernels import kernel

MILLIMETRES = 1000.0
# Kinect drivers write the largest 16-bit value where they have no reading.
_SATURATED = 65535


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
                "intrinsics must be finite, with focal lengths other than 0, not "
                + " ".join(f"{value:g}" for value in values)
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


def decode_depth_image(data: bytes) -> Floats:
    """(rows, columns) readings of a 16-bit PNG."""
    depth = _decode_image(data, None)
    if depth.ndim != 2 or depth.itemsize < 2:
        kind = "8-bit grey" if depth.ndim == 2 else "colour"
        raise InputError(f"a depth image must be 16-bit grey, and this one is {kind}")
    return depth


def decode_color_image(data: bytes) -> Bytes:
    """(rows, columns, 3) RGB of a JPEG, PNG or the like."""
    return _decode_image(data, "RGB")


def _decode_image(data: bytes, mode: str | None) -> Bytes:
    from PIL import Image

    try:
        image = Image.open(io.BytesIO(data))
        image.load()  # NumPy 1.21 would swallow the error of a damaged file.
        return np.asarray(image if mode in (None, image.mode) else image.convert(mode))
    except Image.UnidentifiedImageError:
        raise InputError("not an image" if data else "the file is empty") from None
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        raise InputError(f"cannot decode the image: {error}") from error
