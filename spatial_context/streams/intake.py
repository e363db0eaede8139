"""From a sensor's messages, in the order they come, to scans that are ready to decode.

The nodes and the bag reader both feed an `Intake`, which is why they give the same results.
"""

import math
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from spatial_context.errors import InputError
from spatial_context.formats.files.point_records import cloud_of_records
from spatial_context.formats.read_options import ReadOptions
from spatial_context.formats.ros.images import Camera, cloud_of_pixels, color_pixels, depth_pixels
from spatial_context.formats.ros.sensor_messages import (
    SECOND,
    frame_of,
    is_restart,
    point_records,
    stamp_of,
)
from spatial_context.formats.sweeps import Sweep, SweepAssembler
from spatial_context.formats.transforms import TransformBuffer
from spatial_context.geometry.arrays import Bytes, Floats
from spatial_context.geometry.cloud import Cloud
from spatial_context.streams.fixed_frame import FixedFrame
from spatial_context.streams.holding import Holder, NotYet

_UP = (0.0, 0.0, 1.0)
# Half a frame at 30 Hz, so that one colour image at most belongs to a depth image.
_COLOR_TOLERANCE = SECOND // 60
# Half a second at 60 Hz: as long as a depth image is held by default.
_COLORS_KEPT = 30


@dataclass(frozen=True, eq=False)
class Arrival:
    """A scan with all that it needs. The costly work waits for `decode`, in any process.

    Attributes:
        frame: Where ``pose`` leads, or ``sensor_frame`` if there is no pose.
        sensor_frame: The frame that the points are in.
        received: The ``now`` of its message.
        restarted: Time has jumped back or the frame has changed, so tracks no longer hold.
    """

    frame: str
    sensor_frame: str
    stamp: int
    received: float
    pose: Floats | None
    restarted: bool
    unpack: Callable[[], Cloud]
    options: ReadOptions

    def decode(self) -> Cloud:
        up = self.options.up or (None if self.pose is None else _UP)
        frame = "" if self.pose is None else self.frame
        return replace(self.unpack(), pose=self.pose, up=up, stamp=self.stamp, frame=frame)


