"""Holding messages, in order and without blocking, until what they need has come."""

from collections import deque
from collections.abc import Callable
from typing import Generic, TypeVar

from spatial_context.errors import InputError

Message = TypeVar("Message")
Result = TypeVar("Result")

# In Hz. Bounds what is held when the clock stands still, as in a bag without real times.
_FASTEST_RATE = 120


class NotYetAvailable(InputError):
    """Something that a message needs has not come, but still may."""


class WaitingQueue(Generic[Message]):
    """Times are seconds on the caller's clock: a steady one live, the recorder's in a bag."""

    def __init__(self, timeout: float) -> None:
        self.timeout = timeout
        self._held: deque[tuple[Message, float]] = deque()

    def __len__(self) -> int:
        return len(self._held)

    def put(self, message: Message, now: float) -> None:
        self._held.append((message, now))

    def release(
        self, attempt: Callable[[Message, bool], Result], now: float
    ) -> list[Result | InputError]:
        """What ``attempt(message, overdue)`` makes of each message, or why it cannot.

        A message for which it raises `NotYetAvailable` stays until it is overdue, and so do those
        behind it.
        """
        released: list[Result | InputError] = []
        while self._held:
            message, since = self._held.popleft()
            crowded = len(self._held) > _FASTEST_RATE * max(self.timeout, 0.5)
            overdue = crowded or not 0 <= now - since < self.timeout
            try:
                released.append(attempt(message, overdue))
            except InputError as error:
                if isinstance(error, NotYetAvailable) and not overdue:
                    self._held.appendleft((message, since))
                    break
                released.append(error)
        return released
