"""A robot's two visits to one room, with drift in its poses and changes between the visits."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from spatial_context.geometry import LabelledScan
from spatial_context.geometry.rigid import rigid, rotation_about_z
from spatial_context.simulation.furnishing import furniture
from spatial_context.simulation.furnishing.desk_things import carton
from spatial_context.simulation.furnishing.desks import lay_desk
from spatial_context.simulation.furnishing.rooms import EmptyRoom
from spatial_context.simulation.raycasting.world import World
from spatial_context.simulation.scenarios import driving_setup, layout_random
from spatial_context.simulation.sensors.camera import Camera
from spatial_context.simulation.sensors.setups import Motion, ScanSetup, stamp_at

DRIFT, DRIFT_YAW = 0.2, math.radians(5)  # m and radians: the most that a pose is off.
RATE = 2.0  # Scans a second.
DAY = 86_400  # Seconds between two visits.


def lounge_scans(seed: int, visit: int, count: int, sensor: Camera) -> Iterator[LabelledScan]:
    """A short drive past a few things. By the second visit, a chair has moved and a box is gone."""
    random = layout_random(seed, 0)
    room, desk = EmptyRoom(random, 0, 6.0, 6.0), furniture.table(random, 1.6, 0.8).placed(1.3, 2.5)
    chair, box = furniture.four_legged_chair(random), carton(random, scale=3.5)
    things = [desk, *lay_desk(random, desk), furniture.couch(random).placed(-1.2, 2.4)]
    things.append(furniture.waste_bin(random).placed(2.5, 2.5))
    if visit == 0:
        things += [chair.placed(1.2, 1.4, yaw=0.4), box.placed(0.1, 0.9, yaw=0.3)]
    else:
        things.append(chair.placed(-1.1, 1.0, yaw=-0.5))
    world = World("lounge", things, (), room.building, room.lamp)
    for index, x in enumerate(np.linspace(-1.3, 1.5, count)):
        motion = Motion(x, -0.9 + 0.2 * x, math.pi / 2 - 0.15 * x)
        setup = driving_setup(world, motion, seed, index)
        yield drifted(sensor.scan(setup), setup, visit, error=visit * 0.5, way=1j)


def drifted(
    scan: LabelledScan, setup: ScanSetup, visit: int, error: float, way: complex
) -> LabelledScan:
    """The scan with its pose off by the share ``error`` of the drift, toward x + iy = ``way``."""
    turn, shift = rotation_about_z(error * DRIFT_YAW), error * DRIFT * way
    x, y = setup.motion.x, setup.motion.y
    slip = rigid(turn, (x + shift.real, y + shift.imag, 0) - turn @ (x, y, 0))
    stamp = stamp_at(visit * DAY + setup.index / RATE)
    cloud = replace(scan.cloud, pose=slip @ scan.cloud.pose, stamp=stamp, frame="map")
    return replace(scan, name=f"visit{visit + 1}-{setup.index:04d}", cloud=cloud)
