"""What a node counts of its scans, and what it logs of its faults."""

import re
import traceback
from collections import deque
from collections.abc import Iterable, Iterator
from statistics import median
from time import monotonic
from typing import Any, TypeVar

from spatial_context.errors import InputError

Item = TypeVar("Item")

# Seconds: how long a fault or a drop shows, and how often one fault is logged.
SHOWN_FOR = 5.0
# Input has stopped after this many of its usual intervals, but never sooner than `SHOWN_FOR`.
_MISSED_INTERVALS = 3
_NOTES_APART = 60.0
_OUTPUTS_KEPT = 100
_FAULTS_KEPT = 100


class Health:
    """Counts what comes in and goes out, and remembers what went wrong."""

    def __init__(self, logger: Any) -> None:
        self._logger = logger
        self.received = self._published = self._dropped = self._failed = 0
        self._last_input, self._interval = monotonic(), 0.0
        self._last_drop = -SHOWN_FOR
        self._outputs: deque[tuple[float, float]] = deque(maxlen=_OUTPUTS_KEPT)
        self._fault = self._note = ("", -SHOWN_FOR)
        self._logged: dict[str, float] = {}

    def begin(self) -> None:
        """From now on, input is expected."""
        self._last_input = monotonic()

    def receive(self) -> None:
        now = monotonic()
        self._interval = now - self._last_input if self.received else 0.0
        self._last_input = now
        self.received += 1

    def publish(self, started: float) -> None:
        now = monotonic()
        self._outputs.append((now, now - started))
        self._published += 1

    def drop(self) -> None:
        self._last_drop = monotonic()
        self._dropped += 1

    def fail(self, error: Exception) -> str:
        """Count a message that could not be used. Returns the reason."""
        self._failed += 1
        if isinstance(error, InputError):
            self.warn(str(error))
        else:
            trace = "".join(traceback.format_tb(error.__traceback__))
            self.warn(f"{type(error).__name__}: {error}", f"\n{trace}")
        return self._fault[0]

    def usable(self, items: Iterable[Item | InputError]) -> Iterator[Item]:
        """The items, with the errors among them counted and left out."""
        for item in items:
            if isinstance(item, InputError):
                self.fail(item)
            else:
                yield item

    def warn(self, text: str, detail: str = "") -> None:
        self._fault = (text, monotonic())
        self._log(text, detail, SHOWN_FOR)

    def note(self, *texts: str) -> None:
        """Findings about a scan. They show unless a fault does, and are logged far less often."""
        if texts:
            self._note = (" ".join(texts), monotonic())
        for text in texts:
            self._log(text, "", _NOTES_APART)

    def is_silent(self) -> bool:
        patience = max(SHOWN_FOR, _MISSED_INTERVALS * self._interval)
        return monotonic() - self._last_input > patience

    def is_failing(self) -> bool:
        """Whether there is a fault, and nothing has come out of late."""
        working = bool(self._outputs) and _is_recent(self._outputs[-1][0])
        return bool(self.fault()) and not working

    def fault(self) -> str:
        """The latest, or nothing if that is long past."""
        text, when = self._fault
        return text if _is_recent(when) else ""

    def remarks(self) -> str:
        remarks = (("overloaded: dropping scans", self._last_drop), self._note)
        return "; ".join(text for text, when in remarks if _is_recent(when))

    def figures(self) -> dict[str, object]:
        outputs = list(self._outputs)  # The worker may add one meanwhile.
        flowing = len(outputs) > 1 and not self.is_silent()
        rate = (len(outputs) - 1) / (outputs[-1][0] - outputs[0][0]) if flowing else 0.0
        latencies = [1000 * latency for _, latency in outputs] or [0.0]
        return {
            "rate_hz": f"{rate:.1f}",
            "latency_median_ms": f"{median(latencies):.1f}",
            "latency_max_ms": f"{max(latencies):.1f}",
            "received": self.received,
            "published": self._published,
            "dropped": self._dropped,
            "failed": self._failed,
        }

    def _log(self, text: str, detail: str, every: float) -> None:
        """Log it, unless the same but for its numbers was logged just now."""
        now, gist = monotonic(), re.sub(r"[-\d.]+", "", text)
        if now - self._logged.get(gist, -every) >= every:
            if len(self._logged) >= _FAULTS_KEPT:
                self._logged.clear()
            self._logged[gist] = now
            self._logger.warning(text + detail)


def _is_recent(time: float) -> bool:
    return monotonic() - time < SHOWN_FOR
