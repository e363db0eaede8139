"""Choosing the upright frame that results are given in."""

from spatial_context.formats.transforms import TransformBuffer, TransformError
from spatial_context.geometry.arrays import Floats

# As a fixed frame: ignore tf, and find up from the scene.
NO_FRAME = "none"
# REP 105's frames are upright, unlike the root of a camera's own tree. odom leads because it
# never jumps, and is connected before map can be, so the choice does not depend on timing.
_WORLD_FRAMES = ("odom", "odom_combined", "map", "world")
_BODY_FRAMES = ("base_footprint", "base_link")


class FixedFrame:
    """Places messages in the frame that was asked for, or else in the best that tf offers.

    Attributes:
        expects_tf: Someone publishes tf, so the first message is worth holding for it.
    """

    def __init__(self, transforms: TransformBuffer, requested: str = "") -> None:
        self.transforms = transforms
        self.requested = requested.strip().lstrip("/")
        self.expects_tf = False
        self._waited = False

    def locate(self, frame: str, stamp: int, overdue: bool) -> tuple[str, Floats | None]:
        """The frame for results and the pose in it; ``frame`` and None if there is none."""
        fixed = self.choose(frame, overdue)
        if fixed is None:
            return frame, None
        return fixed, self.transforms.lookup(fixed, frame, stamp)

    def choose(self, frame: str, overdue: bool) -> str | None:
        """Raises `TransformError` while a better choice may still be on its way."""
        if self.requested:
            return None if self.requested == NO_FRAME else self.requested
        if _role(frame) in _WORLD_FRAMES:
            return frame
        known = self.transforms.frames()
        best = self._connected(frame, known, _WORLD_FRAMES)
        if best is None and (known or self.expects_tf) and not (overdue or self._waited):
            raise TransformError(f"'{frame}' is not yet connected to a fixed frame")
        self._waited = True
        return best or self._connected(frame, [*known, frame], _BODY_FRAMES)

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
