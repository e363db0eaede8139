"""A colour camera beside the sensor, and a detector on its images. Neither need keep pace.

An image of another moment still serves, because tf tells where its camera was then.
"""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from spatial_context.errors import InputError
from spatial_context.formats.ros.image_detections import image_detections_of, instance_pixels
from spatial_context.formats.ros.images import color_pixels
from spatial_context.formats.ros.lenses import Lens
from spatial_context.formats.ros.sensor_messages import SECOND, frame_of, stamp_of
from spatial_context.geometry import Bytes, Cloud, Floats, Ints
from spatial_context.geometry.photos import ImageDetections, Photo
from spatial_context.geometry.rigid import inverted
from spatial_context.streams.fixed_frame import FixedFrame
from spatial_context.streams.holding import NotYetAvailable
from spatial_context.streams.optical_frames import OPTICAL_IN_BODY, is_body_frame

Content = TypeVar("Content")

SAME_MOMENT = SECOND // 60
OLDEST = 2 * SECOND  # Things may have moved since an image that is older.
_KEPT = 30
_PROBES, _SCANS_KEPT = 12, 120
_STILL = 0.01  # A sensor has not moved if most of its depths have changed by less than this share.


class Heard(NamedTuple):
    stamp: int
    frame: str
    content: Any


class Recent(Generic[Content]):
    """The latest messages of one topic.

    Attributes:
        expected: Scans wait for theirs. Waiting in vain clears it, and a timely message sets it.
    """

    def __init__(self, read: Callable[[Any], Content]) -> None:
        self.expected = False
        self._read = read
        self._heard: deque[Heard] = deque(maxlen=_KEPT)

    def add(self, message: Any, timely_since: int = 0) -> None:
        heard = Heard(stamp_of(message), frame_of(message), self._read(message))
        self._heard.append(heard)
        self.expected |= heard.stamp >= timely_since

    def wait(self, stamp: int, overdue: bool) -> None:
        """Raises `NotYetAvailable` while a message of this moment may still come."""
        if self.expected and not (self._heard and self._heard[-1].stamp >= stamp - SAME_MOMENT):
            if not overdue:
                raise NotYetAvailable("the camera's message has not come")
            self.expected = False

    def nearest(self, stamp: int, within: int = OLDEST) -> Heard | None:
        near = (it for it in reversed(self._heard) if abs(it.stamp - stamp) <= within)
        return min(near, key=lambda it: abs(it.stamp - stamp), default=None)

    def __bool__(self) -> bool:
        return self.expected or bool(self._heard)


@dataclass(frozen=True, eq=False)
class Additions:
    """What the camera adds to one scan. Images are decoded only when they are added."""

    photo: tuple[Callable[[], Bytes], Lens, Floats] | None = None
    detections: ImageDetections | None = None
    instances: Callable[[], Ints] | None = None
    notes: tuple[str, ...] = ()

    def added_to(self, cloud: Cloud) -> Cloud:
        if self.photo:
            decode, lens, pose = self.photo
            image = np.ascontiguousarray(decode())
            cloud = replace(cloud, photo=Photo(image, lens.camera(image.shape[:2], pose)))
        if self.detections:
            instances = self.instances() if self.instances else None
            cloud = replace(cloud, detections=replace(self.detections, instances=instances))
        return cloud


class Moment(NamedTuple):
    """When and where a scan was taken.

    Attributes:
        fixed_frame: Where its pose leads; None if it has no pose.
        made_optical: Its points are in optical coordinates, though ``frame`` is a body's.
    """

    frame: str
    stamp: int
    fixed_frame: str | None
    made_optical: bool


