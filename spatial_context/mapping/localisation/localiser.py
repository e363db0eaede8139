"""Which submap each keyframe belongs to, and where in it."""

from collections import deque
from typing import cast

import numpy as np

from spatial_context.geometry.arrays import Floats
from spatial_context.geometry.transforms import (
    inverted,
    quaternion_from_rotation,
    rigid,
    rotation_from_quaternion,
)
from spatial_context.mapping.bookkeeping import Bookkeeper
from spatial_context.mapping.keyframe import Keyframe
from spatial_context.mapping.localisation.drift import fit_view
from spatial_context.mapping.localisation.recognition import Comparison, as_fused_scan
from spatial_context.mapping.submap import Submap, Surroundings

# The frames that mean the same tomorrow. Files give theirs no name.
_LASTING_FRAMES = ("map", "world", "")
_WRONG_VIEWS = 5  # In a row, before the robot counts as lost.
_PATIENCE = 100  # Keyframes.
_REPLAYED = 30  # The latest keyframes, which are fused again once their place is known.
_FIRST_SEARCH, _SEARCH_GROWTH = 8, 1.3  # In keyframes since the robot was lost.
# Of the drift, the share that is forgiven at each view: a localiser is right in the long run.
_RECOVERY = 0.02


def is_lasting(frame: str) -> bool:
    return frame.rpartition("/")[2] in _LASTING_FRAMES


