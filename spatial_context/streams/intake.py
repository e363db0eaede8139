"""From a sensor's messages, in the order they come, to scans that are ready to decode.

The nodes and the bag reader both feed an `Intake`, which is why they give the same results.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from spatial_context.errors import InputError
from spatial_context.formats.files.point_records import cloud_of_records
from spatial_context.formats.read_options import ReadOptions
from spatial_context.formats.ros.images import cloud_of_pixels, depth_pixels
from spatial_context.formats.ros.lenses import Lens
from spatial_context.formats.ros.sensor_messages import (
    frame_of,
    point_records,
    stamp_of,
)
from spatial_context.formats.sweeps import Sweep, SweepAssembler
from spatial_context.geometry import Cloud, Floats
from spatial_context.streams import optical_frames
from spatial_context.streams.camera_feed import Additions, CameraFeed, Moment
from spatial_context.streams.holding import NotYetAvailable
from spatial_context.streams.pairing import Calibrations, RecentColors
from spatial_context.streams.placing import TransformFilter

_UP = (0.0, 0.0, 1.0)


@dataclass(frozen=True, eq=False)
class PairedScan:
    """A scan with all that it needs. The costly work waits for `decode`, in any process.

    Attributes:
        frame: Where ``pose`` leads, or ``sensor_frame`` if there is no pose.
        sensor_frame: The frame that the points are in.
        received: The ``now`` of its message.
        epoch: Of the `Timeline`. Tracks hold only within one.
        notes: What the user should know of it.
        additions: Its photo and detections.
    """

    frame: str
    sensor_frame: str
    stamp: int
    received: float
    pose: Floats | None
    epoch: int
    unpack: Callable[[], Cloud]
    options: ReadOptions
    notes: tuple[str, ...] = ()
    additions: Additions = field(default_factory=Additions)

    def decode(self) -> Cloud:
        up = self.options.up or (None if self.pose is None else _UP)
        frame = "" if self.pose is None else self.frame
        cloud = self.additions.added_to(self.unpack())
        return replace(cloud, pose=self.pose, up=up, stamp=self.stamp, frame=frame)


class Intake(TransformFilter[PairedScan]):
    """Pairs each cloud or depth image with its transform, CameraInfo, colour and detections."""

    def __init__(
        self,
        fixed_frame: str = "",
        timeout: float = ReadOptions.transform_timeout,
        options: ReadOptions | None = None,
    ) -> None:
        super().__init__(fixed_frame, timeout)
        self.options = options or ReadOptions()
        self.calibrations, self.colors = Calibrations(), RecentColors()
        self.camera = CameraFeed(self.fixed_frame)
        self._assembler: SweepAssembler | None = None
        self._last_line = 0.0

    def add_points(self, message: Any, now: float) -> None:
        self.camera.note_scan(stamp_of(message), self.held.timeout)
        self.hold(self._points, message, now)

    def add_depth(self, message: Any, now: float) -> None:
        self.camera.note_scan(stamp_of(message), self.held.timeout)
        self.hold(self._depth, message, now)

    def add_scan(self, message: Any, now: float) -> None:
        """A LaserScan of a nodding laser. Each nod gives one arrival."""
        self._last_line = now
        self.hold(self._line, message, now)

    def finish(self) -> list[PairedScan | InputError]:
        """Nothing more will come: release what is held, and the nod in progress."""
        released = self.release(math.inf)
        if self._assembler and (sweep := self._assembler.flush()):
            released.append(self._swept(sweep, self._last_line))
        return released

    def _points(self, message: Any, received: float, overdue: bool) -> PairedScan:
        records, frame, stamp = point_records(message), frame_of(message), stamp_of(message)
        place = self.fixed_frame.locate(frame, stamp, overdue)
        self.camera.wait(stamp, overdue)
        unpack = partial(_in_metres, records, self.options)
        arrival = self._arrival(frame, stamp, received, place, unpack)
        optical = _made_optical(arrival, partial(optical_frames.looks_along_z, records))
        return self._seen(optical, optical is not arrival, records["z"])

    def _depth(self, message: Any, received: float, overdue: bool) -> PairedScan:
        depth, frame, stamp = depth_pixels(message), frame_of(message), stamp_of(message)
        given = self.options.intrinsics
        lens = Lens(given, given=True) if given else self.calibrations.lens_for(frame, overdue)
        place = self.fixed_frame.locate(frame, stamp, overdue)
        color = self.colors.pixels_for(frame, stamp, overdue)
        self.camera.wait(stamp, overdue)
        unpack = partial(cloud_of_pixels, depth, lens, color, self.options.depth_scale)
        arrival = self._arrival(frame, stamp, received, place, unpack)
        optical = _made_optical(arrival, lambda: True)
        return self._seen(optical, optical is not arrival, None if callable(depth) else depth)

    def _line(self, message: Any, received: float, overdue: bool) -> PairedScan | None:
        frame = frame_of(message)
        # Any frame that does not tilt with the laser will do for assembly.
        fixed = self.fixed_frame.choose(frame, overdue) or self.transforms.ancestry(frame)[-1]
        steady = self.fixed_frame.smooth(fixed, frame)
        if steady == frame:
            known = self.transforms.known()
            raise NotYetAvailable(f"tf does not say how the laser '{frame}' is tilted; {known}")
        if self._assembler is None or self._assembler.fixed_frame != steady:
            self._assembler = SweepAssembler(self.transforms, steady)
        sweep = self._assembler.add(message)
        return self._swept(sweep, received) if sweep else None

    def _swept(self, sweep: Sweep, received: float) -> PairedScan:
        stamp, unpack = sweep.cloud.stamp or 0, partial(Cloud, sweep.cloud.points)
        place = self.fixed_frame.locate(sweep.frame, stamp, overdue=True)
        return self._seen(self._arrival(sweep.frame, stamp, received, place, unpack))

    def _seen(
        self, arrival: PairedScan, made_optical: bool = False, depths: Floats | None = None
    ) -> PairedScan:
        """With what the camera and the detector have of it."""
        fixed = None if arrival.pose is None else arrival.frame
        scan = Moment(arrival.sensor_frame, arrival.stamp, fixed, made_optical)
        added = self.camera.additions(scan, depths)
        return replace(arrival, additions=added, notes=arrival.notes + added.notes)

    def _arrival(
        self,
        sensor_frame: str,
        stamp: int,
        received: float,
        place: tuple[str, Floats | None],
        unpack: Callable[[], Cloud],
    ) -> PairedScan:
        frame, pose = place
        self.timeline.restarts("" if pose is None else frame, sensor_frame, stamp)
        epoch = self.timeline.epoch
        return PairedScan(frame, sensor_frame, stamp, received, pose, epoch, unpack, self.options)


def _made_optical(arrival: PairedScan, is_image: Callable[[], bool]) -> PairedScan:
    frame, pose = arrival.sensor_frame, arrival.pose
    if pose is None or not (optical_frames.is_body_frame(frame, pose) and is_image()):
        return arrival
    notes = (optical_frames.NOTE.format(frame),)
    return replace(arrival, pose=pose @ optical_frames.OPTICAL_IN_BODY, notes=notes)


def _in_metres(records: Any, options: ReadOptions) -> Cloud:
    return options.in_metres(cloud_of_records(records))
