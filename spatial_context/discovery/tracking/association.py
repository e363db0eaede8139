"""Which remembered track each sighting is. Tracks are rows of the tracker's table."""

import math

import numpy as np

from spatial_context.discovery.description.descriptors import TINT_FEATURES, Descriptors
from spatial_context.discovery.description.observations import Observations
from spatial_context.discovery.description.shape_features import ordered_sizes
from spatial_context.discovery.tracking.registration import PAIRING
from spatial_context.geometry import Bools, Floats, Ints, Vector3
from spatial_context.geometry.algorithms.vectors import as_tuple, at, minus, squared
from spatial_context.kernels import kernel

# A box's centre moves with the view by up to this share of its diagonal, plus the sensor's noise.
_DRIFT = 0.3
_NOISE = 0.02
# Unlikeness is 1 for a size or tint that is clearly another. A partial view can be that.
_MOST_UNLIKE = 2.0
# Of one object's height, length and width, only the first is nearly the same in every view.
_SIZE_WEIGHTS, _SIZE_SLACK = np.array([8.0, 0.8, 0.4]), np.array([0.1, 0.05, 0.05])
_TRUNCATED_SIZE_WEIGHT = 0.3
# The cosine of looks that are clearly another thing's, and what size and tint count beside them.
_OTHER_LOOKS, _BESIDE_LOOKS = 0.45, 0.8
_HIDDEN_COST = 1.5
_MOST_PAIRINGS = 2000
# An object that was in the last scan and looks the same may have been moved this many diagonals.
_CARRIED = 1.5
_CARRIED_UNLIKE = 0.5


def unlikeness(tracks: Floats, seen: Observations, embedding: Descriptors) -> Floats:
    """(K, T) how much each sighting differs from each track in size and tint."""
    unlike = np.empty((len(seen), len(tracks)))
    sizes = _sizes(np.concatenate([seen.boxes, tracks["box"]]))
    _compare(tracks, sizes, seen.truncated, embedding.tints, unlike)
    return unlike


def with_cosines(unlike: Floats, cosines: Floats) -> Floats:
    """Where both have looks, those tell more than size and tint, which change with the view."""
    joined = np.hypot(_BESIDE_LOOKS * unlike, (1 - cosines) / (1 - _OTHER_LOOKS))
    return np.where(np.isnan(cosines), unlike, joined)


def likely_pairings(tracks: Floats, seen: Observations, unlike: Floats) -> Floats:
    """For `register`: tracks and sightings that look alike, wherever they are."""
    count = np.count_nonzero(unlike < 1)
    pairings, doubts = np.empty(count, PAIRING), np.empty(count)
    _pair_up(tracks, seen.boxes, as_tuple(seen.sensor), unlike, pairings, doubts)
    order = doubts.argsort(kind="stable")[:_MOST_PAIRINGS]
    return pairings.take(order[pairings["layout"][order].argsort(kind="stable")])


def associate(tracks: Floats, seen: Observations, unlike: Floats, just_seen: Bools) -> Ints:
    """The row of each sighting's track, or -1. The cheapest pairs are taken first.

    Args:
        just_seen: The tracks that were in the last scan, from much the same place.
    """
    costs, close = np.full(unlike.shape, np.inf), np.zeros(unlike.shape, bool)
    _price(tracks, seen.boxes, unlike, just_seen, costs, close)
    _favour_largest(tracks, seen.counts, just_seen, close, costs)
    sightings, candidates = (costs < np.inf).nonzero()
    order = costs[sightings, candidates].argsort(kind="stable")
    rows, taken = [-1] * len(seen), set()
    for sighting, row in zip(sightings[order].tolist(), candidates[order].tolist(), strict=True):
        if rows[sighting] < 0 and row not in taken:
            rows[sighting] = row
            taken.add(row)
    return np.array(rows, np.int64)


def _sizes(boxes: Floats) -> Floats:
    return np.log(ordered_sizes(boxes) + _SIZE_SLACK) * _SIZE_WEIGHTS


