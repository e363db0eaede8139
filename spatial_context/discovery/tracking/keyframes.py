"""Which sightings show something new. A robot that stands still learns an object once."""

import math
from dataclasses import dataclass

import numpy as np

from spatial_context.discovery.description.descriptors import SHAPE_FEATURES
from spatial_context.discovery.description.observations import Observations
from spatial_context.geometry import Bools, Floats, Ints, Vector3
from spatial_context.geometry.algorithms.vectors import at, minus, put, squared
from spatial_context.kernels import kernel

# How far the sensor has moved about an object, as a share of its range: some 3° and 17°.
_NEW_VIEW = 0.05
_OTHER_VIEW = 0.3
# A view from the same place is new if the shape has changed this much: something hid part of it.
_NEW_SHAPE = 0.5
# From here it shows a piece of the object, or more than the object.
_OTHER_SHAPE = 2.2
# What a view counts for if the edge of the image cuts it.
_TRUNCATED_WEIGHT = 0.25
# The mean follows about this many views, so that it recovers from a bad start.
_MOST_WEIGHT = 30.0


# The fields of a track that `enrich` keeps.
VIEW_FIELDS = [
    # Where the sensor was, from the object: at first, and at the latest new view.
    ("views", np.float64, (2, 3)),
    # The mean shape, and that of the latest new view.
    ("shapes", np.float32, (2, SHAPE_FEATURES)),
    # How many views the mean stands for, and their mean area.
    ("weight", np.float64),
    ("area", np.float64),
]


@dataclass(frozen=True, eq=False)
class Keyframes:
    """What the tracks of K sightings have to teach.

    Attributes:
        shapes: Each one's mean over its views.
        weights: How many views that stands for.
        new: This sighting has changed the mean.
        repeated: It is clearly another view than the first.
        typical: It is like the mean, so probably neither a fragment nor two things in one.
    """

    shapes: Floats
    weights: Floats
    new: Bools
    repeated: Bools
    typical: Bools


def enrich(tracks: Floats, rows: Ints, seen: Observations, shapes: Floats) -> Keyframes:
    """Add the new views to the mean shapes of their tracks. A fuller view counts for more."""
    weights, (new, repeated, typical) = np.empty(len(rows)), np.empty((3, len(rows)), bool)
    sightings = seen.views, shapes, seen.areas, seen.truncated
    _add_views(tracks, rows, sightings, (weights, new, repeated, typical))
    return Keyframes(tracks["shapes"][rows, 0], weights, new, repeated, typical)


@kernel
def _add_views(tracks: Floats, rows: Ints, sightings: tuple, out: tuple) -> None:
    views, shapes, areas, truncated = sightings
    weights, new, repeated, typical = out
    for index, row in enumerate(rows):
        track, view, shape = tracks[row], at(views, index), shapes[index]
        earlier, weight = track["views"], track["weight"]
        mean, latest = track["shapes"][0], track["shapes"][1]
        moved = _differ(at(earlier, 1), view, _NEW_VIEW)
        new[index] = moved or _apart(shape, latest) >= _NEW_SHAPE or weight == 0
        added = (_TRUNCATED_WEIGHT if truncated[index] else 1.0) * new[index]
        # A majority vote: a view of quite another shape, as of a merge, only weakens the mean.
        if _apart(shape, mean) > _OTHER_SHAPE:
            weight = max(weight - added, 0.0)
            added *= weight == 0
        total_area = weight * track["area"] + added * areas[index]
        gain, weights[index] = added * areas[index] / total_area, weight + added
        track["area"] = total_area / weights[index]
        track["weight"] = min(weights[index], _MOST_WEIGHT)
        if new[index]:
            put(earlier, 1, view)
            for feature, value in enumerate(shape):
                mean[feature] += gain * (value - mean[feature])
                latest[feature] = value
        repeated[index] = _differ(at(earlier, 0), view, _OTHER_VIEW)
        typical[index] = _apart(shape, mean) < _NEW_SHAPE


@kernel
def _differ(first: Vector3, second: Vector3, share: float) -> bool:
    """Whether views, each from an object to the sensor, are that far apart."""
    return squared(minus(first, second)) > share**2 * squared(first)


@kernel
def _apart(first: Floats, second: Floats) -> float:
    squares = 0.0
    for feature in range(len(first)):
        squares += (first[feature] - second[feature]) ** 2
    return math.sqrt(squares)
