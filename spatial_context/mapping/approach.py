"""A pose on free floor from which to look at a thing, or reach for it."""

import math

import numpy as np

from spatial_context.common.kernels import kernel
from spatial_context.geometry import Box, Floats, Ints
from spatial_context.mapping.fusion.surfels import BACKGROUND
from spatial_context.mapping.submap import Submap

ROBOT_RADIUS = 0.35  # m, of a SCITOS and a hand's breadth.
_CELL, _FARTHEST, _BEST_DISTANCE = 0.1, 2.0, 0.6  # m. The distances are from the box.
# Metres above the floor: where obstacles begin, where what is no thing is a wall, and the robot.
_SILL, _WALL, _HEADROOM = 0.15, 1.1, 1.8
_FLOOR, _OBSTACLE, _WALLED = 1, 2, 4  # The bits of a cell of the occupancy grid.


def approach_pose(
    submap: Submap, box: Box, robot: Floats | None = None, radius: float = ROBOT_RADIUS
) -> tuple[float, float, float] | None:
    """x, y and a heading toward the box; None if no floor that was seen near it has room.

    Of poses that are as good, the one nearest the ``robot`` is taken.
    """
    if submap.floor is None:
        return None
    corners = box.footprint()
    low, high = corners.min(axis=0) - _FARTHEST - radius, corners.max(axis=0) + _FARTHEST + radius
    table, rows = submap.surfels.table, submap.surfels.near(low, high)
    grid = np.zeros(((high - low) / _CELL).astype(int) + 1, np.uint8)
    _mark(grid, table, rows, low, submap.floor)
    center = np.subtract(box.center[:2], low)
    robot = center if robot is None else robot[:2] - low
    x, y = _best_cell(grid, center, np.array(box.size[:2]) / 2, box.yaw, robot, radius)
    if x < 0:
        return None
    return float(low[0] + x), float(low[1] + y), math.atan2(center[1] - y, center[0] - x)


@kernel
def _mark(grid: Floats, table: Floats, rows: Ints, low: Floats, floor: float) -> None:
    for row in rows:
        surfel = table[row]
        i, j = (surfel.point[0] - low[0]) / _CELL, (surfel.point[1] - low[1]) / _CELL
        height = surfel.point[2] - floor
        if 1 <= i < grid.shape[0] - 1 and 1 <= j < grid.shape[1] - 1 and height < _HEADROOM:
            if abs(height) < _SILL:  # The floor's surfels are further apart than cells.
                for a in range(int(i) - 1, int(i) + 2):
                    for b in range(int(j) - 1, int(j) + 2):
                        grid[a, b] |= _FLOOR
            else:
                wall = height > _WALL and surfel.owner == BACKGROUND
                grid[int(i), int(j)] |= _OBSTACLE | _WALLED * wall


@kernel
def _best_cell(
    grid: Floats, center: Floats, half: Floats, yaw: float, robot: Floats, radius: float
) -> tuple[float, float]:
    """Its centre, in metres from the grid's corner; negative if no cell will do."""
    cos, sin, reach = math.cos(yaw), math.sin(yaw), math.ceil(radius / _CELL) + 1
    best, least = (-1.0, -1.0), np.inf
    for i in range(reach, grid.shape[0] - reach):
        for j in range(reach, grid.shape[1] - reach):
            if grid[i, j] != _FLOOR:
                continue
            x, y = (i + 0.5) * _CELL, (j + 0.5) * _CELL
            along = cos * (x - center[0]) + sin * (y - center[1])
            across = cos * (y - center[1]) - sin * (x - center[0])
            along -= min(max(along, -half[0]), half[0])
            across -= min(max(across, -half[1]), half[1])
            gap = math.hypot(along, across)
            cost = abs(gap - _BEST_DISTANCE) + 0.1 * math.hypot(x - center[0], y - center[1])
            cost += 0.05 * math.hypot(x - robot[0], y - robot[1])
            if cost < least and radius < gap < _FARTHEST and _has_room(grid, i, j, radius):
                dx, dy = (sin * across - cos * along) / gap, (-sin * along - cos * across) / gap
                if not _meets_a_wall(grid, x, y, dx, dy, gap):
                    best, least = (x, y), cost
    return best


@kernel
def _meets_a_wall(grid: Floats, x: float, y: float, dx: float, dy: float, length: float) -> bool:
    for half_cells in range(int(2 * length / _CELL) - 2):
        step = half_cells * _CELL / 2
        if grid[int((x + step * dx) / _CELL), int((y + step * dy) / _CELL)] & _WALLED:
            return True
    return False


@kernel
def _has_room(grid: Floats, i: int, j: int, radius: float) -> bool:
    """No obstacle is under the robot, and most of that floor was seen."""
    reach, seen, cells = math.ceil(radius / _CELL) + 1, 0, 0
    for a in range(-reach, reach + 1):
        for b in range(-reach, reach + 1):
            if math.hypot(a, b) * _CELL < radius + 0.7 * _CELL:
                if grid[i + a, j + b] & _OBSTACLE:
                    return False
                seen, cells = seen + (grid[i + a, j + b] == _FLOOR), cells + 1
    return seen > 0.7 * cells
