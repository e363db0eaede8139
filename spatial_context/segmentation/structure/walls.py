"""How each patch lies to the vertical planes: the cues that tell walls from what stands at them."""

import math
from dataclasses import dataclass

import numpy as np

from spatial_context.geometry import Floats, Ints
from spatial_context.geometry.algorithms.extents import COMPASS, WAYS
from spatial_context.geometry.algorithms.vectors import at, dot, minus, plus, times, unit
from spatial_context.kernels import kernel
from spatial_context.segmentation.sampling.patches import Patches
from spatial_context.segmentation.structure.patch_geometry import PatchGeometry
from spatial_context.segmentation.structure.planes import HIDDEN_WALL, vertical_plane_of

FAR = 1.5  # m. What lies farther before or behind a plane has nothing to do with it.
LARGE = 0.4  # m^2
RECESS = 0.15  # m. Windows and doors lie this far behind their wall.
TALLEST_FURNITURE = 2.15  # m


@dataclass(frozen=True, eq=False)
class WallCues:
    """For each of P patches. The first four describe its own vertical plane, or are 0.

    Attributes:
        behind: The area that lies behind the plane, over the sum of that and its own.
        clearance: Metres in front of the nearest large plane other than its own, up to `FAR`.
        wall_clearance: The same of the planes that bound the room, its own included.
    """

    area: Floats
    length: Floats
    top: Floats
    behind: Floats
    clearance: Floats
    wall_clearance: Floats


def wall_cues(patches: Patches, geometry: PatchGeometry, ground: float) -> WallCues:
    plane_of = vertical_plane_of(patches, geometry)
    members = np.argsort(plane_of, kind="stable")
    starts = np.append(np.flatnonzero(np.diff(plane_of[members], prepend=-1)), len(members))
    cues = np.zeros((6, len(patches)))
    cues[4:] = FAR
    _measure_planes(
        members, starts, plane_of, geometry.centers, geometry.normals, geometry.areas,
        geometry.extents.reaches, geometry.extents.tops, ground,
        geometry.viewpoint is not None, cues,
    )  # fmt: skip
    return WallCues(*cues)


@kernel
def _measure_planes(
    members: Ints,
    starts: Ints,
    plane_of: Ints,
    centers: Floats,
    normals: Floats,
    areas: Floats,
    reaches: Floats,
    tops: Floats,
    ground: float,
    oriented: bool,
    cues: Floats,
) -> None:
    near, ahead = np.empty(len(areas), np.int64), np.empty(len(areas))
    for number in range(len(starts) - 1):
        own = members[starts[number] : starts[number + 1]]
        center = normal = (0.0, 0.0, 0.0)
        area, top = 0.0, -np.inf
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

        count, behind = 0, 0.0
        for patch in range(len(areas)):
            along = centers[patch, 0] * COMPASS[way, 0] + centers[patch, 1] * COMPASS[way, 1]
            offset = dot(minus(at(centers, patch), center), normal)
            if abs(offset) < FAR and -left - HIDDEN_WALL < along < right + HIDDEN_WALL:
                near[count], ahead[count], count = patch, offset, count + 1
                behind += areas[patch] * (offset < -RECESS)
        for patch in own:
            cues[0, patch], cues[1, patch] = area, left + right
            cues[2, patch], cues[3, patch] = top - ground, behind / (behind + area)
        if area < LARGE:
            continue
        bounds_room = top - ground > TALLEST_FURNITURE or behind < area / 4
        for place in range(count):
            patch, offset = near[place], ahead[place] if oriented else abs(ahead[place])
            is_own = plane_of[patch] == plane_of[own[0]]
            if offset > -RECESS and not is_own and centers[patch, 2] < top + HIDDEN_WALL:
                cues[4, patch] = min(cues[4, patch], offset)
            if offset > -RECESS and bounds_room:
                cues[5, patch] = min(cues[5, patch], 0.0 if is_own else offset)
