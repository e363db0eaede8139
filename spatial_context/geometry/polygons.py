"""Convex outlines, as (N, 2) corners counter-clockwise."""

import math

import numpy as np

from spatial_context.geometry.arrays import Floats
from spatial_context.kernels import kernel


def distance_outside(outline: Floats, points: Floats) -> Floats:
    """How far each of the (M, 2 or more) points lies beyond the outline; negative inside."""
    distances = np.empty(len(points))
    _beyond_edges(
        np.array(outline, np.float64), np.array(points[:, :2], np.float64, order="C"), distances
    )
    return distances


@kernel
def _beyond_edges(outline: Floats, points: Floats, distances: Floats) -> None:
    for index in range(len(points)):
        nearest, inside = np.inf, len(outline) > 2
        for corner in range(len(outline)):
            start_x, start_y = outline[corner - 1, 0], outline[corner - 1, 1]
            edge_x, edge_y = outline[corner, 0] - start_x, outline[corner, 1] - start_y
            x, y = points[index, 0] - start_x, points[index, 1] - start_y
            along = min(max((x * edge_x + y * edge_y) / (edge_x**2 + edge_y**2 + 1e-18), 0.0), 1.0)
            nearest = min(nearest, (x - along * edge_x) ** 2 + (y - along * edge_y) ** 2)
            inside &= edge_x * y >= edge_y * x
        distances[index] = -math.sqrt(nearest) if inside else math.sqrt(nearest)
