"""The sensor's motion between scans without poses, from how the objects are laid out.

Scans are upright already, so a motion is a turn and a shift in the plane. Places in the
plane are complex numbers here: a motion takes ``place`` to ``turn * place + shift``.
"""

import cmath
import math
from dataclasses import dataclass

import numpy as np

from spatial_context.common.kernels import kernel
from spatial_context.discovery.tracking.association import DRIFT, NOISE
from spatial_context.discovery.tracking.tracks import diagonal
from spatial_context.geometry import Floats, Vector3
from spatial_context.geometry.algorithms.vectors import as_tuple, minus, squared

_MOST_PAIRINGS = 2000
# Any two among this many of a layout's likeliest pairings propose a motion.
_SEEDS = 48
# Any two objects can be made to fit, and a third often does by chance.
_CONVINCING_FIT = 3.0
# More than this share of the objects must be found again, or the scan shows another place.
_LEAST_SHARE = 0.45
_SMALL_MOTION = 0.3
# Short of a convincing fit, only a small motion is believed. The fit needed for each object
# rises with the motion, as the chance of a false match does.
_FIT_AT_REST, _FIT_PER_MOTION = 0.25, 1.75

# A guess that a track is one of the objects in view. Places are relative to the sensor.
_PAIRING = np.dtype(
    [
        ("layout", np.int64),
        ("object", np.int64),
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
        """Whether it fits well enough for the next frame of a video."""
        return self.small and self.fit >= (_FIT_AT_REST + _FIT_PER_MOTION * self.size) * expected

    def move(self, tracks: Floats, sensor: Floats) -> None:
        """Apply it to the tracks of its layout, in place."""
        rows, pivot = np.flatnonzero(tracks["layout"] == self.layout), complex(*sensor[:2])
        boxes, viewpoints = tracks["box"][rows], tracks["viewpoints"][rows]
        places = self.turn * (boxes[:, 0] + 1j * boxes[:, 1] - pivot) + self.shift + pivot
        boxes[:, 0], boxes[:, 1] = places.real, places.imag
        boxes[:, 2] += self.rise
        boxes[:, 6] += cmath.phase(self.turn)
        turned = self.turn * (viewpoints[..., 0] + 1j * viewpoints[..., 1])
        viewpoints[..., 0], viewpoints[..., 1] = turned.real, turned.imag
        tracks["box"][rows], tracks["viewpoints"][rows] = boxes, viewpoints


def register(
    tracks: Floats, observed: Floats, unlike: Floats, sensor: Floats
) -> PlanarMotion | None:
    """The motion that brings most tracks onto objects that are like them. None if none are."""
    pairings = np.empty(np.count_nonzero(unlike < 1), _PAIRING)
    if not len(pairings):
        return None
    doubts = _pair_up(tracks, observed, unlike, as_tuple(sensor), pairings)
    likeliest = doubts.argsort(kind="stable")[:_MOST_PAIRINGS]
    pairings = pairings.take(likeliest[pairings["layout"][likeliest].argsort(kind="stable")])

    scores, fits = np.zeros(len(observed)), np.zeros(len(pairings))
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


@kernel
def _pair_up(
    tracks: Floats, observed: Floats, unlike: Floats, sensor: Vector3, pairings: Floats
) -> Floats:
    """Fill in a pairing wherever ``unlike`` is below 1, and give how doubtful each is."""
    doubts, count = np.empty(len(pairings)), 0
    for index, seen in enumerate(observed):
        for row, track in enumerate(tracks):
            if unlike[index, row] < 1:
                old, new, pairing = track["box"], seen["box"], pairings[count]
                before = minus((old[0], old[1], old[2]), sensor)
                after = minus((new[0], new[1], new[2]), sensor)
                move = minus(after, before)
                pairing["layout"], pairing["object"] = track["layout"], index
                pairing["before"] = complex(before[0], before[1])
                pairing["after"], pairing["rise"] = complex(after[0], after[1]), move[2]
                pairing["squared_move"], pairing["squared_range"] = squared(move), squared(after)
                pairing["tolerance"] = NOISE + DRIFT / 2 * diagonal(new)
                pairing["likeness"] = 1 - unlike[index, row]
                # Among objects that look alike, the one that moved least is the likeliest.
                moved = squared(move) / (squared(after) + NOISE)
                doubts[count] = min(moved, 0.1) - pairing["likeness"]
                count += 1
    return doubts


@kernel
def _search(pairings: Floats, scores: Floats, fits: Floats) -> None:
    """Try each seed alone, and each two that keep their distance. The best is left as by `_fit`.

    The pairings come layout by layout, and within each the likeliest first.
    """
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
    """Put a motion's fit to each pairing in ``fits``, and each object's best in ``scores``.

    The proposal is a layout's range of pairings, a turn and a shift. Gives the sum of the scores.
    """
    start, stop, turn, shift = proposal
    scores[:] = total = 0.0
    for index in range(start, stop):
        pairing = pairings[index]
        miss = turn * pairing["before"] + shift - pairing["after"]
        square = (miss.real**2 + miss.imag**2) / pairing["tolerance"] ** 2
        fits[index] = max(1 - square, 0.0) * pairing["likeness"]
        gain = max(fits[index] - scores[pairing["object"]], 0.0)
        scores[pairing["object"]] += gain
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
