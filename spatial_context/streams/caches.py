"""The latest messages of the topics that go with a scan, as message_filters' Cache keeps them."""

from collections import deque
from collections.abc import Callable
from typing import Any, NamedTuple

from spatial_context.errors import NotYetAvailable
from spatial_context.formats.ros.images import color_pixels
from spatial_context.formats.ros.lenses import Lens
from spatial_context.formats.ros.sensor_messages import SECOND, frame_of, stamp_of
from spatial_context.geometry import Bytes

# Stamps this close are simultaneous. It is half a frame at 30 Hz, so one image at most matches.
SLOP = SECOND // 60
# Half a second of two cameras at 30 Hz: as long as a scan is held by default.
_CACHE_SIZE = 30


class Stamped(NamedTuple):
    """A message's header, and what was read from it."""

    stamp: int
    frame: str
    content: Any


class MessageCache:
    """Keeps what ``read`` makes of each of a topic's latest messages.

    Attributes:
        expected: Scans wait for their message. Waiting in vain clears it, and a message sets it.
        too_late: A message with an earlier stamp than this does not set ``expected``.
    """

    def __init__(self, read: Callable[[Any], Any]) -> None:
        self.expected, self.too_late = False, 0
        self.entries: deque[Stamped] = deque(maxlen=_CACHE_SIZE)
        self._read = read

    def add(self, message: Any) -> None:
        self.entries.appendleft(Stamped(stamp_of(message), frame_of(message), self._read(message)))
        self.expected |= stamp_of(message) >= self.too_late

    def is_in_use(self) -> bool:
        return self.expected or bool(self.entries)

    def wait(self, stamp: int, overdue: bool) -> None:
        """Raises `NotYetAvailable` while a message of this time may still come."""
        if self.expected and (not self.entries or self.entries[0].stamp < stamp - SLOP):
            if not overdue:
                raise NotYetAvailable("the camera's message has not come")
            self.expected = False

    def nearest(self, stamp: int, within: int) -> Stamped | None:
        near = (it for it in self.entries if abs(it.stamp - stamp) <= within)
        return min(near, key=lambda it: abs(it.stamp - stamp), default=None)


class ColorCache(MessageCache):
    """Colour for depth images. Several cameras may share the topic."""

    def __init__(self) -> None:
        super().__init__(color_pixels)

    def registered_to(self, frame: str, stamp: int, overdue: bool) -> Callable[[], Bytes] | None:
        """The image of the same frame and time, if any. Raises while it may still come."""
        own = [it for it in self.entries if it.frame == frame]
        for image in own:
            if abs(image.stamp - stamp) <= SLOP:
                return image.content
        may_come = own[0].stamp < stamp if own else not self.entries
        if self.expected and may_come:
            if not overdue:
                raise NotYetAvailable("the colour image has not come")
            self.expected = False
            # So that this camera is not waited for again when another's image comes.
            self.entries = deque((it for it in self.entries if it.frame != frame), _CACHE_SIZE)
        return None


class CameraInfoCache:
    """The latest CameraInfo of each frame, whatever its stamp: some drivers send only one."""

    def __init__(self, rectified: bool) -> None:
        self.rectified = rectified
        self.lenses: dict[str, Lens] = {}
        self._used_by: dict[str, str] = {}

    def add(self, info: Any) -> None:
        self.lenses[frame_of(info)] = Lens.of(info, self.rectified)

    def lens_for_depth(self, frame: str, overdue: bool) -> Lens:
        """A lone CameraInfo in another frame serves too, unless that is another camera's."""
        source = frame if frame in self.lenses else ""
        if source not in self.lenses and len(self.lenses) == 1:
            (only,) = self.lenses
            if self._used_by.get(only) == frame or (overdue and only not in self._used_by):
                source = only
        if source not in self.lenses:
            others = f", only for {', '.join(map(repr, self.lenses))}" if self.lenses else ""
            raise NotYetAvailable(
                f"no usable CameraInfo has come for the depth image in '{frame}'{others}"
            )
        self._used_by[source] = frame
        return self.lenses[source]
