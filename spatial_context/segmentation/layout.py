"""Where the patches lie in the upright frame."""

from dataclasses import dataclass

import numpy as np

from spatial_context.geometry.arrays import Bools, Floats, Ints
from spatial_context.geometry.transforms import transformed
from spatial_context.geometry.vectors import at
from spatial_context.kernels import kernel
from spatial_context.segmentation.patches import Patches
from spatial_context.segmentation.returns import lengths
from spatial_context.segmentation.samples import NONE, Samples

_ANGLES = np.linspace(0, 2 * np.pi, 16, endpoint=False)
COMPASS = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])
MOST_GRAZING = 0.15  # Cosine. Caps the area that one sample is taken to cover.


@dataclass(frozen=True, eq=False)
class Layout:
    """P patches in the upright frame.

    Attributes:
        centers: (P, 3).
        normals: (P, 3).
        corners: (P, 16, 2) each patch's farthest point in each direction of `COMPASS`.
        bottoms: (P,).
        tops: (P,).
        areas: (P,) square metres.
        at_border: (P,) whether the patch reaches the edge of the view.
        viewpoint: Where the sensor was, if anywhere.
    """

    centers: Floats
    normals: Floats
    corners: Floats
    bottoms: Floats
    tops: Floats
    areas: Floats
    at_border: Bools
    viewpoint: Floats | None


def lay_out(samples: Samples, patches: Patches, to_upright: Floats) -> Layout:
    rim = patches.rim
    corners = np.zeros((len(patches), len(COMPASS), 2))
    reaches = np.full((len(patches), len(COMPASS) + 2), -np.inf)
    points = transformed(to_upright, samples.points.take(rim, axis=0))
    _find_extremes(points, patches.of_sample.take(rim), COMPASS, reaches, corners)

    at_border = np.zeros(len(patches) + 1, np.bool_)
    at_border[patches.of_sample[samples.at_border]] = True
    areas, viewpoint = patches.sizes * patches.spacing**2, None
    if samples.viewpoint is not None:
        sights = samples.viewpoint - patches.centers
        facing = np.einsum("ij,ij->i", sights, patches.normals) / lengths(sights)
        areas /= np.maximum(facing, MOST_GRAZING)
        viewpoint = transformed(to_upright, samples.viewpoint)
    return Layout(
        transformed(to_upright, patches.centers), patches.normals @ to_upright[:3, :3].T, corners,
        -reaches[:, -2], reaches[:, -1], areas, at_border[:NONE], viewpoint,
    )  # fmt: skip


def outline_of(corners: Floats) -> Floats:
    """The convex outline, counter-clockwise, around the corners of some patches."""
    points = corners.reshape(-1, 2)
    extremes = (COMPASS @ points.T).argmax(axis=1)
    outline = points[extremes]
    distinct = (outline != outline[np.arange(-1, len(outline) - 1)]).any(axis=1)
    return outline[distinct] if distinct.any() else outline[:1]


@kernel
def _find_extremes(
    points: Floats, patch_of: Ints, compass: Floats, reaches: Floats, corners: Floats
) -> None:
    for index in range(len(points)):
        patch = patch_of[index]
        x, y, z = at(points, index)
        for direction in range(len(compass)):
            reach = x * compass[direction, 0] + y * compass[direction, 1]
            if reach > reaches[patch, direction]:
                reaches[patch, direction] = reach
                corners[patch, direction, 0], corners[patch, direction, 1] = x, y
        reaches[patch, -2] = max(reaches[patch, -2], -z)
        reaches[patch, -1] = max(reaches[patch, -1], z)