@kernel
def _compare(tracks: Floats, sizes: Floats, truncated: Bools, tints: Floats, out: Floats) -> None:
    """``sizes`` are those of the sightings, and then those of the tracks."""
    for sighting in range(len(out)):
        for row, track in enumerate(tracks):
            squares = squared(minus(at(sizes, sighting), at(sizes, len(out) + row)))
            if truncated[sighting] or track["truncated"]:
                squares *= _TRUNCATED_SIZE_WEIGHT**2
            for feature in range(TINT_FEATURES):
                squares += (tints[sighting, feature] - track["tint"][feature]) ** 2
            out[sighting, row] = math.sqrt(squares)


@kernel
def _pair_up(
    tracks: Floats, boxes: Floats, sensor: Vector3, unlike: Floats, pairings: Floats, doubts: Floats
) -> None:
    count = 0
    for sighting, box in enumerate(boxes):
        for row, track in enumerate(tracks):
            if unlike[sighting, row] < 1:
                before, after = minus(_centre(track["box"]), sensor), minus(_centre(box), sensor)
                pairing, move = pairings[count], minus(after, before)
                pairing["layout"], pairing["sighting"] = track["layout"], sighting
                pairing["before"] = complex(before[0], before[1])
                pairing["after"], pairing["rise"] = complex(after[0], after[1]), move[2]
                pairing["squared_move"], pairing["squared_range"] = squared(move), squared(after)
                pairing["tolerance"] = _NOISE + _DRIFT / 2 * _diagonal(box)
                pairing["likeness"] = 1 - unlike[sighting, row]
                # Among objects that look alike, the one that moved least is the likeliest.
                moved = squared(move) / (squared(after) + _NOISE)
                doubts[count] = min(moved, 0.1) - pairing["likeness"]
                count += 1


@kernel
def _price(
    tracks: Floats, boxes: Floats, unlikes: Floats, just_seen: Bools, costs: Floats, close: Bools
) -> None:
    """Give a cost to each pair that may be one object, and mark those that have hardly moved."""
    for sighting, box in enumerate(boxes):
        for row, track in enumerate(tracks):
            unlike, recent, before = unlikes[sighting, row], just_seen[row], track["box"]
            if unlike == np.inf:
                continue
            aside = math.sqrt((box[0] - before[0]) ** 2 + (box[1] - before[1]) ** 2)
            rise = box[2] - before[2]
            apart = math.sqrt(aside**2 + rise**2)
            diagonal = max(_diagonal(box), _diagonal(before))
            drift = _NOISE + _DRIFT * diagonal
            stayed = apart < drift and unlike < (2 if recent else 1) * _MOST_UNLIKE
            carried = apart < _CARRIED * diagonal and unlike < _CARRIED_UNLIKE
            # Its lower part has just been hidden, or has come into view.
            same_top = aside < drift and abs(rise + (box[5] - before[5]) / 2) < _NOISE / 2
            if stayed or (recent and (carried or same_top)):
                # Of two tracks of one object, the one in use keeps it.
                penalty = min(unlike, 1.0) if recent else unlike + _HIDDEN_COST
                costs[sighting, row] = apart / drift + penalty
                close[sighting, row] = recent and apart < drift


@kernel
def _favour_largest(
    tracks: Floats, counts: Floats, just_seen: Bools, close: Bools, costs: Floats
) -> None:
    """Where an object falls into pieces, or they join again, its id goes with the largest."""
    largest_now, largest_before = np.zeros(len(tracks)), np.zeros(len(counts))
    for sighting, count in enumerate(counts):
        for row, track in enumerate(tracks):
            if close[sighting, row]:
                largest_now[row] = max(largest_now[row], count)
                largest_before[sighting] = max(largest_before[sighting], track["samples"])
    for sighting, count in enumerate(counts):
        for row, track in enumerate(tracks):
            now, before = (count, track["samples"]) if close[sighting, row] else (0.0, 0.0)
            if just_seen[row] and (now < largest_now[row] or before < largest_before[sighting]):
                costs[sighting, row] += 1


@kernel
def _centre(box: Floats) -> Vector3:
    return box[0], box[1], box[2]


@kernel
def _diagonal(box: Floats) -> float:
    return math.sqrt(box[3] ** 2 + box[4] ** 2 + box[5] ** 2)
