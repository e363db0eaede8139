"""Scans that wait for a node's worker thread."""

import threading
from collections import deque
from collections.abc import Callable
from typing import TypeAlias

Job: TypeAlias = Callable[[], None]


class Backlog:
    """Keeps a short burst whole, but under overload only the newest, so latency cannot grow.

    Attributes:
        max_wait: Seconds. Once the oldest job has waited longer, all but the newest are dropped.
    """

    def __init__(self, max_wait: float, on_drop: Callable[[], None]) -> None:
        self.max_wait = max_wait
        self._on_drop = on_drop
        self._jobs: deque[tuple[Job, float]] = deque()
        self._lock = threading.Lock()

    def put(self, job: Job, now: float) -> None:
        with self._lock:
            self._jobs.append((job, now))
            self._drop_stale(now)

    def take(self, now: float) -> tuple[Job, float] | None:
        """The next job, and when it was put."""
        with self._lock:
            self._drop_stale(now)
            return self._jobs.popleft() if self._jobs else None

    def _drop_stale(self, now: float) -> None:
        if self._jobs and now - self._jobs[0][1] > self.max_wait:
            while len(self._jobs) > 1:
                self._jobs.popleft()
                self._on_drop()
