"""The grid of an unorganised cloud that is one view from its origin.

Sorting its points by direction gives back what a list of points has lost: spacing that
follows range, what hides what, and where the view ends.
"""

import math

import numpy as np

from spatial_context.common.kernels import kernel
from spatial_context.geometry import Floats, Ints
from spatial_context.geometry.algorithms.vectors import (
    ZERO,
    as_tuple,
    at,
    cross,
    dot,
    lengths,
    put,
    squared,
    unit,
)
from spatial_context.segmentation.sampling.conventions import camera_up, lies_beneath_table
from spatial_context.segmentation.sampling.range_image import (
    POOLING_DEPTH,
    RangeImage,
    finest_angle,
)
from spatial_context.segmentation.sampling.returns import Returns, is_return
from spatial_context.segmentation.sampling.samples import NONE

FEWEST_POINTS = 2000
WIDEST_VIEW = math.cos(math.radians(105))  # From the mean direction.
FINEST_ANGLE = 0.007  # Radians: four pixels of a 640x480 camera.
POINTS_PER_CELL = 1.3  # This leaves many cells empty, and links step over them.
MOST_HIDDEN = 0.12  # Share of points behind others. One view has them only along edges.
MOST_UNEVEN = 0.75  # Interquartile range over median of the points in a direction.
CURVED_MARGIN = 0.2  # The edges of a view come out curved, by up to this share of a side.
COARSE_CELLS = 16  # Along the longer side of the view, for judging how densely the beams fall.
# The grid's axis and cells change in steps, so that a few points more or fewer leave it as it is.
AXIS_STEP, ANGLE_STEP = 0.5, 2**0.25


def projected_grid(returns: Returns) -> RangeImage | None:
    """None if the points do not look as if they were all seen from the origin."""
    if len(returns.points) < FEWEST_POINTS or lies_beneath_table(returns.probe):
        return None
    likely_up = camera_up(returns.probe)
    if likely_up is None:
        likely_up = np.eye(3)[2]
    directions = returns.probe / lengths(returns.probe)[:, None]
    ahead = np.round(np.array(unit(as_tuple(directions.sum(axis=0)))) / AXIS_STEP)
    axes = _view_axes(ahead, likely_up)
    all_ahead = (directions @ axes[2]).min() > WIDEST_VIEW
    places = _stereographic(returns, axes) if all_ahead else _equirectangular(returns)

    low, high = np.reshape(_bounds(places), (2, 2))
    angle = _cell_angle(places, low, high)
    if angle is None:
        return None
    coarser = max(angle, finest_angle(returns.probe), FINEST_ANGLE) / FINEST_ANGLE
    angle = FINEST_ANGLE * ANGLE_STEP ** round(math.log(coarser, ANGLE_STEP))
    low = np.floor(low / angle) * angle
    columns, rows = ((high - low) / angle).astype(int) + 1

    cell_of_point, nearest = _z_buffer(places, low, angle, rows, columns)
    sums, source, hidden = _pool_nearest(returns.points, places, cell_of_point, nearest, angle)
    if hidden > MOST_HIDDEN * sums[:, 3].sum():
        return None
    means = sums[:-1, :3] / np.maximum(sums[:-1, 3:], 1)
    source = source[:-1].reshape(rows, columns)
    return RangeImage(means, source, cell_of_point, angle, CURVED_MARGIN, np.zeros(3), likely_up)


def _view_axes(ahead: Floats, likely_up: Floats) -> Floats:
    """Rows: across, up and ahead."""
    across = cross(as_tuple(likely_up), as_tuple(ahead))
    if not any(across):
        return np.eye(3)
    across, forward = unit(across), unit(as_tuple(ahead))
    return np.array([across, cross(forward, across), forward])


