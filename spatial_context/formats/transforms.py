"""The tf tree: where each frame was, relative to any other, at a given time.

Stamps are nanoseconds. tf2 needs ROS, whereas this takes rclpy's messages and rosbags' alike, so
that a bag gives the same poses offline as live.
"""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from spatial_context.errors import InputError, NotYetAvailable
from spatial_context.formats.ros.sensor_messages import (
    SECOND,
    frame_name,
    frame_of,
    seconds,
    stamp_of,
)
from spatial_context.geometry import Floats
from spatial_context.geometry.rigid import inverted, rigid, rotation_from_quaternion

# Further back than this, a stamp is a clock that was reset, not a message that came late.
TIME_JUMP = SECOND
# Twice tf2's, since a message may itself be held for up to ten seconds.
HISTORY = 20 * SECOND
# Bounds a link whose stamps crawl: the whole history at 1 kHz.
_MOST_SAMPLES = 20_000
_FRAMES_NAMED = 30

# A translation and a unit quaternion: x, y, z, qx, qy, qz, qw.
Sample = tuple[float, ...]


class TransformError(NotYetAvailable):
    """tf does not, or not yet, relate two frames at the time asked for."""


@dataclass
class _Link:
    """The poses of a frame in its parent. A static link has ``fixed`` instead of samples.

    Attributes:
        stale: Samples from well before the newest. Either they came late, or time has jumped
            back: only what comes next can tell.
    """

    parent: str
    fixed: Floats | None = None
    stamps: list[int] = field(default_factory=list)
    samples: list[Sample] = field(default_factory=list)
    stale: dict[int, Sample] = field(default_factory=dict)

    def add(self, stamp: int, sample: Sample) -> None:
        if not self._is_ahead_of(stamp):
            self._insert(stamp, sample)
            self._accept_stale(stamp)
            return
        self.stale[stamp] = sample
        # Stale samples that keep coming show that time has jumped back.
        first_stale = next(iter(self.stale))
        if stamp - first_stale >= TIME_JUMP or len(self.stale) > _MOST_SAMPLES:
            self.rewind(stamp)

    def rewind(self, stamp: int) -> None:
        if self._is_ahead_of(stamp):
            self.stamps, self.samples = [], []
            self._accept_stale(stamp)

    def around(self, stamp: int) -> "_Link":
        """If a message too is from the time of the stale samples, those are its poses."""
        is_stale = stamp != 0 and self._is_ahead_of(stamp)
        if is_stale and any(abs(it - stamp) <= TIME_JUMP for it in self.stale):
            stamps = sorted(self.stale)
            return _Link(self.parent, None, stamps, [self.stale[it] for it in stamps])
        return self

    def covers(self, stamp: int) -> bool:
        if self.fixed is not None:
            return True
        return bool(self.stamps) and (stamp == 0 or self.stamps[0] <= stamp <= self.stamps[-1])

    def at(self, stamp: int) -> Floats:
        if self.fixed is not None:
            return self.fixed
        if stamp == 0 and self.stamps[0] > 0:
            return _matrix(self.samples[-1])
        after = bisect_left(self.stamps, stamp)
        if self.stamps[after] == stamp:
            return _matrix(self.samples[after])
        share = (stamp - self.stamps[after - 1]) / (self.stamps[after] - self.stamps[after - 1])
        return _matrix(_between(self.samples[after - 1], self.samples[after], share))

    def _is_ahead_of(self, stamp: int) -> bool:
        return bool(self.stamps) and stamp < self.stamps[-1] - TIME_JUMP

    def _accept_stale(self, now: int) -> None:
        while self.stale:
            stamp, sample = self.stale.popitem()
            if stamp >= now - HISTORY:
                self._insert(stamp, sample)

    def _insert(self, stamp: int, sample: Sample) -> None:
        same_time = slice(bisect_left(self.stamps, stamp), bisect_right(self.stamps, stamp))
        self.stamps[same_time], self.samples[same_time] = [stamp], [sample]
        # One sample from before the history stays, so that a slow link can still interpolate.
        expired = bisect_left(self.stamps, self.stamps[-1] - HISTORY) - 1
        expired = max(expired, len(self.stamps) - _MOST_SAMPLES, 0)
        del self.stamps[:expired], self.samples[:expired]


