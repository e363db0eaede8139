"""Lasting identities: which object in this scan is which from the scans before."""

import cmath

import numpy as np

from spatial_context.discovery.appearance import TINT_FEATURES, Appearance
from spatial_context.discovery.class_graph import distances
from spatial_context.discovery.registration import Motion, Pairings, in_plane, register
from spatial_context.discovery.shape_features import ordered_sizes
from spatial_context.discovery.sightings import Sightings
from spatial_context.discovery.steady_box import steady_boxes
from spatial_context.discovery.views import VIEW_FIELDS
from spatial_context.geometry.arrays import Floats, Ints

_TRACK = np.dtype(
    [
        ("id", np.int64),
        ("layout", np.int64),
        ("box", np.float64, 7),
        ("tint", np.float32, TINT_FEATURES),
        ("truncated", np.bool_),
        ("sightings", np.int64),
        ("last_scan", np.int64),
        *VIEW_FIELDS,
    ],
    align=True,
)

# Besides those in view. The longest unseen go first.
_MOST_HIDDEN = 256
# A track outlasts this many scans for each of its sightings, so flicker is soon forgotten.
_SCANS_PER_SIGHTING = 10
# A box's centre moves with the view by up to this share of its diagonal, plus the sensor's noise.
_DRIFT = 0.3
_NOISE = 0.02
# Unlikeness is 1 for a size or tint that is clearly another. A partial view can be that.
_MOST_UNLIKE = 2.0
# Of one object's height, length and width, only the first is nearly the same in every view.
_SIZE_WEIGHTS, _SIZE_SLACK = np.array([8.0, 0.8, 0.4]), np.array([0.1, 0.05, 0.05])
_TRUNCATED_SIZE_WEIGHT = 0.3
_MOST_PAIRINGS = 2000
# More than this share of the objects must be found again, or the scan shows another place.
_LEAST_SHARE = 0.45
# Pairings with other layouts than the last scan's count for less, so that ids do not alternate.
_OLDER_LAYOUT = 0.9
# An object that was in the last scan and looks the same may have been moved this many diagonals.
_CARRIED = 1.5
_CARRIED_UNLIKE = 0.5


class Tracker:
    """Remembers where objects were.

    With poses, that is in one frame that stays put. Without, it keeps layouts, each in the frame
    of its latest scan. A scan that fits none starts a new one, which takes the scan's number.
    """

    def __init__(self) -> None:
        self.tracks = np.zeros(0, _TRACK)
        self._layout = 0
        self._anchored = False
        self._scan = 0
        self._next_id = 1

    def reset(self) -> None:
        self.tracks = self.tracks[:0]

    def follow(self, seen: Sightings, looks: Appearance, anchored: bool, patience: int) -> Ints:
        """Update the tracks, and give the row in `tracks` of each sighting."""
        if anchored != self._anchored:
            self.reset()
        self._anchored = anchored
        self._scan += 1
        self._drop_lost(patience)
        if not len(seen):
            return np.zeros(0, np.int64)
        unlike = _unlikeness(self.tracks, seen, looks)
        if not anchored:
            self._layout = self._find_layout(seen, unlike)
            unlike[:, self.tracks["layout"] != self._layout] = np.inf
        rows = _associate(self.tracks, seen, unlike, self._scan)
        self._start_tracks(rows, seen, looks)
        self._update(rows, seen, looks)
        return rows

    def _drop_lost(self, patience: int) -> None:
        unseen = self._scan - 1 - self.tracks["last_scan"]
        kept = unseen <= np.minimum(patience, _SCANS_PER_SIGHTING * self.tracks["sightings"])
        if len(kept) > _MOST_HIDDEN:
            by_age = np.argsort(unseen, kind="stable")
            kept[by_age[np.count_nonzero(unseen == 0) + _MOST_HIDDEN :]] = False
        if not kept.all():
            self.tracks = self.tracks[kept]

    def _find_layout(self, seen: Sightings, unlike: Floats) -> int:
        """The layout that the scan shows, moved into its frame; or else a new one."""
        pairings = _pairings(self.tracks, seen, unlike, self._layout)
        if not len(pairings.layout):
            return self._scan
        motion = register(pairings)
        rows = np.flatnonzero(self.tracks["layout"] == motion.layout)
        last_scans = self.tracks["last_scan"][rows]
        expected = min(len(seen), int((last_scans == last_scans.max()).sum()))
        # A layout that was seen once, some scans ago, is likely an unrelated frame.
        familiar = motion.layout == self._layout or last_scans.max() > motion.layout
        believable = motion.convincing or (motion.small and familiar)
        if not believable or motion.found <= _LEAST_SHARE * expected:
            return self._scan
        _move(self.tracks, rows, motion, seen.sensor)
        return motion.layout

    def _start_tracks(self, rows: Ints, seen: Sightings, looks: Appearance) -> None:
        new = np.flatnonzero(rows < 0)
        if len(new):
            rows[new] = len(self.tracks) + np.arange(len(new))
            tracks = np.zeros(len(self.tracks) + len(new), _TRACK)
            tracks[: len(self.tracks)] = self.tracks
            started = tracks[len(self.tracks) :]
            started["id"] = self._next_id + np.arange(len(new))
            started["layout"] = self._layout
            started["box"] = seen.boxes[new]
            started["tint"] = looks.tints[new]
            started["truncated"] = seen.truncated[new]
            started["views"] = seen.views[new, None]
            self.tracks = tracks
            self._next_id += len(new)

    def _update(self, rows: Ints, seen: Sightings, looks: Appearance) -> None:
        tracks = self.tracks
        tracks["box"][rows] = steady_boxes(tracks["box"][rows], seen.boxes, seen.truncated)
        tracks["tint"][rows] = (tracks["tint"][rows] + looks.tints) / 2
        tracks["truncated"][rows] = seen.truncated
        tracks["sightings"][rows] += 1
        tracks["last_scan"][rows] = self._scan


