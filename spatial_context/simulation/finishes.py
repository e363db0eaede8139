"""The surfaces of an office, and picking among them."""

from collections.abc import Sequence
from typing import TypeVar

from numpy.random import Generator

from spatial_context.simulation.solids import Finish

Option = TypeVar("Option")

WHITE = Finish((244, 243, 238))
GREY = Finish((150, 153, 158))
CHARCOAL = Finish((62, 64, 70), echo=0.8)
BLACK = Finish((36, 37, 41), echo=0.6)
SILVER = Finish((196, 199, 205), echo=0.8)
CHROME = Finish((205, 208, 214), echo=0.35)
CARDBOARD = Finish((190, 150, 104))
WINDOW = Finish((214, 232, 250), echo=0.0, glows=True)

CASINGS = (BLACK, CHARCOAL, CHARCOAL, SILVER)
WOODS = tuple(map(Finish, [(214, 178, 130), (190, 144, 98), (226, 200, 160), (164, 118, 80)]))
WALLS = tuple(map(Finish, [(236, 232, 222), (222, 229, 232), (228, 232, 220)]))
FLOORS = tuple(map(Finish, [(122, 130, 142), (150, 142, 130), (112, 124, 118)]))
FABRICS = (*map(Finish, [(58, 84, 140), (150, 52, 50), (70, 112, 92), (120, 122, 130)]), BLACK)
PAINTS = tuple(
    map(
        Finish,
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
