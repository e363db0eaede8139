"""The materials of an office, and picking among options at random."""

from collections.abc import Sequence
from typing import TypeVar

from numpy.random import Generator

from spatial_context.geometry import Vector3
from spatial_context.simulation.raycasting.solids import Material

Option = TypeVar("Option")

WHITE = Material((244, 243, 238))
GREY = Material((150, 153, 158))
CHARCOAL = Material((62, 64, 70), reflectance=0.8)
BLACK = Material((36, 37, 41), reflectance=0.6)
SILVER = Material((196, 199, 205), reflectance=0.8)
CHROME = Material((205, 208, 214), reflectance=0.35)
WINDOW = Material((214, 232, 250), reflectance=0.0, emissive=True)


def _matt(*colors: Vector3) -> tuple[Material, ...]:
    return tuple(map(Material, colors))


CASINGS = (BLACK, CHARCOAL, CHARCOAL, SILVER)
WOODS = _matt((214, 178, 130), (190, 144, 98), (226, 200, 160), (164, 118, 80))
WALLS = _matt((236, 232, 222), (222, 229, 232), (228, 232, 220))
FLOORS = _matt((122, 130, 142), (150, 142, 130), (112, 124, 118))
FABRICS = (*_matt((58, 84, 140), (150, 52, 50), (70, 112, 92), (120, 122, 130)), BLACK)
PAINTS = _matt(
    (208, 62, 52), (44, 108, 190), (240, 186, 48), (56, 152, 104), (232, 122, 44), (36, 150, 168)
)


def pick(random: Generator, options: Sequence[Option]) -> Option:
    return options[int(random.integers(len(options)))]
