"""Each object's part of a scan's photo, and the small JPEG that stores and pages keep of it."""

import io
import math
from collections.abc import Sequence
from weakref import WeakSet

import numpy as np
from PIL import Image

from spatial_context.common.kernels import kernel
from spatial_context.geometry import Bytes, Ints, Parts, SceneObject

CROP_SIDE = 160
_MARGIN = 0.06  # Of an object's longer side in the photo.
_LEAST_MARGIN = 4  # Pixels. Samples stop short of an object's outline.
_FAR = 2**31
_MOST_WAITING = 2000  # Crops that may wait as pixels, at most 77 kB each.


class KeptCrop:
    """A crop that is made a JPEG only when it is stored or shown, as most never are."""

    def __init__(self, crop: Bytes | bytes | None = None) -> None:
        self._content = _thinned(crop) if isinstance(crop, np.ndarray) else crop
        if isinstance(self._content, np.ndarray):
            _waiting.add(self)
        if len(_waiting) > _MOST_WAITING:
            self.jpeg()

    def jpeg(self) -> bytes:
        """As `crop_jpeg` gives it."""
        if not isinstance(self._content, bytes):
            self._content = crop_jpeg(self._content)
            _waiting.discard(self)
        return self._content


_waiting = WeakSet[KeptCrop]()


def with_crops(
    objects: Sequence[SceneObject], parts: Parts, object_of_part: Ints
) -> tuple[SceneObject, ...]:
    """The objects, numbered from 1, each with a view of the photo if that shows it."""
    if parts.photo is None or parts.pixels is None:
        return tuple(objects)
    windows = np.full((len(objects) + 1, 4), (_FAR, _FAR, 0, 0))
    _find_windows(parts.pixels, parts.starts, object_of_part, windows)
    return tuple(
        found.replaced(crop=parts.photo[top:bottom, left:right]) if right else found
        for found, (left, top, right, bottom) in zip(objects, windows[1:].tolist(), strict=True)
    )


def crop_jpeg(crop: Bytes | None) -> bytes:
    """At most `CROP_SIDE` pixels a side. Empty for no crop."""
    if crop is None or not crop.size:
        return b""
    return as_jpeg(Image.fromarray(_thinned(crop)))


def as_jpeg(image: Image.Image) -> bytes:
    buffer = io.BytesIO()
    image.save(buffer, "JPEG", quality=80)
    return buffer.getvalue()


def packed_copy(image: Bytes) -> Bytes:
    """A C-ordered copy. Of a view into a cloud, it takes a third of the time of NumPy's."""
    if image.strides[1:] == (3, 1):
        return image.copy()
    packed = np.empty(image.shape, np.uint8)
    for channel in range(3):
        packed[..., channel] = image[..., channel]
    return packed


def _thinned(crop: Bytes) -> Bytes:
    """A copy of at most `CROP_SIDE` pixels a side."""
    step = max(math.ceil(max(crop.shape[:2]) / CROP_SIDE), 1)
    return packed_copy(crop[::step, ::step])


@kernel
def _find_windows(pixels: Ints, starts: Ints, object_of_part: Ints, windows: Ints) -> None:
    """Widen each object's left, top, right and bottom around its samples in the photo."""
    for part, owner in enumerate(object_of_part):
        if not owner:
            continue
        left, top, right, bottom = windows[owner]
        for sample in range(starts[part], starts[part + 1]):
            column, row = pixels[np.uintp(sample), 0], pixels[np.uintp(sample), 1]
            if column >= 0:
                left, right = min(left, column), max(right, column + 1)
                top, bottom = min(top, row), max(bottom, row + 1)
        window = windows[owner]
        window[0], window[1], window[2], window[3] = left, top, right, bottom
    for window in windows:
        if window[2]:
            side = max(window[2] - window[0], window[3] - window[1])
            margin = _LEAST_MARGIN + int(_MARGIN * side)
            for axis in range(2):
                window[axis] = max(window[axis] - margin, 0)
                window[axis + 2] += margin
