"""Labels beside the things that they name, placed so that none covers another."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageDraw

from spatial_context.geometry import Floats
from spatial_context.report.colors import DARK_TEXT, Color
from spatial_context.report.rendering.drawing import draw_lines, typeset

_GAP = 4
# Places tried: these directions from the thing, best first, at these distances in callout heights.
_DIRECTIONS = np.array([(0, -1), (0, 1), (1, 0), (-1, 0), (1, -1), (-1, -1), (1, 1), (-1, 1)])
_DISTANCES = np.array([-1.0, 0.15, 1.3, 2.5, 4.0])
_COST_OF_PLACE = (np.abs(_DISTANCES)[:, None] + 0.12 * np.arange(len(_DIRECTIONS))).ravel()
# Hiding a whole object is as bad as standing this many callout heights away.
_COST_OF_HIDING = 4.0


@dataclass(frozen=True, eq=False)
class Callout:
    """Text for the thing that is drawn with the (E, 2, 2) ``edges``."""

    text: str
    color: Color
    edges: Floats
    small: bool = False

    @property
    def bounds(self) -> Floats:
        return np.concatenate([self.edges.min(axis=(0, 1)), self.edges.max(axis=(0, 1))])


def draw_callouts(image: Image.Image, callouts: Sequence[Callout], text_size: int) -> None:
    """Earlier callouts get the better places. One that finds no room is left out."""
    lettering, sizes = [], []
    for callout in callouts:
        text, font = typeset(callout.text, round(text_size * (0.72 if callout.small else 1)))
        height = text_size * (1.1 if callout.small else 1.5)
        lettering.append((text, font))
        sizes.append((font.getlength(text) + 0.6 * height, height))
    things = np.array([callout.bounds for callout in callouts])
    places = place_callouts(things, np.array(sizes), image.size)
    for callout, place in zip(callouts, places, strict=True):
        if place is not None:
            _draw_leader(image, callout, place)
    pen = ImageDraw.Draw(image)
    for callout, (text, font), place in zip(callouts, lettering, places, strict=True):
        if place is not None:
            left, top, right, bottom = np.round(place).tolist()
            fill, ink = (DARK_TEXT, callout.color) if callout.small else (callout.color, DARK_TEXT)
            pen.rounded_rectangle((left, top, right, bottom), text_size // 4, fill)
            pen.text(((left + right) / 2, (top + bottom) / 2), text, ink, font, anchor="mm")


def place_callouts(things: Floats, sizes: Floats, canvas: tuple[int, int]) -> list[Floats | None]:
    """A rectangle of each of the (N, 2) ``sizes``, near each of the (N, 4) ``things``.

    Rectangles are (left, top, right, bottom). None overlaps another or leaves the canvas.
    """
    things = np.clip(things.reshape(-1, 4), 0, canvas * 2)
    areas = np.maximum(np.prod(things[:, 2:] - things[:, :2], axis=1), 1)
    places: list[Floats | None] = []
    taken = np.empty((0, 4))
    for thing, size in zip(things, sizes, strict=True):
        middle, reach = (thing[:2] + thing[2:]) / 2, (thing[2:] - thing[:2] + size) / 2
        steps = _DIRECTIONS * (reach + _DISTANCES[:, None, None] * size[1])
        corner = np.clip(middle + steps.reshape(-1, 2) - size / 2, _GAP, canvas - size - _GAP)
        options = np.hstack([corner, corner + size])
        hidden = _overlaps(options, things) / np.maximum(areas, size.prod())
        cost = _COST_OF_PLACE + _COST_OF_HIDING * hidden.sum(axis=1)
        cost[_overlaps(options, taken).any(axis=1) | (corner < 0).any(axis=1)] = np.inf
        best = options[cost.argmin()] if np.isfinite(cost.min()) else None
        places.append(best)
        if best is not None:
            taken = np.vstack([taken, best + np.array([-_GAP, -_GAP, _GAP, _GAP])])
    return places


def _overlaps(first: Floats, second: Floats) -> Floats:
    """(A, B) areas that two sets of rectangles share."""
    low = np.maximum(first[:, None, :2], second[:, :2])
    high = np.minimum(first[:, None, 2:], second[:, 2:])
    return np.prod(np.maximum(high - low, 0), axis=2)


def _draw_leader(image: Image.Image, callout: Callout, place: Floats) -> None:
    """The shortest line from the callout's rectangle to one of its thing's edges."""
    spots = np.linspace(callout.edges[:, 0], callout.edges[:, 1], 9).reshape(-1, 2)
    nearest = np.clip(spots, place[:2], place[2:])
    shortest = np.linalg.norm(nearest - spots, axis=1).argmin()
    draw_lines(image, callout.color, [(np.array([[nearest[shortest], spots[shortest]]]), 2.0, 1.0)])
