"""Which remembered track each sighting is. Tracks are rows of the tracker's table."""

import numpy as np

from spatial_context.discovery.class_graph import distances
from spatial_context.discovery.descriptors import Descriptors
from spatial_context.discovery.observations import Observations
from spatial_context.discovery.shape_features import ordered_sizes
from spatial_context.discovery.tracking.registration import Pairings
from spatial_context.geometry.arrays import Bools, Floats, Ints
from spatial_context.geometry.vectors import lengths

# A box's centre moves with the view by up to this share of its diagonal, plus the sensor's noise.
_DRIFT = 0.3
_NOISE = 0.02
# Unlikeness is 1 for a size or tint that is clearly another. A partial view can be that.
_MOST_UNLIKE = 2.0
# Of one object's height, length and width, only the first is nearly the same in every view.
_SIZE_WEIGHTS, _SIZE_SLACK = np.array([8.0, 0.8, 0.4]), np.array([0.1, 0.05, 0.05])
_TRUNCATED_SIZE_WEIGHT = 0.3
# The cosine of looks that are clearly another thing's, and what size and tint count beside them.
_OTHER_LOOKS, _BESIDE_LOOKS = 0.55, 0.5
_HIDDEN_COST = 1.5
_MOST_PAIRINGS = 2000
# An object that was in the last scan and looks the same may have been moved this many diagonals.
_CARRIED = 1.5
_CARRIED_UNLIKE = 0.5


def unlikeness(tracks: Floats, seen: Observations, looks: Descriptors) -> Floats:
    """(K, T) how much each sighting differs from each track in size and tint."""
    sizes = distances(_sizes(seen.boxes), _sizes(tracks["box"]))
    sizes[seen.truncated[:, None] | tracks["truncated"]] *= _TRUNCATED_SIZE_WEIGHT
    return np.hypot(sizes, distances(looks.tints, tracks["tint"]))


def with_cosines(unlike: Floats, cosines: Floats) -> Floats:
    """Where both have looks, those tell more than size and tint, which change with the view."""
    joined = np.hypot(_BESIDE_LOOKS * unlike, (1 - cosines) / (1 - _OTHER_LOOKS))
    return np.where(np.isnan(cosines), unlike, joined)


def likely_pairings(tracks: Floats, seen: Observations, unlike: Floats) -> Pairings:
    """Tracks and sightings that look alike, wherever they are."""
    sighting, rows = np.nonzero(unlike < 1)
    before, after = tracks["box"][rows, :3] - seen.sensor, -seen.views[sighting]
    layout, likeness = tracks["layout"][rows], 1 - unlike[sighting, rows]
    # Among objects that look alike, the one that moved least is the likeliest.
    moved = ((after - before) ** 2).sum(axis=1) / ((after**2).sum(axis=1) + _NOISE)
    order = np.argsort(np.minimum(moved, 0.1) - likeness, kind="stable")[:_MOST_PAIRINGS]
    order = order[np.argsort(layout[order], kind="stable")]
    tolerance = _NOISE + _DRIFT / 2 * _diagonals(seen.boxes)[sighting[order]]
    return Pairings(
        layout[order], sighting[order], before[order], after[order], tolerance, likeness[order]
    )


def associate(tracks: Floats, seen: Observations, unlike: Floats, just_seen: Bools) -> Ints:
    """The row of each sighting's track, or -1. The cheapest pairs are taken first.

    Args:
        just_seen: The tracks that were in the last scan, from much the same place.
    """
    boxes = tracks["box"]
    offsets = seen.boxes[:, None, :6] - boxes[:, :6]
    aside, diagonals = np.hypot(offsets[..., 0], offsets[..., 1]), _diagonals(seen.boxes)
    diagonals = np.maximum(diagonals[:, None], _diagonals(boxes))
    apart, drift = np.hypot(aside, offsets[..., 2]), _NOISE + _DRIFT * diagonals
    stayed = (apart < drift) & (unlike < np.where(just_seen, 2 * _MOST_UNLIKE, _MOST_UNLIKE))
    carried = (apart < _CARRIED * diagonals) & (unlike < _CARRIED_UNLIKE)
    # Its lower part has just been hidden, or has come into view.
    same_top = (aside < drift) & (np.abs(offsets[..., 2] + offsets[..., 5] / 2) < _NOISE / 2)
    possible = (stayed | (just_seen & (carried | same_top))) & (unlike < np.inf)
    # Where an object falls into pieces, or they join again, its id goes with the largest.
    close = possible & just_seen & (apart < drift)
    now, before = close * seen.counts[:, None], close * tracks["samples"]
    lesser = (now < now.max(axis=0)) | (before < before.max(axis=1, initial=0, keepdims=True))
    # Of two tracks of one object, the one in use keeps it.
    cost = apart / drift + np.where(
        just_seen, np.minimum(unlike, 1) + lesser, unlike + _HIDDEN_COST
    )
    sightings, candidates = np.nonzero(possible)
    order = np.argsort(cost[sightings, candidates], kind="stable")
    rows, taken = [-1] * len(seen), set()
    for sighting, row in zip(sightings[order].tolist(), candidates[order].tolist(), strict=True):
        if rows[sighting] < 0 and row not in taken:
            rows[sighting] = row
            taken.add(row)
    return np.array(rows, np.int64)


def _sizes(boxes: Floats) -> Floats:
    return np.log(ordered_sizes(boxes) + _SIZE_SLACK) * _SIZE_WEIGHTS


def _diagonals(boxes: Floats) -> Floats:
    return lengths(boxes[:, 3:6])