class CameraFeed:
    """Call `wait` for each scan while it raises `NotYetAvailable`, and then `additions`."""

    def __init__(self, fixed_frame: FixedFrame) -> None:
        self.photos, self.masks = Recent(color_pixels), Recent(instance_pixels)
        self.detections = Recent(image_detections_of)
        self._fixed_frame = fixed_frame
        self._lenses: dict[str, Lens] = {}
        self._depths: deque[tuple[int, Floats]] = deque(maxlen=_SCANS_KEPT)
        self._timely_since = 0

    def add_info(self, info: Any, rectified: bool) -> None:
        self._lenses[frame_of(info)] = Lens.of(info, rectified)

    def add(self, topic: Recent[Any], message: Any) -> None:
        topic.add(message, self._timely_since)

    def note_scan(self, stamp: int, timeout: float) -> None:
        """As a scan comes in. What lags it by more than the timeout is not worth waiting for."""
        self._timely_since = stamp - round(timeout * SECOND)

    def wait(self, stamp: int, overdue: bool) -> None:
        self.photos.wait(stamp, overdue)
        self.detections.wait(stamp, overdue)
        if heard := self.detections.nearest(stamp):
            self.masks.wait(heard.stamp, overdue)

    def additions(self, scan: Moment, depths: Floats | None) -> Additions:
        """``depths`` of an organised scan tell whether a sensor without a pose has moved."""
        added = Additions()
        if not (self.photos or self.detections):
            return added
        if depths is not None and depths.ndim == 2 and not scan.fixed_frame:
            rows, columns = (side // _PROBES + 1 for side in depths.shape)
            self._depths.append((scan.stamp, depths[::rows, ::columns].astype(np.float32)))
        for name, topic, add in (
            ("Photo", self.photos, self._with_photo),
            ("Detections", self.detections, self._with_detections),
        ):
            try:
                if heard := topic.nearest(scan.stamp):
                    added = add(added, heard, scan)
                elif topic:
                    raise InputError(f"none is stamped within {OLDEST // SECOND} s of the scan")
            except InputError as error:
                added = replace(added, notes=(*added.notes, f"{name} not used: {error}."))
        return added

    def _with_photo(self, added: Additions, photo: Heard, scan: Moment) -> Additions:
        return replace(added, photo=(photo.content, self._lens(photo), self._pose(photo, scan)))

    def _with_detections(self, added: Additions, heard: Heard, scan: Moment) -> Additions:
        detections: ImageDetections = heard.content
        heard = heard._replace(frame=heard.frame or scan.frame)
        if heard.frame in self._lenses or heard.frame != scan.frame:
            lens = self._lens(heard)
            if lens.shape is None:
                raise InputError(f"the CameraInfo of '{heard.frame}' has no width and height")
            camera = lens.camera(lens.shape, self._pose(heard, scan))
            detections = replace(detections, camera=camera)
        elif abs(heard.stamp - scan.stamp) > SAME_MOMENT:
            motion = self._pose(heard, scan)
            detections = replace(detections, motion=motion if scan.fixed_frame else None)
        mask = self.masks.nearest(heard.stamp, SAME_MOMENT)
        return replace(added, detections=detections, instances=mask.content if mask else None)

    def _lens(self, image: Heard) -> Lens:
        if lens := self._lenses.get(image.frame) or self._lenses.get(""):
            return lens
        raise InputError(f"no CameraInfo has come for the camera's frame '{image.frame}'")

    def _pose(self, image: Heard, scan: Moment) -> Floats:
        """From the camera's optical frame, when it took the image, to the scan's frame."""
        transforms, apart = self._fixed_frame.transforms, abs(image.stamp - scan.stamp)
        if not scan.fixed_frame:
            if apart > 3 * SAME_MOMENT and not self._was_still(image.stamp, scan.stamp):
                raise InputError(
                    "the sensor may have moved since the image was taken, and without tf only"
                    " images that come within transform_timeout can be placed"
                )
            same = image.frame == scan.frame
            return np.eye(4) if same else transforms.lookup(scan.frame, image.frame, scan.stamp)
        # Odometry does not jump between the two moments, as a localiser's frame may.
        steady = self._fixed_frame.smooth(scan.fixed_frame, scan.frame)
        then = transforms.lookup(
            steady, image.frame, image.stamp if apart > SAME_MOMENT else scan.stamp
        )
        now = transforms.lookup(steady, scan.frame, scan.stamp)
        then = then @ OPTICAL_IN_BODY if is_body_frame(image.frame, then) else then
        return inverted(now @ OPTICAL_IN_BODY if scan.made_optical else now) @ then

    def _was_still(self, then: int, now: int) -> bool:
        if not self._depths or self._depths[-1][0] != now:
            return False
        stamp, earlier = min(self._depths, key=lambda it: abs(it[0] - then))
        latest = self._depths[-1][1]
        if abs(stamp - then) > 3 * SAME_MOMENT or earlier.shape != latest.shape:
            return False
        seen = (earlier > 0) & (latest > 0)
        return bool(seen.any() and np.mean(abs(latest[seen] / earlier[seen] - 1) < _STILL) > 0.75)
