"""The samples that parts keep. They travel in a message, and a large plane needs few."""

import numpy as np

from spatial_context.geometry import Ints
from spatial_context.kernels import kernel
from spatial_context.segmentation.sampling.patches import Patches
from spatial_context.segmentation.sampling.samples import NONE

KEPT_PER_ROOT = 6  # Of a patch's n samples, this many times the root of n are kept.


def thin(patches: Patches) -> tuple[Ints, Ints]:
    """The kept samples, patch after patch, and where each patch's begin."""
    counts = np.minimum(patches.sizes, (KEPT_PER_ROOT * np.sqrt(patches.sizes)).astype(np.int64))
    starts = np.append(0, counts.cumsum()).astype(np.int32)
    kept = np.empty(starts[-1], np.int32)
    _keep_evenly(
        patches.of_sample, patches.sizes, counts, starts[:-1].copy(), patches.sizes // 2, kept
    )
    return kept, starts


@kernel
def _keep_evenly(
    patch_of: Ints, sizes: Ints, counts: Ints, places: Ints, credit: Ints, kept: Ints
) -> None:
    """Bresenham's way to take ``counts`` of ``sizes`` items."""
    for sample in range(len(patch_of)):
        patch = patch_of[sample]
        if patch != NONE:
            credit[patch] += counts[patch]
            if credit[patch] >= sizes[patch]:
                kept[places[patch]] = sample
                credit[patch] -= sizes[patch]
                places[patch] += 1
