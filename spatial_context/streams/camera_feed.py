"""A colour camera beside the sensor, and a detector on its images. Neither need keep pace.

An image of another moment still serves, because tf tells where its camera was then.
"""

from collections import deque
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from spatial_context.errors import InputError
from spatial_context.formats.ros.image_detections import image_detections_of, instance_pixels
from spatial_context.formats.ros.images import color_pixels
from spatial_context.formats.ros.lenses import Lens
from spatial_context.formats.ros.sensor_messages import SECOND
from spatial_context.geometry import Cloud, Floats
from spatial_context.geometry.photos import ImageDetections, Photo
from spatial_context.geometry.rigid import inverted
from spatial_context.streams.caches import SLOP, CameraInfoCache, MessageCache, Stamped
from spatial_context.streams.fixed_frame import FixedFrame
from spatial_context.streams.optical_frames import OPTICAL_IN_BODY, is_body_frame
from spatial_context.streams.synchronized_scan import SynchronizedScan

Unpack = Callable[[], Cloud]

_OLDEST = 2 * SECOND  # Things may have moved since an image that is older.
_BRIEF = 3 * SLOP  # A sensor hardly moves in this time.
# Without tf, thumbnails of the latest scans' depths tell whether the sensor has moved.
_THUMBNAIL_SIDE, _THUMBNAILS_KEPT = 12, 120
_STILL = 0.01  # It has not if most of the depths have changed by less than this share.


class CameraFeed:
    """Call `wait` for each scan while it raises `NotYetAvailable`, and then `added_to`."""

    def __init__(self, fixed_frame: FixedFrame, infos: CameraInfoCache) -> None:
        self.photos = MessageCache(color_pixels)
        self.detections = MessageCache(image_detections_of)
        self.masks = MessageCache(instance_pixels)
        self._fixed_frame, self._lenses = fixed_frame, infos.lenses
        self._thumbnails: deque[tuple[int, Floats]] = deque(maxlen=_THUMBNAILS_KEPT)

    def give_up_before(self, stamp: int) -> None:
        """A source whose messages lag behind this stamp is too slow to wait for."""
        self.photos.too_late = self.detections.too_late = self.masks.too_late = stamp

    def wait(self, stamp: int, overdue: bool) -> None:
        self.photos.wait(stamp, overdue)
        self.detections.wait(stamp, overdue)
        if detections := self.detections.nearest(stamp, _OLDEST):
            self.masks.wait(detections.stamp, overdue)

    def added_to(self, scan: SynchronizedScan, depths: Floats | None) -> SynchronizedScan:
        """The scan with the nearest photo and detections, or with a note on why they are unused."""
        if not (self.photos.is_in_use() or self.detections.is_in_use()):
            return scan
        if scan.pose is None and depths is not None and depths.ndim == 2:
            rows, columns = (side // _THUMBNAIL_SIDE + 1 for side in depths.shape)
            self._thumbnails.append((scan.stamp, depths[::rows, ::columns].astype(np.float32)))
        for name, cache, unpack_with in (
            ("Photo", self.photos, self._unpack_with_photo),
            ("Detections", self.detections, self._unpack_with_detections),
        ):
            try:
                if nearest := cache.nearest(scan.stamp, _OLDEST):
                    scan = replace(scan, unpack=unpack_with(nearest, scan))
                elif cache.is_in_use():
                    raise InputError(f"none is stamped within {_OLDEST // SECOND} s of the scan")
            except InputError as error:
                scan = replace(scan, notes=(*scan.notes, f"{name} not used: {error}."))
        return scan

    def _unpack_with_photo(self, photo: Stamped, scan: SynchronizedScan) -> Unpack:
        return partial(_with_photo, scan.unpack, photo, self._lens(photo), self._pose(photo, scan))

    def _unpack_with_detections(self, found: Stamped, scan: SynchronizedScan) -> Unpack:
        """Without a CameraInfo, detections in the sensor's own frame are in the scan's pixels."""
        detections: ImageDetections = found.content
        found = found._replace(frame=found.frame or scan.sensor_frame)
        if found.frame in self._lenses or found.frame != scan.sensor_frame:
            lens = self._lens(found)
            if lens.shape is None:
                raise InputError(f"the CameraInfo of '{found.frame}' has no width and height")
            camera = lens.camera(lens.shape, self._pose(found, scan))
            detections = replace(detections, camera=camera)
        elif abs(found.stamp - scan.stamp) > SLOP:
            motion = self._pose(found, scan)
            detections = replace(detections, motion=None if scan.pose is None else motion)
        mask = self.masks.nearest(found.stamp, SLOP)
        return partial(_with_detections, scan.unpack, detections, mask)

    def _lens(self, image: Stamped) -> Lens:
        if lens := self._lenses.get(image.frame) or self._lenses.get(""):
            return lens
        raise InputError(f"no CameraInfo has come for the camera's frame '{image.frame}'")

    def _pose(self, image: Stamped, scan: SynchronizedScan) -> Floats:
        """From the camera's optical frame, when it took the image, to the scan's frame."""
        lookup, sensor = self._fixed_frame.transforms.lookup, scan.sensor_frame
        apart = abs(image.stamp - scan.stamp)
        if scan.pose is None:
            if apart > _BRIEF and not self._was_still(image.stamp, scan.stamp):
                raise InputError(
                    "the sensor may have moved since the image was taken, and without tf only"
                    " images that come within transform_timeout can be placed"
                )
            return np.eye(4) if image.frame == sensor else lookup(sensor, image.frame, scan.stamp)
        # Odometry does not jump between the two moments, as a localiser's frame may.
        steady = self._fixed_frame.odometry_or(scan.frame, sensor)
        then = lookup(steady, image.frame, image.stamp if apart > SLOP else scan.stamp)
        now = lookup(steady, sensor, scan.stamp)
        then = then @ OPTICAL_IN_BODY if is_body_frame(image.frame, then) else then
        return inverted(now @ OPTICAL_IN_BODY if scan.made_optical else now) @ then

    def _was_still(self, then: int, now: int) -> bool:
        if not self._thumbnails or self._thumbnails[-1][0] != now:
            return False
        stamp, earlier = min(self._thumbnails, key=lambda it: abs(it[0] - then))
        _, latest = self._thumbnails[-1]
        if abs(stamp - then) > _BRIEF or earlier.shape != latest.shape:
            return False
        seen = (earlier > 0) & (latest > 0)
        return bool(seen.any() and np.mean(abs(latest[seen] / earlier[seen] - 1) < _STILL) > 0.75)


def _with_photo(unpack: Unpack, photo: Stamped, lens: Lens, pose: Floats) -> Cloud:
    cloud, image = unpack(), np.ascontiguousarray(photo.content())
    return replace(cloud, photo=Photo(image, lens.camera(image.shape[:2], pose)))


def _with_detections(unpack: Unpack, detections: ImageDetections, mask: Stamped | None) -> Cloud:
    cloud, instances = unpack(), mask.content() if mask else None
    return replace(cloud, detections=replace(detections, instances=instances))
