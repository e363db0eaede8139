"""Pictures of categories, each the photo of its best example, or else that one's points."""

import io
import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from spatial_context.discovery.categories.category import Category
from spatial_context.report.colors import BACKGROUND, LIGHT_TEXT, brightened, category_color
from spatial_context.report.rendering.drawing import draw_text, save, shortened
from spatial_context.report.rendering.splats import render_object

_TILE = 200
_CAPTION = 52
_MARGIN = 10
_FEWEST_COLUMNS = 6
_SHEET = (38, 42, 54)
# From nearly where the sensor stood, since only that side was seen.
_HEADING = math.radians(100)


def category_picture(category: Category, side: int = _TILE) -> Image.Image:
    if category.crop:
        return ImageOps.pad(Image.open(io.BytesIO(category.crop)), (side, side), color=BACKGROUND)
    colors = brightened(category.colors)
    if not len(colors):
        colors = np.full(category.points.shape, category_color(category.id), np.uint8)
    return render_object(category.points.astype(float), colors, _HEADING, side)


def draw_gallery(path: Path, categories: Sequence[Category]) -> None:
    """Save one sheet that has each category's picture, id, name and size."""
    columns = min(max(len(categories), 1), max(_FEWEST_COLUMNS, math.isqrt(len(categories))))
    rows = max(math.ceil(len(categories) / columns), 1)
    across, down = _TILE + _MARGIN, _TILE + _CAPTION + _MARGIN
    sheet = Image.new("RGB", (columns * across + _MARGIN, rows * down + _MARGIN), _SHEET)
    if not categories:
        draw_text(sheet, (_MARGIN, _MARGIN), "No categories yet", LIGHT_TEXT, 16, "la")
    for index, category in enumerate(categories):
        left, top = _MARGIN + index % columns * across, _MARGIN + index // columns * down
        sheet.paste(category_picture(category), (left, top))
        title = shortened(f"{category.id} {category.name or ''}", 18)
        size = " x ".join(f"{100 * side:.0f}" for side in category.size)
        draw_text(sheet, (left, top + _TILE + 6), title, category_color(category.id), 16, "la")
        details = f"{size} cm, seen {category.sightings}x"
        draw_text(sheet, (left, top + _TILE + 29), details, LIGHT_TEXT, 11, "la")
    save(sheet, path)
