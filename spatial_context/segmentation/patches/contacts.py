"""Where patches meet, and how: what grouping judges a merge by. `CONTACT_CUES` lists it."""

import math
from typing import NamedTuple

import numpy as np

from spatial_context.common.kernels import add_to_row, kernel
from spatial_context.geometry import Floats, Ints, Vector3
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
from spatial_context.segmentation.patches.local_shape import LocalShape
from spatial_context.segmentation.patches.region_growing import Patches
from spatial_context.segmentation.sampling.range_image import BELOW, RIGHT
from spatial_context.segmentation.sampling.samples import NONE, Samples, touch, unsigned

HIGHEST_LEDGE = 3.0  # Tolerances. A higher ledge between two patches counts as this.
DEEPEST_JUMP = 1.0  # m. A deeper jump counts as this.
RESUMED_ALIGNMENT = 0.95  # Cosine between a plane and where it resumes.
RESUMED_DRIFT = 0.04  # Metres that it may be off there, for each metre that it is hidden.
WIDEST_COVER = 60  # Samples that may hide it.


class PatchContacts(NamedTuple):
    """(C, 2) int32 pairs of patches, the lower first, and their (C, len(CONTACT_CUES)) cues."""

    pairs: Ints
    cues: Floats


def find_contacts(
    samples: Samples, shape: LocalShape, patches: Patches, up: Floats
) -> PatchContacts:
    count, links = len(patches.sizes), len(patches.rim) * samples.neighbours.shape[1]
    table = EdgeTable.empty(count, min(links, count**2), len(CONTACT_CUES))
    _add_meetings(samples, shape, patches, as_tuple(up), table)
    if samples.on_grid:
        _add_resumptions(samples, shape, patches, table)
    pairs, cues = table.filled()
    return PatchContacts(pairs.copy(), cues.copy())  # Views would keep the whole table alive.


@kernel
def _add_meetings(
    samples: Samples, shape: LocalShape, patches: Patches, up: Vector3, table: EdgeTable
) -> None:
    """Add up the cues wherever neighbouring samples lie in two patches, a and b."""
    points, spacing, colors = samples.points, samples.spacing, samples.colors
    patch_of, sums = patches.of_sample, table.sums
    for place in range(len(patches.rim)):
        sample = unsigned(patches.rim[place])
        a, point, length = patch_of[sample], at(points, sample), np.float64(spacing[sample])
        for slot in range(samples.neighbours.shape[1]):
            other = samples.neighbours[sample, slot]
            if other == NONE or patch_of[unsigned(other)] <= a:
                continue
            b, step = patch_of[other], minus(at(points, other), point)
            edge, gap = edge_between(table, a, b), math.sqrt(squared(step)) + 1e-9
            color_step = minus(opponent_color(colors, sample), opponent_color(colors, other))
            contrast = math.sqrt(squared(color_step))
            if not touch(step, length):
                in_front = 1.0 if spacing[sample] < spacing[other] else -1.0
                jump = times((math.sqrt(min(gap, DEEPEST_JUMP)), contrast, in_front), length)
                add_to_row(sums, edge, OCCLUDING, (length, *jump))
                continue
            # How each patch lies to the other's plane: its centre's slope, and its edge's height.
            middle = plus(point, times(step, 0.5))
            a_normal, b_normal = at(patches.normals, a), at(patches.normals, b)
            a_rises = dot(b_normal, unit(minus(at(patches.centers, a), middle)))
            b_rises = dot(a_normal, unit(minus(at(patches.centers, b), middle)))
            a_ledge = -dot(step, b_normal) / shape.tolerance[sample]
            b_ledge = dot(step, a_normal) / shape.tolerance[sample]
            turn = minus(at(shape.normals, other), at(shape.normals, sample))
            meeting = (
                length,
                length * max(a_rises, b_rises),  # concavity
                length * min(a_rises, b_rises),  # convexity
                length * math.sqrt(squared(turn)),  # turn
                length * dot(turn, step) / gap,  # curvature
                length * dot(a_normal, b_normal),  # alignment
                length * min(min(abs(a_ledge), abs(b_ledge)), HIGHEST_LEDGE),  # ledge
                gap,
                length * contrast,
                length * -dot(step, up) / gap,  # rise
                length * (a_rises - b_rises),  # lean
                length * min(max(a_ledge - b_ledge, -HIGHEST_LEDGE), HIGHEST_LEDGE),  # relief
            )
            add_to_row(sums, edge, TOUCHING, meeting)


@kernel
def _add_resumptions(
    samples: Samples, shape: LocalShape, patches: Patches, table: EdgeTable
) -> None:
    """Walk along rows and columns past whatever is in front of a patch, to where it resumes."""
    points, spacing, neighbours = samples.points, samples.spacing, samples.neighbours
    patch_of, tolerance = patches.of_sample, shape.tolerance
    for sample in patches.rim:
        a, point = patch_of[sample], at(points, sample)
        normal = at(patches.normals, a)
        for slot in (RIGHT, BELOW):
            far, covered = neighbours[sample, slot], 0
            while far != NONE and covered < WIDEST_COVER:
                slack = tolerance[sample] + RESUMED_DRIFT * covered * spacing[sample]
                if dot(minus(at(points, far), point), normal) <= slack:
                    break
                far, covered = neighbours[unsigned(far), slot], covered + 1
            if far == NONE or patch_of[far] == a or patch_of[far] == NONE:
                continue
            b, step = patch_of[far], minus(at(points, far), point)
            hidden = math.sqrt(squared(step))
            off = max(abs(dot(step, normal)), abs(dot(step, at(patches.normals, b))))
            if (
                hidden > 3 * spacing[sample]
                and dot(normal, at(patches.normals, b)) > RESUMED_ALIGNMENT
                and off < tolerance[sample] + RESUMED_DRIFT * hidden
            ):
                edge = edge_between(table, min(a, b), max(a, b))
                table.sums[edge, RESUMED] += spacing[sample]
                table.sums[edge, RESUMED + 1] += spacing[sample] * hidden
