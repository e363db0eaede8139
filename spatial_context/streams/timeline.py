"""When a stream starts anew, so that nothing tracked so far still holds."""

import time

from spatial_context.formats.transforms import TIME_JUMP

_MOST_SENSORS = 64


class Timeline:
    """Cuts a stream into epochs: at a jump back in time, and at a change of the fixed frame.

    Attributes:
        epoch: Names the current one. It means nothing else, but no other timeline has it.
    """

    def __init__(self) -> None:
        self.epoch = time.time_ns()
        self._frame: str | None = None
        self._stamps: dict[str, int] = {}

    def jumps_back(self, sensor: str, stamp: int | None) -> bool:
        """Take the next stamp. Each sensor is compared with itself, since one may lag another."""
        if not stamp:
            return False
        jumped = stamp < self._stamps.get(sensor, stamp) - TIME_JUMP
        if jumped or len(self._stamps) > _MOST_SENSORS:
            self._stamps.clear()
        self._stamps[sensor] = stamp
        return jumped

    def restarts(self, fixed_frame: str, sensor: str, stamp: int | None) -> bool:
        """Take the next scan. ``fixed_frame`` is empty if it has none."""
        restarted = self.jumps_back(sensor, stamp) or self._frame not in (None, fixed_frame)
        self._frame = fixed_frame
        self.epoch += restarted
        return restarted

    def restart(self) -> None:
        self.epoch += 1
