"""Furnishing an office: desks with chairs pushed under them, and the rest in between."""

import math
from functools import partial

from numpy.random import Generator

from spatial_context.simulation.furnishing import furniture
from spatial_context.simulation.furnishing.desk_things import carton
from spatial_context.simulation.furnishing.desks import lay_desk
from spatial_context.simulation.furnishing.materials import pick
from spatial_context.simulation.furnishing.rooms import EmptyRoom, Spot, beside
from spatial_context.simulation.raycasting.solids import Thing, block
from spatial_context.simulation.raycasting.world import World

CHAIR_DESIGNS = (furniture.four_legged_chair, furniture.cantilever_chair)
# From a chair's middle to the table's edge. At the low end, where most are, its back touches.
CHAIR_PULLED_OUT = (-0.2, -0.2, 0.45)
GAP = (0.002, 0.08)  # m between pieces that stand side by side.
LARGE_PIECES = ("Couch", "Table", "Cabinet")


class Office:
    """A furnished room. As in real offices, its chairs, desks and bins come in sets."""

    def __init__(self, random: Generator, index: int) -> None:
        self._random = random
        self.room = EmptyRoom(random, index, random.uniform(6.5, 8.5), random.uniform(5.2, 6.5))
        self._put = self.room.floor.put
        self._clutter: list[Thing] = []
        self._add_pillar()
        self._along_wall(furniture.couch(random))
        self._add_workplaces()
        self._add_meeting_table()
        for _ in range(random.integers(1, 3)):
            self._next_to_another(furniture.cabinet(random))
        board = furniture.poster_board(random)
        self._along_wall(board, askew=0.35)
        self._put(board, partial(self.room.floor.anywhere, random))
        self._next_to_another(furniture.waste_bin(random))
        self.furniture = [thing for thing in self.room.floor.things if thing.label]
        for _ in range(random.integers(1, 4)):
            if placed := self._next_to_another(carton(random, scale=2.6)):
                self._clutter.append(placed)
        self.world = World(
            f"office{index + 1}", self.furniture, self._clutter, self.room.building, self.room.lamp
        )

    def _add_pillar(self) -> None:
        size = (0.4, 0.25, self.room.height)
        pillar = Thing.of(None, [block((0, 0, 0), size, self.room.paint)])
        floor = self.room.floor.box
        y = (floor.size[1] - size[1]) / 2 - 0.001
        if placed := self._put(pillar, lambda: beside(floor, self._random.uniform(-2, 2), y)):
            self.room.building.append(placed)

    def _add_workplaces(self) -> None:
        random = self._random
        desk = furniture.table(random, random.uniform(1.4, 1.8), random.uniform(0.7, 0.85))
        chair, bin_ = furniture.swivel_chair(random), furniture.waste_bin(random)
        divider = furniture.divider(random)
        for _ in range(random.integers(2, 4)):
            if placed := self._along_wall(desk):
                self._clutter += lay_desk(random, placed)
                self._put(chair, partial(self._at_table, placed, 0.0, -1), under=placed)
                self._put(bin_, partial(self._at_end, placed, bin_.box.size[0] / 2, 0.0))
                if random.random() < 0.75:
                    self._put(divider, partial(self._at_end, placed, 0.2, math.pi / 2))

    def _add_meeting_table(self) -> None:
        random = self._random
        table = furniture.table(random, random.uniform(1.5, 1.9), random.uniform(0.85, 1.0))
        chair = pick(random, CHAIR_DESIGNS)(random)
        floor = self.room.floor
        placed = self._put(table, lambda: beside(floor.box, *random.normal(0, (0.8, 0.4, 0.5))))
        if placed:
            for along, side in furniture.CORNERS:
                if random.random() < 0.75:
                    self._put(chair, partial(self._at_table, placed, 0.33 * along, side), placed)
        self._put(chair, partial(floor.anywhere, random))

    def _along_wall(self, thing: Thing, askew: float = 0.0) -> Thing | None:
        def propose() -> Spot:
            x, y, yaw = self.room.against_wall(self._random, thing)
            turn = self._random.uniform(-askew, askew)
            inward = abs(math.sin(turn)) * thing.box.size[0] / 2
            return x + inward * math.sin(yaw), y - inward * math.cos(yaw), yaw + turn

        return self._put(thing, propose)

    def _next_to_another(self, thing: Thing) -> Thing | None:
        """Side by side with a couch, table or cabinet, their backs in line."""
        large = [it.box for it in self.room.floor.things if it.label in LARGE_PIECES]

        def propose() -> Spot:
            other = pick(self._random, large)
            x = (other.size[0] + thing.box.size[0]) / 2 + self._random.uniform(*GAP)
            y = (other.size[1] - thing.box.size[1]) / 2 - self._random.uniform(*GAP)
            return beside(other, x * pick(self._random, furniture.SIDES), y)

        return self._put(thing, propose)

    def _at_table(self, table: Thing, along: float, side: int) -> Spot:
        pulled = self._random.triangular(*CHAIR_PULLED_OUT)
        # The further out a chair is, the further it can be turned.
        turn = self._random.uniform(-1.5, 1.5) * (pulled - CHAIR_PULLED_OUT[0])
        x, y = along + self._random.uniform(-0.05, 0.05), side * (table.box.size[1] / 2 + pulled)
        return beside(table.box, x, y, turn + (math.pi if side < 0 else 0))

    def _at_end(self, table: Thing, reach: float, yaw: float) -> Spot:
        x = table.box.size[0] / 2 + reach + self._random.uniform(*GAP)
        y, turn = self._random.uniform(-0.7, 0.1), self._random.uniform(-0.1, 0.1)
        return beside(table.box, x * pick(self._random, furniture.SIDES), y, yaw + turn)
