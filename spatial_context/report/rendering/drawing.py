"""Smooth lines and text on Pillow images."""

import functools
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import numpy as np
from anyascii import anyascii
from PIL import Image, ImageDraw, ImageFont

from spatial_context.errors import InputError
from spatial_context.geometry import Floats
from spatial_context.report.colors import Color

# Pillow's lines are jagged, so they are drawn this much larger and then reduced.
_OVERSAMPLING = 2
_USUAL_FONT = "DejaVuSans-Bold.ttf"

Font = ImageFont.FreeTypeFont | ImageFont.ImageFont


@functools.cache
def _font(size: int, file: str = _USUAL_FONT) -> Font:
    try:
        layout = ImageFont.Layout.BASIC if file == _USUAL_FONT else None
        return ImageFont.truetype(file, size, layout_engine=layout)
    except OSError:
        return ImageFont.load_default(size)


def typeset(text: str, size: int) -> tuple[str, Font]:
    """A user's text with a font that has all its letters. If none is installed, it is romanised."""
    if file := _font_with(frozenset(letter for letter in text if not letter.isascii())):
        return text, _font(size, file)
    return anyascii(text), _font(size)


def draw_text(
    image: Image.Image, at: tuple[float, float], text: str, color: Color, size: int, anchor: str
) -> None:
    text, face = typeset(text, size)
    ImageDraw.Draw(image).text(at, text, color, face, anchor=anchor)


@functools.lru_cache(maxsize=1024)
def _font_with(letters: frozenset[str]) -> str | None:
    if not letters:
        return _USUAL_FONT
    from matplotlib import font_manager, ft2font

    for file in sorted(font_manager.findSystemFonts(), key=_preference):
        with suppress(OSError, RuntimeError):
            face = ft2font.FT2Font(file)
            if face.scalable and all(face.get_char_index(ord(each)) for each in {*letters, "1"}):
                return file
    return None


def _preference(file: str) -> tuple[bool, bool, bool, str]:
    name = Path(file).name
    return name != _USUAL_FONT, "Sans" not in name, "Bold" not in name, name


def shortened(name: str, longest: int = 28) -> str:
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
