"""Telling readings from the ways that sensors say "no return"."""

import numpy as np

from spatial_context.geometry.arrays import Bools, Floats


def has_return(points: Floats) -> Bools:
    """Which of the (..., 3) points are finite, and not (0, 0, 0)."""
    size = np.abs(points[..., 0]) + np.abs(points[..., 1]) + np.abs(points[..., 2])
    return (size > 0) & (size < np.inf)
