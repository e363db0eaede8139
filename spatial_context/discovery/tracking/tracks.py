"""What a track holds, and how a new view of its object updates it."""

import math

import numpy as np

from spatial_context.common.kernels import kernel
from spatial_context.discovery.description.descriptors import COLOR_FEATURES, SHAPE_FEATURES
from spatial_context.discovery.description.observations import Observations
from spatial_context.geometry import Floats, Ints, Vector3
from spatial_context.geometry.algorithms.vectors import at, minus, put, squared

TRACK = np.dtype(
    [
        ("id", np.int64),
        ("layout", np.int64),  # Tracks of one layout are remembered in one frame.
        ("sightings", np.int64),
        ("last_scan", np.int64),
        # Filtered over its views.
        ("box", np.float64, 7),  # Centre, size and yaw.
        ("color", np.float32, COLOR_FEATURES),
        ("shape", np.float32, SHAPE_FEATURES),
        ("area", np.float64),
        ("weight", np.float64),  # How many distinct views the shape and area stand for.
        # What tells a new view from those before.
        ("viewpoints", np.float64, (2, 3)),  # Of the first view, and of the latest new one.
        ("latest_shape", np.float32, SHAPE_FEATURES),
        # Of the latest scan that showed it.
        ("samples", np.float64),
        ("truncated", np.bool_),
        ("new_view", np.bool_),  # So a robot that stands still learns an object only once.
        ("repeated", np.bool_),  # It is clearly another view than the first.
        ("typical", np.bool_),  # It is like the mean, so neither a fragment nor two things in one.
    ],
    align=True,
)

# A change below this share of the box's diagonal is taken for noise, and followed only in part.
_NOISE = 0.15
_LEAST_GAIN = 0.3
# A truncated view pulls on the box so little that a short occlusion leaves it whole.
_TRUNCATED_GAIN = 0.05
# How far the sensor has moved about an object, as a share of its range: some 3° and 17°.
_NEW_VIEW, _OTHER_VIEW = 0.05, 0.3
# A view from the same place is new if the shape has changed this much: something hid part of it.
_NEW_SHAPE = 0.5
# A view whose shape differs this much shows a piece of the object, or more than the object.
_OTHER_SHAPE = 2.2
_TRUNCATED_WEIGHT = 0.25
# The mean shape follows about this many views, so that it recovers from a bad start.
_MOST_WEIGHT = 30.0


def as_tracks(seen: Observations) -> Floats:
    """Each object of a scan as a track of its own, which has no id or history yet."""
    tracks = np.zeros(len(seen.objects), TRACK)
    tracks["box"], tracks["color"], tracks["shape"] = seen.boxes, seen.color_moments, seen.shapes
    tracks["area"], tracks["samples"], tracks["truncated"] = seen.areas, seen.counts, seen.truncated
    tracks["viewpoints"] = seen.viewpoints[:, None]
    return tracks


@kernel
def update_tracks(tracks: Floats, rows: Ints, observed: Floats, scan: int) -> None:
    """Blend each of the ``observed`` into the track in its row."""
    for index, seen in enumerate(observed):
        track = tracks[rows[index]]
        _filter_box(track["box"], seen["box"], seen["truncated"])
        _filter_shape(track, seen)
        for feature in range(COLOR_FEATURES):
            track["color"][feature] = (track["color"][feature] + seen["color"][feature]) / 2
        track["samples"], track["truncated"] = seen["samples"], seen["truncated"]
        track["sightings"] += 1
        track["last_scan"] = scan


@kernel
def diagonal(box: Floats) -> float:
    return math.sqrt(box[3] ** 2 + box[4] ** 2 + box[5] ** 2)


@kernel
def _filter_box(box: Floats, seen: Floats, truncated: bool) -> None:
    """Move ``box`` toward ``seen``, in place: a little for noise, all the way for a real change."""
    quarter_turns = math.floor((seen[6] - box[6]) / (math.pi / 2) + 0.5)
    box[6] += quarter_turns * math.pi / 2
    if quarter_turns % 2:
        box[3], box[4] = box[4], box[3]
    change = abs(seen[6] - box[6]) * abs(box[3] - box[4])
    for axis in range(6):
        change = max(change, abs(seen[axis] - box[axis]))
    noise = _NOISE * diagonal(box)
    gain = min(max(change / noise, _LEAST_GAIN), 1.0)
    if truncated and _holds(box, seen, noise / 2):
        gain = _TRUNCATED_GAIN
    for axis in range(7):
        box[axis] += gain * (seen[axis] - box[axis])


@kernel
def _holds(box: Floats, inner: Floats, margin: float) -> bool:
    """Whether ``inner``, taken to have the same yaw, lies within the box."""
    cos, sin = math.cos(box[6]), math.sin(box[6])
    x, y = inner[0] - box[0], inner[1] - box[1]
    offsets = (cos * x + sin * y, cos * y - sin * x, inner[2] - box[2])
    for axis in range(3):
        if abs(offsets[axis]) + (inner[3 + axis] - box[3 + axis]) / 2 > margin:
            return False
    return True


@kernel
def _filter_shape(track: Floats, seen: Floats) -> None:
    """Add the view to the track's mean shape if it is new. A larger area counts for more."""
    viewpoint, viewpoints = at(seen["viewpoints"], 0), track["viewpoints"]
    shape, mean, latest = seen["shape"], track["shape"], track["latest_shape"]
    weight = min(float(track["weight"]), _MOST_WEIGHT)
    moved = _has_moved(at(viewpoints, 1), viewpoint, _NEW_VIEW)
    new = moved or _distance(shape, latest) >= _NEW_SHAPE or weight == 0
    added = (_TRUNCATED_WEIGHT if seen["truncated"] else 1.0) * new
    # A majority vote: a view of quite another shape only weakens the mean, until none is left.
    if _distance(shape, mean) > _OTHER_SHAPE:
        weight = max(weight - added, 0.0)
        added *= weight == 0
    total_area = weight * track["area"] + added * seen["area"]
    gain = added * seen["area"] / total_area
    track["weight"] = weight + added
    track["area"] = total_area / track["weight"]
    if new:
        put(viewpoints, 1, viewpoint)
        for feature, value in enumerate(shape):
            mean[feature] += gain * (value - mean[feature])
            latest[feature] = value
    track["new_view"] = new
    track["repeated"] = _has_moved(at(viewpoints, 0), viewpoint, _OTHER_VIEW)
    track["typical"] = _distance(shape, mean) < _NEW_SHAPE


@kernel
def _has_moved(before: Vector3, after: Vector3, share: float) -> bool:
    """Whether a viewpoint has moved by that share of its range."""
    return squared(minus(before, after)) > share**2 * squared(before)


@kernel
def _distance(first: Floats, second: Floats) -> float:
    squares = 0.0
    for feature in range(len(first)):
        squares += (first[feature] - second[feature]) ** 2
    return math.sqrt(squares)
