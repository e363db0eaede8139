"""Planes: patches that continue one another's plane, also behind whatever hides a part of it."""

import math
from dataclasses import dataclass

import numpy as np

from spatial_context.common.kernels import kernel
from spatial_context.geometry import Bools, Floats, Ints
from spatial_context.geometry.algorithms.extents import COMPASS, WAYS, gap_between, widths
from spatial_context.geometry.algorithms.vectors import at, dot, minus
from spatial_context.segmentation.patches.region_growing import Patches
from spatial_context.segmentation.sampling.samples import NONE
from spatial_context.segmentation.structure.patch_geometry import PatchGeometry

LEVEL = math.cos(math.radians(10))
PLUMB = math.sin(math.radians(12))
SMALLEST = 0.04  # m^2 in view.
SMALLEST_SEED = 0.02  # m^2
ALIGNED = math.cos(math.radians(20))
HIDDEN_WALL = 0.6  # m of a wall that things may hide.
WARP = 0.015  # Depth cameras bend planes by about this much for each metre.
LONGEST_WARP = 4.0  # m over which that adds up.


@dataclass(frozen=True, eq=False)
class Plane:
    """A level plane. ``center`` and ``normal`` are those of the largest of its ``patches``."""

    patches: Ints
    center: Floats
    normal: Floats
    area: float
    outline: Floats
    length: float

    @property
    def height(self) -> float:
        return float(self.center[2])

    def ahead(self, points: Floats) -> Floats:
        """How far each of the (N, 3) points lies in front of the plane."""
        return (points - self.center) @ self.normal


def horizontal_planes(patches: Patches, geometry: PatchGeometry) -> list[Plane]:
    """Those that face up and are not too small. They are thin, so a keyboard is not the table."""
    level = geometry.normals[:, 2] > LEVEL
    plane_of = _plane_of(patches, geometry, level, gap=0.35, thickness=1.3)
    areas = np.bincount(plane_of + 1, geometry.areas)[1:]
    planes, extents = [], geometry.extents
    for seed in np.flatnonzero(areas >= SMALLEST):
        members = np.flatnonzero(plane_of == seed)
        length = widths(extents.reaches[members].max(axis=0)).max()
        center, normal = geometry.centers[seed], geometry.normals[seed]
        planes.append(Plane(members, center, normal, areas[seed], extents.outline(members), length))
    return planes


def vertical_plane_of(patches: Patches, geometry: PatchGeometry) -> Ints:
    """As `_plane_of`. These planes are thicker, since walls are far and have things on them."""
    plumb = np.abs(geometry.normals[:, 2]) < PLUMB
    return _plane_of(patches, geometry, plumb, gap=HIDDEN_WALL, thickness=1.8)


def _plane_of(
    patches: Patches, geometry: PatchGeometry, facing: Bools, *, gap: float, thickness: float
) -> Ints:
    """For each patch, the largest patch of its plane, or `NONE`.

    Args:
        facing: Which patches may begin one.
        gap: Patches that are more metres apart are not joined. Small ones, which are often
            coplanar by chance, must be closer.
        thickness: How many tolerances a patch may lie off the plane.
    """
    seeds = np.flatnonzero((facing & (geometry.areas > SMALLEST_SEED))[: patches.flat])
    seeds = seeds[np.argsort(-patches.sizes[seeds], kind="stable")]
    gaps = np.minimum(gap, 2 * np.sqrt(geometry.areas) + 3 * patches.spacing)
    drift = WARP + thickness / 3 * patches.tolerance / np.sqrt(geometry.areas)
    return _join_coplanar(geometry, seeds, thickness * patches.tolerance, drift, gaps)


@kernel
def _join_coplanar(
    geometry: PatchGeometry, seeds: Ints, thickness: Floats, drift: Floats, gaps: Floats
) -> Ints:
    """Grow a plane from each free seed, over the coplanar patches and across gaps between them.

    Beyond the seed's own extent its plane is less sure, by ``drift`` for each metre.
    """
    centers, normals = geometry.centers, geometry.normals
    reaches, _, bottoms, tops = geometry.extents
    plane_of = np.full(len(centers), NONE)
    queue = np.empty_like(plane_of)  # The plane's patches so far, then the other coplanar ones.
    for seed in seeds:
        if plane_of[seed] != NONE:
            continue
        plane_of[seed], queue[0], coplanar = seed, seed, 1
        center, normal = at(centers, seed), at(normals, seed)
        for patch in range(len(centers)):
            point, beyond = at(centers, patch), 0.0
            excess = abs(dot(minus(point, center), normal)) - thickness[patch]
            if excess > drift[seed] * LONGEST_WARP or plane_of[patch] != NONE:
                continue
            if abs(dot(at(normals, patch), normal)) < ALIGNED:
                continue
            for way in range(WAYS):
                reach = point[0] * COMPASS[way, 0] + point[1] * COMPASS[way, 1]
                beyond = max(beyond, reach - reaches[seed, way])
            beyond = max(beyond, point[2] - tops[seed], bottoms[seed] - point[2])
            if excess < drift[seed] * beyond:
                queue[coplanar], coplanar = patch, coplanar + 1
        done, size = 0, 1
        while done < size:
            member, done = queue[done], done + 1
            for place in range(size, coplanar):
                patch = queue[place]
                gap = min(gaps[patch], gaps[member])
                above = max(bottoms[patch] - tops[member], bottoms[member] - tops[patch])
                if above < gap and gap_between(reaches, patch, member) < gap:
                    plane_of[patch] = seed
                    queue[place], queue[size], size = queue[size], patch, size + 1
    return plane_of
