"""Lasting identities: which object in this scan is which from the scans before."""

import cmath

import numpy as np

from spatial_context.discovery.appearance import TINT_FEATURES, Appearance, size_features
from spatial_context.discovery.class_graph import distances
from spatial_context.discovery.registration import Motion, Pairings, in_plane, register
from spatial_context.discovery.sightings import Sightings
from spatial_context.discovery.steady_box import steady_boxes
from spatial_context.discovery.views import view_fields
from spatial_context.geometry.arrays import Floats, Ints

_TRACK_FIELDS = [
    ("id", np.int64),
    ("box", np.float64, 7),
    ("tint", np.float32, TINT_FEATURES),
    ("truncated", np.bool_),
    ("sightings", np.int64),
    ("last_scan", np.int64),
]

# Besides those in view. The longest unseen go first.
_MOST_HIDDEN = 256
# A track outlasts this many scans for each of its sightings, so flicker is soon forgotten.
_SCANS_PER_SIGHTING = 10
# A box's centre moves with the view by up to this share of its diagonal, plus the sensor's noise.
_DRIFT = 0.3
_NOISE = 0.02
# Unlikeness is 1 for a size or tint that is clearly another. A partial view can be that.
_MOST_UNLIKE = 2.0
_TRUNCATED_SIZE_WEIGHT = 0.3
_PAIRINGS_PER_SIGHTING = 4
# An object that was in the last scan and looks the same may have been moved this many diagonals.
_CARRIED = 1.5
_CARRIED_UNLIKE = 0.5


class Tracker:
    """Remembers where objects were, in the frame of the latest scan.

    With poses that frame stays put. Without, the motion comes from the objects' layout, and a
    scan that fits no remembered layout starts a new one.
    """

    def __init__(self, features: int) -> None:
        self.tracks = np.zeros(0, np.dtype([*_TRACK_FIELDS, *view_fields(features)], align=True))
        self._last_layout = self.tracks
        self._anchored = False
        self._scan = 0
        self._next_id = 1

    def reset(self) -> None:
        self.tracks = self._last_layout = self.tracks[:0]

    def follow(self, seen: Sightings, looks: Appearance, anchored: bool, patience: int) -> Ints:
        """Update the tracks, and give the row in `tracks` of each sighting."""
        if anchored != self._anchored:
            self.reset()
        self._anchored = anchored
        self._scan += 1
        self.tracks = self._still_expected(self.tracks, patience)
        if not len(seen):
            return np.zeros(0, np.int64)
        unlike = _unlikeness(self.tracks, seen, looks)
        if not anchored and not _align(self.tracks, seen, unlike):
            self._change_layout(seen, looks, patience)
            unlike = _unlikeness(self.tracks, seen, looks)
        rows = _associate(self.tracks, seen, unlike, self._scan)
        self._start_tracks(rows, seen, looks)
        self._update(rows, seen, looks)
        return rows

    def _still_expected(self, tracks: Floats, patience: int) -> Floats:
        unseen = self._scan - 1 - tracks["last_scan"]
        kept = unseen <= np.minimum(patience, _SCANS_PER_SIGHTING * tracks["sightings"])
        if len(tracks) > _MOST_HIDDEN:
            by_age = np.argsort(unseen, kind="stable")
            kept[by_age[np.count_nonzero(unseen == 0) + _MOST_HIDDEN :]] = False
        return tracks if kept.all() else tracks[kept]

    def _change_layout(self, seen: Sightings, looks: Appearance, patience: int) -> None:
        """Go back to the last layout that held, as after a passer-by, or else start afresh."""
        earlier = self._still_expected(self._last_layout, patience)
        fits = _align(earlier, seen, _unlikeness(earlier, seen, looks))
        if (self.tracks["sightings"] > 1).any():
            self._last_layout = self.tracks
        else:
            self._last_layout = earlier[:0] if fits else earlier
        self.tracks = earlier if fits else earlier[:0]

    def _start_tracks(self, rows: Ints, seen: Sightings, looks: Appearance) -> None:
        new = np.flatnonzero(rows < 0)
        if len(new):
            rows[new] = len(self.tracks) + np.arange(len(new))
            tracks = np.zeros(len(self.tracks) + len(new), self.tracks.dtype)
            tracks[: len(self.tracks)] = self.tracks
            started = tracks[len(self.tracks) :]
            started["id"] = self._next_id + np.arange(len(new))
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
    sizes = distances(size_features(seen.boxes), size_features(tracks["box"]))
    sizes[seen.truncated[:, None] | tracks["truncated"]] *= _TRUNCATED_SIZE_WEIGHT
    return np.hypot(sizes, distances(looks.tints, tracks["tint"]))


def _diagonals(boxes: Floats) -> Floats:
    return np.sqrt(np.einsum("ij,ij->i", boxes[:, 3:6], boxes[:, 3:6]))


def _align(tracks: Floats, seen: Sightings, unlike: Floats) -> bool:
    """Bring the tracks into the scan's frame, if their layout is found in it."""
    if not len(tracks):
        return False
    before, after = tracks["box"][:, :3] - seen.sensor, -seen.views
    # Among objects that look alike, the one that moved least is the likeliest.
    cost = unlike + distances(after, before) / np.linalg.norm(after, axis=1, keepdims=True)
    rows = np.argsort(cost, axis=1)[:, :_PAIRINGS_PER_SIGHTING]
    sighting, rows = np.repeat(np.arange(len(seen)), rows.shape[1]), rows.ravel()
    order = np.argsort(cost[sighting, rows])
    order = order[unlike[sighting, rows][order] < 1]
    sighting, rows = sighting[order], rows[order]
    pairings = Pairings(
        sighting=sighting,
        before=before[rows],
        after=after[sighting],
        tolerance=_NOISE + _DRIFT / 2 * _diagonals(seen.boxes)[sighting],
        likeness=1 - unlike[sighting, rows],
    )
    last_in_view = int((tracks["last_scan"] == tracks["last_scan"].max()).sum())
    motion = register(pairings, min(len(seen), last_in_view))
    if motion is not None:
        _move(tracks, motion, seen.sensor)
    return motion is not None


def _move(tracks: Floats, motion: Motion, sensor: Floats) -> None:
    boxes, views, pivot = tracks["box"], tracks["views"], complex(*sensor[:2])
    places = motion.turn * (in_plane(boxes) - pivot) + motion.shift + pivot
    boxes[:, 0], boxes[:, 1] = places.real, places.imag
    boxes[:, 2] += motion.rise
    boxes[:, 6] += cmath.phase(motion.turn)
    turned = motion.turn * in_plane(views)
    views[..., 0], views[..., 1] = turned.real, turned.imag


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
