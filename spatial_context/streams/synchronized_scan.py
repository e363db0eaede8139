"""What a `ScanSynchronizer` releases."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from spatial_context.geometry import Cloud, Floats, Vector3


@dataclass(frozen=True, eq=False)
class SynchronizedScan:
    """A scan with all that it needs. The costly work waits for `decode`, in any process.

    Attributes:
        frame: Where ``pose`` leads, or ``sensor_frame`` if there is no pose.
        sensor_frame: The frame that the points are in.
        received: The ``now`` of its message.
        epoch: Of the `Timeline`. Tracks hold only within one.
        unpack: Gives its points, colours, photo and detections.
        made_optical: Its points are in optical coordinates, though ``sensor_frame`` is a body's.
        notes: What the user should know of it.
    """

    frame: str
    sensor_frame: str
    stamp: int
    received: float
    pose: Floats | None
    up: Vector3 | None
    epoch: int
    unpack: Callable[[], Cloud]
    made_optical: bool = False
    notes: tuple[str, ...] = ()

    def decode(self) -> Cloud:
        frame = "" if self.pose is None else self.frame
        return replace(self.unpack(), pose=self.pose, up=self.up, stamp=self.stamp, frame=frame)
