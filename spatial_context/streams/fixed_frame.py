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
# Once tf has run for this long, any localiser has published its frame.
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
        lookup, odometry = self.transforms.lookup, self.odometry_or(fixed, frame)
        try:
            return fixed, lookup(fixed, frame, stamp)
        except TransformError:
            corrections = self.transforms.stamps(odometry)
            lags = not corrections or corrections[-1] < stamp
            worth_waiting = lags and not (overdue or self._localiser_lags)
            if odometry == fixed or worth_waiting:
                raise
        pose = lookup(fixed, odometry, 0) @ lookup(odometry, frame, stamp)
        self._localiser_lags |= lags
        return fixed, pose

    def choose(self, frame: str, overdue: bool) -> str | None:
        """Raises `TransformError` while a better choice may still be on its way."""
        if self.requested:
            return None if self.requested == NO_FRAME else self.requested
        world = self._connected(frame, _WORLD_FRAMES)
        may_wait = not (overdue or self._waited) and (self.expects_tf or self.transforms.frames())
        if may_wait and (world is None or self._may_get_a_map(world)):
            raise TransformError(f"'{frame}' is not yet connected to a fixed frame")
        self._waited = True
        return world or self._connected(frame, _BODY_FRAMES)

    def odometry_or(self, fixed: str, frame: str) -> str:
        """The odometry's frame between the two, which never jumps; else ``fixed`` itself."""
        above = self.transforms.ancestry(frame)
        between = above[: above.index(fixed)] if fixed in above else []
        return next((other for other in between if _role(other) in _ODOMETRY_FRAMES), fixed)

    def _may_get_a_map(self, world: str) -> bool:
        histories = filter(None, map(self.transforms.stamps, self.transforms.frames()))
        longest = max((stamps[-1] - stamps[0] for stamps in histories), default=0)
        return _role(world) in _ODOMETRY_FRAMES and longest < _LOCALISER_PERIOD

    def _connected(self, frame: str, roles: tuple[str, ...]) -> str | None:
        """Of several robots' frames, such as ``a/odom`` and ``b/odom``, the sensor's own leads."""
        above = self.transforms.ancestry(frame)
        candidates = [
            (other not in above, roles.index(_role(other)), other)
            for other in (*self.transforms.frames(), frame)
            if _role(other) in roles and self.transforms.root(other) == above[-1]
        ]
        return min(candidates)[-1] if candidates else None


def _role(frame: str) -> str:
    """Its name without a robot's prefix."""
    return frame.rpartition("/")[2]