class TransformBuffer:
    """Recent transforms. As in tf2, nothing is extrapolated, and stamp 0 means the latest."""

    def __init__(self) -> None:
        self._links: dict[str, _Link] = {}

    def add_message(self, message: Any, *, static: bool = False) -> None:
        """Take a TFMessage. A bad transform raises `InputError` after the others are in."""
        problems = []
        for item in message.transforms:
            parent, child = frame_of(item), frame_name(item.child_frame_id)
            shift, turn = item.transform.translation, item.transform.rotation
            translation, quaternion = (shift.x, shift.y, shift.z), (turn.x, turn.y, turn.z, turn.w)
            try:
                self.add(parent, child, stamp_of(item), translation, quaternion, static=static)
            except InputError as error:
                problems.append(error)
        if problems:
            raise problems[0]

    def add(
        self,
        parent: str,
        child: str,
        stamp: int,
        translation: Sequence[float],
        quaternion: Sequence[float],
        *,
        static: bool = False,
    ) -> None:
        """Record the pose of ``child`` in ``parent``."""
        length = math.hypot(*quaternion)
        if not (0 < length < math.inf and math.isfinite(sum(translation))):
            raise InputError(f"the transform from '{parent}' to '{child}' is not a finite pose")
        sample = (*map(float, translation), *(value / length for value in quaternion))
        link = self._links.get(child)
        if link is None or link.parent != parent or static or link.fixed is not None:
            if not parent or not child or child in self.ancestry(parent):
                raise InputError(f"the transform from '{parent}' to '{child}' does not fit a tree")
            link = self._links[child] = _Link(parent, _matrix(sample) if static else None)
        if not static:
            link.add(stamp, sample)

    def rewind(self, stamp: int) -> None:
        """Time has jumped back to ``stamp``: forget the links that are still ahead of it."""
        for link in self._links.values():
            link.rewind(stamp)

    def clear(self) -> None:
        self._links.clear()

    def stamps(self, child: str) -> list[int]:
        """When the pose of a frame in its parent was given, in order. Empty if it is static."""
        return self._links[child].stamps if child in self._links else []

    def frames(self) -> list[str]:
        return sorted({*self._links, *(link.parent for link in self._links.values())})

    def ancestry(self, frame: str) -> list[str]:
        """The frame, its parent, and so on to the root of its tree."""
        chain = [frame]
        while link := self._links.get(chain[-1]):
            chain.append(link.parent)
        return chain

    def root(self, frame: str) -> str:
        return self.ancestry(frame)[-1]

    def lookup(self, target: str, source: str, stamp: int) -> Floats:
        """The 4x4 matrix that takes points from ``source`` to ``target``."""
        return self.lookup_many(target, source, [stamp])[0]

    def lookup_many(self, target: str, source: str, stamps: Iterable[int]) -> Floats:
        """(N, 4, 4): `lookup` at each of N stamps."""
        stamps = [int(stamp) for stamp in stamps]
        rising, falling = self.ancestry(source), self.ancestry(target)
        failure = f"no transform from '{source}' to '{target}'"
        if rising[-1] != falling[-1]:
            raise TransformError(f"{failure}; {self.known()}")
        while rising and falling and rising[-1] == falling[-1]:
            del rising[-1], falling[-1]
        links = {child: self._links[child].around(stamps[0]) for child in rising + falling}
        for child, link in links.items():
            for stamp in stamps:
                if not link.covers(stamp):
                    span = " to ".join(map(seconds, link.stamps[:1] + link.stamps[-1:]))
                    raise TransformError(
                        f"{failure} at {seconds(stamp)}: the pose of '{child}' in '{link.parent}'"
                        f" is known {f'from {span}' if span else 'at no time'}; {self.known()}"
                    )
        poses = _along([links[child] for child in rising], stamps)
        if falling:
            back = _along([links[child] for child in falling], stamps)
            poses = np.array([inverted(pose) for pose in back]) @ poses
        return poses

    def known(self) -> str:
        """The frames, as the end of an error's text."""
        frames = self.frames()
        more = ", ..." if len(frames) > _FRAMES_NAMED else ""
        return f"known frames: {', '.join(frames[:_FRAMES_NAMED]) or 'none'}{more}"


def _along(links: list[_Link], stamps: list[int]) -> Floats:
    poses = np.tile(np.eye(4), (len(stamps), 1, 1))
    for link in links:
        poses = np.array([link.at(stamp) for stamp in stamps]) @ poses
    return poses


def _matrix(sample: Sample) -> Floats:
    return rigid(rotation_from_quaternion(sample[3:]), sample[:3])


def _between(first: Sample, second: Sample, share: float) -> Sample:
    """Linear in position, and along the shorter arc. SciPy's Slerp takes twenty times as long."""
    cosine = sum(a * b for a, b in zip(first[3:], second[3:], strict=True))
    angle = math.acos(min(abs(cosine), 1.0))
    weights = (math.sin((1 - share) * angle), math.sin(share * angle)) if angle else (1.0, 0.0)
    back, forth = weights[0], math.copysign(weights[1], cosine)
    return (
        *(a + share * (b - a) for a, b in zip(first[:3], second[:3], strict=True)),
        *(back * a + forth * b for a, b in zip(first[3:], second[3:], strict=True)),
    )
