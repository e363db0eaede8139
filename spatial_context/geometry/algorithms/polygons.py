"""Convex outlines, as (N, 2) corners counter-clockwise."""

import math

import numpy as np

from spatial_context.common.kernels import kernel
from spatial_context.geometry import Floats


def distance_outside(outline: Floats, points: Floats, farthest: float = np.inf) -> Floats:
    """How far each of the (M, 2 or more) points lies beyond the outline; negative inside.

    To save time, a distance above ``farthest`` may be given as infinite. Shapely takes ten times
    as long: 0.34 ms for 500 points, and a frame has several outlines.
    """
    distances = np.full(len(points), np.inf)
    places = np.array(points[:, :2], np.float64, order="C")
    _beyond_edges(np.array(outline, np.float64), places, farthest, distances)
    return distances


@kernel
def _beyond_edges(outline: Floats, points: Floats, farthest: float, distances: Floats) -> None:
    left, right = outline[:, 0].min() - farthest, outline[:, 0].max() + farthest
    front, back = outline[:, 1].min() - farthest, outline[:, 1].max() + farthest
    for index in range(len(points)):
        if not (left <= points[index, 0] <= right and front <= points[index, 1] <= back):
            continue
        nearest, inside = np.inf, len(outline) > 2
        for corner in range(len(outline)):
            start_x, start_y = outline[corner - 1, 0], outline[corner - 1, 1]
            edge_x, edge_y = outline[corner, 0] - start_x, outline[corner, 1] - start_y
            x, y = points[index, 0] - start_x, points[index, 1] - start_y
            along = min(max((x * edge_x + y * edge_y) / (edge_x**2 + edge_y**2 + 1e-18), 0.0), 1.0)
            nearest = min(nearest, (x - along * edge_x) ** 2 + (y - along * edge_y) ** 2)
            inside &= edge_x * y >= edge_y * x
        distances[index] = -math.sqrt(nearest) if inside else math.sqrt(nearest)
