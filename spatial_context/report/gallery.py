"""Pictures of categories, drawn from the points of their best examples."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from spatial_context.discovery.categories.category import Category
from spatial_context.report.colors import category_color
from spatial_context.report.drawing import PAPER, font, save, shortened
from spatial_context.report.pinhole import framing_camera
from spatial_context.report.splats import lifted, render_points

_TILE = 200
_CAPTION = 52
_MARGIN = 10
_FEWEST_COLUMNS = 6
_SHEET = (38, 42, 54)
# From nearly where the sensor stood, since only that side was seen.
_HEADING, _ELEVATION = math.radians(100), math.radians(32)


def category_picture(category: Category, side: int = _TILE) -> Image.Image:
    points = category.points.astype(float)
    colors = lifted(category.colors)
    if not len(colors):
        colors = np.full(points.shape, category_color(category.id), np.uint8)
    subject = points if len(points) else np.zeros((1, 3))
    camera = framing_camera(subject, _HEADING, _ELEVATION, (side, side), fill=0.78)
    return Image.fromarray(render_points(points, colors, camera))


def draw_gallery(path: Path, categories: Sequence[Category]) -> None:
    """Save one sheet that has each category's picture, id, name and size."""
    columns = min(max(len(categories), 1), max(_FEWEST_COLUMNS, math.isqrt(len(categories))))
    rows = max(math.ceil(len(categories) / columns), 1)
    across, down = _TILE + _MARGIN, _TILE + _CAPTION + _MARGIN
    sheet = Image.new("RGB", (columns * across + _MARGIN, rows * down + _MARGIN), _SHEET)
    pen = ImageDraw.Draw(sheet)
    if not categories:
        pen.text((_MARGIN, _MARGIN), "No categories yet", PAPER, font(16))
    for index, category in enumerate(categories):
        left, top = _MARGIN + index % columns * across, _MARGIN + index // columns * down
        sheet.paste(category_picture(category), (left, top))
        title = shortened(f"{category.id} {category.name or ''}", 18)
        size = " x ".join(f"{100 * side:.0f}" for side in category.size)
        pen.text((left, top + _TILE + 6), title, category_color(category.id), font(16))
        pen.text(
            (left, top + _TILE + 29), f"{size} cm, seen {category.sightings}x", PAPER, font(11)
        )
    save(sheet, path)
