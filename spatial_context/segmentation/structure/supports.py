"""The floor, tables and shelves, and which of them lies beneath each patch."""

from dataclasses import dataclass

import numpy as np

from spatial_context.geometry.arrays import Floats, Ints
from spatial_context.geometry.polygons import distance_outside
from spatial_context.geometry.scene import Support
from spatial_context.geometry.vectors import lengths
from spatial_context.segmentation.sampling.patches import Patches
from spatial_context.segmentation.structure.patch_geometry import PatchGeometry
from spatial_context.segmentation.structure.planes import LEVEL, Plane, horizontal_planes
from spatial_context.segmentation.structure.worktops import with_worktops

FEWEST_SAMPLES = 40
SHORTEST = 0.72  # m from corner to corner: more than a large book or a chair's seat.
SHORTEST_TABLE = 0.55  # m. At a table's height there are no seats, so less will do.
HIDDEN = 0.35  # m of a support that things may hide.
FLAT_THINGS = 0.15  # m. A level sheet less high above a larger one is the top of things on it.
FLOOR_WARP = 0.2  # m. Far from a depth camera, the floor seems to rise or fall by this much.
LOWEST_TABLE = 0.55  # m above the floor. Lower surfaces are seats and steps.
HIGHEST_TABLE = 1.3  # m above the floor.
LOWEST_EYE = 1.15  # m. A lone surface so far below the sensor is the floor.
LONGEST_TABLE, LONGEST_LONE_TABLE = 3.5, 2.4  # m
TALLEST_ABOVE_TABLE = 1.6  # m. A view that reaches higher above a table shows the floor too.
OVERHANG = 0.03  # m that the middle of a patch may lie beyond its support's outline.
EDGE = 0.05  # m from a support's outline.
FLOOR_BEND = 0.015  # For each metre from its middle, the floor may seem this much higher.
BACK_HEIGHTS, BACK_GAP = (0.15, 0.7), 0.2  # m above a seat, and beyond its outline.
BACK_LEAN, BACK_SHARE = 0.6, 0.4  # The z of its normal, and its area over the seat's.


@dataclass(frozen=True, eq=False)
class SupportMap:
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


def find_supports(
    patches: Patches, layout: PatchGeometry, plumb: list[Plane], preset: str, anchored: bool
) -> SupportMap:
    floor, raised = _floor_and_tables(patches, layout, plumb, preset, anchored)
    supports = []
    piece_of, beneath = np.zeros((2, len(patches)), np.int32)
    height, aside = np.full((2, len(patches)), np.inf)
    slack = 2 * patches.tolerance
    if floor:
        members = np.concatenate([sheet.members for sheet in floor])
        supports.append(Support(1, floor[0].height, None, layout.extents.outline(members), True))
        height = floor[0].ahead(layout.centers)
        piece_of[members], beneath[:] = 1, 1
        if preset == "room":  # No furniture is so low that it pays to risk a bent floor for it.
            height -= FLOOR_BEND * lengths(layout.centers - floor[0].center)
            piece_of[(layout.normals[:, 2] > LEVEL) & (height < FLOOR_WARP / 2)] = 1
    for number, sheet in enumerate(raised, len(supports) + 1):
        supports.append(Support(number, sheet.height, None, sheet.outline))
        piece_of[sheet.members] = number
        above = sheet.ahead(layout.centers)
        outside = distance_outside(sheet.outline, layout.centers)
        rise = above + layout.extents.tops - layout.centers[:, 2]
        if preset == "desk":  # What hangs from the edge is its apron, or a sill's riser.
            piece_of[(np.abs(outside) < EDGE) & (np.abs(rise) < slack) & (above < 0)] = number
        outside[(above < -slack) & (layout.extents.tops < sheet.height + OVERHANG + slack)] = np.inf
        # Things hide the table behind them, so it may go on beyond its outline.
        on = (outside < OVERHANG) | ((outside < HIDDEN) & (aside > outside))
        beneath[on], height[on] = number, np.abs(above[on])
        aside = np.minimum(aside, outside)
    return SupportMap(tuple(supports), piece_of, beneath, height, aside)


