"""Sheets: patches that continue one another's plane, also behind whatever hides a part of it."""

import math
from dataclasses import dataclass

import numpy as np

from spatial_context.geometry.arrays import Bools, Floats, Ints
from spatial_context.geometry.extents import COMPASS, WAYS, gap_between, widths
from spatial_context.geometry.vectors import at, dot, minus
from spatial_context.kernels import kernel
from spatial_context.segmentation.sampling.patches import Patches
from spatial_context.segmentation.sampling.samples import NONE
from spatial_context.segmentation.structure.patch_geometry import PatchGeometry

LEVEL = math.cos(math.radians(10))
PLUMB = math.sin(math.radians(12))
SMALLEST = 0.04  # m^2 in view.
SMALLEST_SEED = 0.02  # m^2
ALIGNED = math.cos(math.radians(20))
WALL_THICKNESS = {"desk": 1.8, "room": 3.0}  # Tolerances. A monitor may be flat on the wall.
HIDDEN_WALL = 0.6  # m of a wall that things may hide.
WARP = 0.015  # Depth cameras bend planes by about this much for each metre.


@dataclass(frozen=True, eq=False)
class Plane:
    """``center`` and ``normal`` are those of its largest patch.

    It ``leaves_view`` if the edge of the view cuts its top fifth, so that it may go on upward.
    """

    members: Ints
    center: Floats
    normal: Floats
    area: float
    outline: Floats
    length: float
    bottom: float
    top: float
    leaves_view: bool

    @property
    def height(self) -> float:
        return float(self.center[2])

    def ahead(self, points: Floats) -> Floats:
        """How far each of the (N, 3) points lies in front of the plane."""
        return (points - self.center) @ self.normal


def horizontal_planes(patches: Patches, layout: PatchGeometry) -> list[Plane]:
    """Thin, so that a keyboard is not taken for the table."""
    return _find_sheets(patches, layout, layout.normals[:, 2] > LEVEL, gap=0.35, thickness=1.3)


def vertical_planes(patches: Patches, layout: PatchGeometry, preset: str) -> list[Plane]:
    """Thicker, since walls are far away and have things pinned to them."""
    plumb = np.abs(layout.normals[:, 2]) < PLUMB
    return _find_sheets(patches, layout, plumb, gap=HIDDEN_WALL, thickness=WALL_THICKNESS[preset])


def _find_sheets(
    patches: Patches, layout: PatchGeometry, facing: Bools, *, gap: float, thickness: float
) -> list[Plane]:
    """Find the sheets that are not too small, largest patch first.

    Args:
        facing: Which patches may begin one.
        gap: Patches that are more metres apart are not joined. Small ones, which are often
            coplanar by chance, must be closer.
        thickness: How many tolerances a patch may lie off the plane.
    """
    seeds = np.flatnonzero((facing & (layout.areas > SMALLEST_SEED))[: patches.flat])
    if not len(seeds):
        return []
    seeds = seeds[np.argsort(-patches.sizes[seeds], kind="stable")]
    extents = layout.extents
    gaps = np.minimum(gap, 2 * np.sqrt(layout.areas) + 3 * patches.spacing)
    drift = WARP + thickness / 3 * patches.tolerance / np.sqrt(layout.areas)
    sheet_of = np.full(len(patches), NONE)
    _join_coplanar(
        layout.centers, layout.normals, thickness * patches.tolerance, drift, extents.reaches,
        extents.bottoms, extents.tops, seeds, gaps, np.empty_like(sheet_of), sheet_of,
    )  # fmt: skip
    areas = np.bincount(sheet_of + 1, layout.areas, len(patches) + 1)[1:]
    return [
        _sheet(layout, seed, np.flatnonzero(sheet_of == seed), areas[seed])
        for seed in seeds[areas[seeds] >= SMALLEST]
    ]


def _sheet(layout: PatchGeometry, seed: int, members: Ints, area: float) -> Plane:
    extents = layout.extents
    outline, length = extents.outline(members), widths(extents.reaches[members].max(axis=0)).max()
    bottom, top = extents.bottoms[members].min(), extents.tops[members].max()
    cut = bool(layout.cut_at[members].max() > 0.8 * top + 0.2 * bottom)
    center, normal = layout.centers[seed], layout.normals[seed]
    return Plane(members, center, normal, area, outline, length, bottom, top, cut)


@kernel
def _join_coplanar(
    centers: Floats,
    normals: Floats,
    thickness: Floats,
    drift: Floats,
    reaches: Floats,
    bottoms: Floats,
    tops: Floats,
    seeds: Ints,
    gaps: Floats,
    queue: Ints,
    sheet_of: Ints,
) -> None:
    """Name each sheet by its seed. The queue holds its members, then those that yet may be.

    Beyond the seed's own extent its plane is less sure, by ``drift`` for each metre.
    """
    for seed in seeds:
        if sheet_of[seed] != NONE:
            continue
        sheet_of[seed], queue[0], coplanar = seed, seed, 1
        center, normal = at(centers, seed), at(normals, seed)
        for patch in range(len(centers)):
            if sheet_of[patch] != NONE or abs(dot(at(normals, patch), normal)) < ALIGNED:
                continue
            point, beyond = at(centers, patch), 0.0
            for way in range(WAYS):
                reach = point[0] * COMPASS[way, 0] + point[1] * COMPASS[way, 1]
                beyond = max(beyond, reach - reaches[seed, way])
            beyond = max(beyond, point[2] - tops[seed], bottoms[seed] - point[2])
            if abs(dot(minus(point, center), normal)) < thickness[patch] + drift[seed] * beyond:
                queue[coplanar], coplanar = patch, coplanar + 1
        done, size = 0, 1
        while done < size:
            member, done = queue[done], done + 1
            for place in range(size, coplanar):
                patch = queue[place]
                gap = min(gaps[patch], gaps[member])
                above = max(bottoms[patch] - tops[member], bottoms[member] - tops[patch])
                if above < gap and gap_between(reaches, patch, member) < gap:
                    sheet_of[patch] = seed
                    queue[place], queue[size], size = queue[size], patch, size + 1
