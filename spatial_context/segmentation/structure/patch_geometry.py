"""Where the patches lie in the upright frame."""

from typing import NamedTuple

import numpy as np

from spatial_context.geometry import Bools, Floats
from spatial_context.geometry.algorithms.extents import Extents
from spatial_context.geometry.algorithms.vectors import lengths, take_transformed
from spatial_context.geometry.rigid import rigid, transformed
from spatial_context.segmentation.patches.region_growing import Patches
from spatial_context.segmentation.sampling.samples import TOP_OR_BOTTOM, Samples

MOST_GRAZING = 0.2  # Cosine. Caps the area that one sample is taken to cover.
EDGE_ON = 0.16  # Cosine. A small patch that faces the sensor less is a veil.
LARGEST_VEIL = 60  # Samples.
VEIL_LEVEL = 0.95  # Cosine. A far table's top is seen edge-on too, but is level.


class PatchGeometry(NamedTuple):
    """P patches in the upright frame.

    Attributes:
        to_upright: 4x4 matrix from the samples' coordinates to that frame.
        centers, normals: (P, 3).
        areas: (P,) square metres.
        truncated: (P,) whether the patch reaches the edge of the view.
        cut_above: (P,) whether that edge is the view's top or bottom, and cuts its upper half.
        facing: (P,) cosine between the normal and the way to the sensor; 0 without one.
        veil: (P,) whether the patch is only mixed pixels, strung out behind an edge.
        has_viewpoint: The scan was seen from one place, which is then ``viewpoint``.
    """

    to_upright: Floats
    centers: Floats
    normals: Floats
    extents: Extents
    areas: Floats
    truncated: Bools
    cut_above: Bools
    facing: Floats
    veil: Bools
    has_viewpoint: bool
    viewpoint: Floats


def measure_patches(samples: Samples, patches: Patches, sensor_pose: Floats) -> PatchGeometry:
    to_upright, count = sensor_pose @ rigid(translation=samples.origin), len(patches.sizes)
    centers = transformed(to_upright, patches.centers)
    normals = patches.normals @ to_upright[:3, :3].T
    rim = take_transformed(to_upright, samples.points, patches.rim, np.empty((len(patches.rim), 3)))
    patch_of_rim, border = patches.of_sample.take(patches.rim), samples.border.take(patches.rim)

    truncated, cut_above, veil = np.zeros((3, count), np.bool_)
    truncated[patch_of_rim[border != 0]] = True
    cut = np.flatnonzero(border == TOP_OR_BOTTOM)
    cut_above[patch_of_rim[cut][rim[cut, 2] > centers[patch_of_rim[cut], 2]]] = True

    areas, facing = patches.sizes * patches.spacing**2, np.zeros(count)
    if samples.has_viewpoint:
        to_sensor = samples.viewpoint - patches.centers
        facing = np.einsum("ij,ij->i", to_sensor, patches.normals) / lengths(to_sensor)
        areas /= np.maximum(facing, MOST_GRAZING)
        veil = (facing < EDGE_ON) & (patches.sizes < LARGEST_VEIL) & (normals[:, 2] < VEIL_LEVEL)
    return PatchGeometry(
        to_upright=to_upright,
        centers=centers,
        normals=normals,
        extents=Extents.of(rim, patch_of_rim, count),
        areas=areas,
        truncated=truncated,
        cut_above=cut_above,
        facing=facing,
        veil=veil,
        has_viewpoint=samples.has_viewpoint,
        viewpoint=transformed(to_upright, samples.viewpoint),
    )