def _floor_and_tables(
    patches: Patches, layout: PatchGeometry, plumb: list[Plane], preset: str, anchored: bool
) -> tuple[list[Plane], list[Plane]]:
    """The pieces of the floor, largest first; and the other supports, lowest first."""
    raised = _possible_supports(patches, layout)
    floor = _floor_sheets(raised, layout, preset, anchored)
    if floor:
        raised = [sheet for sheet in raised if sheet.height > floor[0].height + FLOOR_WARP]
        raised = [sheet for sheet in raised if not _is_seat(sheet, floor[0], layout)]
        raised = with_worktops(raised, plumb, layout, floor[0].height)
    return floor, sorted(raised, key=lambda sheet: sheet.height)


def _possible_supports(patches: Patches, layout: PatchGeometry) -> list[Plane]:
    """Level sheets, largest first. The largest and the lowest count, however short."""
    sheets = horizontal_planes(patches, layout)
    sheets = [sheet for sheet in sheets if patches.sizes[sheet.members].sum() >= FEWEST_SAMPLES]
    sheets.sort(key=lambda sheet: -sheet.area)
    kept = sheets[:1]
    for sheet in sheets[1:]:
        rise = sheet.height - min(other.height for other in sheets)
        shortest = SHORTEST_TABLE if rise > LOWEST_TABLE else SHORTEST
        if layout.truncated[sheet.members].any() and rise > LOWEST_TABLE:
            shortest /= 2
        if (rise == 0 or sheet.length > shortest) and not any(_lies_on(sheet, s) for s in kept):
            kept.append(sheet)
    return kept


def _lies_on(sheet: Plane, other: Plane) -> bool:
    """Whether a sheet is only the top of things on another: flat ones, or a box."""
    highest = FLAT_THINGS if sheet.length > SHORTEST else LOWEST_TABLE
    if not 0 < sheet.height - other.height < highest:
        return False
    return bool(distance_outside(other.outline, sheet.center[None])[0] < 0)


def _floor_sheets(
    sheets: list[Plane], layout: PatchGeometry, preset: str, anchored: bool
) -> list[Plane]:
    """The pieces of the floor, largest first; none if the lowest surface is a table."""
    if not sheets:
        return []
    largest = sheets[0]
    lowest = min(sheet.height for sheet in sheets)
    if largest.length > LONGEST_TABLE:
        lowest = largest.height  # Anything beneath it is a reflection, or down the stairs.
    if max(sheet.height for sheet in sheets) < lowest + LOWEST_TABLE:
        if anchored and LOWEST_TABLE < lowest < HIGHEST_TABLE:
            return []
        far_below = layout.viewpoint is not None and layout.viewpoint[2] > lowest + LOWEST_EYE
        if not (far_below or preset == "room" or _holds_everything(largest, layout)):
            return []
    return [sheet for sheet in sheets if abs(sheet.height - lowest) < FLOOR_WARP]


def _holds_everything(sheet: Plane, layout: PatchGeometry) -> bool:
    """Whether a surface is too long for a table, or large and with nothing in view beneath it."""
    beneath = layout.areas[layout.centers[:, 2] < sheet.height - FLOOR_WARP].sum()
    if beneath > 0.02 * sheet.area:
        return sheet.length > LONGEST_TABLE
    tallest = layout.extents.tops.max() - sheet.height
    return bool(sheet.length > LONGEST_LONE_TABLE or tallest > TALLEST_ABOVE_TABLE)


def _is_seat(sheet: Plane, floor: Plane, layout: PatchGeometry) -> bool:
    """Whether a low surface has a back that rises from all along it, as a couch's does."""
    if sheet.height > floor.height + LOWEST_TABLE:
        return False
    rise = layout.extents.tops - sheet.height
    upright = (np.abs(layout.normals[:, 2]) < BACK_LEAN) & (layout.centers[:, 2] > sheet.height)
    upright &= (rise > BACK_HEIGHTS[0]) & (rise < BACK_HEIGHTS[1])
    back = upright & (distance_outside(sheet.outline, layout.centers) < BACK_GAP)
    return bool(layout.areas[back].sum() > BACK_SHARE * sheet.area)
