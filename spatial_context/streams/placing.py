"""What every stream of stamped messages needs: waiting for tf, and noticing a restart."""

from collections.abc import Callable
from functools import partial
from typing import Any, Generic, TypeVar

from spatial_context.errors import InputError
from spatial_context.formats.ros.sensor_messages import frame_of, stamp_of
from spatial_context.formats.transforms import TransformBuffer
from spatial_context.streams.fixed_frame import FixedFrame
from spatial_context.streams.holding import WaitingQueue
from spatial_context.streams.timeline import Timeline

Result = TypeVar("Result")


class TransformFilter(Generic[Result]):
    """Nothing blocks. Call `release` after each message, and now and then while any are held.

    ``now`` is in seconds: a steady clock live, the recorder's in a bag.

    Attributes:
        transforms: Give it tf's messages.
        timeline: Follows what is released.
    """

    def __init__(self, fixed_frame: str, timeout: float) -> None:
        self.transforms = TransformBuffer()
        self.fixed_frame = FixedFrame(self.transforms, fixed_frame)
        self.held: WaitingQueue[Callable[[bool], Result | None]] = WaitingQueue(timeout)
        self.timeline, self._received = Timeline(), Timeline()

    def hold(
        self, attempt: Callable[[Any, float, bool], Result | None], message: Any, now: float
    ) -> None:
        """``attempt(message, now, overdue)`` is tried until it no longer raises `NotYet`."""
        if self._received.jumps_back(frame_of(message), stamp_of(message)):
            self.transforms.rewind(stamp_of(message))
        self.held.put(partial(attempt, message, now), now)

    def release(self, now: float) -> list[Result | InputError]:
        """What is ready, in order, and the reason for each message that is given up."""
        released = self.held.release(lambda attempt, overdue: attempt(overdue), now)
        return [item for item in released if item is not None]