class Localiser:
    """A stream that cannot be placed builds a submap of its own, until that is recognised.

    Attributes:
        submap: The one that the stream feeds. None until it is placed.
    """

    def __init__(self, books: Bookkeeper) -> None:
        self._books, self._state = books, books.state
        self.submap: Submap | None = None
        self._recent: deque[Keyframe] = deque(maxlen=_REPLAYED)
        self._known: dict[int, Keyframe] = {}
        self._apart = self._wrong = 0
        self._next_search, self._present = 0.0, 1.0

    @property
    def apart(self) -> bool:
        """Whether the stream's place is none of those that the map had."""
        return self._apart > 0

    @property
    def lost(self) -> bool:
        """Apart, and for longer than it usually takes to recognise a place."""
        return self._apart > _PATIENCE or (self.apart and self.submap is None)

    def restart(self) -> None:
        """The next keyframe may be anywhere, in any frame."""
        if self.submap and self.apart and not self._search():
            self._drop_if_bare()
        self.submap, self._apart, self._wrong, self._present = None, 0, 0, 1.0
        self._recent.clear()
        self._known.clear()

    def add(self, view: Keyframe) -> None:
        if view.fused:
            self.restart()
            self._add_fused(view)
        else:
            if self.submap and self.submap.frame != view.scene.frame:
                self.restart()
            self._add_view(view)

    def _add_view(self, view: Keyframe) -> None:
        starting = self.submap is None
        submap = self.submap or self._resume(view.scene.frame) or self._start_apart(view)
        guess = submap.correction
        if is_lasting(submap.frame):
            guess = _toward(guess, submap.placement, submap.correction @ view.sensor_pose)
        around = Surroundings(submap, view, guess)
        fit = fit_view(view, around, guess, expected=self._present)
        self._wrong = self._wrong + 1 if fit.wrong else 0
        if self._wrong and (starting or self._wrong >= _WRONG_VIEWS):
            self.restart()
            self._start_apart(view)
            self._add_view(view)
            return
        if not self._wrong:
            submap.correction, self._present = fit.to_map, fit.present
            self._state.current = submap.id
            self._books.fuse(submap, view, around)
        if self.apart:
            self._apart += 1
            self._recent.append(view)
            if self._apart > self._next_search:
                self._next_search = _SEARCH_GROWTH * self._apart
                self._search()

    def _add_fused(self, view: Keyframe) -> None:
        """It is taken to be in the map's frame, unless it shows something else there."""
        home, pose = self._state.submaps.get(self._state.current), np.eye(4)
        if home and len(home.surfels):
            comparison = Comparison(view, self._scan_of(home))
            if comparison.overlaps(pose):
                home, pose = self._recognised(view, view.scene.frame) or (None, pose)
        submap = self.submap = home or self._start_apart(view)
        submap.correction, submap.placement, submap.frame = pose, pose, view.scene.frame
        self._state.current = submap.id
        self._books.fuse(submap, view, Surroundings(submap, view, pose))
        self._books.settle()
        self.submap = None

    def _resume(self, frame: str) -> Submap | None:
        """A lasting frame is trusted as long as nothing speaks against it."""
        if not is_lasting(frame):
            return None
        self.submap = next((it for it in self._latest_first() if it.frame == frame), None)
        if self.submap:
            self.submap.correction = self.submap.placement
        return self.submap

    def _start_apart(self, view: Keyframe) -> Submap:
        submaps = self._state.submaps
        self._apart, self._next_search = int(bool(submaps)), _FIRST_SEARCH
        self.submap = Submap(max(submaps, default=0) + 1, view.scene.frame)
        submaps[self.submap.id] = self.submap
        return self.submap

    def _search(self) -> bool:
        """If the stream's own submap is a known place, move it there."""
        own, books = cast(Submap, self.submap), self._books
        books.settle()
        if not own.records:
            return False
        scan = as_fused_scan(own)
        if not (found := self._recognised(scan, own.frame)):
            return False
        home, pose = found
        home.correction, home.frame = pose, own.frame
        findings = books.fuse(home, scan, Surroundings(home, scan, pose), partial=True)
        owners = {index: owner for index, owner, _ in findings.matches}
        for index, piece in enumerate(own.records.values()):
            if whole := home.records.get(owners.get(index, 0)):
                piece.sightings.foot += (
                    piece.sightings.standing
                    * (pose @ (*piece.box.center, 1) - (*piece.box.center, 1))[2]
                )
                books.ledger.merge(piece, whole)
            else:
                books.ledger.strike(piece)
        self._remove(own)
        home.correction = pose @ own.correction
        drift = (inverted(home.placement) @ home.correction)[:3] - np.eye(4)[:3]
        if np.abs(drift).max() > 0.3:
            home.placement = home.correction
        self.submap, self._apart, self._state.current = home, 0, home.id
        recent, self._recent = self._recent, deque(maxlen=_REPLAYED)
        for view in recent:
            around = Surroundings(home, view, home.correction)
            fit = fit_view(view, around, home.correction, expected=1.0)
            if not fit.wrong:
                home.correction = fit.to_map
                books.fuse(home, view, around)
        self._known.clear()
        return True

    def _recognised(self, scan: Keyframe, frame: str) -> tuple[Submap, Floats] | None:
        for submap in self._latest_first():
            if submap is not self.submap and len(submap.surfels):
                guesses = [np.eye(4)] * is_lasting(frame)
                guesses += [submap.correction] * (submap.frame == frame)
                pose = Comparison(scan, self._scan_of(submap)).best(guesses)
                if pose is not None:
                    return submap, pose
        return None

    def _scan_of(self, submap: Submap) -> Keyframe:
        if submap.id not in self._known:
            self._known[submap.id] = as_fused_scan(submap)
        return self._known[submap.id]

    def _latest_first(self) -> list[Submap]:
        submaps = self._state.submaps.values()
        return sorted(submaps, key=lambda it: (it.id != self._state.current, -it.id))

    def _drop_if_bare(self) -> None:
        if self.submap and not self.submap.records:
            self._remove(self.submap)
            self._state.current = max(self._state.submaps, default=0)

    def _remove(self, submap: Submap) -> None:
        ledger = self._books.ledger
        for record in [it for it in ledger.gone.values() if it.submap == submap.id]:
            ledger.strike(record)
        del self._state.submaps[submap.id]


def _toward(correction: Floats, placement: Floats, sensor_pose: Floats) -> Floats:
    """The correction with a little less drift, measured where the sensor is."""
    drift, eye = placement @ inverted(correction), sensor_pose[:3, 3]
    *axis, w = quaternion_from_rotation(drift[:3, :3])
    turn = rotation_from_quaternion((*(_RECOVERY * np.array(axis)), w))
    shift = _RECOVERY * (drift[:3, :3] @ eye + drift[:3, 3] - eye)
    return rigid(turn, eye + shift - turn @ eye) @ correction
