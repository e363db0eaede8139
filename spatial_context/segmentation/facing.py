"""Which side of each patch is the outside, in a cloud that has no viewpoint to tell."""

from dataclasses import replace

import numpy as np

from spatial_context.geometry.arrays import Floats
from spatial_context.segmentation.patches import Patches
from spatial_context.segmentation.returns import lengths
from spatial_context.segmentation.samples import NONE, Relief, Samples

LEVEL = 0.9  # Cosine between a normal and up.
LOWEST_CEILING = 2.1  # m above the lowest large level patch.
LARGE = 0.5  # m^2. Walls are, and face the middle of the scene.


def faced_outward(
    samples: Samples, relief: Relief, patches: Patches, up: Floats
) -> tuple[Relief, Patches]:
    """Level patches face up, and the sides of things away from the patches that adjoin them."""
    if not len(patches):
        return relief, patches
    rises, heights = patches.normals @ up, patches.centers @ up
    level, large = np.abs(rises) > LEVEL, patches.sizes * patches.spacing**2 > LARGE

    rim = patches.rim.repeat(samples.neighbours.shape[1])
    others = np.append(patches.of_sample, NONE)[samples.neighbours[patches.rim].ravel()]
    owners = patches.of_sample[rim]
    beneath = level[others] & (heights[others] < heights[owners])
    telling = (others != NONE) & (others != owners) & ~beneath & ~large[others]
    rim, owners, others = rim[telling], owners[telling], others[telling]
    inward = patches.centers[others] - samples.points[rim]
    votes = -(inward * patches.normals[owners]).sum(axis=1) / (lengths(inward) + 1e-9)

    to_middle = ((patches.centers.mean(axis=0) - patches.centers) * patches.normals).sum(axis=1)
    outward = np.where(large, 0, np.bincount(owners, votes, len(patches))) + 1e-3 * to_middle
    ground = heights[level & large].min(initial=np.inf)
    outward[level] = np.where(heights > ground + LOWEST_CEILING, -rises, rises)[level]

    normals = patches.normals * np.where(outward < 0, -1, 1)[:, None]
    agree = (relief.normals * normals[patches.of_sample]).sum(axis=1, keepdims=True) >= 0
    return replace(relief, normals=np.where(agree, relief.normals, -relief.normals)), replace(
        patches, normals=normals
    )
