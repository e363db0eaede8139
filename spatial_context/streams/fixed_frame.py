"""Choosing the upright frame that results are given in."""

from spatial_context.formats.ros.sensor_messages import SECOND
from spatial_context.formats.transforms import TransformBuffer, TransformError
from spatial_context.geometry import Floats

# As a fixed frame: ignore tf, and find up from the scene.
NO_FRAME = "none"
# REP 105's frames are upright, unlike the root of a camera's own tree.
_ODOMETRY_FRAMES = ("odom", "odom_combined")
_WORLD_FRAMES = ("map", *_ODOMETRY_FRAMES, "world")
_BODY_FRAMES = ("base_footprint", "base_link")
# Once tf has been heard for this long, any localiser that is running has spoken.
_LOCALISER_PERIOD = SECOND // 4


class FixedFrame:
    """Places messages in the frame that was asked for, or else in the best that tf offers.

    Attributes:
        expects_tf: Someone publishes tf, so the first message is worth holding for it.
    """

    def __init__(self, transforms: TransformBuffer, requested: str = "") -> None:
        self.transforms = transforms
        self.requested = requested.strip().lstrip("/")
        self.expects_tf = False
        self._waited = self._localiser_lags = False

    def locate(self, frame: str, stamp: int, overdue: bool) -> tuple[str, Floats | None]:
        """The frame for results and the pose in it; ``frame`` and None if there is none.

        A localiser may be slow, or stop. Its latest correction of the odometry then serves.
        """
        fixed = self.choose(frame, overdue)
        if fixed is None:
            return frame, None
        lookup, odometry = self.transforms.lookup, self.smooth(fixed, frame)
        try:
            return fixed, lookup(fixed, frame, stamp)
        except TransformError:
            lags = self.transforms.stamps(odometry)[-1:] < [stamp]
            if odometry == fixed or (lags and not (overdue or self._localiser_lags)):
                raise
        pose = lookup(fixed, odometry, 0) @ lookup(odometry, frame, stamp)
        self._localiser_lags |= lags
        return fixed, pose

    def choose(self, frame: str, overdue: bool) -> str | None:
        """Raises `TransformError` while a better choice may still be on its way."""
        if self.requested:
            return None if self.requested == NO_FRAME else self.requested
        known = self.transforms.frames()
        best = self._connected(frame, [*known, frame], _WORLD_FRAMES)
        may_wait = (known or self.expects_tf) and not (overdue or self._waited)
        if may_wait and (best is None or self._may_get_a_map(best, known)):
            raise TransformError(f"'{frame}' is not yet connected to a fixed frame")
        self._waited = True
        return best or self._connected(frame, [*known, frame], _BODY_FRAMES)

    def smooth(self, fixed: str, frame: str) -> str:
        """The odometry's frame between the two, which never jumps; else ``fixed`` itself."""
        above = self.transforms.ancestry(frame)
        between = above[: above.index(fixed)] if fixed in above else []
        return next((other for other in between if _role(other) in _ODOMETRY_FRAMES), fixed)

    def _may_get_a_map(self, best: str, known: list[str]) -> bool:
        heard = (it[-1] - it[0] for it in map(self.transforms.stamps, known) if it)
        return _role(best) in _ODOMETRY_FRAMES and max(heard, default=0) < _LOCALISER_PERIOD

    def _connected(self, frame: str, known: list[str], roles: tuple[str, ...]) -> str | None:
        """Of several robots' frames, such as ``a/odom`` and ``b/odom``, the sensor's own leads."""
        above = self.transforms.ancestry(frame)
        candidates = [
            (other not in above, roles.index(_role(other)), other)
            for other in known
            if _role(other) in roles and self.transforms.ancestry(other)[-1] == above[-1]
        ]
        return min(candidates)[-1] if candidates else None


def _role(frame: str) -> str:
    return frame.rpartition("/")[2]
