"""Where parts meet, and whether each meeting looks like the inside of one object."""

import math

import numpy as np

from spatial_context.geometry.arrays import Floats, Ints
from spatial_context.geometry.vectors import at, dot, minus, plus, squared, times, unit
from spatial_context.kernels import kernel
from spatial_context.segmentation.patches import Patches
from spatial_context.segmentation.samples import NONE, Relief, Samples

CONCAVE_SLACK = 0.22
STEP_SLACK = 2.0
GAP = 3.5


def find_contacts(
    samples: Samples, relief: Relief, patches: Patches, part_of_patch: Ints, preset: str
) -> tuple[Ints, Floats]:
    """(C, 2) pairs of parts, and for each the sum of the votes of the links between them."""
    rim = patches.rim[part_of_patch[patches.of_sample[patches.rim]] != NONE]
    pairs = np.empty(len(rim) * samples.neighbours.shape[1], np.int64)
    votes = np.empty(len(pairs))
    count = _vote(
        samples.points, relief.normals, samples.spacing, relief.tolerance, samples.neighbours, rim,
        patches.of_sample, patches.centers, patches.normals, part_of_patch, preset == "room", pairs, votes,
    )  # fmt: skip
    distinct, contact_of_link = np.unique(pairs[:count], return_inverse=True)
    contacts = np.column_stack(np.divmod(distinct, len(patches))).astype(np.int32)
    return contacts, np.bincount(contact_of_link, votes[:count]).astype(np.float32)


@kernel
def _vote(
    points: Floats,
    normals: Floats,
    spacing: Floats,
    tolerance: Floats,
    neighbours: Ints,
    rim: Ints,
    patch_of: Ints,
    centers: Floats,
    patch_normals: Floats,
    part_of_patch: Ints,
    furniture: bool,
    pairs: Ints,
    votes: Floats,
) -> int:
    count = 0
    for sample in rim:
        a = patch_of[sample]
        for slot in range(neighbours.shape[1]):
            other = neighbours[sample, slot]
            if other == NONE or patch_of[other] <= a or part_of_patch[patch_of[other]] == NONE:
                continue
            b = patch_of[other]
            step = minus(at(points, other), at(points, sample))
            gap = math.sqrt(squared(step)) / spacing[sample]
            if gap > 2 * GAP:
                continue
            middle = plus(at(points, sample), times(step, 0.5))
            normal_a, normal_b = at(patch_normals, a), at(patch_normals, b)
            into_a, into_b = (
                unit(minus(at(centers, a), middle)),
                unit(minus(at(centers, b), middle)),
            )
            concavity = max(dot(normal_a, into_b), dot(normal_b, into_a))
            ledge = min(abs(dot(step, normal_a)), abs(dot(step, normal_b))) / tolerance[sample]
            vote = min((CONCAVE_SLACK - concavity) * 4, STEP_SLACK - 1.5 * ledge, GAP - gap)
            if furniture:
                vote = GAP - gap
            pairs[count] = part_of_patch[a] * len(centers) + part_of_patch[b]
            votes[count] = max(min(vote, 1.0), -1.0 if gap < GAP else -0.2)
            count += 1
    return count
