"""What a colour camera adds to a scan: its photo, and what a detector found in it."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from spatial_context.errors import InputError
from spatial_context.geometry.arrays import Bytes, Floats, Ints
from spatial_context.geometry.rigid import inverted, transformed

MOST_IMAGE_DETECTIONS = 500


@dataclass(frozen=True, eq=False)
class PhotoCamera:
    """A camera beside the range sensor.

    Attributes:
        intrinsics: fx, fy, cx and cy, in pixels.
        shape: The rows and columns of its images.
        pose: 4x4 matrix from its optical frame (z forward, y down) to the cloud's frame.
        distortion: (2, N) rising distances from the axis at unit depth, and where the lens bends
            each of them to. None for a rectified image.
    """

    intrinsics: tuple[float, float, float, float]
    shape: tuple[int, int]
    pose: Floats = field(default_factory=lambda: np.eye(4))
    distortion: Floats | None = None

    def project(self, points: Floats) -> tuple[Floats, Floats]:
        """The (N, 2) column and row of points in the cloud's frame, or NaN; and their depths."""
        optical = transformed(inverted(self.pose), points)
        depths = optical[:, 2]
        slopes = optical[:, :2] / np.where(depths > 1e-3, depths, np.nan)[:, None]
        if self.distortion is not None:
            radii = np.hypot(*slopes.T).clip(min=1e-9)
            bent = np.interp(radii, self.distortion[0], self.distortion[1], right=np.nan)
            slopes *= (bent / radii)[:, None]
        return slopes * self.intrinsics[:2] + self.intrinsics[2:], depths


@dataclass(frozen=True, eq=False)
class Photo:
    """``image`` is (rows, columns, 3) uint8 RGB, in the camera's shape."""

    image: Bytes
    camera: PhotoCamera

    def __post_init__(self) -> None:
        if self.image.dtype != np.uint8 or self.image.shape != (*self.camera.shape, 3):
            raise InputError(
                f"a photo must be uint8 of shape {(*self.camera.shape, 3)}, as its camera says,"
                f" not {self.image.dtype} of shape {self.image.shape}"
            )


@dataclass(frozen=True, eq=False)
class ImageDetections:
    """N things that a detector found in one image.

    Attributes:
        boxes: (N, 4) left, top, right and bottom. The first pixel reaches from 0 to 1.
        scores: For each, the probability of each class that the detector gives.
        instances: An image in which the pixels of the first detection are 1, and so on.
        camera: None if the image has the pixels of the organised cloud itself.
        motion: 4x4 matrix from the cloud's frame when the image was taken to that frame now.
            None if they are of one moment.
    """

    boxes: Floats
    scores: tuple[Mapping[str, float], ...]
    instances: Ints | None = None
    camera: PhotoCamera | None = None
    motion: Floats | None = None

    def __post_init__(self) -> None:
        count = len(self.scores)
        if count > MOST_IMAGE_DETECTIONS:
            raise InputError(f"{count} detections are more than {MOST_IMAGE_DETECTIONS}")
        boxes = np.array(self.boxes, float)
        if boxes.size != 4 * count or not np.isfinite(boxes).all():
            raise InputError("each detection needs a box of four finite numbers")
        object.__setattr__(self, "boxes", boxes := boxes.reshape(count, 4))
        if (boxes[:, 2:] < boxes[:, :2]).any():
            raise InputError("a detection's box must be left, top, right and bottom, in that order")
        if self.instances is not None and self.instances.ndim != 2:
            raise InputError("an instance mask must have one number for each pixel")


def box_areas(boxes: Floats) -> Floats:
    """Of (..., 4) image boxes: left, top, right and bottom. One that is inside out has none."""
    sides = np.maximum(boxes[..., 2:] - boxes[..., :2], 0)
    return sides[..., 0] * sides[..., 1]


def box_iou(first: Floats, second: Floats) -> Floats:
    """(N, M) intersection over union between two sets of image boxes."""
    first = first[:, None]
    width = np.minimum(first[..., 2], second[:, 2]) - np.maximum(first[..., 0], second[:, 0])
    height = np.minimum(first[..., 3], second[:, 3]) - np.maximum(first[..., 1], second[:, 1])
    shared = np.maximum(width, 0) * np.maximum(height, 0)
    return shared / (box_areas(first) + np.maximum(box_areas(second), 1) - shared)
