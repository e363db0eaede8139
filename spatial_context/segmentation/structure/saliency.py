"""How much each patch looks like a part of an object: Eq. 1-5 of Shin et al."""

import math
from typing import NamedTuple

import numpy as np

from spatial_context.common.kernels import kernel
from spatial_context.geometry import Floats, Ints, Vector3
from spatial_context.geometry.algorithms.vectors import as_tuple, at, minus, squared
from spatial_context.segmentation.patches.local_shape import LocalShape
from spatial_context.segmentation.patches.region_growing import Patches
from spatial_context.segmentation.sampling.samples import NONE, Samples
from spatial_context.segmentation.structure.patch_geometry import PatchGeometry
from spatial_context.segmentation.structure.supports import SupportMap
from spatial_context.segmentation.structure.walls import WallCues

BINS = 20  # N in Eq. 4 and 5.
STANDING_OUT = 2.5  # Tolerances from the background, at which local saliency is full.


class Saliency(NamedTuple):
    """The adapted measures of P patches, each from 0 to 1.

    Attributes:
        local: How far the patch stands out from walls and supports.
        global_: Eq. 2. It is 0 without a viewpoint.
        blend: Of the two, by their entropies.
    """

    local: Floats
    global_: Floats
    blend: Floats


def adapted_saliency(
    patches: Patches, geometry: PatchGeometry, support_map: SupportMap, walls: WallCues
) -> Saliency:
    clearance = np.minimum(support_map.height, walls.wall_clearance)
    local = (clearance / (STANDING_OUT * patches.tolerance)).clip(0, 1)
    if not geometry.has_viewpoint:
        return Saliency(local, np.zeros_like(local), local)
    global_ = _global_saliency(geometry.centers, as_tuple(geometry.viewpoint))
    return Saliency(local, global_, _blend(local, global_, patches.sizes))


def published_saliency(samples: Samples, shape: LocalShape, patches: Patches) -> Floats:
    """The paper's, with sizes in standard deviations, since it gives their penalty no scale."""
    inside = patches.of_sample != NONE
    protrusion = shape.protrusion[inside].astype(np.float64)
    local = (protrusion - protrusion.min()) / (np.ptp(protrusion) or 1)  # Eq. 1 may be negative.
    points = samples.points[inside].astype(np.float64)
    sensor = samples.viewpoint if samples.has_viewpoint else points.mean(axis=0)
    global_ = _global_saliency(points, as_tuple(sensor))
    blend = _blend(local, global_, np.ones(len(points), np.int64))
    means = np.bincount(patches.of_sample[inside], blend) / patches.sizes
    sizes = (patches.sizes - patches.sizes.mean()) / max(patches.sizes.std(), 1)
    return np.exp(-(sizes**2)) * means  # Eq. 3


def _blend(local: Floats, global_: Floats, counts: Ints) -> Floats:
    """The kind of saliency with the lower entropy says more, and so weighs more."""
    local_entropy, global_entropy = _entropy(local, counts), _entropy(global_, counts)
    total = local_entropy + global_entropy
    weight = global_entropy / total if total > 1e-9 else 0.5
    return weight * local + (1 - weight) * global_


@kernel
def _global_saliency(points: Floats, sensor: Vector3) -> Floats:
    """Eq. 2: distance from the farthest point."""
    farthest, saliency, most = sensor, np.empty(len(points)), 1e-9
    for index in range(len(points)):
        if squared(minus(at(points, index), sensor)) > squared(minus(farthest, sensor)):
            farthest = at(points, index)
    for index in range(len(points)):
        saliency[index] = math.sqrt(squared(minus(at(points, index), farthest)))
        most = max(most, saliency[index])
    return saliency / most


@kernel
def _entropy(saliency: Floats, counts: Ints) -> float:
    """Eq. 4 and 5, over a histogram."""
    shares, total, entropy = np.zeros(BINS), counts.sum(), 0.0
    for index in range(len(saliency)):
        shares[int(min(saliency[index] * BINS, BINS - 1))] += counts[index] / total
    for share in shares:
        entropy -= share * math.log(share) if share else 0.0
    return entropy
