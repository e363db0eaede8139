"""Where parts meet, and whether each meeting looks like the inside of one object.

Every link between samples of two parts casts a vote from -1 to 1.
"""

import math

import numpy as np

from spatial_context.geometry.arrays import Floats, Ints, Vector3
from spatial_context.geometry.vectors import at, dot, minus, plus, squared, times, unit
from spatial_context.kernels import kernel
from spatial_context.segmentation.patches import Patches
from spatial_context.segmentation.samples import NONE, Relief, Samples

K = np.array([0.22, 4, 2.0, 1.5, 3.5, 0.25, 8, 0.75, 1.2, 0.95, 0.5, 6, 1.0, 0.2, 0.05])


def find_contacts(
    samples: Samples, relief: Relief, patches: Patches, part_of_patch: Ints, preset: str
) -> tuple[Ints, Floats]:
    """(C, 2) pairs of parts, and for each the sum of the votes of the links between them."""
    rim = patches.rim[part_of_patch[patches.of_sample[patches.rim]] != NONE]
    pairs = np.empty(2 * len(rim) * samples.neighbours.shape[1], np.int64)
    votes = np.empty(len(pairs))
    count = _vote(
        samples.points, relief.normals, samples.spacing, relief.tolerance, samples.neighbours, rim,
        patches.of_sample, patches.centers, patches.normals, part_of_patch, preset == "room", samples.on_grid, pairs, votes, K
    )  # fmt: skip
    distinct, contact_of_link = np.unique(pairs[:count], return_inverse=True)
    contacts = np.column_stack(np.divmod(distinct, len(patches))).astype(np.int32)
    return contacts, np.bincount(contact_of_link, votes[:count]).astype(np.float32)


@kernel
def _vote(points, normals, spacing, tolerance, neighbours, rim, patch_of, centers, patch_normals, part_of_patch, furniture, grid, pairs, votes, K):
    count = 0
    for sample in rim:
        a = patch_of[sample]
        for slot in range(neighbours.shape[1]):
            other = neighbours[sample, slot]
            if other == NONE or patch_of[other] == a:
                continue
            normal_a, point = at(patch_normals, a), at(points, sample)
            if grid and slot % 2 == 1:
                far, hops = other, 0
                while far != NONE and dot(minus(at(points, far), point), normal_a) > K[8] * tolerance[sample] + K[14] * hops * spacing[sample] and hops < 60:
                    far, hops = neighbours[far, slot], hops + 1
                if far != NONE and patch_of[far] != a and part_of_patch[patch_of[far]] != NONE:
                    b = patch_of[far]
                    step = minus(at(points, far), point)
                    normal_b = at(patch_normals, b)
                    if squared(step) > (3 * spacing[sample]) ** 2 and dot(normal_a, normal_b) > K[9] and max(abs(dot(step, normal_a)), abs(dot(step, normal_b))) < K[8] * tolerance[sample] + K[14] * math.sqrt(squared(step)) and (hops > 0 or squared(step) < 0.01):
                        pairs[count] = part_of_patch[min(a, b)] * len(centers) + part_of_patch[max(a, b)]
                        votes[count] = K[10]
                        count += 1
                        continue
            b = patch_of[other]
            if b < a or part_of_patch[b] == NONE:
                continue
            step = minus(at(points, other), point)
            gap = math.sqrt(squared(step)) / spacing[sample]
            if gap > K[11]:
                continue
            middle = plus(point, times(step, 0.5))
            normal_b = at(patch_normals, b)
            into_a, into_b = unit(minus(at(centers, a), middle)), unit(minus(at(centers, b), middle))
            concavity = max(dot(normal_a, into_b), dot(normal_b, into_a))
            ledge = min(abs(dot(step, normal_a)), abs(dot(step, normal_b))) / tolerance[sample]
            turn = math.sqrt(squared(minus(at(normals, sample), at(normals, other))))
            smooth = min((K[5] - turn) * K[6], (dot(normal_a, normal_b) - K[7]) * 10)
            vote = min(max((K[0] - concavity) * K[1], smooth), K[2] - K[3] * ledge, K[4] - gap)
            pairs[count] = part_of_patch[a] * len(centers) + part_of_patch[b]
            votes[count] = max(min(vote, 1.0), -K[12] if gap < K[4] else -K[13])
            count += 1
    return count
