"""An empty room, and finding space for things on its floor or on a table."""

import math
from collections.abc import Callable, Iterable

import numpy as np
from numpy.random import Generator
from shapely.geometry import Point, Polygon

from spatial_context.geometry import Box, Vector3
from spatial_context.geometry.rigid import rotation_about_z
from spatial_context.simulation.furnishing.materials import (
    FLOORS,
    WALLS,
    WHITE,
    WINDOW,
    WOODS,
    pick,
)
from spatial_context.simulation.raycasting.solids import Material, Solid, Thing, block

Spot = tuple[float, float, float]  # x, y and yaw.

ATTEMPTS = 40
SKIRTING = 0.015  # m thick.
ROOM_SPACING = 12.0  # m along x from room to room, so that one map holds them all.


class LevelArea:
    """A level rectangle, the top of ``box``, on which things may touch but not overlap."""

    def __init__(self, box: Box) -> None:
        self.box = box
        self.things: list[Thing] = []
        self._outline = Polygon(box.footprint())
        self._taken: dict[Thing, Polygon] = {}

    def put(
        self, thing: Thing, propose: Callable[[], Spot], under: Thing | None = None
    ) -> Thing | None:
        """Place a thing at the first proposed spot that is free of all but ``under``."""
        for _ in range(ATTEMPTS):
            x, y, yaw = propose()
            footprint = Polygon(thing.box_at(x, y, 0.0, yaw).footprint())
            others = (taken for other, taken in self._taken.items() if other is not under)
            if self._outline.contains(footprint) and not any(map(footprint.intersects, others)):
                placed = thing.placed(x, y, self.box.top, yaw)
                self.things.append(placed)
                self._taken[placed] = footprint
                return placed
        return None

    def keep_clear(self, box: Box) -> None:
        self._taken[Thing(None, (), box)] = Polygon(box.footprint())

    def clearance(self, x: float, y: float) -> float:
        """The distance from a place on the surface to the nearest thing or edge."""
        obstacles = [self._outline.exterior, *self._taken.values()]
        return float(min(map(Point(x, y).distance, obstacles)))

    def anywhere(self, random: Generator) -> Spot:
        x, y = random.uniform(-0.5, 0.5, 2) * self.box.size[:2]
        return beside(self.box, x, y, random.uniform(0, math.tau))


class EmptyRoom:
    """A floor, a ceiling and four walls, with skirting, a door and windows."""

    def __init__(self, random: Generator, index: int, width: float, depth: float) -> None:
        height, x = random.uniform(2.6, 3.0), index * ROOM_SPACING
        self.floor = LevelArea(Box((x, 0, 0), (width - 2 * SKIRTING, depth - 2 * SKIRTING, 0)))
        self.lamp: Vector3 = (x + random.uniform(-1, 1), random.uniform(-0.5, 0.5), height - 0.3)
        self.paint = pick(random, WALLS)
        self.height = height
        slab = (width + 1, depth + 1, 0.1)
        self.building = [
            Thing.of(None, [block((x, 0, -0.1), slab, pick(random, FLOORS))]),
            Thing.of(None, [block((x, 0, height), slab, WHITE)]),
        ]
        door = random.uniform(-0.3, 0.3) * width
        self.floor.keep_clear(Box((x - door, -depth / 2, 0), (1.1, 1.4, 0)))
        for side in range(4):
            length, distance = (width, depth / 2) if side % 2 == 0 else (depth, width / 2)
            solids = _wall(random, side, length, height, self.paint, door)
            wall = Thing.of(None, solids).placed(0, distance)
            self.building.append(wall.placed(x, 0, yaw=side * math.pi / 2))

    def against_wall(self, random: Generator, thing: Thing, side: int | None = None) -> Spot:
        """A spot with the thing's back to a wall. Side 0 is the plain wall, at +y."""
        side = int(random.integers(4)) if side is None else side
        length, across = self.floor.box.size[side % 2], self.floor.box.size[1 - side % 2]
        back = thing.box.center[1] + thing.box.size[1] / 2
        x, y = random.uniform(-0.5, 0.5) * length, across / 2 - back - random.uniform(0.005, 0.1)
        return beside(Box(self.floor.box.center, (0, 0, 0), side * math.pi / 2), x, y)


def beside(box: Box, x: float, y: float, yaw: float = 0.0) -> Spot:
    """A spot given in the frame of a box, whose origin is its centre."""
    moved = rotation_about_z(box.yaw) @ (x, y, 0) + box.center
    return moved[0], moved[1], box.yaw + yaw


def _wall(
    random: Generator, side: int, length: float, height: float, paint: Material, door: float
) -> Iterable[Solid]:
    """A wall along x whose face is at y = 0. Side 1 has the windows, and side 2 the door."""
    yield block((0, 0, 0), (length, 2 * SKIRTING, 0.08), WHITE)
    if side != 1:
        yield block((0, 0.15, 0), (length + 0.6, 0.3, height), paint)
    else:
        sill, lintel = random.uniform(0.85, 1.0), height - 0.4
        yield block((0, 0.15, 0), (length + 0.6, 0.3, sill), paint)
        yield block((0, 0.15, lintel), (length + 0.6, 0.3, 0.4), paint)
        yield block((0, 0.18, sill), (length, 0.01, lintel - sill), WINDOW)
        for x in np.linspace(-length / 2, length / 2, 4):
            yield block((x, 0.15, sill), (0.7, 0.3, lintel - sill), paint)
    if side == 2:
        yield block((door, 0, 0), (0.9, 0.034, 2.03), pick(random, WOODS))
        yield from (block((door + dx, 0, 0), (0.07, 0.05, 2.1), WHITE) for dx in (-0.48, 0.48))
        yield block((door, 0, 2.03), (1.0, 0.05, 0.07), WHITE)
