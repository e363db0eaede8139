"""The demo's recording."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from spatial_context.errors import InputError
from spatial_context.formats.read_options import ReadOptions
from spatial_context.formats.recording import PendingScan
from spatial_context.geometry.cloud import Cloud
from spatial_context.simulation import desk_scans


class SimulatedDesks:
    """One view each of ``count`` desks. The pipeline gets only points and colours."""

    def __init__(self, seed: int, count: int) -> None:
        if seed < 0:
            raise InputError(f"the seed must be 0 or more, not {seed}")
        self.seed, self.count = seed, count
        self.paths: list[Path] = []
        self.options = ReadOptions()
        self.expected: int | None = count

    def scans(self) -> Iterator[PendingScan | InputError]:
        for number, scan in enumerate(desk_scans(self.seed, self.count)):
            load = partial(Cloud, scan.cloud.points, scan.cloud.colors)
            name = f"simulated-{self.seed}-{number}"
            yield PendingScan(name, f"simulated desk {number}", load, restarted=True)
