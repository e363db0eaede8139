"""Colour as lightness and two opponent colours, in which shading changes only the first."""

import math

from spatial_context.geometry.arrays import Bytes, Vector3
from spatial_context.kernels import kernel

_BLACK = 30.0  # Added to the sum, so that the hue of dark pixels, which is noise, stays near grey.


@kernel
def tint(colors: Bytes, index: int) -> Vector3:
    """Of one row of (N, 3) RGB; all 0 if there are no colours."""
    if not len(colors):
        return 0.0, 0.0, 0.0
    red, green, blue = 1.0 * colors[index, 0], 1.0 * colors[index, 1], 1.0 * colors[index, 2]
    total = _BLACK + red + green + blue
    lightness = math.sqrt(total / (_BLACK + 3 * 255))
    return lightness, 2 * (red - green) / total, (2 * blue - red - green) / total
