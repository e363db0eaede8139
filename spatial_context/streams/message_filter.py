"""Holding messages until what they need has come, as tf2's MessageFilter does."""

from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Any, Generic, TypeVar

from spatial_context.errors import InputError, NotYetAvailable
from spatial_context.formats.ros.sensor_messages import frame_of, stamp_of
from spatial_context.formats.transforms import TransformBuffer
from spatial_context.streams.fixed_frame import FixedFrame
from spatial_context.streams.timeline import Timeline

Result = TypeVar("Result")

TF, TF_STATIC = "/tf", "/tf_static"
# In Hz. Bounds what is held when the clock stands still, as in a bag without real times.
_FASTEST_RATE = 120


class MessageFilter(Generic[Result]):
    """Nothing blocks: call `release` after each `add`, and now and then while messages are held.

    Topics go by the names of the nodes' inputs. ``now`` and ``timeout`` are seconds on the
    caller's clock: a steady one live, and the recorder's in a bag.

    Attributes:
        companions: What takes the messages of each topic that goes with the scans, such as tf.
            A message on any other topic is a scan, and is held until `_resolve` succeeds.
        published: The companion topics that have a publisher.
        timeline: Follows the scans that are released.
    """

    def __init__(self, fixed_frame: str, timeout: float) -> None:
        self.timeout = timeout
        self.transforms = TransformBuffer()
        self.fixed_frame = FixedFrame(self.transforms, fixed_frame)
        self.companions: dict[str, Callable[[Any], None]] = {
            TF: self.transforms.add_message,
            TF_STATIC: partial(self.transforms.add_message, static=True),
        }
        self.published: set[str] = set()
        self.held: deque[tuple[str, Any, float]] = deque()
        self.timeline, self._incoming = Timeline(), Timeline()

    def expect(self, published: set[str]) -> None:
        """Say which companion topics have a publisher, and so are worth waiting for."""
        self.published = published
        self.fixed_frame.expects_tf = TF in published or TF_STATIC in published

    def add(self, topic: str, message: Any, now: float) -> None:
        if topic in self.companions:
            self.companions[topic](message)
        else:
            self._hold(topic, message, now)

    def release(self, now: float) -> list[Result | InputError]:
        """The scans that are ready, in order, and the reason for each that is given up."""
        released: list[Result | InputError] = []
        while self.held:
            topic, message, received = self.held.popleft()
            crowded = len(self.held) > _FASTEST_RATE * max(self.timeout, 0.5)
            overdue = crowded or not 0 <= now - received < self.timeout
            try:
                if result := self._resolve(topic, message, received, overdue):
                    released.append(result)
            except InputError as error:
                if isinstance(error, NotYetAvailable) and not overdue:
                    self.held.appendleft((topic, message, received))
                    break
                released.append(error)
        return released

    def _hold(self, topic: str, message: Any, now: float) -> None:
        if self._incoming.jumps_back(frame_of(message), stamp_of(message)):
            self.transforms.rewind(stamp_of(message))
        self.held.append((topic, message, now))

    def _resolve(self, topic: str, message: Any, received: float, overdue: bool) -> Result | None:
        """The scan with all that it needs. `NotYetAvailable` keeps it held until it is overdue."""
        raise NotImplementedError
