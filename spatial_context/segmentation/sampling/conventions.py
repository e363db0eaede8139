"""What the points of an unorganised cloud give away about their frame."""

import numpy as np

from spatial_context.geometry import Floats
from spatial_context.geometry.algorithms.vectors import lengths

ALONG_Z = 0.75  # The mean cosine between a camera's axis and its points is above this.
LEVEL_SHARE = 0.3  # Of the points, that a table's top has.
LEVEL_THICKNESS = 0.01  # m
TABLE_THICKNESS = 0.05  # m
LOWEST_STOREY = 2.0  # m from a map's origin to the floor above it, or to the ceiling below.
SLAB_SHARE = 0.08  # Of the points, that such a floor has.
COVERED_SHARE = 0.7  # Of the points behind that floor, that it would hide from the origin.
SLAB_MARGIN = 0.2  # Of its sides. A few points of a floor stop short of the walls.


def camera_up(probe: Floats) -> Floats | None:
    """The top of the image, if the frame is a camera's: ROS's looks along +z, OpenGL's along -z."""
    ahead = (probe / lengths(probe)[:, None]).mean(axis=0)
    if abs(ahead[2]) < ALONG_Z or lies_beneath_table(probe) or _is_another_storey(probe):
        return None
    return np.array([0.0, -np.sign(ahead[2]), 0.0])


def lies_beneath_table(probe: Floats) -> bool:
    """Whether the origin is under a level plane with things on it, which it cannot have seen."""
    return _is_table(probe[:, 2]) or _is_table(probe[:, 1])


def _is_table(heights: Floats) -> bool:
    if heights.min() < -LEVEL_THICKNESS:
        return False
    above = heights - np.sort(heights)[len(heights) // 4]
    if np.count_nonzero(np.abs(above) < LEVEL_THICKNESS) < LEVEL_SHARE * len(heights):
        return False
    return bool((above > TABLE_THICKNESS).sum() > 4 * (above < -TABLE_THICKNESS).sum())


def _is_another_storey(probe: Floats) -> bool:
    """Whether the points nearest along z are a floor or ceiling, which would hide the rest."""
    depths = np.abs(probe[:, 2])
    nearest = np.sort(depths)[int(SLAB_SHARE / 2 * len(depths))]
    slab = np.abs(depths - nearest) < LEVEL_THICKNESS
    if nearest < LOWEST_STOREY or slab.mean() < SLAB_SHARE:
        return False
    places, behind = probe[:, :2], depths > nearest + TABLE_THICKNESS
    low, high = places[slab].min(axis=0), places[slab].max(axis=0)
    margin = SLAB_MARGIN * (high - low)
    covered = behind & ((places > low - margin) & (places < high + margin)).all(axis=1)
    return bool(covered.sum() > COVERED_SHARE * max(behind.sum(), len(probe) / 2))
