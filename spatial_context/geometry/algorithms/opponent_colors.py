"""Colour as lightness and two opponent colours, in which shading changes only the first."""

import numpy as np

from spatial_context.common.kernels import kernel
from spatial_context.geometry import Bytes, Vector3

# Black counts as 30, so that the hue of dark pixels, which is noise, stays near grey.
_TOTALS = 30.0 + np.arange(3 * 255 + 1)
_LIGHTNESS, _INVERSE = np.sqrt(_TOTALS / _TOTALS[-1]), 1 / _TOTALS


@kernel
def opponent_color(colors: Bytes, index: int) -> Vector3:
    """Lightness, red-green and blue-yellow of one row of (N, 3) RGB; all 0 if N is 0."""
    if not len(colors):
        return 0.0, 0.0, 0.0
    row = np.uintp(index)
    red, green, blue = np.intp(colors[row, 0]), np.intp(colors[row, 1]), np.intp(colors[row, 2])
    total = np.uintp(red + green + blue)
    share = _INVERSE[total]
    return _LIGHTNESS[total], 2 * (red - green) * share, (2 * blue - red - green) * share
