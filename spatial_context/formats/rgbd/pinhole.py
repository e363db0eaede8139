"""From a depth image to an organised cloud in the optical frame: x right, y down, z forward."""

import math
from dataclasses import dataclass

import numpy as np

from spatial_context.common.kernels import kernel
from spatial_context.errors import InputError
from spatial_context.geometry import Floats

MILLIMETRES = 1000.0
# Kinect drivers write the largest 16-bit value where they have no reading.
_SATURATED = 65535
# How far a principal point lies off the image's middle, as a share of the side: at most so far in
# an uncropped image, at least so far if it is meant for another size, and never farther.
_CENTRED, _RESIZED, _OUTERMOST = 0.12, 0.2, 0.47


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

    def check(self, rows: int, columns: int) -> tuple[str, ...]:
        """Refuses an image of another size, and gives a note if only a cropped one fits."""
        across, down = (self.cx + 0.5) / columns - 0.5, (self.cy + 0.5) / rows - 0.5
        off_centre = max(abs(across), abs(down))
        if off_centre <= _CENTRED:
            return ()
        mismatch = (
            f"the image is {columns}x{rows}, but the intrinsics have their principal point at"
            f" ({self.cx:g}, {self.cy:g}), as for {2 * self.cx + 1:.0f}x{2 * self.cy + 1:.0f}"
        )
        resized = abs(across) > _RESIZED and abs(across - down) < _CENTRED / 4
        if resized or off_centre > _OUTERMOST:
            raise InputError(f"{mismatch}; give those of the depth image, in pixels")
        return (f"Intrinsics off centre: {mismatch}. Was it cropped?",)


def back_project(depth: Floats, camera: Intrinsics, units_per_metre: float | None = None) -> Floats:
    """(rows, columns, 3) float32 metres. Pixels without a reading become (0, 0, 0).

    Integer depth is in millimetres and float depth in metres, unless a scale is given.
    """
    units_per_metre = units_per_metre or (1.0 if depth.dtype.kind == "f" else MILLIMETRES)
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
