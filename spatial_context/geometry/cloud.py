"""One scan, as a sensor or a file gives it."""

from dataclasses import dataclass

import numpy as np

from spatial_context.geometry.arrays import Bools, Bytes, Floats, Vector3
from spatial_context.geometry.photos import ImageDetections, Photo

# Five times the largest room scans. A larger cloud is refused before any work is done.
MAX_POINTS = 100_000_000


@dataclass(frozen=True, eq=False)
class Cloud:
    """Points in the input's own frame, and what is known of where that frame is.

    Attributes:
        points: (rows, columns, 3) if organised, else (N, 3). Metres, float32 or float64.
            May be a strided, read-only view of a message. NaN, infinity and (0, 0, 0)
            all mean "no return".
        colors: uint8 RGB in the shape of ``points``, if the source has colour.
        pose: 4x4 matrix from the input's frame to a frame that stays put between scans.
        up: Against gravity, in the frame that ``pose`` leads to, or in the input's frame
            if there is no pose. None leaves it to be found from the scene.
        stamp: Nanoseconds, if the source has a clock.
        frame: The name of the frame that ``pose`` leads to, such as ``map``, if it has one.
        photo: From a camera beside the sensor. Appearance takes it in place of ``colors``.
        detections: What the user's own detector found in an image of the same place.
    """

    points: Floats
    colors: Bytes | None = None
    pose: Floats | None = None
    up: Vector3 | None = None
    stamp: int | None = None
    frame: str = ""
    photo: Photo | None = None
    detections: ImageDetections | None = None

    @property
    def organised(self) -> bool:
        return self.points.ndim == 3


def has_return(points: Floats) -> Bools:
    """Which of the (..., 3) points are finite, and not (0, 0, 0)."""
    size = np.abs(points[..., 0]) + np.abs(points[..., 1]) + np.abs(points[..., 2])
    return (size > 0) & (size < np.inf)
