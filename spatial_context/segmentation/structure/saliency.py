"""How much each patch looks like a part of an object: Eq. 1-5 of Shin et al."""

from dataclasses import dataclass

import numpy as np

from spatial_context.geometry.arrays import Floats
from spatial_context.geometry.vectors import lengths
from spatial_context.segmentation.sampling.patches import Patches
from spatial_context.segmentation.sampling.samples import NONE, LocalShape, Samples
from spatial_context.segmentation.structure.patch_geometry import PatchGeometry

BINS = 20  # N in Eq. 4 and 5.
STANDING_OUT = 2.5  # Tolerances from the background, at which local saliency is full.


@dataclass(frozen=True, eq=False)
class Saliency:
    """The adapted measures of P patches, each from 0 to 1.

    Attributes:
        local: How far the patch stands out from walls and supports.
        global_: Eq. 2. It is 0 without a viewpoint.
        blend: Of the two, by their entropies.
    """

    local: Floats
    global_: Floats
    blend: Floats


def adapted_saliency(patches: Patches, geometry: PatchGeometry, clearance: Floats) -> Saliency:
    """``clearance`` is how many metres each patch lies from the nearest wall or support."""
    local = (clearance / (STANDING_OUT * patches.tolerance)).clip(0, 1)
    if geometry.viewpoint is None:
        return Saliency(local, np.zeros_like(local), local)
    global_ = _global_saliency(geometry.centers, geometry.viewpoint)
    weight = _local_weight(local, global_, patches.sizes)
    return Saliency(local, global_, weight * local + (1 - weight) * global_)


def published_saliency(samples: Samples, shape: LocalShape, patches: Patches) -> Floats:
    """The paper's, with sizes in standard deviations, since it gives their penalty no scale."""
    inside = patches.of_sample != NONE
    protrusion = shape.protrusion[inside]
    local = _normalised(protrusion - protrusion.min())  # Eq. 1, whose sum may be negative.
    global_ = _global_saliency(samples.points[inside], samples.viewpoint)
    weight = _local_weight(local, global_, None)
    blend = weight * local + (1 - weight) * global_
    means = np.bincount(patches.of_sample[inside], blend) / patches.sizes
    sizes = (patches.sizes - patches.sizes.mean()) / max(patches.sizes.std(), 1)
    return np.exp(-(sizes**2)) * means  # Eq. 3


def _global_saliency(points: Floats, viewpoint: Floats | None) -> Floats:
    """Eq. 2: distance from the farthest point. Without a viewpoint, the middle stands in."""
    sensor = points.mean(axis=0) if viewpoint is None else viewpoint
    return _normalised(lengths(points - points[lengths(points - sensor).argmax()]))


def _local_weight(local: Floats, global_: Floats, counts: Floats | None) -> float:
    """The kind of saliency with the lower entropy says more, and so weighs more."""
    local_entropy, global_entropy = _entropy(local, counts), _entropy(global_, counts)
    total = local_entropy + global_entropy
    return global_entropy / total if total else 0.5


def _entropy(saliency: Floats, counts: Floats | None) -> float:
    """Eq. 4 and 5, over a histogram."""
    histogram = np.bincount(np.minimum(saliency * BINS, BINS - 1).astype(np.intp), counts)
    shares = histogram[histogram > 0] / histogram.sum()
    return float(-shares @ np.log(shares))


def _normalised(values: Floats) -> Floats:
    return values / (values.max() or 1.0)
