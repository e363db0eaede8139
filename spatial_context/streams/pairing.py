"""Finding each depth image's CameraInfo and colour. Several cameras may share the topics."""

from collections import deque
from collections.abc import Callable
from typing import Any

from spatial_context.formats.ros.images import color_pixels
from spatial_context.formats.ros.lenses import Lens
from spatial_context.formats.ros.sensor_messages import SECOND, frame_of, stamp_of
from spatial_context.geometry import Bytes
from spatial_context.streams.holding import NotYetAvailable

# Half a frame at 30 Hz, so that one colour image at most belongs to a depth image.
_COLOR_TOLERANCE = SECOND // 60
# Half a second of two cameras at 30 Hz: as long as a depth image is held by default.
_COLORS_KEPT = 30


class Calibrations:
    """The latest CameraInfo of each frame, whatever its stamp: some drivers send only one."""

    def __init__(self) -> None:
        self._lenses: dict[str, Lens] = {}
        self._users: dict[str, str] = {}

    def add(self, info: Any, rectified: bool) -> None:
        self._lenses[frame_of(info)] = Lens.of(info, rectified)

    def lens_for(self, frame: str, overdue: bool) -> Lens:
        """A lone CameraInfo in another frame serves too, unless that is another camera's."""
        source = frame if frame in self._lenses else ""
        if source not in self._lenses and len(self._lenses) == 1:
            (only,) = self._lenses
            if self._users.get(only, frame if overdue else None) == frame:
                source = only
        if source not in self._lenses:
            others = f", only for {', '.join(map(repr, self._lenses))}" if self._lenses else ""
            raise NotYetAvailable(
                f"no usable CameraInfo has come for the depth image in '{frame}'{others}"
            )
        self._users[source] = frame
        return self._lenses[source]


class RecentColors:
    """Colour is used if it is registered: in the depth image's frame, and of its moment.

    Attributes:
        expected: Hold depth images for their colour. Each colour image sets it, and waiting in
            vain clears it.
    """

    def __init__(self) -> None:
        self.expected = False
        self._images: deque[tuple[str, int, Callable[[], Bytes]]] = deque(maxlen=_COLORS_KEPT)

    def add(self, image: Any) -> None:
        self._images.appendleft((frame_of(image), stamp_of(image), color_pixels(image)))
        self.expected = True

    def pixels_for(self, frame: str, stamp: int, overdue: bool) -> Callable[[], Bytes] | None:
        own = [(when, pixels) for where, when, pixels in self._images if where == frame]
        for when, pixels in own:
            if abs(when - stamp) <= _COLOR_TOLERANCE:
                return pixels
        if self.expected and (own[0][0] < stamp if own else not self._images):
            if not overdue:
                raise NotYetAvailable("the colour image has not come")
            self.expected = False
            others = (image for image in self._images if image[0] != frame)
            self._images = deque(others, _COLORS_KEPT)
        return None
