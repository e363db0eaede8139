"""Where patches meet, and how: what grouping judges a merge by. `CONTACT_CUES` lists it."""

import math

from spatial_context.geometry import Bytes, Floats, Ints, Vector3
from spatial_context.geometry.algorithms.adjacency import EdgeTable, edge_between
from spatial_context.geometry.algorithms.opponent_colors import opponent_color
from spatial_context.geometry.algorithms.vectors import (
    as_tuple,
    at,
    dot,
    minus,
    plus,
    squared,
    times,
    unit,
)
from spatial_context.geometry.parts import CONTACT_CUES, OCCLUDING, RESUMED, TOUCHING
from spatial_context.kernels import add_to_row, kernel
from spatial_context.segmentation.sampling.patches import Patches
from spatial_context.segmentation.sampling.range_image import BELOW, RIGHT
from spatial_context.segmentation.sampling.samples import NONE, LocalShape, Samples, touch

HIGHEST_LEDGE = 3.0  # Tolerances. A higher one says no more.
DEEPEST_JUMP = 1.0  # m. Likewise.
RESUMED_ALIGNMENT = 0.95  # Cosine.
RESUMED_DRIFT = 0.04  # Off the plane, for each metre that it is hidden.
WIDEST_COVER = 60  # Samples.


def find_contacts(
    samples: Samples, shape: LocalShape, patches: Patches, colors: Bytes, up: Floats
) -> tuple[Ints, Floats]:
    """(C, 2) int32 pairs of patches, the lower first, and their (C, len(CONTACT_CUES)) cues."""
    links = len(patches.rim) * samples.neighbours.shape[1]
    table = EdgeTable.empty(len(patches), min(links, len(patches) ** 2), len(CONTACT_CUES))
    _add_meetings(
        samples.points, shape.normals, samples.spacing, shape.tolerance, colors, samples.neighbours,
        patches.rim, patches.of_sample, patches.centers, patches.normals, as_tuple(up), table,
    )  # fmt: skip
    if samples.on_grid:
        _add_resumptions(
            samples.points, samples.spacing, shape.tolerance, samples.neighbours,
            patches.rim, patches.of_sample, patches.normals, table,
        )  # fmt: skip
    ends, cues = table.filled()
    return ends.copy(), cues.copy()  # Or whoever keeps the parts keeps the whole table.


@kernel
def _add_meetings(
    points: Floats,
    normals: Floats,
    spacing: Floats,
    tolerance: Floats,
    colors: Bytes,
    neighbours: Ints,
    rim: Ints,
    patch_of: Ints,
    centers: Floats,
    patch_normals: Floats,
    up: Vector3,
    table: EdgeTable,
) -> None:
    sums = table.sums
    for sample in rim:
        a, point, length = patch_of[sample], at(points, sample), 1.0 * spacing[sample]
        for slot in range(neighbours.shape[1]):
            other = neighbours[sample, slot]
            if other == NONE or patch_of[other] <= a:
                continue
            b, step = patch_of[other], minus(at(points, other), point)
            edge, gap = edge_between(table, a, b), math.sqrt(squared(step)) + 1e-9
            contrast = math.sqrt(
                squared(minus(opponent_color(colors, sample), opponent_color(colors, other)))
            )
            if not touch(step, length):
                in_front = 1.0 if spacing[sample] < spacing[other] else -1.0
                jump = times((math.sqrt(min(gap, DEEPEST_JUMP)), contrast, in_front), length)
                add_to_row(sums, edge, OCCLUDING, (length, jump[0], jump[1], jump[2]))
                continue
            middle = plus(point, times(step, 0.5))
            a_rises = dot(at(patch_normals, b), unit(minus(at(centers, a), middle)))
            b_rises = dot(at(patch_normals, a), unit(minus(at(centers, b), middle)))
            a_ledge = -dot(step, at(patch_normals, b)) / tolerance[sample]
            b_ledge = dot(step, at(patch_normals, a)) / tolerance[sample]
            turn = minus(at(normals, other), at(normals, sample))
            meeting = (
                length,
                length * max(a_rises, b_rises),
                length * min(a_rises, b_rises),
                length * math.sqrt(squared(turn)),
                length * dot(turn, step) / gap,
                length * dot(at(patch_normals, a), at(patch_normals, b)),
                length * min(min(abs(a_ledge), abs(b_ledge)), HIGHEST_LEDGE),
                gap,
                length * contrast,
                length * -dot(step, up) / gap,
                length * (a_rises - b_rises),
                length * min(max(a_ledge - b_ledge, -HIGHEST_LEDGE), HIGHEST_LEDGE),
            )
            add_to_row(sums, edge, TOUCHING, meeting)


@kernel
def _add_resumptions(
    points: Floats,
    spacing: Floats,
    tolerance: Floats,
    neighbours: Ints,
    rim: Ints,
    patch_of: Ints,
    patch_normals: Floats,
    table: EdgeTable,
) -> None:
    """Walk along rows and columns past whatever is in front of a patch, to where it resumes."""
    for sample in rim:
        a, point = patch_of[sample], at(points, sample)
        normal = at(patch_normals, a)
        for slot in (RIGHT, BELOW):
            far, covered = neighbours[sample, slot], 0
            while far != NONE and covered < WIDEST_COVER:
                slack = tolerance[sample] + RESUMED_DRIFT * covered * spacing[sample]
                if dot(minus(at(points, far), point), normal) <= slack:
                    break
                far, covered = neighbours[far, slot], covered + 1
            if far == NONE or patch_of[far] == a or patch_of[far] == NONE:
                continue
            b, step = patch_of[far], minus(at(points, far), point)
            hidden = math.sqrt(squared(step))
            off = max(abs(dot(step, normal)), abs(dot(step, at(patch_normals, b))))
            if (
                hidden > 3 * spacing[sample]
                and dot(normal, at(patch_normals, b)) > RESUMED_ALIGNMENT
                and off < tolerance[sample] + RESUMED_DRIFT * hidden
            ):
                edge = edge_between(table, min(a, b), max(a, b))
                table.sums[edge, RESUMED] += spacing[sample]
                table.sums[edge, RESUMED + 1] += spacing[sample] * hidden
