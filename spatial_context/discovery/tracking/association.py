"""Which of T remembered tracks each of K observed objects is. Both are tables of `TRACK`."""

import math

import numpy as np

from spatial_context.common.kernels import kernel
from spatial_context.discovery.description.descriptors import COLOR_FEATURES
from spatial_context.discovery.description.shape_features import ordered_sizes
from spatial_context.discovery.tracking.tracks import diagonal
from spatial_context.geometry import Bools, Floats, Ints
from spatial_context.geometry.algorithms.vectors import at, minus, squared

# A box's centre moves with the view by up to this share of its diagonal, plus metres of noise.
DRIFT, NOISE = 0.3, 0.02
# Of one object's height, length and width, only the first is nearly the same in every view.
_SIZE_WEIGHTS, _SIZE_SLACK = np.array([8.0, 0.8, 0.4]), np.array([0.1, 0.05, 0.05])
_TRUNCATED_SIZE_WEIGHT = 0.3
# The cosine of embeddings that are clearly two things', and what size and colour count beside it.
_OTHER_EMBEDDING, _BESIDE_EMBEDDING = 0.45, 0.8
# A partial view of an object can be this unlike its track.
_MOST_UNLIKE = 2.0
# An object that was in the last scan and is hardly unlike itself may have moved so many diagonals.
_CARRIED, _CARRIED_UNLIKE = 1.5, 0.5
_HIDDEN_COST = 1.5


def unlikeness(tracks: Floats, observed: Floats) -> Floats:
    """(K, T) differences in size and colour, where 1 is clearly another."""
    sizes = ordered_sizes(np.concatenate([observed["box"], tracks["box"]]))
    sizes = np.log(sizes + _SIZE_SLACK) * _SIZE_WEIGHTS
    return _compare(tracks, sizes[len(observed) :], observed, sizes[: len(observed)])


def with_cosines(unlike: Floats, cosines: Floats) -> Floats:
    """Where both have embeddings, those tell more than size and colour, which vary by view."""
    joined = np.hypot(_BESIDE_EMBEDDING * unlike, (1 - cosines) / (1 - _OTHER_EMBEDDING))
    return np.where(np.isnan(cosines), unlike, joined)


def associate(tracks: Floats, observed: Floats, unlike: Floats, just_seen: Bools) -> Ints:
    """The row of each object's track, or -1. The cheapest pairs are taken first.

    Args:
        just_seen: (T,) which tracks were in the last scan, from much the same place.
    """
    costs, close = _costs(tracks, observed, unlike, just_seen)
    # Where an object falls into pieces, or they join again, its id goes with the largest.
    now, before = close * observed["samples"][:, None], close * tracks["samples"]
    smaller = (now < now.max(axis=0)) | (before < before.max(axis=1, keepdims=True, initial=0))
    costs += smaller & just_seen

    objects, candidates = (costs < np.inf).nonzero()
    order = costs[objects, candidates].argsort(kind="stable")
    rows, taken = [-1] * len(observed), set()
    for index, row in zip(objects[order].tolist(), candidates[order].tolist(), strict=True):
        if rows[index] < 0 and row not in taken:
            rows[index] = row
            taken.add(row)
    return np.array(rows, np.int64)


@kernel
def _compare(tracks: Floats, track_sizes: Floats, observed: Floats, sizes: Floats) -> Floats:
    unlike = np.empty((len(observed), len(tracks)))
    for index, seen in enumerate(observed):
        for row, track in enumerate(tracks):
            squares = squared(minus(at(sizes, index), at(track_sizes, row)))
            if seen["truncated"] or track["truncated"]:
                squares *= _TRUNCATED_SIZE_WEIGHT**2
            for feature in range(COLOR_FEATURES):
                squares += (seen["color"][feature] - track["color"][feature]) ** 2
            unlike[index, row] = math.sqrt(squares)
    return unlike


@kernel
def _costs(
    tracks: Floats, observed: Floats, unlikeness: Floats, just_seen: Bools
) -> tuple[Floats, Bools]:
    """(K, T) costs, finite for pairs that may be one object; and which have hardly moved."""
    costs, close = np.full(unlikeness.shape, np.inf), np.zeros(unlikeness.shape, np.bool_)
    for index, seen in enumerate(observed):
        for row, track in enumerate(tracks):
            unlike, recent = unlikeness[index, row], just_seen[row]
            if unlike == np.inf:
                continue
            box, before = seen["box"], track["box"]
            aside = math.sqrt((box[0] - before[0]) ** 2 + (box[1] - before[1]) ** 2)
            rise = box[2] - before[2]
            apart = math.sqrt(aside**2 + rise**2)
            size = max(diagonal(box), diagonal(before))
            drift = NOISE + DRIFT * size
            stayed = apart < drift and unlike < (2 if recent else 1) * _MOST_UNLIKE
            carried = apart < _CARRIED * size and unlike < _CARRIED_UNLIKE
            # Its lower part has just been hidden, or has come into view.
            same_top = aside < drift and abs(rise + (box[5] - before[5]) / 2) < NOISE / 2
            if stayed or (recent and (carried or same_top)):
                # Of two tracks of one object, the one in use keeps it.
                penalty = min(unlike, 1.0) if recent else unlike + _HIDDEN_COST
                costs[index, row] = apart / drift + penalty
                close[index, row] = recent and apart < drift
    return costs, close
