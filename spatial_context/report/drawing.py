"""Smooth lines and text on Pillow images."""

import functools
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from spatial_context.errors import InputError
from spatial_context.geometry.arrays import Floats
from spatial_context.report.colors import Color

INK = (14, 16, 22)
PAPER = (236, 239, 245)

# Pillow's lines are jagged, so they are drawn this much larger and then reduced.
_OVERSAMPLING = 2
_LONGEST_NAME = 28


@functools.cache
def font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    try:
        return ImageFont.truetype("DejaVuSans-Bold.ttf", size, layout_engine=ImageFont.Layout.BASIC)
    except OSError:
        return ImageFont.load_default(size)


def shortened(name: str, longest: int = _LONGEST_NAME) -> str:
    """A user's text on one line of bounded length."""
    name = " ".join(name.split())
    return name if len(name) <= longest else name[: longest - 1] + "…"


def draw_lines(
    image: Image.Image, color: Color, strokes: Iterable[tuple[Floats, float, float]]
) -> None:
    """Draw strokes, each (L, 2, 2) ends of lines in pixels, a width, and an opacity up to 1."""
    strokes = list(strokes)
    ends = np.concatenate([lines for lines, _, _ in strokes]).reshape(-1, 2)
    if not len(ends):
        return
    margin = max(width for _, width, _ in strokes)
    first = np.clip(ends.min(axis=0) - margin, 0, image.size).astype(int)
    last = np.clip(ends.max(axis=0) + margin + 1, 0, image.size).astype(int)
    if (last <= first).any():
        return
    mask = Image.new("L", tuple((last - first) * _OVERSAMPLING))
    pen = ImageDraw.Draw(mask)
    for lines, width, opacity in strokes:
        for line in ((lines - first) * _OVERSAMPLING).reshape(-1, 4).tolist():
            pen.line(line, fill=round(255 * opacity), width=round(width * _OVERSAMPLING))
    image.paste(color, tuple(first), mask.reduce(_OVERSAMPLING))


def save(image: Image.Image, path: Path) -> None:
    """Write the format that the suffix of ``path`` names."""
    if Path(path).suffix.lower() not in (".png", ".jpg", ".jpeg", ".webp"):
        raise InputError(f"{path}: a picture's name must end in .png, .jpg or .webp")
    image.save(path, quality=90, compress_level=3)
