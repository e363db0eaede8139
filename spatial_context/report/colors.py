"""Colours that stay the same from scan to scan, and between pictures, the page and rviz."""

from typing import TypeAlias

Color: TypeAlias = tuple[int, int, int]

# Light enough to carry black text, and neighbours in the list differ most.
PALETTE: tuple[Color, ...] = (
    (255, 179, 46),
    (64, 196, 255),
    (255, 112, 166),
    (112, 224, 96),
    (186, 148, 255),
    (255, 235, 77),
    (46, 230, 200),
    (255, 124, 84),
    (130, 164, 255),
    (204, 240, 120),
    (240, 140, 245),
    (226, 190, 150),
    (168, 232, 240),
)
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
