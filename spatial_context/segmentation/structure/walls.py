"""Walls, and how far each patch stands clear of them."""

import math
from dataclasses import replace

import numpy as np

from spatial_context.geometry.arrays import Floats
from spatial_context.geometry.polygons import distance_outside
from spatial_context.segmentation.structure.patch_geometry import PatchGeometry
from spatial_context.segmentation.structure.planes import HIDDEN_WALL, Plane
from spatial_context.segmentation.structure.supports import SupportMap

RECESS = 0.4  # m. Windows and doors lie at most this far behind their wall.
FITTINGS = {"desk": 0.015, "room": 0.025}  # m that posters, sockets and skirting stick out.
HANGING, HUNG_THINGS = 0.9, 0.1  # m. Above this height, what sticks out so far is no furniture.
LEAST_FILL = 0.4  # Of a sheet's rectangle. Things that line up by chance fill less.

WIDEST_MONITOR = 0.8  # m
MONITOR_HEIGHTS = (0.2, 0.6)  # m, without the stand.
STAND_HEIGHTS = (0.03, 0.35)  # m
TALLEST_DESK_THING = 0.9  # m
LARGEST_CARTON = 0.08  # m^2 of one face.
BACK_EDGE = 0.05  # m inside a table's outline.

WIDEST_DIVIDER = 1.7  # m
LONGEST_FURNITURE = 3.0  # m
TALLEST_FURNITURE = 2.15  # m
WORKTOP = 0.8  # m. Between a worktop and the cupboards above it, a wall has both edges in view.
TALLEST_CHAIR = 1.25  # m
BEHIND = 0.12  # m


def clearance_from_walls(
    plumb: list[Plane], layout: PatchGeometry, support_map: SupportMap, preset: str
) -> Floats:
    """(P,) metres from each patch's middle to the fittings of the nearest wall, or infinity."""
    clearance = np.full(len(layout.areas), np.inf)
    fittings = np.full(len(layout.areas), FITTINGS[preset])
    if preset == "room" and support_map.floor:
        fittings[layout.extents.bottoms > support_map.floor.height + HANGING] = HUNG_THINGS
    if preset == "desk":
        walls = [sheet for sheet in plumb if _dwarfs_desk_things(sheet, layout, support_map)]
    else:
        walls = [sheet for sheet in plumb if _bounds_room(sheet, layout, support_map)]
    for sheet in walls:
        ahead = _refitted(sheet, layout).ahead(layout.centers)
        if layout.viewpoint is None:
            ahead = np.abs(ahead)
        roughness = math.sqrt(ahead[sheet.members] ** 2 @ layout.areas[sheet.members] / sheet.area)
        near = (ahead > -RECESS) & (distance_outside(sheet.outline, layout.centers) < HIDDEN_WALL)
        if not sheet.leaves_view:
            near &= layout.centers[:, 2] < sheet.top
        clearance[near] = np.minimum(clearance, ahead - fittings - roughness)[near]
        clearance[sheet.members] = 0
    return clearance


def _refitted(sheet: Plane, layout: PatchGeometry) -> Plane:
    """A far wall comes in many small patches, which together know its plane better."""
    weights, centers = layout.areas[sheet.members] / sheet.area, layout.centers[sheet.members]
    center, normals = weights @ centers, layout.normals[sheet.members]
    # Each patch counts as a point, and as a square that holds the plane to its own normal.
    points = ((centers - center).T * weights) @ (centers - center)
    squares = (normals.T * weights**2) @ normals * sheet.area / 12
    normal = np.linalg.eigh(points - squares)[1][:, 0]
    return replace(sheet, center=center, normal=normal if normal @ sheet.normal > 0 else -normal)


def _dwarfs_desk_things(sheet: Plane, layout: PatchGeometry, support_map: SupportMap) -> bool:
    """Monitors side by side are as long as a wall, but low, and raised on their stands."""
    height, endless = sheet.top - sheet.bottom, sheet.leaves_view
    gaps = [sheet.bottom - support.height for support in support_map.supports]
    gap = min((gap for gap in gaps if gap > -STAND_HEIGHTS[0]), default=np.inf)
    raised = STAND_HEIGHTS[0] < gap < STAND_HEIGHTS[1]
    screen = raised and MONITOR_HEIGHTS[0] < height < MONITOR_HEIGHTS[1]
    if sheet.length > WIDEST_MONITOR:
        solid = sheet.area > LEAST_FILL * sheet.length * min(height, MONITOR_HEIGHTS[1])
        return endless or (solid and not screen)
    if not endless:
        return height > TALLEST_DESK_THING
    if height > MONITOR_HEIGHTS[1]:
        return True
    off_table = support_map.aside[sheet.members].min() > -BACK_EDGE
    hindmost = _area_behind(sheet, layout, STAND_HEIGHTS[0]) < sheet.area
    return off_table and hindmost and not screen and sheet.area > LARGEST_CARTON


def _bounds_room(sheet: Plane, layout: PatchGeometry, support_map: SupportMap) -> bool:
    """A divider can be as large as the wall in view, but it has a top, or the room goes on."""
    floor = support_map.floor.height if support_map.floor else layout.extents.bottoms.min()
    if sheet.top > floor + TALLEST_FURNITURE:
        return True
    endless = sheet.leaves_view
    solid = sheet.area > LEAST_FILL * sheet.length * (sheet.top - sheet.bottom)
    if solid and sheet.length > (WIDEST_DIVIDER if endless else LONGEST_FURNITURE):
        return True
    grounded = layout.viewpoint is not None and sheet.bottom < floor + WORKTOP
    if not endless and (grounded or sheet.top < floor + TALLEST_CHAIR):
        return False
    return _area_behind(sheet, layout, BEHIND) < (0.5 if endless else 0.1) * sheet.area


def _area_behind(sheet: Plane, layout: PatchGeometry, depth: float) -> float:
    return float(layout.areas[_refitted(sheet, layout).ahead(layout.centers) < -depth].sum())
