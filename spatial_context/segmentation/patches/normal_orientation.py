"""Which side of each patch is the outside, in a cloud that has no viewpoint to tell."""

import numpy as np

from spatial_context.geometry import Bools, Floats
from spatial_context.geometry.algorithms.vectors import lengths
from spatial_context.segmentation.patches.local_shape import LocalShape
from spatial_context.segmentation.patches.region_growing import Patches
from spatial_context.segmentation.sampling.samples import NONE, Samples

SLOPING = 0.35  # Cosine with up. A patch that is more level faces up, as scans are from above.
LOWEST_CEILING = 2.1  # m above the lowest large level patch.
LARGE = 0.5  # m^2. A larger side is taken for a wall, and faces the middle of the scene.
ONE_SIDED = 0.35  # Length of the sides' mean normal, above which they were seen from one side.


def faced_outward(
    samples: Samples, shape: LocalShape, patches: Patches, up: Floats
) -> tuple[LocalShape, Patches]:
    """Tops face up, and the sides of things away from the patches that adjoin them."""
    rises, heights = patches.normals @ up, patches.centers @ up
    sloping, large = np.abs(rises) > SLOPING, patches.sizes * patches.spacing**2 > LARGE
    to_middle = ((patches.centers.mean(axis=0) - patches.centers) * patches.normals).sum(axis=1)
    outward = _away_from_neighbours(samples, patches, sloping, heights, large) + 1e-3 * to_middle

    # If most sides face one way, the scan was taken from there, and the others face it too.
    sides = patches.sizes * ~(sloping | large)
    usual = (sides * np.sign(outward)) @ patches.normals / max(sides.sum(), 1)
    if usual @ usual > ONE_SIDED**2:
        outward = np.where(large, outward, 0.3 * outward + patches.normals @ usual)
    # What is level or sloping faces up, unless it is high enough to be a ceiling.
    ground = heights[sloping & large].min(initial=np.inf)
    outward[sloping] = np.where(heights > ground + LOWEST_CEILING, -rises, rises)[sloping]

    normals = patches.normals * np.where(outward < 0, -1, 1)[:, None]
    of_patch = normals.astype(np.float32).take(patches.of_sample, axis=0)
    signs = np.copysign(np.float32(1), np.einsum("ij,ij->i", shape.normals, of_patch))
    return shape._replace(normals=shape.normals * signs[:, None]), patches._replace(normals=normals)


def _away_from_neighbours(
    samples: Samples, patches: Patches, sloping: Bools, heights: Floats, large: Bools
) -> Floats:
    """From -1 to 1: how far each normal points away from the patches along its rim.

    The surface that a side stands on lies both before and behind it, and so does not count.
    """
    rim = patches.rim[~(sloping | large)[patches.of_sample[patches.rim]]]
    others = np.append(patches.of_sample, NONE)[samples.neighbours[rim].ravel()]
    rim = rim.repeat(samples.neighbours.shape[1])
    owners = patches.of_sample[rim]
    beneath = sloping[others] & (heights[others] < heights[owners])
    voting = (others != NONE) & (others != owners) & ~beneath & ~large[others]
    rim, owners, others = rim[voting], owners[voting], others[voting]
    inward = patches.centers[others] - samples.points[rim]
    votes = -np.einsum("ij,ij->i", inward, patches.normals[owners]) / (lengths(inward) + 1e-9)
    return np.bincount(owners, votes, len(large)) / (np.bincount(owners, None, len(large)) + 1)
