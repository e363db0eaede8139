"""The surfaces of an office, and picking among them."""

from collections.abc import Sequence
from typing import TypeVar

from numpy.random import Generator

from spatial_context.simulation.raycasting.solids import Material

Option = TypeVar("Option")

WHITE = Material((244, 243, 238))
GREY = Material((150, 153, 158))
CHARCOAL = Material((62, 64, 70), echo=0.8)
BLACK = Material((36, 37, 41), echo=0.6)
SILVER = Material((196, 199, 205), echo=0.8)
CHROME = Material((205, 208, 214), echo=0.35)
CARDBOARD = Material((190, 150, 104))
WINDOW = Material((214, 232, 250), echo=0.0, glows=True)

CASINGS = (BLACK, CHARCOAL, CHARCOAL, SILVER)
WOODS = tuple(map(Material, [(214, 178, 130), (190, 144, 98), (226, 200, 160), (164, 118, 80)]))
WALLS = tuple(map(Material, [(236, 232, 222), (222, 229, 232), (228, 232, 220)]))
FLOORS = tuple(map(Material, [(122, 130, 142), (150, 142, 130), (112, 124, 118)]))
FABRICS = (*map(Material, [(58, 84, 140), (150, 52, 50), (70, 112, 92), (120, 122, 130)]), BLACK)
PAINTS = tuple(
    map(
        Material,
        [
            (208, 62, 52),
            (44, 108, 190),
            (240, 186, 48),
            (56, 152, 104),
            (232, 122, 44),
            (36, 150, 168),
        ],
    )
)


def pick(random: Generator, options: Sequence[Option]) -> Option:
    return options[int(random.integers(len(options)))]
