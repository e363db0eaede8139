"""Where the patches lie in the upright frame."""

from dataclasses import dataclass

import numpy as np

from spatial_context.geometry import Bools, Floats
from spatial_context.geometry.algorithms.extents import Extents
from spatial_context.geometry.algorithms.vectors import lengths, take_transformed
from spatial_context.geometry.rigid import transformed
from spatial_context.segmentation.sampling.patches import Patches
from spatial_context.segmentation.sampling.samples import TOP_OR_BOTTOM, Samples

MOST_GRAZING = 0.2  # Cosine. Caps the area that one sample is taken to cover.
EDGE_ON = 0.16  # Cosine.
LARGEST_VEIL = 60  # Samples.
VEIL_LEVEL = 0.95  # Cosine. A far table's top is seen edge-on too, but is level.


@dataclass(frozen=True, eq=False)
class PatchGeometry:
    """P patches in the upright frame.

    Attributes:
        centers: (P, 3).
        normals: (P, 3).
        areas: (P,) square metres.
        truncated: (P,) whether the patch reaches the edge of the view.
        cut_above: (P,) whether that edge is the view's top or bottom, and cuts its upper half.
        facing: (P,) cosine between the normal and the way to the sensor; 0 without one.
        veil: (P,) whether the patch is only mixed pixels, strung out behind an edge.
        viewpoint: Where the sensor was, if anywhere.
    """

    centers: Floats
    normals: Floats
    extents: Extents
    areas: Floats
    truncated: Bools
    cut_above: Bools
    facing: Floats
    veil: Bools
    viewpoint: Floats | None


def measure_patches(samples: Samples, patches: Patches, to_upright: Floats) -> PatchGeometry:
    rim_points = np.empty((len(patches.rim), 3))
    take_transformed(to_upright, samples.points, patches.rim, rim_points)
    rim_patches, border = patches.of_sample.take(patches.rim), samples.border.take(patches.rim)
    centers = transformed(to_upright, patches.centers)
    truncated, cut_above = np.zeros((2, len(patches)), np.bool_)
    truncated[rim_patches[border != 0]] = True
    cut = np.flatnonzero(border == TOP_OR_BOTTOM)
    cut_above[rim_patches[cut][rim_points[cut, 2] > centers[rim_patches[cut], 2]]] = True

    areas, viewpoint = patches.sizes * patches.spacing**2, None
    normals, veil = patches.normals @ to_upright[:3, :3].T, np.zeros_like(truncated)
    facing = np.zeros(len(patches))
    if samples.viewpoint is not None:
        sights = samples.viewpoint - patches.centers
        facing = np.einsum("ij,ij->i", sights, patches.normals) / lengths(sights)
        areas /= np.maximum(facing, MOST_GRAZING)
        veil = (facing < EDGE_ON) & (patches.sizes < LARGEST_VEIL) & (normals[:, 2] < VEIL_LEVEL)
        viewpoint = transformed(to_upright, samples.viewpoint)
    return PatchGeometry(
        centers=centers,
        normals=normals,
        extents=Extents.of(rim_points, rim_patches, len(patches)),
        areas=areas,
        truncated=truncated,
        cut_above=cut_above,
        facing=facing,
        veil=veil,
        viewpoint=viewpoint,
    )
