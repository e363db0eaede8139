"""How much each patch looks like a part of an object: Eq. 1-5 of Shin et al."""

import numpy as np

from spatial_context.geometry.arrays import Floats
from spatial_context.geometry.vectors import lengths
from spatial_context.segmentation.sampling.patches import Patches
from spatial_context.segmentation.sampling.samples import NONE, LocalShape, Samples
from spatial_context.segmentation.structure.patch_geometry import PatchGeometry
from spatial_context.segmentation.structure.supports import SupportMap

BINS = 20  # N in Eq. 4 and 5.
# Above this a patch is a part. Adapted, a weak part may still belong to a salient object.
SALIENT = {"adapted": 0.35, "published": 0.5, "none": 0.0}
STANDING_OUT = 2.5  # Tolerances from the background, at which local saliency is full.
LEAST_LOCAL_WEIGHT = 0.75  # So that nearness alone never makes a wall salient.
LARGEST_PART = {"desk": 0.4, "room": 5.0}  # m^2


def published_saliency(samples: Samples, shape: LocalShape, patches: Patches) -> Floats:
    """The paper's, with sizes in standard deviations, since it gives their penalty no scale."""
    if not len(patches):
        return np.empty(0)
    inside = patches.of_sample != NONE
    protrusion = shape.protrusion[inside]
    local = _normalised(protrusion - protrusion.min())  # Eq. 1, whose sum may be negative.
    global_ = _global_saliency(samples.points[inside], samples.viewpoint)
    weight = _local_weight(local, global_, None)
    blend = weight * local + (1 - weight) * global_
    means = np.bincount(patches.of_sample[inside], blend) / patches.sizes
    sizes = (patches.sizes - patches.sizes.mean()) / max(patches.sizes.std(), 1)
    return np.exp(-(sizes**2)) * means  # Eq. 3


def adapted_saliency(
    patches: Patches, layout: PatchGeometry, support_map: SupportMap, clearance: Floats, preset: str
) -> Floats:
    """The same blend, but local saliency is how far a patch stands out from walls and supports.

    Furniture is held against the floor alone, since a table's top is a part of the table.
    """
    if not len(patches):
        return np.empty(0)
    height = support_map.height
    if preset == "room":
        height = layout.centers[:, 2] - (support_map.floor.height if support_map.floor else -np.inf)
    local = (np.minimum(height, clearance) / (STANDING_OUT * patches.tolerance)).clip(0, 1)
    global_ = _global_saliency(layout.centers, layout.viewpoint)
    weight = max(_local_weight(local, global_, patches.sizes), LEAST_LOCAL_WEIGHT)
    oversize = np.log(np.maximum(layout.areas / LARGEST_PART[preset], 1))
    return np.exp(-(oversize**2)) * (weight * local + (1 - weight) * global_)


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
