"""The sensor's motion between scans without poses, from how the objects are laid out.

Scans are upright already, so a motion is a turn and a shift in the plane. Places in the
plane are complex numbers here: a motion takes ``place`` to ``turn * place + shift``.
"""

import math
from dataclasses import dataclass

import numpy as np

from spatial_context.geometry.arrays import Floats, Ints

# The likeliest pairings, any two of which propose a motion.
_SEEDS = 20
# Past this turn, the scans are taken to be unrelated.
_WIDEST_TURN = math.radians(60)
# Any two objects can be made to fit, and a third often does by chance. Short of this many
# perfect matches' worth, only a small motion is believed: a turn in radians, and a shift as a
# share of the objects' range.
_CONVINCING_FIT = 3.7
_SMALL_MOTION = 0.3
# More than this share of the objects must be found again.
_LEAST_SHARE = 0.45


@dataclass(frozen=True)
class Motion:
    turn: complex
    shift: complex
    rise: float


@dataclass(frozen=True, eq=False)
class Pairings:
    """C guesses, best first, that a remembered object is one of those now in view.

    Attributes:
        sighting: Which object in view.
        before: (C, 3) where the remembered object was, relative to the sensor as it is now.
        after: (C, 3) where the sighting is, relative to the sensor.
        tolerance: How far apart the two may lie and still be one object.
        likeness: From 0 to 1.
    """

    sighting: Ints
    before: Floats
    after: Floats
    tolerance: Floats
    likeness: Floats


def register(pairings: Pairings, expected: int) -> Motion | None:
    """The motion that explains most pairings, or None if the scans seem unrelated.

    Args:
        expected: How many objects could be in both scans.
    """
    if not len(pairings.sighting):
        return None
    before, after = in_plane(pairings.before), in_plane(pairings.after)
    turns, shifts = _proposals(before[:_SEEDS], after[:_SEEDS], pairings.tolerance[:_SEEDS])
    misses = np.abs(turns[:, None] * before + shifts[:, None] - after) / pairings.tolerance
    fits = np.maximum(1 - misses**2, 0) * pairings.likeness
    best = fits[fits.sum(axis=1).argmax()]
    agreeing = np.flatnonzero(best)
    motion = _least_squares(before[agreeing], after[agreeing], best[agreeing])
    found = len(set(pairings.sighting[agreeing].tolist()))
    if found <= _LEAST_SHARE * expected:
        return None
    if best.sum() < _CONVINCING_FIT:
        moved = np.linalg.norm(pairings.after[agreeing] - pairings.before[agreeing], axis=1)
        ranges = np.linalg.norm(pairings.after[agreeing], axis=1)
        if abs(motion[0] - 1) > _SMALL_MOTION or (moved > _SMALL_MOTION * ranges).any():
            return None
    rises = np.sort(pairings.after[agreeing, 2] - pairings.before[agreeing, 2])
    return Motion(*motion, float(rises[len(rises) // 2]))


def in_plane(places: Floats) -> Floats:
    """The first two columns as complex numbers."""
    return places[..., 0] + 1j * places[..., 1]


def _proposals(before: Floats, after: Floats, tolerance: Floats) -> tuple[Floats, Floats]:
    """Turns and shifts: from each pairing alone, then from each two that keep their distance."""
    old, new = before - before[:, None], after - after[:, None]
    rigid = np.abs(np.abs(old) - np.abs(new)) < tolerance
    turns = new * old.conj()
    plausible = turns.real > math.cos(_WIDEST_TURN) * np.abs(turns)
    first, second = np.nonzero(rigid & plausible)
    turns = turns[first, second]
    turns /= np.abs(turns)
    shifts = after[first] - turns * before[first]
    return np.concatenate([np.ones(len(before)), turns]), np.concatenate([after - before, shifts])


def _least_squares(before: Floats, after: Floats, weights: Floats) -> tuple[complex, complex]:
    weights = weights / weights.sum()
    old_centre, new_centre = weights @ before, weights @ after
    # The small addend settles on no turn where the places are too close to show one.
    turn = complex(weights @ ((after - new_centre) * (before - old_centre).conj())) + 1e-4
    turn /= abs(turn)
    return turn, complex(new_centre - turn * old_centre)
