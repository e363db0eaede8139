"""From the lines of a nodding laser to one cloud for each nod.

The tilt is read from tf, as the direction of gravity in the laser's frame. So the base may
drive and turn, the joint needs no name, and a laser that rolls or spins serves as well.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from spatial_context.errors import InputError
from spatial_context.formats.ros.sensor_messages import SECOND, frame_of, stamp_of
from spatial_context.formats.transforms import TIME_JUMP, TransformBuffer
from spatial_context.geometry import Cloud, Floats
from spatial_context.geometry.rigid import inverted, transformed

# Coming back by this much ends a nod. It is well above an encoder's noise and a base's sway.
REVERSAL = math.radians(1.0)
# A smaller swing shows a stripe of the room, not objects.
SMALLEST_NOD = math.radians(5.0)
# A joint that gains less than this in `REST` has stopped.
PROGRESS, REST = math.radians(0.25), SECOND
# After this long with no nod at all, the user is told.
PATIENCE = 10 * SECOND
# Bounds the memory of a joint that crawls: over two minutes at 75 Hz.
MOST_LINES = 10_000
# Some drivers report "no echo" a little short of their stated maximum.
USABLE_RANGE = 0.99
# Poses are looked up at least this often within a line, and are linear in between.
POSE_SPACING = 0.01
LONGEST_LINE_SECONDS = 1.0


@dataclass(frozen=True, eq=False)
class Sweep:
    """One nod. The points are in the laser's ``frame`` as it stood at the cloud's stamp."""

    cloud: Cloud
    frame: str


@dataclass(frozen=True, eq=False)
class _Line:
    """``points`` are in the fixed frame; ``up`` is in the laser's, at the last beam."""

    stamp: int
    pose: Floats
    up: Floats
    points: Floats


class SweepAssembler:
    """Collects the LaserScans of one laser. ``fixed_frame`` must have z up."""

    def __init__(self, transforms: TransformBuffer, fixed_frame: str) -> None:
        self.transforms, self.fixed_frame = transforms, fixed_frame
        self._frame = ""
        self._reset()

    def add(self, scan: Any) -> Sweep | None:
        """Take a LaserScan, and give the nod that it shows to have ended, if any.

        Raises:
            TransformError: tf does not cover all of its beams. Nothing has changed, so
                the scan can be offered again.
            InputError: It is malformed, or the laser turns out not to tilt.
        """
        line = self._placed(scan)
        gap = line.stamp - self._lines[-1].stamp if self._lines else 0
        if frame_of(scan) != self._frame or gap < -TIME_JUMP:
            self._frame = frame_of(scan)
            self._reset()
        elif gap < 0:
            return None
        sweep = self.flush() if gap > REST else None
        swing = self._append(line)
        if swing < self._swing - REVERSAL:
            sweep = self._cut(keep_rest=True)
        elif line.stamp - self._progress_stamp > REST or len(self._lines) >= MOST_LINES:
            sweep = self.flush()
        self._check_nodding(line.stamp)
        return sweep

    def flush(self) -> Sweep | None:
        """End the nod in progress, as at the end of a bag."""
        return self._cut(keep_rest=False)

    def _reset(self) -> None:
        self._first_stamp: int | None = None
        self._awaits_first_nod = True  # Until it has nodded, or the user has been told.
        self._begin_nod([])

    def _begin_nod(self, lines: list[_Line]) -> None:
        self._lines: list[_Line] = []
        self._swing, self._farthest = 0.0, 0  # The greatest tilt so far, and its line's index.
        self._progress_swing, self._progress_stamp = 0.0, 0  # When it last gained `PROGRESS`.
        for line in lines:
            self._append(line)

    def _append(self, line: _Line) -> float:
        """Returns how far the laser has tilted since the nod began."""
        self._lines.append(line)
        swing = 2 * math.asin(min(math.dist(line.up, self._lines[0].up) / 2, 1.0))
        if swing > self._swing:
            self._swing, self._farthest = swing, len(self._lines) - 1
        if len(self._lines) == 1 or swing > self._progress_swing + PROGRESS:
            self._progress_swing, self._progress_stamp = swing, line.stamp
        return swing

    def _cut(self, *, keep_rest: bool) -> Sweep | None:
        """End the nod at its farthest line."""
        end = self._farthest + 1
        lines, swing = self._lines[:end], self._swing
        self._begin_nod(self._lines[end:] if keep_rest else [])
        if swing < SMALLEST_NOD:
            return None
        self._awaits_first_nod = False
        last = lines[-1]
        points = transformed(inverted(last.pose), np.concatenate([line.points for line in lines]))
        cloud = Cloud(points.astype(np.float32), None, last.pose, (0.0, 0.0, 1.0), last.stamp)
        return Sweep(cloud, self._frame)

    def _check_nodding(self, stamp: int) -> None:
        if self._first_stamp is None:
            self._first_stamp = stamp
        overdue = self._awaits_first_nod and stamp - self._first_stamp > PATIENCE
        if overdue and self._swing < REVERSAL:
            self._awaits_first_nod = False
            raise InputError(
                f"the laser '{self._frame}' has not nodded in {PATIENCE // SECOND} s, as seen from"
                f" '{self.fixed_frame}': it must tilt, and tf must carry the joint's angle"
            )

    def _placed(self, scan: Any) -> _Line:
        """Each beam goes by the pose at its own time, between those at evenly spaced knots."""
        beams, in_laser = _echoes(scan)
        stamp, last_beam = stamp_of(scan), max(len(scan.ranges) - 1, 1)
        seconds = float(scan.time_increment) * last_beam
        if not abs(seconds) <= LONGEST_LINE_SECONDS:
            raise InputError(f"a LaserScan's time_increment makes its line last {seconds:g} s")
        spans = 1 + int(abs(seconds) / POSE_SPACING)
        stamps = [stamp + round(SECOND * seconds * knot / spans) for knot in range(spans + 1)]
        poses = self.transforms.lookup_many(self.fixed_frame, frame_of(scan), stamps)
        place = beams * (spans / last_beam)
        knot = np.minimum(place.astype(int), spans - 1)
        share = (place - knot)[:, None, None]
        at_beams = poses[knot, :3] * (1 - share) + poses[knot + 1, :3] * share
        points = np.einsum("nij,nj->ni", at_beams[:, :, :2], in_laser) + at_beams[:, :, 3]
        return _Line(stamp, poses[0], poses[-1, 2, :3], points)


def _echoes(scan: Any) -> tuple[Floats, Floats]:
    """The index of each beam that met something, and (N, 2) where, in the laser's plane."""
    if not math.isfinite(scan.angle_min + scan.angle_increment):
        raise InputError("a LaserScan's angle_min and angle_increment must be finite")
    if not scan.range_min < scan.range_max:
        raise InputError(
            f"a LaserScan's range_min {scan.range_min:g} must be below"
            f" its range_max {scan.range_max:g}"
        )
    ranges = np.asarray(scan.ranges, np.float64)
    echoed = (ranges > 0) & (ranges >= scan.range_min) & (ranges < USABLE_RANGE * scan.range_max)
    beams = np.flatnonzero(echoed)
    bearings = scan.angle_min + scan.angle_increment * beams
    return beams, ranges[beams, None] * np.column_stack([np.cos(bearings), np.sin(bearings)])
