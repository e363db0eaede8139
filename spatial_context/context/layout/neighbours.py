"""The nearest neighbours of each box, which are its context."""

import math

import numpy as np

from spatial_context.common.kernels import kernel
from spatial_context.geometry import Floats, Ints

# This bounds the work in crowded scenes.
MOST_NEIGHBOURS = 20


@kernel
def nearest_neighbours(spheres: Floats, starts: Ints, most: int) -> Ints:
    """(N, most) for each box, the nearest others of its run, nearest first; -1 pads the rows.

    Args:
        spheres: (N, 4) centres, and radii from which gaps are measured.
        starts: Run r has the rows ``starts[r]:starts[r + 1]``.
    """
    neighbours, gaps = np.full((len(spheres), most), -1), np.empty(most)
    for run in range(len(starts) - 1):
        for box in range(starts[run], starts[run + 1]):
            gaps[:] = math.inf
            for other in range(starts[run], starts[run + 1]):
                squares = 0.0
                for axis in range(3):
                    squares += (spheres[box, axis] - spheres[other, axis]) ** 2
                gap, slot = math.sqrt(squares) - spheres[other, 3], most - 1
                if other == box or gap >= gaps[slot]:
                    continue
                while slot > 0 and gaps[slot - 1] > gap:
                    gaps[slot], neighbours[box, slot] = gaps[slot - 1], neighbours[box, slot - 1]
                    slot -= 1
                gaps[slot], neighbours[box, slot] = gap, other
    return neighbours


def nearest_in_scene(rows: Floats, starts: Ints) -> Ints:
    """`nearest_neighbours` of `box_rows`, by the gap to a sphere of each one's mean half side."""
    spheres = np.column_stack([rows[:, :3], rows[:, 3:6].sum(axis=1) / 6])
    return nearest_neighbours(np.ascontiguousarray(spheres), starts, MOST_NEIGHBOURS)


def nearest_on_surface(layout: Floats, starts: Ints, most: int = MOST_NEIGHBOURS) -> Ints:
    """`nearest_neighbours` as seen from above, heeding neither height nor size."""
    points = np.column_stack([layout[:, :2], np.zeros((len(layout), 2))])
    return nearest_neighbours(np.ascontiguousarray(points), starts, most)


def neighbour_pairs(neighbours: Ints) -> tuple[Ints, Ints]:
    """`nearest_neighbours` as landmarks, and the trajectors whose neighbours they are."""
    linked = np.flatnonzero(neighbours >= 0)
    return neighbours.ravel()[linked], linked // neighbours.shape[1]
