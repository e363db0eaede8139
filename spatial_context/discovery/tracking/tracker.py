"""Lasting identities: which object in this scan is which from the scans before."""

from typing import Any

import numpy as np

from spatial_context.discovery.description.observations import Observations
from spatial_context.discovery.tracking.association import associate, unlikeness, with_cosines
from spatial_context.discovery.tracking.registration import PlanarMotion, register
from spatial_context.discovery.tracking.tracks import TRACK, as_tracks, update_tracks
from spatial_context.geometry import Embedding, Floats, Ints
from spatial_context.geometry.embeddings import cosines

# How many tracks are kept besides those in view. The longest unseen go first.
_MOST_HIDDEN = 256
# A track outlasts this many scans for each of its sightings, so flicker is soon forgotten.
_SCANS_PER_SIGHTING = 10
_EMBEDDING_GAIN = 0.3


class Tracker:
    """Remembers where objects were.

    With poses, that is in one frame that stays put. Without, it keeps layouts, each in the frame
    of its latest scan. A scan that fits none starts a new one, which takes the scan's number.

    Attributes:
        embeddings: By id, the running mean of each track that an image model has seen.
    """

    def __init__(self, first_id: int = 1) -> None:
        self.embeddings: dict[int, Embedding] = {}
        self._tracks = np.zeros(0, TRACK)
        self._layout = self._scan = 0
        self._anchored = False
        self._next_id = first_id

    def follow(self, seen: Observations, anchored: bool, patience: int) -> Floats:
        """Take in one scan, and give a copy of each object's `TRACK`."""
        if anchored != self._anchored:
            self.reset()
        self._anchored = bool(anchored)
        self._scan += 1
        self._drop_lost(patience)
        observed, embeddings = as_tracks(seen), [found.embedding for found in seen.objects]
        if not len(observed):
            return observed

        unlike = unlikeness(self._tracks, observed)
        if any(embeddings):
            ids = self._tracks["id"].tolist()
            self.embeddings = {id_: self.embeddings[id_] for id_ in ids if id_ in self.embeddings}
            unlike = with_cosines(unlike, cosines(embeddings, [*map(self.embeddings.get, ids)]))
        just_seen = self._tracks["last_scan"] == self._scan - 1
        if not anchored:
            motion = self._find_layout(observed, unlike, seen.sensor)
            self._layout = motion.layout if motion else self._scan
            if motion:
                motion.move(self._tracks, seen.sensor)
                just_seen &= motion.small
            unlike[:, self._tracks["layout"] != self._layout] = np.inf
        rows = associate(self._tracks, observed, unlike, just_seen)
        self._start_tracks(rows, observed)
        update_tracks(self._tracks, rows, observed, self._scan)

        tracks = self._tracks.take(rows)
        for id_, embedding in zip(tracks["id"].tolist(), embeddings, strict=True):
            if embedding:
                self.embeddings[id_] = embedding.blended(self.embeddings.get(id_), _EMBEDDING_GAIN)
        return tracks

    def reset(self) -> None:
        self._tracks = self._tracks[:0]

    def snapshot(self) -> dict[str, Any]:
        return {
            "tracks": self._tracks.view("u1").copy(),
            "embeddings": [[id_, vars(it)] for id_, it in self.embeddings.items()],
            "state": [self._layout, self._anchored, self._scan, self._next_id],
        }

    def restore(self, snapshot: dict[str, Any]) -> None:
        self._tracks = snapshot["tracks"].copy().view(TRACK)
        self.embeddings = {id_: Embedding(**fields) for id_, fields in snapshot["embeddings"]}
        self._layout, self._anchored, self._scan, self._next_id = snapshot["state"]

    def _drop_lost(self, patience: int) -> None:
        unseen = self._scan - 1 - self._tracks["last_scan"]
        kept = unseen <= np.minimum(patience, _SCANS_PER_SIGHTING * self._tracks["sightings"])
        if len(kept) > _MOST_HIDDEN:
            by_age = np.argsort(unseen, kind="stable")
            kept[by_age[np.count_nonzero(unseen == 0) + _MOST_HIDDEN :]] = False
        if not kept.all():
            self._tracks = self._tracks.compress(kept)

    def _find_layout(self, observed: Floats, unlike: Floats, sensor: Floats) -> PlanarMotion | None:
        """The remembered layout that the scan shows, if any, and the motion since."""

        def believed_motion(unlike: Floats) -> PlanarMotion | None:
            motion = register(self._tracks, observed, unlike, sensor)
            return motion if motion and self._believes(motion, len(observed)) else None

        # The last scan's layout goes first, so that ids do not alternate between two of one place.
        latest = self._tracks["layout"] == self._layout
        motion = believed_motion(np.where(latest, unlike, np.inf))
        if latest.all() or (motion and motion.small):
            return motion
        return believed_motion(unlike) or motion

    def _believes(self, motion: PlanarMotion, in_view: int) -> bool:
        last_scans = self._tracks["last_scan"][self._tracks["layout"] == motion.layout]
        last_scan = last_scans.max()
        expected = min(in_view, int(np.count_nonzero(last_scans == last_scan)))
        if motion.convinces(expected):
            return True
        if motion.layout == self._layout:
            return motion.continues(expected)
        # An earlier layout goes on after a passer-by, unless it was seen in only one scan.
        return bool(last_scan > motion.layout) and motion.continues(in_view)

    def _start_tracks(self, rows: Ints, observed: Floats) -> None:
        """Add a track for each object that has none, and fill in its row."""
        new = np.flatnonzero(rows < 0)
        if len(new):
            rows[new] = len(self._tracks) + np.arange(len(new))
            started = observed.take(new)
            started["id"], started["layout"] = self._next_id + np.arange(len(new)), self._layout
            # As bytes, or NumPy would copy field by field.
            self._tracks = np.concatenate([self._tracks.view("u1"), started.view("u1")]).view(TRACK)
            self._next_id += len(new)