def _unlikeness(tracks: Floats, seen: Sightings, looks: Appearance) -> Floats:
    """(K, T) how much each sighting differs from each track in size and tint."""
    sizes = distances(_sizes(seen.boxes), _sizes(tracks["box"]))
    sizes[seen.truncated[:, None] | tracks["truncated"]] *= _TRUNCATED_SIZE_WEIGHT
    return np.hypot(sizes, distances(looks.tints, tracks["tint"]))


def _sizes(boxes: Floats) -> Floats:
    return np.log(ordered_sizes(boxes) + _SIZE_SLACK) * _SIZE_WEIGHTS


def _diagonals(boxes: Floats) -> Floats:
    return np.sqrt(np.einsum("ij,ij->i", boxes[:, 3:6], boxes[:, 3:6]))


def _pairings(tracks: Floats, seen: Sightings, unlike: Floats, latest_layout: int) -> Pairings:
    sighting, rows = np.nonzero(unlike < 1)
    before, after = tracks["box"][rows, :3] - seen.sensor, -seen.views[sighting]
    layout, likeness = tracks["layout"][rows], 1 - unlike[sighting, rows]
    likeness[layout != latest_layout] *= _OLDER_LAYOUT
    # Among objects that look alike, the one that moved least is the likeliest.
    moved = ((after - before) ** 2).sum(axis=1) / ((after**2).sum(axis=1) + _NOISE)
    order = np.argsort(np.minimum(moved, 0.1) - likeness, kind="stable")[:_MOST_PAIRINGS]
    order = order[np.argsort(layout[order], kind="stable")]
    tolerance = _NOISE + _DRIFT / 2 * _diagonals(seen.boxes)[sighting[order]]
    return Pairings(
        layout[order], sighting[order], before[order], after[order], tolerance, likeness[order]
    )


def _move(tracks: Floats, rows: Ints, motion: Motion, sensor: Floats) -> None:
    boxes, views, pivot = tracks["box"][rows], tracks["views"][rows], complex(*sensor[:2])
    places = motion.turn * (in_plane(boxes) - pivot) + motion.shift + pivot
    boxes[:, 0], boxes[:, 1] = places.real, places.imag
    boxes[:, 2] += motion.rise
    boxes[:, 6] += cmath.phase(motion.turn)
    turned = motion.turn * in_plane(views)
    views[..., 0], views[..., 1] = turned.real, turned.imag
    tracks["box"][rows], tracks["views"][rows] = boxes, views


def _associate(tracks: Floats, seen: Sightings, unlike: Floats, scan: int) -> Ints:
    """The row of each sighting's track, or -1. The cheapest pairs are taken first."""
    boxes, unseen = tracks["box"], scan - 1 - tracks["last_scan"]
    apart = distances(seen.boxes[:, :3] - seen.sensor, boxes[:, :3] - seen.sensor)
    diagonals = np.maximum(_diagonals(seen.boxes)[:, None], _diagonals(boxes))
    misses = apart / (_NOISE + _DRIFT * diagonals)
    stayed = (misses < 1) & (unlike < _MOST_UNLIKE)
    carried = (unseen == 0) & (apart < _CARRIED * diagonals) & (unlike < _CARRIED_UNLIKE)
    sightings, candidates = np.nonzero(stayed | carried)
    # Of two tracks of one object, the one in use keeps it.
    cost = (misses + unlike + (unseen > 0))[sightings, candidates]
    order = np.argsort(cost, kind="stable")
    rows, taken = [-1] * len(seen), set()
    for sighting, row in zip(sightings[order].tolist(), candidates[order].tolist(), strict=True):
        if rows[sighting] < 0 and row not in taken:
            rows[sighting] = row
            taken.add(row)
    return np.array(rows, np.int64)
