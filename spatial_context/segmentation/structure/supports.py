"""The floor, tables and shelves, and which of them lies beneath each patch."""

import math
from dataclasses import dataclass

import numpy as np

from spatial_context.geometry import Floats, Ints, Support
from spatial_context.geometry.algorithms.polygons import distance_outside
from spatial_context.segmentation.patches.region_growing import Patches
from spatial_context.segmentation.structure.patch_geometry import PatchGeometry
from spatial_context.segmentation.structure.planes import Plane, horizontal_planes
from spatial_context.segmentation.structure.walls import FAR

FEWEST_SAMPLES = 40
SHORTEST = 0.72  # m from corner to corner: more than a large book or a chair's seat.
SHORTEST_TABLE = 0.55  # m. At a table's height there are no seats, so less will do.
HIDDEN = 0.35  # m of a support that things may hide.
FLAT_THINGS = 0.15  # m. A level plane less high above a larger one is the top of things on it.
THICKEST_SLAB = 0.08  # m
FLOOR_WARP = 0.2  # m. Far from a depth camera, the floor seems to rise or fall by this much.
LOWEST_TABLE = 0.55  # m above the floor. Lower surfaces are seats and steps.
HIGHEST_TABLE = 1.3  # m above the floor.
LOWEST_SENSOR = 1.15  # m. A lone surface so far below the sensor is the floor.
LONGEST_TABLE = 3.5  # m
LONGEST_LONE_TABLE = 2.4  # m, if nothing is in view beneath it.
TALLEST_ABOVE_TABLE = 1.6  # m. A view that reaches higher above a table shows the floor too.
OVERHANG = 0.03  # m that the middle of a patch may lie beyond its support's outline.
FLOOR_HEIGHT = 0.15  # m from zero. A level plane so near it, in a fixed frame, is the floor.


@dataclass(frozen=True, eq=False)
class SupportMap:
    """The supports, lowest first, and how each of P patches lies to them.

    Attributes:
        piece_of: (P,) id of the support that the patch is a piece of, or 0.
        height: (P,) of the patch's middle above the support beneath it; infinite without one.
        aside: (P,) how far the patch is, seen from above, from a table or shelf lower than it.
    """

    supports: tuple[Support, ...]
    piece_of: Ints
    height: Floats
    aside: Floats

    @property
    def floor(self) -> Support | None:
        return self.supports[0] if self.supports and self.supports[0].floor else None


def find_supports(patches: Patches, geometry: PatchGeometry, anchored: bool) -> SupportMap:
    raised = _possible_supports(patches, geometry)
    floor = _floor_planes(raised, geometry, anchored)
    supports, piece_of = [], np.zeros(len(patches.sizes), np.int32)
    height, aside = np.full((2, len(piece_of)), np.inf)
    if floor:
        pieces = np.concatenate([plane.patches for plane in floor])
        supports.append(Support(1, floor[0].height, None, geometry.extents.outline(pieces), True))
        piece_of[pieces], height = 1, floor[0].ahead(geometry.centers)
        raised = [plane for plane in raised if plane.height > floor[0].height + FLOOR_WARP]

    slack, tops = 2 * patches.tolerance, geometry.extents.tops
    raised.sort(key=lambda plane: plane.height)
    for number, plane in enumerate(raised, len(supports) + 1):
        supports.append(Support(number, plane.height, None, plane.outline))
        piece_of[plane.patches] = number
        outside = distance_outside(plane.outline, geometry.centers, FAR)
        above = plane.ahead(geometry.centers)
        not_beneath = (above > -slack) | (tops > plane.height + OVERHANG + slack)
        # Things hide the table behind them, so it may go on beyond its outline.
        over = not_beneath & (outside < np.maximum(OVERHANG, np.minimum(HIDDEN, aside)))
        np.abs(above, out=height, where=over)
        np.minimum(aside, outside, out=aside, where=not_beneath)
    return SupportMap(tuple(supports), piece_of, height, aside)


def _possible_supports(patches: Patches, geometry: PatchGeometry) -> list[Plane]:
    """Level planes, largest first. The largest and the lowest count, however short."""
    planes = horizontal_planes(patches, geometry)
    planes = [plane for plane in planes if patches.sizes[plane.patches].sum() >= FEWEST_SAMPLES]
    if not geometry.has_viewpoint:
        planes = [it for it in planes if not any(_is_underside(it, top) for top in planes)]
    planes.sort(key=lambda plane: -plane.area)
    kept, lowest = planes[:1], min((plane.height for plane in planes), default=0.0)
    for plane in planes[1:]:
        shortest = SHORTEST
        if plane.height - lowest > LOWEST_TABLE:
            cut_off = geometry.truncated[plane.patches].any()
            shortest = SHORTEST_TABLE / 2 if cut_off else SHORTEST_TABLE
        counts = plane.height == lowest or plane.length > shortest
        if counts and not any(_lies_on(plane, other) for other in kept):
            kept.append(plane)
    return kept


def _is_underside(plane: Plane, top: Plane) -> bool:
    """Without a viewpoint, as in a mesh, both sides of a slab seem to face up."""
    return (
        0 < top.height - plane.height < THICKEST_SLAB
        and top.length >= 0.95 * plane.length
        and math.dist(plane.center[:2], top.center[:2]) <= plane.length
        and math.dist(plane.outline.mean(axis=0), top.outline.mean(axis=0)) < plane.length / 4
    )


def _lies_on(plane: Plane, other: Plane) -> bool:
    """Whether a plane is only the top of things on another: flat ones, or a box."""
    highest = FLAT_THINGS if plane.length > SHORTEST else LOWEST_TABLE
    return (
        0 < plane.height - other.height < highest
        and math.dist(plane.center[:2], other.center[:2]) <= other.length
        and distance_outside(other.outline, plane.center[None])[0] < 0
    )


def _floor_planes(planes: list[Plane], geometry: PatchGeometry, anchored: bool) -> list[Plane]:
    """The pieces of the floor, largest first; none if the lowest surface is a table."""
    if not planes:
        return []
    largest = planes[0]
    lowest = min(plane.height for plane in planes)
    if largest.length > LONGEST_TABLE:
        lowest = largest.height  # Anything beneath it is a reflection, or down the stairs.
    if max(plane.height for plane in planes) < lowest + LOWEST_TABLE:
        # Nothing stands at a table's height above it, so the lowest may itself be a table.
        if anchored and LOWEST_TABLE < lowest < HIGHEST_TABLE:
            return []
        far_below = geometry.has_viewpoint and geometry.viewpoint[2] > lowest + LOWEST_SENSOR
        at_zero = anchored and abs(lowest) < FLOOR_HEIGHT
        if not (far_below or at_zero or _holds_everything(largest, geometry)):
            return []
    return [plane for plane in planes if abs(plane.height - lowest) < FLOOR_WARP]


def _holds_everything(plane: Plane, geometry: PatchGeometry) -> bool:
    """Whether a surface is too long for a table, or large and with nothing in view beneath it."""
    beneath = geometry.areas[geometry.centers[:, 2] < plane.height - FLOOR_WARP].sum()
    if beneath > 0.02 * plane.area:
        return plane.length > LONGEST_TABLE
    tallest = geometry.extents.tops.max() - plane.height
    return bool(plane.length > LONGEST_LONE_TABLE or tallest > TALLEST_ABOVE_TABLE)
