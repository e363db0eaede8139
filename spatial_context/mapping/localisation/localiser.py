"""Which submap each keyframe belongs to, and where in it."""

import math
from collections import deque
from dataclasses import dataclass, field

import numpy as np

from spatial_context.geometry import Floats
from spatial_context.geometry.rigid import (
    inverted,
    quaternion_from_rotation,
    rigid,
    rotation_from_quaternion,
)
from spatial_context.mapping.bookkeeping import Bookkeeper
from spatial_context.mapping.keyframe import Keyframe
from spatial_context.mapping.localisation.drift import ViewFit, fit_view
from spatial_context.mapping.localisation.recognition import Comparison, as_fused_scan
from spatial_context.mapping.submap import Submap, Surroundings

# The frames that should mean the same tomorrow. Files give theirs no name.
_LASTING_FRAMES = ("map", "world", "")
_VIEWS_TO_DECIDE = 4  # That a stream fits where it should be, or does not.
_WELL_FITTING = 0.4  # The share of the upright surfels in view that is present.
_PATIENCE = 100  # Keyframes after which a stream joins its home unproven, or counts as lost.
_REPLAYED = 40  # The latest keyframes, which are fused again once their place is known.
_CHECKED_VIEWS = 8
_FIRST_SEARCH, _SEARCH_GROWTH = 8, 1.3  # In keyframes since the robot was lost.
# Of the drift, the share that is forgiven at each view: a localiser is right in the long run.
_RECOVERY = 0.02
_MOST_DRIFT = 0.35  # m, or radians. More than this is another frame.


def is_lasting(frame: str) -> bool:
    return frame.rpartition("/")[2] in _LASTING_FRAMES


@dataclass(eq=False)
class _Search:
    """The state of a stream that builds a submap of its own, while its place is sought.

    Attributes:
        home: Where it should be, if its frame is the same as last time.
        fitting, clashing: How many of its keyframes fit there, and how many cannot be there.
        recent: Keyframes, with the clock and the submap's correction at each.
        scans: The other submaps, as fused scans.
    """

    home: Submap | None
    views: int = 0
    due: float = _FIRST_SEARCH
    fitting: int = 0
    clashing: int = 0
    recent: deque[tuple[Keyframe, float, Floats]] = field(
        default_factory=lambda: deque(maxlen=_REPLAYED)
    )
    scans: dict[int, Keyframe] = field(default_factory=dict)

    @property
    def expected(self) -> Submap | None:
        """Its home, unless that was refuted. A new part of it neither fits nor clashes."""
        return self.home if self.clashing < _VIEWS_TO_DECIDE else None


