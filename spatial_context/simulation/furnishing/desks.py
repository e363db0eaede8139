"""Laying out a desk the way that people do."""

import math
from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from spatial_context.simulation.furnishing import desk_things as things
from spatial_context.simulation.furnishing.rooms import LevelArea, Spot, beside
from spatial_context.simulation.raycasting.solids import Thing

Span = tuple[float, float]

# Each thing with its chance of being there; its metres to either side of the user; its share of
# the desk's depth from the front; and how far it may be turned.
EXTRAS: tuple[tuple[Callable[[Generator], Thing], float, Span, Span, float], ...] = (
    (things.mug, 1.0, (0.3, 0.6), (0.2, 0.6), math.pi),
    (things.lamp, 0.7, (0.45, 0.7), (0.7, 0.85), 0.5),
    (things.laptop, 0.35, (0.45, 0.65), (0.3, 0.6), 0.4),
    (things.book, 0.75, (0.35, 0.7), (0.2, 0.8), 0.5),
    (things.bottle, 0.5, (0.3, 0.7), (0.45, 0.9), math.pi),
    (things.pen_stand, 0.5, (0.3, 0.65), (0.65, 0.92), math.pi),
    (things.headphones, 0.3, (0.3, 0.7), (0.25, 0.8), math.pi),
    (things.papers, 0.6, (0.35, 0.7), (0.2, 0.6), 0.4),
    (things.carton, 0.25, (0.35, 0.7), (0.5, 0.9), 0.6),
    (things.mug, 0.25, (0.25, 0.7), (0.3, 0.8), math.pi),
    (things.pen, 0.5, (0.2, 0.6), (0.1, 0.5), math.pi),
)
# How far a book may be off the one beneath it: x, y and yaw.
STACKED_ASKEW = np.array([0.015, 0.015, 0.4])
# Lower things are within a depth camera's noise, so need not be found.
LOWEST_SOUGHT = 0.015


def lay_desk(random: Generator, table: Thing) -> list[Thing]:
    """A monitor, keyboard, mouse and mug, and some of the `EXTRAS`, placed on the table."""
    top = LevelArea(table.box)
    depth, seat = table.box.size[1], random.uniform(-0.08, 0.08)

    def put(
        thing: Thing, across: Span, back: Span, turn: float, mirrored: bool = False
    ) -> Thing | None:
        def propose() -> Spot:
            x = random.uniform(*across) * (random.choice((-1, 1)) if mirrored else 1)
            y = (random.uniform(*back) - 0.5) * depth
            # Things at the sides are turned toward the user.
            return beside(table.box, seat + x, y, random.uniform(-turn, turn) - 0.7 * x)

        return top.put(thing, propose)

    put(things.monitor(random), (-0.08, 0.08), (0.66, 0.84), 0.12)
    put(things.keyboard(random), (-0.08, 0.02), (0.18, 0.34), 0.08)
    put(things.mouse(random), (0.27, 0.38), (0.16, 0.36), 0.3)
    stacked = []
    for make, chance, across, back, turn in EXTRAS:
        placed = random.random() < chance and put(make(random), across, back, turn, mirrored=True)
        if placed and placed.label == "Book" and random.random() < 0.5:
            x, y, yaw = beside(placed.box, *random.uniform(-STACKED_ASKEW, STACKED_ASKEW))
            stacked.append(things.book(random).placed(x, y, placed.box.top, yaw))
    return top.things + stacked
