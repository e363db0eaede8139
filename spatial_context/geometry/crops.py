"""Each object's part of a scan's photo, and the small JPEG that stores and pages keep of it."""

import io
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from PIL import Image

from spatial_context.geometry.arrays import Bytes, Ints
from spatial_context.geometry.cloud import Cloud
from spatial_context.geometry.parts import Parts
from spatial_context.geometry.scene import SceneObject
from spatial_context.kernels import kernel

CROP_SIDE = 160
# Of an object's longer side in the photo; and pixels, since samples stop short of its outline.
_MARGIN, _LEAST_MARGIN = 0.06, 4


def with_own_photo(parts: Parts, cloud: Cloud, sources: Ints) -> Parts:
    """An organised cloud's colours are its photo. ``sources`` are the samples' input points."""
    if cloud.colors is None or not cloud.organised or min(cloud.points.shape[:2]) < 2:
        return parts
    pixels = own_pixels(sources, cloud.points.shape[1])
    return replace(parts, photo=cloud.colors.reshape(cloud.points.shape), pixels=pixels)


def own_pixels(sources: Ints, columns: int) -> Ints:
    """(M, 2) column and row of points in their organised cloud."""
    return np.column_stack(np.divmod(sources, columns)[::-1]).astype(np.int16)


def with_crops(
    objects: Sequence[SceneObject], parts: Parts, object_of_part: Ints
) -> tuple[SceneObject, ...]:
    """The objects, numbered from 1, each with a view of the photo if that shows it."""
    if parts.photo is None or parts.pixels is None:
        return tuple(objects)
    windows = np.zeros((len(objects) + 1, 4), np.int64)
    _find_windows(parts.pixels, parts.starts, object_of_part, windows)
    return tuple(
        replace(found, crop=parts.photo[top:bottom, left:right]) if right else found
        for found, (left, top, right, bottom) in zip(objects, windows[1:].tolist(), strict=True)
    )


def crop_jpeg(crop: Bytes | None) -> bytes:
    """At most `CROP_SIDE` pixels a side. Empty for no crop."""
    if crop is None or not crop.size:
        return b""
    step = -(-max(crop.shape[:2]) // CROP_SIDE)
    return as_jpeg(Image.fromarray(np.ascontiguousarray(crop[::step, ::step])))


def as_jpeg(image: Image.Image) -> bytes:
    buffer = io.BytesIO()
    image.save(buffer, "JPEG", quality=80)
    return buffer.getvalue()


@kernel
def _find_windows(pixels: Ints, starts: Ints, object_of_part: Ints, windows: Ints) -> None:
    """Left, top, right and bottom around each object's samples; all 0 if none is in the photo."""
    for part in range(len(object_of_part)):
        window = windows[object_of_part[part]]
        for sample in range(starts[part], starts[part + 1] if object_of_part[part] else 0):
            if pixels[sample, 0] >= 0:
                for axis in range(2):
                    at = pixels[sample, axis]
                    window[axis] = min(window[axis], at) if window[axis + 2] else at
                    window[axis + 2] = max(window[axis + 2], at + 1)
    for window in windows:
        if window[2]:
            side = max(window[2] - window[0], window[3] - window[1])
            margin = _LEAST_MARGIN + int(_MARGIN * side)
            for axis in range(2):
                window[axis] = max(window[axis] - margin, 0)
                window[axis + 2] += margin
