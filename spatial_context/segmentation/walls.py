"""Walls, and how far each patch stands clear of them."""

import math

import numpy as np

from spatial_context.geometry.arrays import Floats
from spatial_context.geometry.polygons import distance_outside
from spatial_context.segmentation.layout import Layout
from spatial_context.segmentation.patches import Patches
from spatial_context.segmentation.sheets import Sheet, find_sheets
from spatial_context.segmentation.supports import Footing

PLUMB = math.sin(math.radians(12))
SMALLEST = 0.04  # m^2 in view.
HIDDEN = 0.6  # m of a wall that things may hide.
RECESS = 0.4  # m. Windows and doors lie at most this far behind their wall.
WIDEST_MONITOR = 0.8  # m
TALLEST_MONITOR = 0.6  # m, without its stand.
LONGEST_FURNITURE = 3.0  # m
TALLEST_FURNITURE = 2.15  # m
FITTINGS = 0.025  # m that posters, sockets and skirting stick out.


def clearance_from_walls(patches: Patches, layout: Layout, footing: Footing, preset: str) -> Floats:
    """(P,) metres from each patch's middle to what is fixed on the nearest wall; may be infinite."""
    plumb = np.abs(layout.normals[:, 2]) < PLUMB
    is_wall = _dwarfs_desk_things if preset == "desk" else _bounds_room
    clearance = np.full(len(patches), np.inf)
    for sheet in find_sheets(patches, layout, plumb, gap=HIDDEN, smallest=SMALLEST):
        if is_wall(sheet, layout, footing):
            ahead, heights = sheet.ahead(layout.centers), layout.centers[:, 2]
            if layout.viewpoint is None:
                ahead = np.abs(ahead)
            near = (ahead > -RECESS) & (distance_outside(sheet.outline, layout.centers) < HIDDEN)
            if not _leaves_view(sheet, layout):
                near &= heights < sheet.top
            clearance[near] = np.minimum(clearance, ahead - FITTINGS)[near]
            clearance[sheet.members] = 0
    return clearance


def _leaves_view(sheet: Sheet, layout: Layout) -> bool:
    return bool(layout.cut_at[sheet.members].max() > (sheet.top + sheet.bottom) / 2)


def _dwarfs_desk_things(sheet: Sheet, layout: Layout, footing: Footing) -> bool:
    """Monitors side by side are as long as a wall, but low, and raised on their stands."""
    height = sheet.top - sheet.bottom
    below = [s.height for s in footing.supports if s.height < sheet.bottom + 0.03]
    raised = (
        bool(below) and 0.03 < sheet.bottom - max(below) < 0.35 and 0.2 < height < TALLEST_MONITOR
    )
    if sheet.length > WIDEST_MONITOR:
        return _leaves_view(sheet, layout) or not raised
    behind_table = footing.aside[sheet.members].min() > -0.05
    return height > 0.9 or (
        _leaves_view(sheet, layout)
        and (height > TALLEST_MONITOR or (behind_table and not raised and sheet.area > 0.08))
    )


def _bounds_room(sheet: Sheet, layout: Layout, footing: Footing) -> bool:
    """A divider or a cabinet can be as large as the wall in view, but the room goes on behind."""
    floor = footing.floor.height if footing.floor else layout.extents.bottoms.min()
    if sheet.length > LONGEST_FURNITURE or sheet.top > floor + TALLEST_FURNITURE:
        return True
    behind = sheet.ahead(layout.centers) < -0.12
    return bool(layout.areas[behind].sum() < 0.1 * sheet.area)
