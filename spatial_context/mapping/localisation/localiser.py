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
from spatial_context.mapping.keyframe import Keyframe
from spatial_context.mapping.localisation.place_recognition import PlaceMatcher, as_fused_scan
from spatial_context.mapping.localisation.scan_matching import ScanMatch, match_scan
from spatial_context.mapping.map_state import MapState
from spatial_context.mapping.mapper import Mapper
from spatial_context.mapping.submap import LocalMap, Submap

# The frames that should mean the same tomorrow. Files give theirs no name.
_LASTING_FRAMES = ("map", "world", "")
_VIEWS_TO_DECIDE = 4  # So many keyframes must fit a place to prove it, or clash to refute it.
_WELL_FITTING = 0.4  # The share of the upright surfels in view that is present.
_PATIENCE = 100  # Keyframes after which a stream joins its home unproven, or counts as lost.
_REPLAYED = 40  # The latest keyframes, which are fused again once their place is known.
_CHECKED_VIEWS = 8  # Of those, to verify a place that was recognised.
_FIRST_SEARCH, _SEARCH_GROWTH = 8, 1.3  # In keyframes since the robot was lost.
# Each view undoes this share of the correction: the robot's own pose is right in the long run.
_RECOVERY = 0.02
_MOST_DRIFT = 0.35  # m, or radians. More than this is another frame.


def is_lasting(frame: str) -> bool:
    return frame.rpartition("/")[2] in _LASTING_FRAMES


