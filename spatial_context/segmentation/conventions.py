"""What the points of an unorganised cloud give away about their frame."""

import numpy as np

from spatial_context.geometry.arrays import Floats
from spatial_context.geometry.vectors import lengths

ALONG_Z = 0.75  # The mean cosine between a camera's axis and its points is above this.
LEVEL_SHARE = 0.3  # Of the points, that a table's top has.
LEVEL_THICKNESS = 0.01  # m
TABLE_THICKNESS = 0.05  # m


def camera_up(probe: Floats) -> Floats | None:
    """The top of the image, if the frame is a camera's: ROS's looks along +z, OpenGL's along -z."""
    ahead = (probe / lengths(probe)[:, None]).mean(axis=0)
    if abs(ahead[2]) < ALONG_Z or lies_beneath_table(probe):
        return None
    return np.array([0.0, -np.sign(ahead[2]), 0.0])


def lies_beneath_table(probe: Floats) -> bool:
    """Whether the origin is under a level plane with things on it, which it cannot have seen."""
    z = np.sort(probe[:, 2])
    heights = z - z[len(z) // 4]
    level = np.count_nonzero(np.abs(heights) < LEVEL_THICKNESS)
    if z[0] < -LEVEL_THICKNESS or level < LEVEL_SHARE * len(z):
        return False
    return bool((heights > TABLE_THICKNESS).sum() > 4 * (heights < -TABLE_THICKNESS).sum())