class Localiser:
    """A stream that cannot be placed builds a submap of its own, until that is recognised.

    Attributes:
        submap: The one that the stream feeds. None between streams.
        lost: The latest keyframe is apart, and it is not just that recognition takes a moment.
    """

    def __init__(self, books: Bookkeeper) -> None:
        self._books, self._state = books, books.state
        self.submap: Submap | None = None
        self.lost = False
        self._search: _Search | None = None
        self._wrong, self._present = 0, 1.0

    def restart(self) -> None:
        """The next keyframe may be anywhere, in any frame."""
        own, search = self.submap, self._search
        if own and search and not self._recognise(own, search):
            if home := search.expected:
                self._join(own, search, home, home.placement)
            elif not own.records:
                self._remove(own)
                self._state.current = max(self._state.submaps, default=0)
        self.submap, self._search, self._wrong, self._present = None, None, 0, 1.0
        self._state.tentative = 0

    def add(self, view: Keyframe) -> None:
        if view.fused or (self.submap and self.submap.frame != view.scene.frame):
            self.restart()
        if view.fused:
            self._add_fused(view)
        else:
            self._add_view(view)

    def _add_view(self, view: Keyframe) -> None:
        submap = self.submap or self._start(view.scene.frame)
        guess = submap.correction
        if is_lasting(submap.frame):
            guess = _toward(guess, submap.placement, submap.correction @ view.sensor_pose)
        around = Surroundings(submap, view, guess)
        fit = fit_view(view, around, guess, expected=self._present)
        self._wrong = self._wrong + 1 if fit.wrong else 0
        if not fit.wrong:
            submap.correction, self._present = fit.to_map, fit.present
            expected = self._search and self._search.expected
            self._state.current = (expected or submap).id
            self._state.tentative = submap.id if expected else 0
            self._books.fuse(submap, view, around)
            if self._search:
                self._look_for_home(submap, self._search, view)
        elif self._wrong >= _VIEWS_TO_DECIDE:
            self.restart()
            self._add_view(view)
        self.lost = bool(
            self._search and self._search.views > _PATIENCE and not self._search.expected
        )

    def _add_fused(self, view: Keyframe) -> None:
        """Unless its things are known elsewhere, it is where it says, if there is room for it."""
        frame = view.scene.frame
        scans: dict[int, Keyframe] = {}
        home, pose = self._known_place(view, frame, scans) or (self._home_of(frame), None)
        if home and pose is None:
            pose = home.placement
            home = None if Comparison(view, scans[home.id]).overlaps(pose) else home
        self.lost = not home and bool(self._state.submaps)
        if home and pose is not None:
            home.correction, home.frame = pose, frame
        submap = home or self._new_submap(frame)
        self._state.current = submap.id
        self._books.fuse(submap, view, Surroundings(submap, view, submap.correction))
        self._books.settle()

    def _start(self, frame: str) -> Submap:
        """Even ``map`` is checked: a SLAM that starts anew gives that name to another frame."""
        self._search = _Search(self._home_of(frame)) if self._state.submaps else None
        self.submap = self._new_submap(frame)
        return self.submap

    def _look_for_home(self, own: Submap, search: _Search, view: Keyframe) -> None:
        search.views += 1
        search.recent.append((view, self._state.clock, own.correction))
        if (home := search.home) and search.clashing < _VIEWS_TO_DECIDE + search.fitting:
            fit = _fit(home, view, home.placement)
            search.clashing += fit.wrong
            search.fitting += fit.present > max(_WELL_FITTING, 5 * fit.empty)
            if search.fitting >= _VIEWS_TO_DECIDE * (1 + search.clashing):
                self._join(own, search, home, fit.to_map @ inverted(own.correction))
                return
        if search.views >= search.due:
            search.due = _SEARCH_GROWTH * search.views
            found = self._recognise(own, search)
            if not found and search.views > _PATIENCE and (home := search.expected):
                self._join(own, search, home, home.placement)

    def _recognise(self, own: Submap, search: _Search) -> bool:
        self._books.settle()
        found = own.records and self._known_place(as_fused_scan(own), own.frame, search.scans)
        if not found:
            return False
        # One desk is much like another, but the views also tell where nothing is.
        home, pose = found
        recent = list(search.recent)[:: math.ceil(len(search.recent) / _CHECKED_VIEWS) or 1]
        clashes = [_fit(home, view, pose @ correction).wrong for view, _, correction in recent]
        if sum(clashes) > len(clashes) / 4:
            return False
        self._join(own, search, home, pose)
        return True

    def _known_place(
        self, scan: Keyframe, frame: str, scans: dict[int, Keyframe]
    ) -> tuple[Submap, Floats] | None:
        for submap in self._latest_first():
            if submap.id not in scans:
                scans[submap.id] = as_fused_scan(submap)
            guesses = [np.eye(4)] * is_lasting(frame) + [submap.correction] * (
                submap.frame == frame
            )
            if (pose := Comparison(scan, scans[submap.id]).best(guesses)) is not None:
                return submap, pose
        return None

    def _join(self, own: Submap, search: _Search, home: Submap, pose: Floats) -> None:
        """Fuse the stream's own submap into ``home``, to which ``pose`` leads from it."""
        books, state, now = self._books, self._state, self._state.clock
        books.settle()
        if search.views > len(search.recent):
            scan, home.correction = as_fused_scan(own), pose
            books.fuse(home, scan, Surroundings(home, scan, pose), partial=True)
        for view, state.clock, correction in search.recent:
            if not (fit := _fit(home, view, pose @ correction)).wrong:
                home.correction, pose = fit.to_map, fit.to_map @ inverted(correction)
                books.fuse(home, view, Surroundings(home, view, fit.to_map))
        state.clock, home.correction, home.frame = now, pose @ own.correction, own.frame
        books.hand_over(own, home, pose)
        self._remove(own)
        eye = np.append(books.sensor_pose[:3, 3], 1)
        drift = home.placement @ inverted(home.correction) - np.eye(4)
        if max(np.abs(drift[:3, :3]).max(), np.abs(drift @ eye).max()) > _MOST_DRIFT:
            home.placement = home.correction
        self.submap, self._search, state.current = home, None, home.id

    def _home_of(self, frame: str) -> Submap | None:
        return next(
            (it for it in self._latest_first() if it.frame == frame and is_lasting(frame)), None
        )

    def _latest_first(self) -> list[Submap]:
        others = [it for it in self._state.submaps.values() if it is not self.submap and it.surfels]
        return sorted(others, key=lambda it: (it.id != self._state.current, -it.id))

    def _new_submap(self, frame: str) -> Submap:
        submaps = self._state.submaps
        return submaps.setdefault(id_ := max(submaps, default=0) + 1, Submap(id_, frame))

    def _remove(self, submap: Submap) -> None:
        ledger = self._books.ledger
        for record in [it for it in ledger.gone.values() if it.submap == submap.id]:
            ledger.strike(record)
        del self._state.submaps[submap.id]
        self._state.tentative = 0


def _fit(submap: Submap, view: Keyframe, guess: Floats) -> ViewFit:
    return fit_view(view, Surroundings(submap, view, guess), guess, expected=1.0)


def _toward(correction: Floats, placement: Floats, sensor_pose: Floats) -> Floats:
    """The correction with a little less drift, measured where the sensor is."""
    drift, eye = placement @ inverted(correction), sensor_pose[:3, 3]
    *axis, w = quaternion_from_rotation(drift[:3, :3])
    turn = rotation_from_quaternion((*(_RECOVERY * np.array(axis)), w))
    shift = _RECOVERY * (drift[:3, :3] @ eye + drift[:3, 3] - eye)
    return rigid(turn, eye + shift - turn @ eye) @ correction