class Intake:
    """Pairs each cloud or depth image with its transform, CameraInfo and colour.

    Nothing blocks. Call `release` after each message, and now and then while any are held.
    ``now`` is in seconds: a steady clock live, the recorder's in a bag.

    Attributes:
        transforms: Give it tf's messages.
        expects_color: Hold depth images for their colour. Each colour image sets it, and
            waiting in vain clears it.
    """

    def __init__(
        self,
        fixed_frame: str = "",
        timeout: float = ReadOptions.transform_timeout,
        options: ReadOptions | None = None,
    ) -> None:
        self.options = options or ReadOptions()
        self.transforms = TransformBuffer()
        self.fixed_frame = FixedFrame(self.transforms, fixed_frame)
        self.held: Holder[Callable[[bool], Arrival | None]] = Holder(timeout)
        self.expects_color = False
        self._camera = Camera(self.options.intrinsics) if self.options.intrinsics else None
        self._colors: deque[tuple[int, str, Callable[[], Bytes]]] = deque(maxlen=_COLORS_KEPT)
        self._assembler: SweepAssembler | None = None
        self._last_stamp, self._last_received = 0, 0.0
        self._released: tuple[str, int] | None = None

    def add_points(self, message: Any, now: float) -> None:
        self._hold(self._points, message, now)

    def add_depth(self, message: Any, now: float) -> None:
        self._hold(self._depth, message, now)

    def add_scan(self, message: Any, now: float) -> None:
        """A LaserScan of a nodding laser. Each nod gives one arrival."""
        self._hold(self._line, message, now)

    def add_camera_info(self, message: Any) -> None:
        """The latest serves, whatever its stamp: some drivers send only one."""
        if not self.options.intrinsics:
            self._camera = Camera.of(message)

    def add_color(self, message: Any) -> None:
        """It is used if it is registered: in the depth image's frame, and of its size."""
        stamp = stamp_of(message)
        if self._colors and stamp < self._colors[-1][0]:
            self._colors.clear()
        self._colors.append((stamp, frame_of(message), color_pixels(message)))
        self.expects_color = True

    def release(self, now: float) -> list[Arrival | InputError]:
        """The scans that are ready, in order, and the reason for each that is given up."""
        released = self.held.release(lambda attempt, overdue: attempt(overdue), now)
        return [item for item in released if item is not None]

    def finish(self) -> list[Arrival | InputError]:
        """Nothing more will come: release what is held, and the nod in progress."""
        released = self.release(math.inf)
        if self._assembler and (sweep := self._assembler.flush()):
            released.append(self._swept(sweep, self._last_received))
        return released

    def _hold(
        self, attempt: Callable[[Any, float, bool], Arrival | None], message: Any, now: float
    ) -> None:
        stamp = stamp_of(message)
        if 0 < stamp < self._last_stamp:
            self.transforms.rewind(stamp)
        self._last_stamp, self._last_received = stamp, now
        self.held.put(partial(attempt, message, now), now)

    def _points(self, message: Any, received: float, overdue: bool) -> Arrival:
        unpack = partial(_in_metres, point_records(message), self.options)
        frame, stamp = frame_of(message), stamp_of(message)
        place = self.fixed_frame.locate(frame, stamp, overdue)
        return self._arrival(frame, stamp, received, place, unpack)

    def _depth(self, message: Any, received: float, overdue: bool) -> Arrival:
        depth, frame, stamp = depth_pixels(message), frame_of(message), stamp_of(message)
        if self._camera is None:
            raise NotYet("no usable CameraInfo has come for the depth image")
        place = self.fixed_frame.locate(frame, stamp, overdue)
        color = self._color_for(frame, stamp, overdue)
        unpack = partial(cloud_of_pixels, depth, self._camera, color, self.options.depth_scale)
        return self._arrival(frame, stamp, received, place, unpack)

    def _line(self, message: Any, received: float, overdue: bool) -> Arrival | None:
        frame = frame_of(message)
        # Any frame that does not tilt with the laser will do for assembly.
        steady = self.fixed_frame.choose(frame, overdue) or self.transforms.ancestry(frame)[-1]
        if steady == frame:
            known = self.transforms.known()
            raise NotYet(f"tf does not say how the laser '{frame}' is tilted; {known}")
        if self._assembler is None or self._assembler.fixed_frame != steady:
            self._assembler = SweepAssembler(self.transforms, steady)
        sweep = self._assembler.add(message)
        return self._swept(sweep, received) if sweep else None

    def _swept(self, sweep: Sweep, received: float) -> Arrival:
        fixed = self.fixed_frame.choose(sweep.frame, overdue=True)
        place = (fixed, sweep.cloud.pose) if fixed else (sweep.frame, None)
        unpack = partial(Cloud, sweep.cloud.points)
        return self._arrival(sweep.frame, sweep.cloud.stamp or 0, received, place, unpack)

    def _color_for(self, frame: str, stamp: int, overdue: bool) -> Callable[[], Bytes] | None:
        for color_stamp, color_frame, pixels in self._colors:
            if abs(color_stamp - stamp) <= _COLOR_TOLERANCE:
                return pixels if color_frame == frame else None
        if self.expects_color and not (self._colors and self._colors[-1][0] > stamp):
            if not overdue:
                raise NotYet("the colour image has not come")
            self.expects_color = False
        return None

    def _arrival(
        self,
        sensor_frame: str,
        stamp: int,
        received: float,
        place: tuple[str, Floats | None],
        unpack: Callable[[], Cloud],
    ) -> Arrival:
        frame, pose = place
        restarted = is_restart(self._released, frame, stamp)
        self._released = (frame, stamp)
        return Arrival(frame, sensor_frame, stamp, received, pose, restarted, unpack, self.options)


def _in_metres(records: Any, options: ReadOptions) -> Cloud:
    return options.in_metres(cloud_of_records(records))
