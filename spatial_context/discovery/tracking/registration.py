"""The sensor's motion between scans without poses, from how the objects are laid out.

Scans are upright already, so a motion is a turn and a shift in the plane. Places in the
plane are complex numbers here: a motion takes ``place`` to ``turn * place + shift``.
"""

import math
from dataclasses import dataclass

import numpy as np

from spatial_context.geometry import Floats
from spatial_context.kernels import kernel

# The likeliest pairings of a layout, any two of which propose a motion.
_SEEDS = 48
# Any two objects can be made to fit, and a third often does by chance.
_CONVINCING_FIT = 3.0
# More than this share of the objects must be found again, or the scan shows another place.
_LEAST_SHARE = 0.45
_SMALL_MOTION = 0.3
# Short of a convincing fit, only a small motion is believed. The fit needed for each object
# rises with the motion, as the chance of a false match does.
_FIT_AT_REST, _FIT_PER_MOTION = 0.25, 1.75

# A guess that a remembered object is in view. Places are relative to the sensor as it is now.
PAIRING = np.dtype(
    [
        ("layout", np.int64),  # Objects of one layout are remembered in one frame.
        ("sighting", np.int64),
        ("before", np.complex128),
        ("after", np.complex128),
        ("rise", np.float64),
        ("squared_move", np.float64),
        ("squared_range", np.float64),
        ("tolerance", np.float64),  # How far apart the two may lie and still be one object.
        ("likeness", np.float64),  # From 0 to 1.
    ]
)


@dataclass(frozen=True)
class PlanarMotion:
    """What brings one layout into the scan's frame.

    Attributes:
        found: How many objects in view it explains.
        fit: How many perfect matches those are worth.
        size: The turn in radians, or if more, the shift as a share of the objects' range.
    """

    layout: int
    turn: complex
    shift: complex
    rise: float
    found: int
    fit: float
    size: float

    @property
    def small(self) -> bool:
        return self.size < _SMALL_MOTION

    def convinces(self, expected: int) -> bool:
        """Whether it fits too well for chance, if ``expected`` objects could be in both scans."""
        return self.fit >= _CONVINCING_FIT and self.found > _LEAST_SHARE * expected

    def continues(self, expected: int) -> bool:
        """Whether it fits well enough for the next frame of a film."""
        return self.small and self.fit >= (_FIT_AT_REST + _FIT_PER_MOTION * self.size) * expected


def register(pairings: Floats, sightings: int) -> PlanarMotion:
    """The motion that explains most pairings.

    Args:
        pairings: One `PAIRING` at least; layout by layout, the likeliest first.
    """
    scores, fits = np.zeros(sightings), np.zeros(len(pairings))
    _search(pairings, scores, fits)
    turn, shift, move = _least_squares(pairings, fits)
    agreeing = fits.nonzero()[0]
    return PlanarMotion(
        layout=int(pairings["layout"][agreeing[0]]),
        turn=turn,
        shift=shift,
        rise=sorted(pairings["rise"][agreeing].tolist())[len(agreeing) // 2],
        found=int(np.count_nonzero(scores)),
        fit=sum(scores.tolist()),
        size=max(abs(turn - 1), move),
    )


def in_plane(places: Floats) -> Floats:
    """The first two columns as complex numbers."""
    return places[..., 0] + 1j * places[..., 1]


@kernel
def _search(pairings: Floats, scores: Floats, fits: Floats) -> None:
    """Try each seed alone, and each two that keep their distance. Leaves the best one's fits."""
    start, best_score, best = 0, 0.0, (0, 0, 1 + 0j, 0j)
    while start < len(pairings):
        stop = start
        while stop < len(pairings) and pairings[stop]["layout"] == pairings[start]["layout"]:
            stop += 1
        for second in range(start, min(stop, start + _SEEDS)):
            for first in range(start, second + 1):
                one, other = pairings[first], pairings[second]
                old, new = other["before"] - one["before"], other["after"] - one["after"]
                slack, old_length, new_length = one["tolerance"], _length(old), _length(new)
                if first == second or (abs(old_length - new_length) < slack < old_length):
                    turn = new * old.conjugate() * (1 / (old_length * new_length + 1e-12))
                    turn = 1 + 0j if first == second else turn
                    shift = 0.5 * (one["after"] + other["after"] - turn * (2 * one["before"] + old))
                    score = _fit(pairings, (start, stop, turn, shift), scores, fits)
                    # Of the turns that fit a symmetric layout, the least is the likeliest.
                    score *= 1 + 0.1 * turn.real
                    if score > best_score:
                        best_score, best = score, (start, stop, turn, shift)
        start = stop
    fits[:] = 0.0
    _fit(pairings, best, scores, fits)


@kernel
def _fit(pairings: Floats, proposal: tuple, scores: Floats, fits: Floats) -> float:
    """How well a motion fits each pairing of its layout, each sighting at best, and all."""
    start, stop, turn, shift = proposal
    scores[:] = total = 0.0
    for index in range(start, stop):
        pairing = pairings[index]
        miss = turn * pairing["before"] + shift - pairing["after"]
        square = (miss.real**2 + miss.imag**2) / pairing["tolerance"] ** 2
        fits[index] = max(1 - square, 0.0) * pairing["likeness"]
        gain = max(fits[index] - scores[pairing["sighting"]], 0.0)
        scores[pairing["sighting"]] += gain
        total += gain
    return total


@kernel
def _length(offset: complex) -> float:
    return (offset.real**2 + offset.imag**2) ** 0.5


@kernel
def _least_squares(pairings: Floats, fits: Floats) -> tuple[complex, complex, float]:
    """Of the pairings that fit: the turn, the shift, and their move as a share of their range."""
    total = moves = ranges = 0.0
    old_centre = new_centre = product = 0j
    for index, fit in enumerate(fits):
        pairing = pairings[index]
        if fit:
            total += fit
            old_centre += fit * pairing["before"]
            new_centre += fit * pairing["after"]
            product += fit * pairing["after"] * pairing["before"].conjugate()
            moves += pairing["squared_move"]
            ranges += pairing["squared_range"]
    old_centre, new_centre = old_centre * (1 / total), new_centre * (1 / total)
    # The small addend settles on no turn where the places are too close to show one.
    turn = product * (1 / total) - new_centre * old_centre.conjugate() + 1e-4
    turn *= 1 / _length(turn)
    return turn, new_centre - turn * old_centre, math.sqrt(moves / (ranges + 1e-9))
