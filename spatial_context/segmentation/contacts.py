"""Where parts meet, and whether each meeting looks like the inside of one object.

Every link between samples of two parts casts a vote from -1 to 1. A contact's affinity is
their sum, so a long crease outweighs a short stretch that happens to look smooth.
"""

import math

import numpy as np

from spatial_context.geometry.arrays import Bools, Floats, Ints, Vector3
from spatial_context.geometry.vectors import at, dot, minus, plus, squared, times, unit
from spatial_context.kernels import kernel
from spatial_context.segmentation.sampling.patches import Patches
from spatial_context.segmentation.sampling.range_image import BELOW, RIGHT
from spatial_context.segmentation.sampling.samples import NONE, TOUCHING, LocalShape, Samples

# Each cue is given as the value at which it is neutral, and the change that makes a full vote.
CONCAVITY = (0.17, 0.25)  # Sine of the angle by which one patch rises above the other's plane.
TURN = (0.25, 0.125)  # Radians between the normals of the two samples.
FOLD = (0.75, 0.1)  # Cosine between the patches. A bowl turns little from one to the next.
LEDGE = (1.33, 0.67)  # Tolerances between the two planes, where they meet.
JUMP_VOTE = -0.2  # Across a jump in depth, which a thing's own edge can also make.
WIDEST_JUMP = 5.0  # Spacings.

RESUMED_VOTE = 0.5  # For a plane that goes on beyond something in front of it.
SURE_COVER = 0.04  # m. The vote falls with a longer hidden stretch, as chance can explain more.
RESUMED_ALIGNMENT = 0.95  # Cosine.
RESUMED_DRIFT = 0.04  # Off the plane, for each metre that it is hidden.
WIDEST_COVER = 60  # Samples.
WIDEST_BLANK = 0.1  # m without returns.


def find_contacts(
    samples: Samples, shape: LocalShape, patches: Patches, part_of_patch: Ints
) -> tuple[Ints, Floats]:
    """(C, 2) int32 pairs of parts, and their (C,) float32 affinities.

    Args:
        part_of_patch: With one more entry at the end, of `NONE`.
    """
    is_part = part_of_patch != NONE
    rim = patches.rim.compress(is_part.take(patches.of_sample.take(patches.rim)))
    partners = np.full((len(rim), samples.neighbours.shape[1]), NONE, np.int32)
    votes = np.zeros(partners.shape)
    _vote_on_meetings(
        samples.points, shape.normals, samples.spacing, shape.tolerance, samples.neighbours,
        rim, patches.of_sample, patches.centers, patches.normals, is_part, partners, votes,
    )  # fmt: skip
    if samples.on_grid:
        _vote_on_resumptions(
            samples.points, samples.spacing, shape.tolerance, samples.neighbours,
            rim, patches.of_sample, patches.normals, is_part, partners, votes,
        )  # fmt: skip
    links = np.flatnonzero(partners != NONE)
    owners = patches.of_sample.take(rim.take(links // partners.shape[1]))
    a, b = (part_of_patch.take(ends).astype(np.int64) for ends in (owners, partners.take(links)))
    keys = np.minimum(a, b) * len(is_part) + np.maximum(a, b)
    distinct, contact_of_link = np.unique(keys, return_inverse=True)
    contacts = np.column_stack(np.divmod(distinct, len(is_part))).astype(np.int32)
    return contacts, np.bincount(contact_of_link, votes.take(links)).astype(np.float32)


@kernel
def _below(value: float, cue: tuple[float, float]) -> float:
    return (cue[0] - value) / cue[1]


@kernel
def _vote(
    step: Vector3,
    into: tuple[Vector3, Vector3],
    normals: tuple[Vector3, Vector3],
    turn: float,
    tolerance: float,
) -> float:
    """Two patches are one surface if they meet convexly or smoothly, and with no ledge."""
    concavity = max(dot(normals[0], into[1]), dot(normals[1], into[0]))
    smooth = min(_below(turn, TURN), -_below(dot(normals[0], normals[1]), FOLD))
    ledge = min(abs(dot(step, normals[0])), abs(dot(step, normals[1]))) / tolerance
    return min(max(_below(concavity, CONCAVITY), smooth), _below(ledge, LEDGE))


@kernel
def _vote_on_meetings(
    points: Floats,
    normals: Floats,
    spacing: Floats,
    tolerance: Floats,
    neighbours: Ints,
    rim: Ints,
    patch_of: Ints,
    centers: Floats,
    patch_normals: Floats,
    is_part: Bools,
    partners: Ints,
    votes: Floats,
) -> None:
    for place in range(len(rim)):
        sample = rim[place]
        a, point = patch_of[sample], at(points, sample)
        for slot in range(neighbours.shape[1]):
            other = neighbours[sample, slot]
            if other == NONE or patch_of[other] <= a or not is_part[patch_of[other]]:
                continue
            b, step = patch_of[other], minus(at(points, other), point)
            gap = math.sqrt(squared(step)) / spacing[sample]
            if gap > WIDEST_JUMP:
                continue
            middle = plus(point, times(step, 0.5))
            into = unit(minus(at(centers, a), middle)), unit(minus(at(centers, b), middle))
            planes = at(patch_normals, a), at(patch_normals, b)
            turn = math.sqrt(squared(minus(at(normals, sample), at(normals, other))))
            vote = min(
                _vote(step, into, planes, turn, 1.0 * tolerance[sample]), TOUCHING - gap, 1.0
            )
            partners[place, slot] = b
            votes[place, slot] = max(vote, -1.0 if gap < TOUCHING else JUMP_VOTE)


@kernel
def _vote_on_resumptions(
    points: Floats,
    spacing: Floats,
    tolerance: Floats,
    neighbours: Ints,
    rim: Ints,
    patch_of: Ints,
    patch_normals: Floats,
    is_part: Bools,
    partners: Ints,
    votes: Floats,
) -> None:
    """Walk along rows and columns past whatever is in front of a patch, to where it resumes."""
    for place in range(len(rim)):
        sample = rim[place]
        a, point = patch_of[sample], at(points, sample)
        normal = at(patch_normals, a)
        for slot in (RIGHT, BELOW):
            far, covered = neighbours[sample, slot], 0
            while far != NONE and covered < WIDEST_COVER:
                slack = tolerance[sample] + RESUMED_DRIFT * covered * spacing[sample]
                if dot(minus(at(points, far), point), normal) <= slack:
                    break
                far, covered = neighbours[far, slot], covered + 1
            if far == NONE or patch_of[far] == a or not is_part[patch_of[far]]:
                continue
            step, far_normal = minus(at(points, far), point), at(patch_normals, patch_of[far])
            hidden = math.sqrt(squared(step))
            off = max(abs(dot(step, normal)), abs(dot(step, far_normal)))
            if (
                hidden > 3 * spacing[sample]
                and (covered > 0 or hidden < WIDEST_BLANK)
                and dot(normal, far_normal) > RESUMED_ALIGNMENT
                and off < tolerance[sample] + RESUMED_DRIFT * hidden
            ):
                partners[place, slot] = patch_of[far]
                votes[place, slot] = RESUMED_VOTE * min(SURE_COVER / hidden, 1.0)
