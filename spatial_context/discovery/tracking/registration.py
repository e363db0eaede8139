"""The sensor's motion between scans without poses, from how the objects are laid out.

Scans are upright already, so a motion is a turn and a shift in the plane. Places in the
plane are complex numbers here: a motion takes ``place`` to ``turn * place + shift``.
"""

import math
from dataclasses import dataclass

import numpy as np

from spatial_context.geometry.arrays import Floats, Ints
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


@dataclass(frozen=True, eq=False)
class Pairings:
    """C guesses that a remembered object is in view, layout by layout, the likeliest first.

    Attributes:
        layout: Objects of one layout are remembered in one frame.
        sighting: Which object in view.
        before: (C, 3) where the remembered object was, relative to the sensor as it is now.
        after: (C, 3) where the sighting is, relative to the sensor.
        tolerance: How far apart the two may lie and still be one object.
        likeness: From 0 to 1.
    """

    layout: Ints
    sighting: Ints
    before: Floats
    after: Floats
    tolerance: Floats
    likeness: Floats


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


def register(pairings: Pairings) -> PlanarMotion:
    """The motion that explains most pairings, of which there must be one at least."""
    before, after = in_plane(pairings.before), in_plane(pairings.after)
    fits = np.zeros(len(before))
    table = np.column_stack([pairings.layout, pairings.sighting])
    scores = np.zeros(pairings.sighting.max() + 1)
    _search(table, before, after, pairings.tolerance, pairings.likeness, scores, fits)
    agreeing = np.flatnonzero(fits)
    turn, shift = _least_squares(before[agreeing], after[agreeing], fits[agreeing])
    moves = pairings.after[agreeing] - pairings.before[agreeing]
    ranges = (pairings.after[agreeing] ** 2).sum()
    return PlanarMotion(
        layout=int(pairings.layout[agreeing[0]]),
        turn=turn,
        shift=shift,
        rise=float(np.sort(moves[:, 2])[len(moves) // 2]),
        found=int(np.count_nonzero(scores)),
        fit=float(scores.sum()),
        size=max(abs(turn - 1), math.sqrt((moves**2).sum() / (ranges + 1e-9))),
    )


def in_plane(places: Floats) -> Floats:
    """The first two columns as complex numbers."""
    return places[..., 0] + 1j * places[..., 1]


@kernel
def _search(
    table: Ints,
    before: Floats,
    after: Floats,
    tolerance: Floats,
    likeness: Floats,
    scores: Floats,
    fits: Floats,
) -> None:
    """Try each seed alone, and each two that keep their distance. Leaves the best one's fits."""
    pairings, start = (table, before, after, tolerance, likeness), 0
    best_score, best = 0.0, (0, 0, 1 + 0j, 0j)
    while start < len(table):
        stop = start
        while stop < len(table) and table[stop, 0] == table[start, 0]:
            stop += 1
        for second in range(start, min(stop, start + _SEEDS)):
            for first in range(start, second + 1):
                old, new = before[second] - before[first], after[second] - after[first]
                slack, old_length, new_length = tolerance[first], _length(old), _length(new)
                if first == second or (abs(old_length - new_length) < slack < old_length):
                    turn = new * old.conjugate() * (1 / (old_length * new_length + 1e-12))
                    turn = 1 + 0j if first == second else turn
                    shift = 0.5 * (after[first] + after[second] - turn * (2 * before[first] + old))
                    score = _fit(pairings, (start, stop, turn, shift), scores, fits)
                    # Of the turns that fit a symmetric layout, the least is the likeliest.
                    score *= 1 + 0.1 * turn.real
                    if score > best_score:
                        best_score, best = score, (start, stop, turn, shift)
        start = stop
    fits[:] = 0.0
    _fit(pairings, best, scores, fits)


@kernel
def _fit(pairings: tuple, proposal: tuple, scores: Floats, fits: Floats) -> float:
    """How well a motion fits each pairing of its layout, each sighting at best, and all."""
    table, before, after, tolerance, likeness = pairings
    start, stop, turn, shift = proposal
    scores[:] = total = 0.0
    for index in range(start, stop):
        miss = turn * before[index] + shift - after[index]
        square = (miss.real**2 + miss.imag**2) / tolerance[index] ** 2
        fits[index] = max(1 - square, 0.0) * likeness[index]
        gain = max(fits[index] - scores[table[index, 1]], 0.0)
        scores[table[index, 1]] += gain
        total += gain
    return total


@kernel
def _length(offset: complex) -> float:
    return (offset.real**2 + offset.imag**2) ** 0.5


def _least_squares(before: Floats, after: Floats, weights: Floats) -> tuple[complex, complex]:
    weights = weights / weights.sum()
    old_centre, new_centre = weights @ before, weights @ after
    # The small addend settles on no turn where the places are too close to show one.
    turn = complex(weights @ ((after - new_centre) * (before - old_centre).conj())) + 1e-4
    turn /= abs(turn)
    return turn, complex(new_centre - turn * old_centre)
