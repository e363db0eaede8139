"""The tightest upright box around points."""

import math

import numpy as np

from spatial_context.common.kernels import kernel
from spatial_context.geometry import Box, Floats

THINNEST = 0.01  # m. A face seen from one side has no depth, but a box must.
COARSE_STEPS = 18
FINE_STEPS = 5
MOST_POINTS = 80


def fit_box(points: Floats, corners: Floats, bottom: float, top: float) -> Box:
    """The box with the smallest footprint; its x axis is the longer.

    Args:
        points: (N, 3) spread over the surface. They choose the yaw.
        corners: (M, 3) among which are the outermost points. They set the size.
    """
    yaw = _best_yaw(points, max(len(points) // MOST_POINTS, 1))
    x_low, x_high, y_low, y_high = _bounds(corners, 1, yaw)
    x, y, cos, sin = (x_low + x_high) / 2, (y_low + y_high) / 2, math.cos(yaw), math.sin(yaw)
    length, width = max(x_high - x_low, THINNEST), max(y_high - y_low, THINNEST)
    if width > length:
        length, width, yaw = width, length, yaw - math.pi / 2
    height = max(top - bottom, THINNEST)
    center = (x * cos - y * sin, x * sin + y * cos, bottom + height / 2)
    return Box(center, (length, width, height), yaw)


@kernel
def _bounds(points: Floats, stride: int, yaw: float) -> tuple[float, float, float, float]:
    cos, sin = math.cos(yaw), math.sin(yaw)
    x_low = y_low = np.inf
    x_high = y_high = -np.inf
    for index in range(0, len(points), stride):
        x = points[index, 0] * cos + points[index, 1] * sin
        y = points[index, 1] * cos - points[index, 0] * sin
        x_low, x_high, y_low, y_high = min(x_low, x), max(x_high, x), min(y_low, y), max(y_high, y)
    return x_low, x_high, y_low, y_high


@kernel
def _looseness(points: Floats, stride: int, yaw: float) -> float:
    """The footprint's area, plus the area between the points and their nearest sides.

    Area alone cannot choose for two faces that meet in an L: the box along the diagonal is
    as small.
    """
    x_low, x_high, y_low, y_high = _bounds(points, stride, yaw)
    cos, sin, slack, count = math.cos(yaw), math.sin(yaw), 0.0, 0
    for index in range(0, len(points), stride):
        x = points[index, 0] * cos + points[index, 1] * sin
        y = points[index, 1] * cos - points[index, 0] * sin
        slack += min(min(x - x_low, x_high - x), min(y - y_low, y_high - y))
        count += 1
    length, width = x_high - x_low, y_high - y_low
    return length * width + 2 * (length + width) * slack / count


@kernel
def _best_yaw(points: Floats, stride: int) -> float:
    """Search a quarter turn in even steps, then halve the step around the best."""
    best, least, step = 0.0, np.inf, math.pi / 2 / COARSE_STEPS
    for trial in range(COARSE_STEPS):
        looseness = _looseness(points, stride, trial * step)
        if looseness < least:
            best, least = trial * step, looseness
    for _ in range(FINE_STEPS):
        step /= 2
        for turn in (-step, step):
            looseness = _looseness(points, stride, best + turn)
            if looseness < least:
                best, least = best + turn, looseness
    return best
