"""How each patch lies to the vertical planes: the cues that tell walls from what stands at them."""

import math
from typing import NamedTuple

import numpy as np

from spatial_context.common.kernels import kernel
from spatial_context.geometry import Floats, Ints, Support
from spatial_context.geometry.algorithms.extents import COMPASS, WAYS
from spatial_context.geometry.algorithms.vectors import ZERO, at, dot, minus, plus, times, unit
from spatial_context.segmentation.patches.region_growing import Patches
from spatial_context.segmentation.structure.patch_geometry import PatchGeometry
from spatial_context.segmentation.structure.planes import HIDDEN_WALL, vertical_plane_of

FAR = 1.5  # m. What lies farther before or behind a plane has nothing to do with it.
LARGE = 0.4  # m^2. A smaller plane is no background to other patches.
RECESS = 0.15  # m. Windows and doors lie this far behind their wall.
TALLEST_FURNITURE = 2.15  # m


class WallCues(NamedTuple):
    """For each of P patches. The first four describe its own vertical plane, or are 0.

    Attributes:
        plane_top: Metres above the ground.
        plane_behind: The area that lies behind the plane, over the sum of that and its own.
        plane_clearance: Metres in front of the nearest large plane but its own, up to `FAR`.
        wall_clearance: The same of the planes that bound the room, its own included.
    """

    plane_area: Floats
    plane_length: Floats
    plane_top: Floats
    plane_behind: Floats
    plane_clearance: Floats
    wall_clearance: Floats


def find_walls(patches: Patches, geometry: PatchGeometry, floor: Support | None) -> WallCues:
    ground = floor.height if floor else geometry.extents.bottoms.min()
    plane_of = vertical_plane_of(patches, geometry)
    cues = WallCues(*np.zeros((4, len(plane_of))), *np.full((2, len(plane_of)), FAR))
    _measure_planes(geometry, plane_of, ground, cues)
    return cues


@kernel
def _measure_planes(geometry: PatchGeometry, plane_of: Ints, ground: float, cues: WallCues) -> None:
    centers, normals, areas = geometry.centers, geometry.normals, geometry.areas
    reaches, _, _, tops = geometry.extents
    near, ahead = np.empty(len(areas), np.int64), np.empty(len(areas))
    for plane in range(len(plane_of)):
        if plane_of[plane] != plane:  # A plane is known by its largest patch.
            continue
        # The plane is the mean of its patches. It runs along one direction of the compass.
        own: Ints = np.flatnonzero(plane_of == plane)
        center, normal, area, top = ZERO, ZERO, 0.0, -np.inf
        for patch in own:
            side = math.copysign(areas[patch], dot(at(normals, patch), at(normals, own[0])))
            center = plus(center, times(at(centers, patch), areas[patch]))
            normal = plus(normal, times(at(normals, patch), side))
            area, top = area + areas[patch], max(top, tops[patch])
        center, normal = times(center, 1 / area), unit(normal)
        way = round(math.atan2(normal[0], -normal[1]) / math.tau * WAYS) % WAYS
        left = right = -np.inf
        for patch in own:
            right = max(right, reaches[patch, way])
            left = max(left, reaches[patch, (way + WAYS // 2) % WAYS])

        # The patches before and behind it. A wall has little behind it.
        count, behind = 0, 0.0
        for patch in range(len(areas)):
            along = centers[patch, 0] * COMPASS[way, 0] + centers[patch, 1] * COMPASS[way, 1]
            offset = dot(minus(at(centers, patch), center), normal)
            if abs(offset) < FAR and -left - HIDDEN_WALL < along < right + HIDDEN_WALL:
                near[count], ahead[count], count = patch, offset, count + 1
                behind += areas[patch] * (offset < -RECESS)
        for patch in own:
            cues.plane_area[patch], cues.plane_length[patch] = area, left + right
            cues.plane_top[patch], cues.plane_behind[patch] = top - ground, behind / (behind + area)
        if area < LARGE:
            continue

        is_wall = top - ground > TALLEST_FURNITURE or behind < area / 4
        for place in range(count):
            patch, is_own = near[place], plane_of[near[place]] == plane
            offset = ahead[place] if geometry.has_viewpoint else abs(ahead[place])
            if offset > -RECESS and not is_own and centers[patch, 2] < top + HIDDEN_WALL:
                cues.plane_clearance[patch] = min(cues.plane_clearance[patch], offset)
            if offset > -RECESS and is_wall:
                clearance = 0.0 if is_own else offset
                cues.wall_clearance[patch] = min(cues.wall_clearance[patch], clearance)
