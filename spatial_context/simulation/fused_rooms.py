"""A whole office as a mapping run leaves it: scans from many places, in one cloud."""

import numpy as np

from spatial_context.errors import InputError
from spatial_context.geometry import Cloud, Floats, LabelledScan
from spatial_context.simulation.furnishing.offices import Office
from spatial_context.simulation.scenarios import ROBOT_RADIUS, layout_random

STATIONS = 24
MOST_POINTS = 50_000_000
RANGE_NOISE, REGISTRATION_ERROR = 0.003, 0.002


def fused_room(seed: int = 0, points: int = 1_000_000) -> LabelledScan:
    """So many coloured, unorganised points, with z up and the origin on the floor."""
    if not STATIONS <= points <= MOST_POINTS:
        raise InputError(f"a fused room has {STATIONS} to {MOST_POINTS:,} points, not {points:,}")
    layout, noise = layout_random(seed, 0), layout_random(seed, 1)
    office = Office(layout, 0)
    world, floor = office.world, office.room.floor
    positions, colors = np.empty((points, 3), np.float32), np.empty((points, 3), np.uint8)
    truth = np.empty(points, np.int32)
    bounds = np.linspace(0, points, STATIONS + 1).astype(int)
    for share in map(slice, bounds, bounds[1:]):
        x, y, _ = floor.anywhere(layout)
        while floor.clearance(x, y) < ROBOT_RADIUS:
            x, y, _ = floor.anywhere(layout)
        station = np.array([x, y, layout.uniform(0.8, 1.7)])
        directions = _spiral(share.stop - share.start)
        hits = world.cast(station, directions)
        exact = station + hits.distances[:, None] * directions
        errors = noise.normal(0, RANGE_NOISE, (len(exact), 1)) * directions
        positions[share] = exact + errors + noise.normal(0, REGISTRATION_ERROR, 3)
        colors[share], truth[share] = world.colors(hits, exact), hits.instances
    return world.labelled(f"fused_{world.name}", Cloud(positions, colors), truth, np.eye(4))


def _spiral(count: int) -> Floats:
    """Directions spread evenly over the sphere, in the order that a scanner would take them."""
    z = 1 - (2 * np.arange(count) + 1) / count
    bearing = np.sqrt(np.pi * count) * np.arccos(z)
    across = np.sqrt(1 - z * z)
    return np.column_stack([across * np.cos(bearing), across * np.sin(bearing), z])
