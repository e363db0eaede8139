"""Worktops that are barely seen, being dark or covered, but whose cupboard fronts are."""

import numpy as np

from spatial_context.geometry.polygons import distance_outside
from spatial_context.segmentation.structure.patch_geometry import PatchGeometry
from spatial_context.segmentation.structure.planes import LEVEL, Plane

HEIGHTS = (0.75, 1.1)  # m above the floor.
SMALLEST_FRONT, SHORTEST_FRONT = 0.4, 0.9  # m^2, m
DEPTH = 0.6  # m, as fitted kitchens are.
RISE = 0.15  # m above the front's upper edge, within which level patches bear it out.
LEAST_SEEN, WELL_SEEN = 0.015, 0.4  # m^2 of those patches; and their share, if it needs no guess.
TOP_THICKNESS = 0.05  # m


def with_worktops(
    level: list[Plane], plumb: list[Plane], layout: PatchGeometry, floor: float
) -> list[Plane]:
    """The level sheets, with each worktop in place of the scraps that lie on it."""
    for front in plumb:
        fitted = front.area > SMALLEST_FRONT and front.length > SHORTEST_FRONT
        if not (fitted and HEIGHTS[0] < front.top - floor < HEIGHTS[1]) or front.leaves_view:
            continue
        worktop = _behind(front, layout)
        if worktop is not None:
            level = [*(sheet for sheet in level if not _is_scrap(sheet, worktop)), worktop]
    return level


def _behind(front: Plane, layout: PatchGeometry) -> Plane | None:
    back = -front.normal[:2] / np.hypot(*front.normal[:2])
    along = np.array([back[1], -back[0]])
    places = (front.outline - front.center[:2]) @ along
    left, right = (front.center[:2] + place * along for place in (places.min(), places.max()))
    outline = np.array([left, right, right + DEPTH * back, left + DEPTH * back])

    rises = layout.centers[:, 2] - front.top
    seen = (layout.normals[:, 2] > LEVEL) & (rises > -TOP_THICKNESS) & (rises < RISE)
    seen &= distance_outside(outline, layout.centers) < 0
    area = front.length * DEPTH
    if not LEAST_SEEN < layout.areas[seen].sum() < WELL_SEEN * area:
        return None
    members = np.flatnonzero(seen & (rises < TOP_THICKNESS))
    height = float(layout.centers[members, 2].max(initial=front.top))
    center = np.append(outline.mean(axis=0), height)
    return Plane(members, center, np.eye(3)[2], area, outline, front.length, height, height, False)


def _is_scrap(sheet: Plane, worktop: Plane) -> bool:
    near = abs(sheet.height - worktop.height) < RISE and sheet.area < WELL_SEEN * worktop.area
    return near and distance_outside(worktop.outline, sheet.center[None])[0] < 0
