"""A robot's rounds of one office: with drift, a passer-by, and changes between the rounds."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.random import Generator
from scipy.sparse.csgraph import connected_components, shortest_path
from scipy.spatial import cKDTree
from shapely.geometry import Polygon

from spatial_context.geometry import Floats, LabelledScan
from spatial_context.simulation.furnishing import furniture
from spatial_context.simulation.furnishing.desk_things import carton
from spatial_context.simulation.furnishing.offices import Office
from spatial_context.simulation.furnishing.rooms import LevelArea
from spatial_context.simulation.patrols import drifted
from spatial_context.simulation.raycasting.solids import Material, Thing, ball, cone
from spatial_context.simulation.raycasting.world import World
from spatial_context.simulation.scenarios import driving_setup, layout_random
from spatial_context.simulation.sensors.camera import Camera
from spatial_context.simulation.sensors.laser import Laser
from spatial_context.simulation.sensors.setups import Motion

_CELL, _CLEARANCE, _WAYPOINTS = 0.2, 0.4, 7
_PAN_STEP = math.radians(17)
_LOOP_CLOSURE = 0.7  # Of the way, where the drift is undone at a stroke.
_PASSING = range(12, 20)  # The scans in which someone crosses the view.
_MOVABLE = ("Chair", "Bin", "Carton")


@dataclass(frozen=True)
class TrueChange:
    """``before`` is None for a new thing, and ``after`` for one that is gone."""

    before: Thing | None
    after: Thing | None


class Patrol:
    """Two visits. Before the second, one thing is moved, one taken away and one brought in.

    Attributes:
        worlds: The office at each visit.
    """

    def __init__(self, seed: int) -> None:
        self.seed, random = seed, layout_random(seed, 0)
        office = Office(random, 0)
        self._building, self._floor = office.room.building, office.room.floor
        things = list(office.world.objects.values())
        movable = [it for it in self._floor.things if it.label in _MOVABLE]
        # What stands most freely is what people shift.
        moved, gone = sorted(movable, key=partial(_crowding, things))[:2]
        unplaced = moved.placed(-moved.box.center[0], -moved.box.center[1])
        new = carton(random, scale=3.2) if moved.label == gone.label == "Chair" else None
        self.changes = [
            TrueChange(moved, self._put(random, unplaced)),
            TrueChange(gone, None),
            TrueChange(None, self._put(random, new or furniture.cabinet(random))),
        ]
        later = [it for it in things if it not in (moved, gone)]
        later += [it.after for it in self.changes if it.after]
        self.worlds = [
            World("office", it, (), self._building, office.room.lamp) for it in (things, later)
        ]

    def scans(self, visit: int, count: int, sensor: Camera | Laser) -> Iterator[LabelledScan]:
        """Clouds are posed in ``map`` as the robot believes; their scenes have the true pose."""
        random = np.random.default_rng([self.seed, visit, 3])
        route, pan = _route(random, self._floor, count), random.uniform(0, math.tau)
        way, sense = np.exp(1j * random.uniform(0, math.tau)), random.choice((-1, 1))
        for index, (x, y) in enumerate(route):
            heading, world = pan + sense * index * _PAN_STEP, self.worlds[visit]
            if index in _PASSING:
                world = self._with_passer_by(world, route[_PASSING[4]], heading, index)
            setup = driving_setup(world, Motion(x, y, heading), self.seed, index)
            # The first visit makes the map's frame. The second begins with half the error.
            share = index / (_LOOP_CLOSURE * count)
            error = (share if visit == 0 else 0.5 + share / 2) * (share < 1)
            yield drifted(sensor.scan(setup), setup, visit, sense * error, way)

    def _put(self, random: Generator, thing: Thing) -> Thing | None:
        spots = sorted(
            (self._floor.anywhere(random) for _ in range(60)),
            key=lambda it: abs(self._floor.clearance(*it[:2]) - 0.55),
        )
        return self._floor.put(thing, iter(spots).__next__)

    def _with_passer_by(self, world: World, robot: Floats, heading: float, index: int) -> World:
        cloth, step = Material((60, 70, 120)), index - _PASSING[4]
        person = Thing.of(
            None,
            [cone((0, 0, 0), 0.16, 1.5, cloth, 1.3), ball((0, 0, 1.5), (0.2, 0.2, 0.25), cloth)],
        )
        place = complex(*robot) + np.exp(1j * heading) * (1.4 + 0.15j * step)
        building = [*self._building, person.placed(place.real, place.imag)]
        return World(world.name, list(world.objects.values()), (), building, world.lamp)


def _crowding(things: list[Thing], thing: Thing) -> float:
    """Minus the gap to the nearest other thing on the floor."""
    outline = Polygon(thing.box.footprint())
    others = (it for it in things if it is not thing and it.box.bottom < 0.1)
    return -float(min(outline.distance(Polygon(it.box.footprint())) for it in others))


def _route(random: Generator, floor: LevelArea, count: int) -> Floats:
    """(count, 2) evenly along the shortest ways between places all over the free floor."""
    xs, ys = (np.arange(-side / 2, side / 2, _CELL) for side in floor.box.size[:2])
    cells = np.array([(x, y) for x in xs for y in ys if floor.clearance(x, y) > _CLEARANCE])
    tree = cKDTree(cells)
    graph = tree.sparse_distance_matrix(tree, 1.5 * _CELL).tocsr()
    parts = connected_components(graph)[1]
    reachable = np.flatnonzero(parts == np.bincount(parts).argmax())
    stops = [random.choice(reachable)]
    while len(stops) < _WAYPOINTS:
        stops.append(reachable[cKDTree(cells[stops]).query(cells[reachable])[0].argmax()])
    stops.sort(key=lambda it: math.atan2(*cells[it]))
    path = stops[:1]
    for stop in stops[1:] + stops[:1]:
        toward = shortest_path(graph, indices=stop, return_predecessors=True)[1]
        while path[-1] != stop:
            path.append(toward[path[-1]])
    steps = np.linspace(0, len(path) - 1, count)
    return np.column_stack([np.interp(steps, np.arange(len(path)), it) for it in cells[path].T])
