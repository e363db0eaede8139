"""What the points of an unorganised cloud give away about their frame."""

import math

import numpy as np

from spatial_context.geometry.arrays import Floats
from spatial_context.segmentation.returns import lengths, median

ALONG_Z = 0.85  # Cosine between a camera's axis and the mean direction of its points.
LEVEL_SHARE = 0.3  # Of the points, that a table's top has.
LEVEL_THICKNESS = 0.01  # m


def camera_up(probe: Floats) -> Floats | None:
    """The top of the image, if the frame is a camera's: ROS's looks along +z, OpenGL's along -z."""
    ahead = (probe / lengths(probe)[:, None]).mean(axis=0)
    if (
        abs(ahead[2]) <= ALONG_Z * math.hypot(*ahead)
        or abs(ahead[2]) < 0.7
        or lies_beneath_table(probe)
    ):
        return None
    return np.array([0.0, -np.sign(ahead[2]), 0.0])


def lies_beneath_table(probe: Floats) -> bool:
    """Whether the origin is under a level plane with things on it, which it cannot have seen."""
    heights = probe[:, 2] - median(probe[:, 2][probe[:, 2] <= median(probe[:, 2])])
    below, above = (heights < -LEVEL_THICKNESS).mean(), (heights > LEVEL_THICKNESS).mean()
    return bool(
        probe[:, 2].min() > -LEVEL_THICKNESS
        and below + above < 1 - LEVEL_SHARE
        and above > 4 * below
    )