def _cell_angle(places: Floats, low: Floats, high: Floats) -> float | None:
    """From how densely the beams fall. None if unevenly, as when seen from elsewhere."""
    side = (high - low).max() / COARSE_CELLS
    if not side > 0:
        return None
    counts = _coarse_counts(places, low[0], low[1], side)
    counts = np.sort(counts[counts > 0])
    lower, typical, upper = counts[np.array([1, 2, 3]) * len(counts) // 4]
    if upper - lower > MOST_UNEVEN * typical:
        return None
    return side * math.sqrt(POINTS_PER_CELL / typical)


@kernel
def _stereographic(returns: Returns, axes: Floats) -> Floats:
    """(N, 3) places: each point's u and v in the view, and its range; zeros for no return."""
    across, up, ahead = at(axes, 0), at(axes, 1), at(axes, 2)
    places = np.empty((len(returns.points), 3), np.float32)
    for index in range(len(places)):
        point = at(returns.points, index)
        distance, depth = math.sqrt(squared(point)), dot(point, ahead)
        scale = 2 / (distance + depth)
        place = dot(point, across) * scale, dot(point, up) * scale, distance
        in_view = is_return(point, returns.reach) and depth > -0.5 * distance
        put(places, index, place if in_view else ZERO)
    return places


@kernel
def _equirectangular(returns: Returns) -> Floats:
    """Places by bearing and elevation, for a scanner that turns all the way round z."""
    places = np.empty((len(returns.points), 3), np.float32)
    for index in range(len(places)):
        point = at(returns.points, index)
        distance = math.sqrt(squared(point))
        place = math.atan2(point[1], point[0]), math.asin(point[2] / distance), distance
        put(places, index, place if is_return(point, returns.reach) else ZERO)
    return places


@kernel
def _bounds(places: Floats) -> tuple[float, float, float, float]:
    low_u = low_v = high_u = high_v = 0.0
    for index in range(len(places)):
        u, v, _ = at(places, index)
        low_u, low_v, high_u, high_v = min(low_u, u), min(low_v, v), max(high_u, u), max(high_v, v)
    return low_u, low_v, high_u, high_v


@kernel
def _coarse_counts(places: Floats, low_u: float, low_v: float, side: float) -> Ints:
    counts = np.zeros((COARSE_CELLS + 1, COARSE_CELLS + 1), np.int64)
    for index in range(len(places)):
        u, v, distance = at(places, index)
        counts[int((u - low_u) / side), int((v - low_v) / side)] += distance > 0
    return counts


@kernel
def _z_buffer(
    places: Floats, low: Floats, angle: float, rows: int, columns: int
) -> tuple[Ints, Floats]:
    """Each point's cell, and the least range in each cell. The last entry is for cell `NONE`."""
    cell_of, low_u, low_v = np.empty(len(places), np.int32), low[0], low[1]
    nearest = np.full(rows * columns + 1, np.inf, np.float32)
    for index in range(len(places)):
        u, v, distance = at(places, index)
        cell = int((v - low_v) / angle) * columns + int((u - low_u) / angle) if distance else NONE
        cell_of[index] = cell
        nearest[cell] = min(nearest[cell], distance)
    return cell_of, nearest


@kernel
def _pool_nearest(
    points: Floats, places: Floats, cell_of: Ints, nearest: Floats, angle: float
) -> tuple[Floats, Ints, int]:
    """Each cell's sum and count of its nearest surface; its nearest point; how many are hidden."""
    sums, source = np.zeros((len(nearest), 4), np.float32), np.full(len(nearest), NONE, np.int32)
    hidden = 0
    for index in range(len(points)):
        cell = cell_of[index]
        behind = places[index, 2] / nearest[cell] - 1
        if behind < 1.5 * POOLING_DEPTH * angle:
            for axis in range(3):
                sums[cell, axis] += points[index, axis]
            sums[cell, 3] += 1
            # With an `if` here, which is hard to predict, the loop takes three times as long.
            source[cell] += (index - source[cell]) * (behind == 0)
        hidden += behind > 5 * POOLING_DEPTH * angle
    return sums, source, hidden
