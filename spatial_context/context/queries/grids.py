"""The places on a surface that are considered, as a grid that faces its user."""

import math
from dataclasses import dataclass

import numpy as np

from spatial_context.context.layout.arrangement import X, Y, turn_of
from spatial_context.context.layout.surfaces import Surface
from spatial_context.context.queries.place_model import MARGIN
from spatial_context.geometry import Bools, Floats
from spatial_context.geometry.rigid import rotation_about_z

# However long and narrow a surface, a row has no more cells than this.
_LONGEST_ROW = 400
# Metres. What stands on a surface shows that it reaches there, whatever its outline says.
_UNDER_A_BOX = 0.1


@dataclass(frozen=True, eq=False)
class Grid:
    """``places`` (rows, columns, 2) are in the surface's layout; ``inside`` are those on it."""

    places: Floats
    inside: Bools
    cell: float


def has_extent(surface: Surface) -> bool:
    return bool(surface.members) or _outline(surface) is not None


def grid_of(surface: Surface, finest: float, most: int) -> Grid:
    """Cells of at least ``finest`` metres, within the outline, or else around the boxes.

    A large surface gets larger cells, about ``most`` of them, so a floor costs what a desk does.
    """
    centres, outline = surface.layout()[:, [X, Y]], _outline(surface)
    margin = MARGIN if outline is None else _UNDER_A_BOX
    corners = np.vstack(
        [centres - margin, centres + margin, *([] if outline is None else [outline])]
    )
    low, high = corners.min(axis=0), corners.max(axis=0)
    cell = float(max(finest, math.sqrt(np.prod(high - low) / most), *(high - low) / _LONGEST_ROW))
    steps = [np.arange(count) - (count - 1) / 2 for count in (high - low) // cell + 1]
    places = np.stack(np.meshgrid(*steps), axis=-1) * cell + (low + high) / 2
    if outline is None:
        return Grid(places, np.ones(places.shape[:2], bool), cell)
    inside = _within(outline, places)
    for centre in centres:
        inside |= (np.abs(places - centre) <= max(_UNDER_A_BOX, cell)).all(axis=-1)
    return Grid(places, inside if inside.any() else ~inside, cell)


def to_scene(surface: Surface, places: Floats, rise: float = 0.0) -> Floats:
    """(..., 3) points of the scene, ``rise`` above (..., 2) places of the surface's layout."""
    level = places @ rotation_about_z(turn_of(surface.support.front))[:, :2].T
    return level + np.array([0, 0, surface.support.height + rise])


def _outline(surface: Surface) -> Floats | None:
    outline = surface.support.outline
    if outline is None or len(outline) < 3:
        return None
    return outline @ rotation_about_z(turn_of(surface.support.front))[:2, :2]


def _within(outline: Floats, places: Floats) -> Bools:
    """By the edges that a ray toward +x crosses. Humble's Shapely has no ``contains_xy``."""
    x, y = places[0, :, 0], places[:, :1, 1]
    inside = np.zeros(places.shape[:2], bool)
    for (x0, y0), (x1, y1) in zip(outline, np.roll(outline, 1, axis=0), strict=True):
        if y0 != y1:
            inside ^= ((y0 > y) != (y1 > y)) & (x < x0 + (y - y0) * (x1 - x0) / (y1 - y0))
    return inside
