"""Colours that stay the same from scan to scan, and between pictures, the page and rviz."""

import colorsys
from typing import TypeAlias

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
NEUTRAL: Color = (176, 182, 192)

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


def heat_color(share: float) -> Color:
    """RGB from 0 to 255 for a value from 0 to 1, such as a saliency or a likelihood."""
    position = min(max(share, 0.0), 1.0) * (len(HEAT) - 1)
    step = min(int(position), len(HEAT) - 2)
    red, green, blue = (
        round(cold + (hot - cold) * (position - step))
        for cold, hot in zip(HEAT[step], HEAT[step + 1], strict=True)
    )
    return red, green, blue
