"""Which sightings show something new. A robot that stands still learns an object once."""

from dataclasses import dataclass

import numpy as np

from spatial_context.discovery.descriptors import SHAPE_FEATURES
from spatial_context.discovery.observations import Observations
from spatial_context.geometry.arrays import Bools, Floats, Ints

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


def _differ(first: Floats, second: Floats, share: float) -> Bools:
    """Whether views, each (..., 3) from an object to the sensor, are that far apart."""
    return ((first - second) ** 2).sum(axis=-1) > share**2 * (first**2).sum(axis=-1)


def _alike(first: Floats, second: Floats) -> Bools:
    return ((first - second) ** 2).sum(axis=1) < _NEW_SHAPE**2


def enrich(tracks: Floats, rows: Ints, seen: Observations, shapes: Floats) -> Keyframes:
    """Add the new views to the mean shapes of their tracks. A fuller view counts for more."""
    earlier, weights, areas = tracks["views"][rows], tracks["weight"][rows], tracks["area"][rows]
    means, latest = tracks["shapes"][rows].transpose(1, 0, 2)
    new = _differ(earlier[:, 1], seen.views, _NEW_VIEW) | ~_alike(shapes, latest) | (weights == 0)
    added = np.where(seen.truncated, _TRUNCATED_WEIGHT, 1.0) * new
    # A majority vote: a view of quite another shape, as of a merge, only weakens the mean.
    odd = ((shapes - means) ** 2).sum(axis=1) > _OTHER_SHAPE**2
    weights = np.maximum(weights - added * odd, 0)
    added *= ~odd | (weights == 0)
    total_area = weights * areas + added * seen.areas
    gains = added * seen.areas / total_area
    means = (means + gains[:, None] * (shapes - means)).astype(np.float32)
    weights += added
    tracks["area"][rows] = total_area / weights
    tracks["weight"][rows] = np.minimum(weights, _MOST_WEIGHT)
    tracks["shapes"][rows, 0] = means
    tracks["shapes"][rows[new], 1] = shapes[new]
    tracks["views"][rows[new], 1] = seen.views[new]
    repeated = _differ(earlier[:, 0], seen.views, _OTHER_VIEW)
    return Keyframes(means, weights, new, repeated, _alike(shapes, means))
