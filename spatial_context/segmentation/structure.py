"""The structure of the room: its floor, tables and shelves, walls and ceiling."""

import math
from dataclasses import dataclass

import numpy as np

from spatial_context.geometry.arrays import Floats, Ints
from spatial_context.geometry.polygons import distance_outside
from spatial_context.geometry.scene import Support
from spatial_context.segmentation.layout import Layout
from spatial_context.segmentation.patches import Patches
from spatial_context.segmentation.sheets import Sheet, find_sheets

LEVEL = math.cos(math.radians(10))
PLUMB = math.sin(math.radians(12))
SMALLEST_SUPPORT = 0.06  # m^2 in view.
SHORTEST_SUPPORT = 0.72  # m, corner to corner: more than a large book or a chair's seat.
HIDDEN_SUPPORT = 0.3  # m of a support that things may hide.
OVERHANG = 0.04  # m that the middle of a part may lie beyond its support's outline.
LOWEST_TABLE = 0.3  # m above the floor.
LOWEST_EYE = 1.0  # m. A lone surface that far below the sensor is the floor.
LOWEST_CEILING = 2.0  # m above the floor.
SMALLEST_WALL = 0.15  # m^2 in view.
HIDDEN_WALL = 0.6  # m of a wall that things may hide.
WALL_RECESS = 0.4  # m. Windows and doors lie at most this far behind their wall.


@dataclass(frozen=True, eq=False)
class Structure:
    """The background, and how each of P patches lies to it.

    Attributes:
        supports: Lowest first.
        part_of: (P,) id of the support that the patch is a piece of, or 0.
        stands_on: (P,) id of the support beneath the patch, or 0.
        height: (P,) of the patch's middle above that support; infinite without one.
        clearance: (P,) of the patch's middle from walls and ceiling.
    """

    supports: tuple[Support, ...]
    part_of: Ints
    stands_on: Ints
    height: Floats
    clearance: Floats


def find_structure(patches: Patches, layout: Layout, preset: str) -> Structure:
    surfaces = _support_sheets(patches, layout)
    has_floor = bool(surfaces) and _is_floor(surfaces, layout)
    supports = tuple(
        Support(
            number,
            float(sheet.center[2]),
            None,
            sheet.outline,
            bool(has_floor and sheet.center[2] < surfaces[0].center[2] + 0.2),
        )
        for number, sheet in enumerate(surfaces, 1)
    )
    part_of, stands_on = np.zeros((2, len(patches)), np.int32)
    height = np.full(len(patches), np.inf)
    for support, sheet in zip(supports, surfaces, strict=True):
        part_of[sheet.members] = support.id
        above = (layout.centers - sheet.center) @ sheet.normal
        slack = 2 * patches.tolerance
        on = above > -slack
        if not support.floor:
            on &= distance_outside(sheet.outline, layout.centers) < OVERHANG
            on &= layout.bottoms - layout.centers[:, 2] + above > -0.03 - slack
        stands_on[on], height[on] = support.id, above[on]

    floor = surfaces[0].center[2] if has_floor else None
    clearance = np.full(len(patches), np.inf)
    for wall in _walls(patches, layout, preset, floor):
        ahead = (layout.centers - wall.center) @ wall.normal
        near = (ahead > -WALL_RECESS) & (
            distance_outside(wall.outline, layout.centers) < HIDDEN_WALL
        )
        clearance[near] = np.minimum(clearance, ahead)[near]
        clearance[wall.members] = 0
    return Structure(supports, part_of, stands_on, height, clearance)


def _support_sheets(patches: Patches, layout: Layout) -> list[Sheet]:
    level = layout.normals[:, 2] > LEVEL
    sheets = find_sheets(patches, layout, level, gap=HIDDEN_SUPPORT, smallest=SMALLEST_SUPPORT)
    large = sheets[:1]
    for sheet in sheets[1:]:
        if sheet.length > SHORTEST_SUPPORT and not any(_lies_on(sheet, other) for other in large):
            large.append(sheet)
    return sorted(large, key=lambda sheet: sheet.center[2])


def _lies_on(sheet: Sheet, other: Sheet) -> bool:
    """Whether a sheet is only the top of some flat things on another."""
    above = sheet.center[2] - other.center[2]
    return 0 < above < 0.15 and distance_outside(other.outline, sheet.center[None])[0] < 0


def _is_floor(surfaces: list[Sheet], layout: Layout) -> bool:
    lowest = surfaces[0].center[2]
    if layout.viewpoint is None:
        return surfaces[0].length > 3 or surfaces[-1].center[2] > lowest + 0.6
    return layout.viewpoint[2] > lowest + LOWEST_EYE or surfaces[-1].center[2] > lowest + 0.6


def _walls(patches: Patches, layout: Layout, preset: str, floor: float | None) -> list[Sheet]:
    plumb = np.abs(layout.normals[:, 2]) < PLUMB
    sheets = find_sheets(patches, layout, plumb, gap=HIDDEN_WALL, smallest=SMALLEST_WALL)
    limit = 0.9 if preset == "desk" else 2.3
    return [s for s in sheets if max(s.length, s.top - s.bottom) > limit]
