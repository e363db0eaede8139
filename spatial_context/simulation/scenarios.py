"""The kinds of scene, each as a seeded sequence of scan setups."""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np
from numpy.random import Generator

from spatial_context.errors import InputError
from spatial_context.simulation.furnishing.desks import LOWEST_SOUGHT, lay_desk
from spatial_context.simulation.furnishing.furniture import table
from spatial_context.simulation.furnishing.materials import pick
from spatial_context.simulation.furnishing.offices import Office
from spatial_context.simulation.furnishing.rooms import EmptyRoom, LevelArea, beside
from spatial_context.simulation.raycasting.solids import Thing
from spatial_context.simulation.raycasting.world import World
from spatial_context.simulation.sensors.setups import Motion, ScanSetup

OFFICES = 4
ROBOT_RADIUS = 0.45
LASER_HEIGHT, LASER_PITCH = 1.1, math.radians(12)
MAST_HEIGHT, MAST_PITCH = 1.45, 0.42
DRIVE_RADIUS, DRIVE_SPEED = 1.45, 0.3


def desk_setups(seed: int, count: int) -> Iterator[ScanSetup]:
    """Each of another desk against a wall, from about where its user would stand."""
    for index in range(count):
        random = layout_random(seed, index)
        room = EmptyRoom(random, index, 5.0, 4.0)
        desk = _desk(random)
        y = room.floor.box.size[1] / 2 - desk.box.size[1] / 2 - random.uniform(0.01, 0.08)
        desk = desk.placed(room.floor.box.center[0], y)
        world = _desk_world(random, f"desk{index + 1}", room, desk)
        bearing, distance = random.uniform(-0.4, 0.4), random.uniform(1.15, 1.4)
        x, y, _ = beside(desk.box, distance * math.sin(bearing), -distance * math.cos(bearing))
        target = (*desk.box.center[:2], desk.box.top + 0.1)
        yield ScanSetup.aimed(world, (x, y, random.uniform(1.35, 1.6)), target, seed, index)


def office_setups(seed: int, count: int) -> Iterator[ScanSetup]:
    """Of four offices in turn, each from free floor toward some piece of furniture."""
    for number, indices in enumerate(np.array_split(np.arange(count), OFFICES)):
        random = layout_random(seed, number)
        office = Office(random, number)
        floor = office.room.floor
        for index in indices.tolist():
            motion = _view_of(random, floor, office.furniture, nearest=1.8, farthest=4.0)
            yield ScanSetup(office.world, motion, LASER_HEIGHT, 0.0, LASER_PITCH, seed, index)


def bare_room_setups(seed: int, count: int) -> Iterator[ScanSetup]:
    """Each of another room with nothing in it but empty tables: no object must be found."""
    for index in range(count):
        random = layout_random(seed, index)
        room = EmptyRoom(random, index, random.uniform(5, 7), random.uniform(4, 6))
        desk = _desk(random)
        room.floor.put(desk, partial(room.against_wall, random, desk))
        for _ in range(random.integers(0, 3)):
            room.floor.put(_desk(random), partial(room.floor.anywhere, random))
        tables = room.floor.things
        world = World(f"room{index + 1}", [], tables, room.building, room.lamp)
        motion = _view_of(random, room.floor, tables, nearest=1.2, farthest=3.0)
        height, pitch = random.uniform((1.2, 0.15), (1.65, 0.6))
        yield ScanSetup(world, motion, height, 0.0, pitch, seed, index)


def drive_setups(seed: int, count: int) -> Iterator[ScanSetup]:
    """From a robot that circles one desk and looks at it, so that things hide each other."""
    random = layout_random(seed, 0)
    world = _desk_world(random, "drive", EmptyRoom(random, 0, 6.0, 5.0), _desk(random))
    start = random.uniform(-0.9, -0.5)
    x, y = DRIVE_RADIUS * math.sin(start), -DRIVE_RADIUS * math.cos(start)
    motion = Motion(x, y, start, DRIVE_SPEED, DRIVE_SPEED / DRIVE_RADIUS)
    for index in range(count):
        yield driving_setup(world, motion, seed, index, pan=math.pi / 2)


def driving_setup(
    world: World, motion: Motion, seed: int, index: int, pan: float = 0.0
) -> ScanSetup:
    """Of a robot that knows its pose, with the sensor on top of its mast."""
    return ScanSetup(world, motion, MAST_HEIGHT, pan, MAST_PITCH, seed, index, localised=True)


def layout_random(seed: int, place: int) -> Generator:
    """The generator that furnishes one place. The sensors' noise has its own."""
    if seed < 0:
        raise InputError(f"a seed must not be negative, but is {seed}")
    return np.random.default_rng([seed, place, 2])


def _desk(random: Generator) -> Thing:
    return table(random, random.uniform(1.5, 1.8), random.uniform(0.72, 0.85))


def _desk_world(random: Generator, name: str, room: EmptyRoom, desk: Thing) -> World:
    things = lay_desk(random, desk)
    sought = [thing for thing in things if thing.box.size[2] >= LOWEST_SOUGHT]
    flat = [thing for thing in things if thing not in sought]
    lamp = (room.lamp[0], desk.box.center[1] - 0.9, room.lamp[2])
    return World(name, sought, [*flat, desk], room.building, lamp)


def _view_of(
    random: Generator, floor: LevelArea, targets: list[Thing], nearest: float, farthest: float
) -> Motion:
    """A free place on the floor, and a heading roughly toward one of the targets."""
    while True:
        x, y, _ = floor.anywhere(random)
        ahead, left = np.subtract(pick(random, targets).box.center[:2], (x, y))
        in_range = nearest <= math.hypot(ahead, left) <= farthest
        if in_range and floor.clearance(x, y) >= ROBOT_RADIUS:
            return Motion(x, y, math.atan2(left, ahead) + random.uniform(-0.3, 0.3))
