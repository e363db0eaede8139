"""Lasting identities: which object in this scan is which from the scans before."""

import cmath
from typing import Any

import numpy as np

from spatial_context.discovery.description.descriptors import TINT_FEATURES, Descriptors
from spatial_context.discovery.description.observations import Observations
from spatial_context.discovery.tracking.association import (
    associate,
    likely_pairings,
    unlikeness,
    with_cosines,
)
from spatial_context.discovery.tracking.box_filter import steady_boxes
from spatial_context.discovery.tracking.keyframes import VIEW_FIELDS
from spatial_context.discovery.tracking.registration import PlanarMotion, in_plane, register
from spatial_context.geometry import Embedding, Floats, Ints
from spatial_context.geometry.embeddings import cosines

_TRACK = np.dtype(
    [
        ("id", np.int64),
        ("layout", np.int64),
        ("box", np.float64, 7),
        ("tint", np.float32, TINT_FEATURES),
        ("truncated", np.bool_),
        ("samples", np.float64),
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
_LOOKS_GAIN = 0.3


class Tracker:
    """Remembers where objects were.

    With poses, that is in one frame that stays put. Without, it keeps layouts, each in the frame
    of its latest scan. A scan that fits none starts a new one, which takes the scan's number.
    """

    def __init__(self, first_id: int = 1) -> None:
        self.tracks = np.zeros(0, _TRACK)
        self.embedding: dict[
            int, Embedding
        ] = {}  # By id, of the tracks that an image model has seen.
        self._layout = 0
        self._anchored = False
        self._scan = 0
        self._next_id = first_id

    def reset(self) -> None:
        self.tracks = self.tracks[:0]

    def snapshot(self) -> dict[str, Any]:
        return {
            "tracks": {name: self.tracks[name].copy() for name in _TRACK.names or ()},
            "state": [self._layout, self._anchored, self._scan, self._next_id],
            "looks": [[id_, it.features, it.model] for id_, it in self.embedding.items()],
        }

    def restore(self, snapshot: dict[str, Any]) -> None:
        self._layout, self._anchored, self._scan, self._next_id = snapshot["state"]
        self.embedding = {id_: Embedding(*fields) for id_, *fields in snapshot["looks"]}
        self.tracks = np.zeros(len(snapshot["tracks"]["id"]), _TRACK)
        for name, values in snapshot["tracks"].items():
            self.tracks[name] = values

    def follow(
        self, seen: Observations, embedding: Descriptors, anchored: bool, patience: int
    ) -> Ints:
        """Update the tracks, and give the row in `tracks` of each sighting."""
        if anchored != self._anchored:
            self.reset()
        self._anchored = bool(anchored)
        self._scan += 1
        self._drop_lost(patience)
        if not len(seen):
            return np.zeros(0, np.int64)
        unlike = unlikeness(self.tracks, seen, embedding)
        if seen.embedding:
            ids = self.tracks["id"].tolist()
            self.embedding = {id_: self.embedding[id_] for id_ in ids if id_ in self.embedding}
            unlike = with_cosines(unlike, cosines(seen.embedding, [*map(self.embedding.get, ids)]))
        just_seen = self.tracks["last_scan"] == self._scan - 1
        if not anchored:
            motion = self._find_layout(seen, unlike)
            self._layout = int(motion.layout) if motion else self._scan
            if motion:
                _move(self.tracks, motion, seen.sensor)
                just_seen &= motion.small
            unlike[:, self.tracks["layout"] != self._layout] = np.inf
        rows = associate(self.tracks, seen, unlike, just_seen)
        self._start_tracks(rows, seen, embedding)
        self._update(rows, seen, embedding)
        return rows

    def _drop_lost(self, patience: int) -> None:
        unseen = self._scan - 1 - self.tracks["last_scan"]
        kept = unseen <= np.minimum(patience, _SCANS_PER_SIGHTING * self.tracks["sightings"])
        if len(kept) > _MOST_HIDDEN:
            by_age = np.argsort(unseen, kind="stable")
            kept[by_age[np.count_nonzero(unseen == 0) + _MOST_HIDDEN :]] = False
        if not kept.all():
            self.tracks = self.tracks.compress(kept)

    def _find_layout(self, seen: Observations, unlike: Floats) -> PlanarMotion | None:
        """The remembered layout that the scan shows, if any, and the motion since."""
        latest = self.tracks["layout"] == self._layout
        # The last scan's layout goes first, so that ids do not alternate between two of one place.
        motion = self._believed_motion(seen, np.where(latest, unlike, np.inf))
        if latest.all() or (motion and motion.small):
            return motion
        return self._believed_motion(seen, unlike) or motion

    def _believed_motion(self, seen: Observations, unlike: Floats) -> PlanarMotion | None:
        pairings = likely_pairings(self.tracks, seen, unlike)
        if not len(pairings):
            return None
        motion = register(pairings, len(seen))
        last_scans = self.tracks["last_scan"][self.tracks["layout"] == motion.layout]
        last_scan = last_scans.max()
        expected = min(len(seen), int(np.count_nonzero(last_scans == last_scan)))
        if motion.layout == self._layout:
            continued = motion.continues(expected)
        else:
            # As after a passer-by. A layout that was seen only once is likely an unrelated frame.
            continued = last_scan > motion.layout and motion.continues(len(seen))
        return motion if continued or motion.convinces(expected) else None

    def _start_tracks(self, rows: Ints, seen: Observations, embedding: Descriptors) -> None:
        new = np.flatnonzero(rows < 0)
        if len(new):
            rows[new] = len(self.tracks) + np.arange(len(new))
            started = np.zeros(len(new), _TRACK)
            started["id"] = self._next_id + np.arange(len(new))
            started["layout"] = self._layout
            started["box"] = seen.boxes[new]
            started["tint"] = embedding.tints[new]
            started["truncated"] = seen.truncated[new]
            started["views"] = seen.views[new, None]
            # As bytes, or NumPy would copy field by field.
            self.tracks = np.concatenate([self.tracks.view("u1"), started.view("u1")]).view(_TRACK)
            self._next_id += len(new)

    def _update(self, rows: Ints, seen: Observations, embedding: Descriptors) -> None:
        tracks = self.tracks
        tracks["box"][rows] = steady_boxes(tracks["box"][rows], seen.boxes, seen.truncated)
        tracks["tint"][rows] = (tracks["tint"][rows] + embedding.tints) / 2
        tracks["truncated"][rows] = seen.truncated
        tracks["samples"][rows] = seen.counts
        tracks["sightings"][rows] += 1
        tracks["last_scan"][rows] = self._scan
        for row, looks_now in zip(rows, seen.embedding, strict=False):
            if looks_now:
                id_ = int(tracks["id"][row])
                self.embedding[id_] = looks_now.blended(self.embedding.get(id_), _LOOKS_GAIN)


def _move(tracks: Floats, motion: PlanarMotion, sensor: Floats) -> None:
    rows = np.flatnonzero(tracks["layout"] == motion.layout)
    boxes, views, pivot = tracks["box"][rows], tracks["views"][rows], complex(*sensor[:2])
    places = motion.turn * (in_plane(boxes) - pivot) + motion.shift + pivot
    boxes[:, 0], boxes[:, 1] = places.real, places.imag
    boxes[:, 2] += motion.rise
    boxes[:, 6] += cmath.phase(motion.turn)
    turned = motion.turn * in_plane(views)
    views[..., 0], views[..., 1] = turned.real, turned.imag
    tracks["box"][rows], tracks["views"][rows] = boxes, views
