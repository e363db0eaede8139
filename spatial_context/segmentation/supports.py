"""The floor, tables and shelves, and which of them lies beneath each patch."""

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
SMALLEST = 0.05  # m^2 in view.
SHORTEST = 0.72  # m from corner to corner: more than a large book or a chair's seat.
HIDDEN = 0.35  # m of a support that things may hide.
FLAT_THINGS = 0.15  # m. A level sheet less high above a larger one is the top of things on it.
FLOOR_WARP = 0.2  # m. Far from a depth camera, the floor seems to rise or fall by this much.
LOWEST_TABLE = 0.55  # m above the floor. Lower surfaces are seats and steps.
HIGHEST_TABLE = 1.3  # m above the floor.
LOWEST_EYE = 1.15  # m. A lone surface so far below the sensor is the floor.
LONGEST_TABLE = 4.0  # m. So is a lone surface that is longer.
OVERHANG = 0.03  # m that the middle of a patch may lie beyond its support's outline.
REFLECTION_SHARE = 0.15  # A surface with less of the floor's area, beneath it, is a reflection.


@dataclass(frozen=True, eq=False)
class Footing:
    """The supports, lowest first, and how each of P patches lies to them.

    Attributes:
        piece_of: (P,) id of the support that the patch is a piece of, or 0.
        beneath: (P,) id of the highest support beneath the patch, or 0.
        height: (P,) of the patch's middle above that support; infinite without one.
        aside: (P,) how far the patch is, seen from above, from a table or shelf lower than it.
    """

    supports: tuple[Support, ...]
    piece_of: Ints
    beneath: Ints
    height: Floats
    aside: Floats

    @property
    def floor(self) -> Support | None:
        return self.supports[0] if self.supports and self.supports[0].floor else None


def find_supports(patches: Patches, layout: Layout, preset: str, anchored: bool) -> Footing:
    sheets = _level_sheets(patches, layout)
    floor = _floor_sheets(sheets, layout, preset, anchored)
    above_floor = floor[0].height + FLOOR_WARP if floor else -np.inf
    raised = sorted((s for s in sheets if s.height > above_floor), key=lambda s: s.height)
    if floor:
        raised = [s for s in raised if not _is_seat(s, floor[0], layout)]

    supports = []
    piece_of, beneath = np.zeros((2, len(patches)), np.int32)
    height, aside = np.full((2, len(patches)), np.inf)
    slack = 2 * patches.tolerance
    if floor:
        members = np.concatenate([sheet.members for sheet in floor])
        supports.append(Support(1, floor[0].height, None, layout.extents.outline(members), True))
        piece_of[members], beneath[:] = 1, 1
        height = floor[0].ahead(layout.centers)
    for number, sheet in enumerate(raised, len(supports) + 1):
        supports.append(Support(number, sheet.height, None, sheet.outline))
        piece_of[sheet.members] = number
        above = sheet.ahead(layout.centers)
        outside = distance_outside(sheet.outline, layout.centers)
        outside[(above < -slack) & (layout.extents.tops < sheet.height + OVERHANG + slack)] = np.inf
        # Things hide the table behind them, so it may go on beyond its outline.
        on = (outside < OVERHANG) | ((outside < HIDDEN) & (aside > outside))
        beneath[on], height[on] = number, np.abs(above[on])
        aside = np.minimum(aside, outside)
    return Footing(tuple(supports), piece_of, beneath, height, aside)


def _level_sheets(patches: Patches, layout: Layout) -> list[Sheet]:
    """Those that can be supports. The one most in view is, however short."""
    sheets = find_sheets(
        patches, layout, layout.normals[:, 2] > LEVEL, gap=HIDDEN, smallest=SMALLEST
    )
    sheets.sort(key=lambda sheet: -sheet.area)
    kept = sheets[:1]
    for sheet in sheets[1:]:
        lowest = sheet.height < min(other.height for other in kept)
        if (lowest or sheet.length > SHORTEST) and not any(
            _lies_on(sheet, other) for other in kept
        ):
            kept.append(sheet)
    return kept


def _lies_on(sheet: Sheet, other: Sheet) -> bool:
    if not 0 < sheet.height - other.height < FLAT_THINGS:
        return False
    return bool(distance_outside(other.outline, sheet.center[None])[0] < 0)


def _floor_sheets(sheets: list[Sheet], layout: Layout, preset: str, anchored: bool) -> list[Sheet]:
    """The pieces of the floor, largest first. None if the lowest surface is a table."""
    if not sheets:
        return []
    largest = sheets[0]
    reflections = largest.length > LONGEST_TABLE
    real = [s for s in sheets if not reflections or s.area > REFLECTION_SHARE * largest.area]
    lowest = min(sheet.height for sheet in real)
    if max(sheet.height for sheet in sheets) < lowest + LOWEST_TABLE:
        if anchored and LOWEST_TABLE < lowest < HIGHEST_TABLE:
            return []
        far_below = layout.viewpoint is not None and layout.viewpoint[2] > lowest + LOWEST_EYE
        if not (far_below or preset == "room" or largest.length > LONGEST_TABLE):
            return []
    return [sheet for sheet in sheets if abs(sheet.height - lowest) < FLOOR_WARP]


def _is_seat(sheet: Sheet, floor: Sheet, layout: Layout) -> bool:
    """Whether a low surface has a back that rises from all along it, as a couch's does."""
    if sheet.height > floor.height + LOWEST_TABLE:
        return False
    rise = layout.extents.tops - sheet.height
    upright = (np.abs(layout.normals[:, 2]) < 0.6) & (rise > 0.15) & (rise < 0.7)
    upright &= layout.centers[:, 2] > sheet.height
    back = upright & (distance_outside(sheet.outline, layout.centers) < 0.2)
    return bool(layout.areas[back].sum() > 0.4 * sheet.area)
