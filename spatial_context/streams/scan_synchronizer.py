"""From a sensor's messages, in the order they come, to scans that are ready to decode.

The nodes and the bag reader both feed a `ScanSynchronizer`, so they give the same results.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

from spatial_context.errors import InputError, NotYetAvailable
from spatial_context.formats.files.point_records import cloud_of_records
from spatial_context.formats.read_options import ReadOptions
from spatial_context.formats.ros.images import cloud_of_pixels, depth_pixels
from spatial_context.formats.ros.lenses import Lens
from spatial_context.formats.ros.sensor_messages import SECOND, frame_of, point_records, stamp_of
from spatial_context.formats.ros.topic_names import is_rectified
from spatial_context.formats.sweeps import Sweep, SweepAssembler
from spatial_context.geometry import Cloud, Floats
from spatial_context.streams.caches import CameraInfoCache, ColorCache
from spatial_context.streams.camera_feed import CameraFeed
from spatial_context.streams.message_filter import MessageFilter
from spatial_context.streams.optical_frames import has_body_frame, looks_along_z, made_optical
from spatial_context.streams.synchronized_scan import SynchronizedScan

_UP = (0.0, 0.0, 1.0)


class ScanSynchronizer(MessageFilter[SynchronizedScan]):
    """Pairs what comes on `points`, `depth` or `scan` with tf, CameraInfo, colour and detections.

    The real names of the depth and photo topics tell whether their images are rectified.
    """

    def __init__(self, options: ReadOptions, depth_topic: str = "", photo_topic: str = "") -> None:
        super().__init__(options.fixed_frame, options.transform_timeout)
        self.options = options
        self.infos = {
            "camera_info": CameraInfoCache(is_rectified(depth_topic, options.distortion)),
            "photo_info": CameraInfoCache(is_rectified(photo_topic, options.distortion)),
        }
        self._colors = ColorCache()
        self._camera = CameraFeed(self.fixed_frame, self.infos["photo_info"])
        self._caches = {
            "color": self._colors,
            "photo": self._camera.photos,
            "detections_2d": self._camera.detections,
            "detection_masks": self._camera.masks,
        }
        self.companions |= {topic: it.add for topic, it in (self.infos | self._caches).items()}
        self._assembler: SweepAssembler | None = None
        self._received = 0.0  # Of the message that was tried last.

    def expect(self, published: set[str]) -> None:
        for topic in (published ^ self.published) & self._caches.keys():
            self._caches[topic].expected = topic in published
        super().expect(published)

    def finish(self) -> list[SynchronizedScan | InputError]:
        """Nothing more will come: release what is held, and the nod in progress."""
        released = self.release(math.inf)
        if self._assembler and (sweep := self._assembler.flush()):
            released.append(self._of_sweep(sweep))
        return released

    def _hold(self, topic: str, message: Any, now: float) -> None:
        self._camera.give_up_before(stamp_of(message) - round(self.timeout * SECOND))
        super()._hold(topic, message, now)

    def _resolve(
        self, topic: str, message: Any, received: float, overdue: bool
    ) -> SynchronizedScan | None:
        readers = {"points": self._of_points, "depth": self._of_depth, "scan": self._of_line}
        self._received = received
        return readers[topic](message, overdue)

    def _of_points(self, message: Any, overdue: bool) -> SynchronizedScan:
        records, frame, stamp = point_records(message), frame_of(message), stamp_of(message)
        place = self.fixed_frame.locate(frame, stamp, overdue)
        self._camera.wait(stamp, overdue)
        scan = self._scan(frame, stamp, place, partial(_in_metres, records, self.options))
        if has_body_frame(scan) and looks_along_z(records):
            scan = made_optical(scan)
        return self._camera.added_to(scan, records["z"])

    def _of_depth(self, message: Any, overdue: bool) -> SynchronizedScan:
        depth, frame, stamp = depth_pixels(message), frame_of(message), stamp_of(message)
        if self.options.intrinsics:
            lens = Lens(self.options.intrinsics, given=True)
        else:
            lens = self.infos["camera_info"].lens_for_depth(frame, overdue)
        place = self.fixed_frame.locate(frame, stamp, overdue)
        color = self._colors.registered_to(frame, stamp, overdue)
        self._camera.wait(stamp, overdue)
        unpack = partial(cloud_of_pixels, depth, lens, color, self.options.depth_scale)
        scan = self._scan(frame, stamp, place, unpack)
        if has_body_frame(scan):
            scan = made_optical(scan)
        return self._camera.added_to(scan, None if callable(depth) else depth)

    def _of_line(self, message: Any, overdue: bool) -> SynchronizedScan | None:
        """A LaserScan of a nodding laser gives a scan only if it ends a nod."""
        frame = frame_of(message)
        # Any frame that does not tilt with the laser will do for assembly.
        fixed = self.fixed_frame.choose(frame, overdue) or self.transforms.root(frame)
        steady = self.fixed_frame.odometry_or(fixed, frame)
        if steady == frame:
            known = self.transforms.known()
            raise NotYetAvailable(f"tf does not say how the laser '{frame}' is tilted; {known}")
        if self._assembler is None or self._assembler.fixed_frame != steady:
            self._assembler = SweepAssembler(self.transforms, steady)
        sweep = self._assembler.add(message)
        return self._of_sweep(sweep) if sweep else None

    def _of_sweep(self, sweep: Sweep) -> SynchronizedScan:
        stamp, unpack = sweep.cloud.stamp or 0, partial(Cloud, sweep.cloud.points)
        place = self.fixed_frame.locate(sweep.frame, stamp, overdue=True)
        return self._camera.added_to(self._scan(sweep.frame, stamp, place, unpack), None)

    def _scan(
        self, sensor: str, stamp: int, place: tuple[str, Floats | None], unpack: Callable[[], Cloud]
    ) -> SynchronizedScan:
        frame, pose = place
        self.timeline.restarts("" if pose is None else frame, sensor, stamp)
        up, epoch = self.options.up or (None if pose is None else _UP), self.timeline.epoch
        return SynchronizedScan(frame, sensor, stamp, self._received, pose, up, epoch, unpack)


def _in_metres(records: Any, options: ReadOptions) -> Cloud:
    return options.in_metres(cloud_of_records(records))
