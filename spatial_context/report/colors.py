"""Colours that stay the same from scan to scan, and between pictures, the page and rviz."""

import colorsys
from typing import TypeAlias

import numpy as np

from spatial_context.geometry import Bytes, Floats, Ints

Color: TypeAlias = tuple[int, int, int]

# Steps of the golden ratio never fall in with a period, such as the rows of an image.
GOLDEN = (5**0.5 - 1) / 2
_LEAST_LUMA = 0.6


def _nth_color(index: int) -> Color:
    """Light enough to carry black text. Where two hues come close, their lightness differs."""
    lightness, saturation = (0.58, 0.8, 0.69)[index % 3], (1.0, 0.7)[index // 3 % 2]
    rgb = colorsys.hls_to_rgb((0.1 + index * GOLDEN) % 1, lightness, saturation)
    shade = min((1 - _LEAST_LUMA) / (1 - colorsys.rgb_to_yiq(*rgb)[0]), 1)
    red, green, blue = (round(255 * (1 - shade * (1 - level))) for level in rgb)
    return red, green, blue


PALETTE: tuple[Color, ...] = tuple(map(_nth_color, range(360)))
_PALETTE_LEVELS = np.array(PALETTE, np.float32)
NEUTRAL: Color = (176, 182, 192)
BACKGROUND, UNCOLORED = (20, 23, 31), (150, 156, 170)
DARK_TEXT, LIGHT_TEXT = (14, 16, 22), (236, 239, 245)

# From cold to hot, evenly spaced, and ever lighter so that the order survives in grey.
HEAT: tuple[Color, ...] = (
    (28, 24, 68),
    (104, 36, 124),
    (196, 62, 96),
    (248, 142, 44),
    (252, 244, 160),
)


def category_color(category: int | None) -> Color:
    """RGB from 0 to 255 for a category's id, or an object's. Grey for None."""
    return NEUTRAL if category is None else PALETTE[(category - 1) % len(PALETTE)]


def with_object_colors(colors: Bytes, ids: Ints, strength: float) -> Bytes:
    """A copy of (..., 3) RGB with each object's colour mixed in where ``ids`` has that object."""
    mixed = np.array(colors, order="C")
    flat, owned = mixed.reshape(-1, 3), np.flatnonzero(ids)
    palette = _PALETTE_LEVELS * np.float32(strength)
    added = palette.take((ids.reshape(-1)[owned] - 1) % len(PALETTE), axis=0)
    flat[owned] = flat.take(owned, axis=0) * np.float32(1 - strength) + added
    return mixed


def brightened(colors: Bytes, contrast: Floats | float = 0.83) -> Bytes:
    """A scan's colours, with black raised to a grey that shows against the background."""
    return (colors * contrast + 42).astype(np.uint8)


def heat_color(share: float) -> Color:
    """RGB from 0 to 255 for a value from 0 to 1, such as a saliency or a likelihood."""
    position = min(max(share, 0.0), 1.0) * (len(HEAT) - 1)
    step = min(int(position), len(HEAT) - 2)
    red, green, blue = (
        round(cold + (hot - cold) * (position - step))
        for cold, hot in zip(HEAT[step], HEAT[step + 1], strict=True)
    )
    return red, green, blue


_HEAT_SHADES = np.array([heat_color(level / 255) for level in range(256)], np.uint8)


def heat_colors(shares: Floats) -> Bytes:
    """(..., 3) RGB for an array of such values, in 256 shades."""
    return _HEAT_SHADES[(255 * np.clip(shares, 0, 1)).astype(int)]