@dataclass(eq=False)
class _Search:
    """A stream that builds a submap of its ``own``, while its place in the map is sought.

    Attributes:
        home: Where it should be, if its frame is the same as last time.
        keyframes, due: How many it has had, and after how many to try place recognition again.
        fitting, clashing: How many of them fit at ``home``, and how many cannot be there.
        recent: Keyframes, with the clock and the submap's correction at each.
        scans: The other submaps, as fused scans.
    """

    own: Submap
    home: Submap | None
    keyframes: int = 0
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
        lost: The latest keyframe is in a submap of its own, and recognition has had its time.
    """

    def __init__(self, state: MapState, mapper: Mapper) -> None:
        self._state, self._mapper = state, mapper
        self.lost = False
        self._active: Submap | None = None  # The one that the stream feeds.
        self._search: _Search | None = None
        self._mismatches = 0  # Keyframes in a row that did not fit.
        self._present = 1.0  # `ScanMatch.present` of the latest that did.

    def localise(self, keyframe: Keyframe) -> LocalMap | None:
        """Choose its submap, and set that one's ``correction``. None if it does not fit there."""
        frame = keyframe.scene.frame
        if keyframe.fused or (self._active and self._active.frame != frame):
            self.restart()
        if keyframe.fused:
            return self._place_fused_scan(keyframe)
        submap = self._active or self._start_stream(frame)
        guess = _with_less_drift(submap, keyframe) if is_lasting(frame) else submap.correction
        local_map = LocalMap(submap, keyframe, guess)
        match = match_scan(keyframe, local_map, guess, expected=self._present)
        if match.wrong:
            self._mismatches += 1
            if self._mismatches < _VIEWS_TO_DECIDE:
                return None
            self.restart()
            return self.localise(keyframe)
        submap.correction, self._present, self._mismatches = match.to_map, match.present, 0
        expected = self._search and self._search.expected
        self._state.current = (expected or submap).id
        self._state.tentative = submap.id if expected else 0
        return local_map

    def relocalise(self, keyframe: Keyframe) -> None:
        """After each fused keyframe: join the stream's submap to an older one, if that is due."""
        if not (search := self._search):
            return
        search.keyframes += 1
        search.recent.append((keyframe, self._state.clock, search.own.correction))
        if self._verify_home(search, keyframe):
            return
        overdue = search.keyframes > _PATIENCE
        self.lost = overdue and not search.expected
        if search.keyframes >= search.due:
            search.due = _SEARCH_GROWTH * search.keyframes
            if not self._recognise(search) and overdue and (home := search.expected):
                self._join(search, home, home.placement)

    def restart(self) -> None:
        """The next keyframe may be anywhere, in any frame."""
        search = self._search
        if search and not self._recognise(search):
            if home := search.expected:
                self._join(search, home, home.placement)
            elif not search.own.records:
                self._remove(search.own)
                self._state.current = max(self._state.submaps, default=0)
        self._active, self._search = None, None
        self._mismatches, self._present, self._state.tentative = 0, 1.0, 0

    def _start_stream(self, frame: str) -> Submap:
        """Even ``map`` is checked: a SLAM that starts anew gives that name to another frame."""
        home, own = self._home_of(frame), self._new_submap(frame)
        self._search = _Search(own, home) if len(self._state.submaps) > 1 else None
        self._active, self.lost = own, False
        return own

    def _place_fused_scan(self, scan: Keyframe) -> LocalMap:
        """Unless its things are known elsewhere, it is where it says, if there is room for it."""
        frame = scan.scene.frame
        scans: dict[int, Keyframe] = {}
        place, home = self._known_place(scan, frame, scans), self._home_of(frame)
        if not place and home and not PlaceMatcher(scan, scans[home.id]).overlaps(home.placement):
            place = home, home.placement
        self.lost = not place and bool(self._state.submaps)
        submap, pose = place or (self._new_submap(frame), np.eye(4))
        submap.correction, submap.frame, self._state.current = pose, frame, submap.id
        return LocalMap(submap, scan, pose)

    def _verify_home(self, search: _Search, keyframe: Keyframe) -> bool:
        """Join the submap of the same frame, once enough keyframes fit it as they are."""
        home = search.home
        if not home or search.clashing >= _VIEWS_TO_DECIDE + search.fitting:
            return False
        match = _match(home, keyframe, home.placement)
        search.clashing += match.wrong
        search.fitting += match.present > max(_WELL_FITTING, 5 * match.empty)
        if search.fitting < _VIEWS_TO_DECIDE * (1 + search.clashing):
            return False
        self._join(search, home, match.to_map @ inverted(search.own.correction))
        return True

    def _recognise(self, search: _Search) -> bool:
        """Join any submap that has the same things in the same layout."""
        self._mapper.update()
        own = search.own
        place = own.records and self._known_place(as_fused_scan(own), own.frame, search.scans)
        if not place:
            return False
        # One desk is much like another, but the views also tell where nothing is.
        home, pose = place
        checked = list(search.recent)[:: math.ceil(len(search.recent) / _CHECKED_VIEWS) or 1]
        clashes = [_match(home, it, pose @ correction).wrong for it, _, correction in checked]
        if sum(clashes) > len(clashes) / 4:
            return False
        self._join(search, home, pose)
        return True

    def _known_place(
        self, scan: Keyframe, frame: str, scans: dict[int, Keyframe]
    ) -> tuple[Submap, Floats] | None:
        """The submap that a fused scan shows, and the pose in it. ``scans`` is a cache."""
        for submap in self._others():
            if submap.id not in scans:
                scans[submap.id] = as_fused_scan(submap)
            guesses = [np.eye(4)] if is_lasting(frame) else []
            if submap.frame == frame:
                guesses.append(submap.correction)
            pose = PlaceMatcher(scan, scans[submap.id]).best_pose(guesses)
            if pose is not None:
                return submap, pose
        return None

    def _join(self, search: _Search, home: Submap, pose: Floats) -> None:
        """Fuse the stream's own submap into ``home``, to which ``pose`` leads from it."""
        mapper, state, own, now = self._mapper, self._state, search.own, self._state.clock
        mapper.update()
        if search.keyframes > len(search.recent):
            scan, home.correction = as_fused_scan(own), pose
            mapper.fuse(scan, LocalMap(home, scan, pose), partial=True)
        for keyframe, clock, correction in search.recent:
            match = _match(home, keyframe, pose @ correction)
            if not match.wrong:
                state.clock, home.correction = clock, match.to_map
                pose = match.to_map @ inverted(correction)
                mapper.fuse(keyframe, LocalMap(home, keyframe, match.to_map))
        state.clock, home.correction, home.frame = now, pose @ own.correction, own.frame
        mapper.hand_over(own, home, pose)
        self._remove(own)
        assert state.sensor_pose is not None
        drift = home.placement @ inverted(home.correction) - np.eye(4)
        shift = drift @ np.append(state.sensor_pose[:3, 3], 1)
        if max(np.abs(drift[:3, :3]).max(), np.abs(shift).max()) > _MOST_DRIFT:
            home.placement = home.correction
        self._active, self._search, self.lost, state.current = home, None, False, home.id

    def _home_of(self, frame: str) -> Submap | None:
        return next((it for it in self._others() if it.frame == frame and is_lasting(frame)), None)

    def _others(self) -> list[Submap]:
        """All submaps but the stream's, the latest first."""
        state = self._state
        others = [it for it in state.submaps.values() if it is not self._active and it.surfels]
        return sorted(others, key=lambda it: (it.id != state.current, -it.id))

    def _new_submap(self, frame: str) -> Submap:
        submap = Submap(max(self._state.submaps, default=0) + 1, frame)
        self._state.submaps[submap.id] = submap
        return submap

    def _remove(self, submap: Submap) -> None:
        for record in self._state.gone():
            if record.submap == submap.id:
                self._state.remove(record)
        del self._state.submaps[submap.id]
        self._state.tentative = 0


def _match(submap: Submap, keyframe: Keyframe, guess: Floats) -> ScanMatch:
    return match_scan(keyframe, LocalMap(submap, keyframe, guess), guess, expected=1.0)


def _with_less_drift(submap: Submap, keyframe: Keyframe) -> Floats:
    """The submap's correction, moved a little toward its placement, about the sensor."""
    drift = submap.placement @ inverted(submap.correction)
    eye = (submap.correction @ keyframe.sensor_pose)[:3, 3]
    *axis, w = quaternion_from_rotation(drift[:3, :3])
    turn = rotation_from_quaternion((*(_RECOVERY * np.array(axis)), w))
    shift = _RECOVERY * (drift[:3, :3] @ eye + drift[:3, 3] - eye)
    return rigid(turn, eye + shift - turn @ eye) @ submap.correction
