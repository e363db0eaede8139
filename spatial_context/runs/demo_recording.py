"""The demo's recordings."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from spatial_context.errors import InputError
from spatial_context.formats.read_options import ReadOptions
from spatial_context.formats.recording import PendingScan
from spatial_context.geometry import Cloud
from spatial_context.simulation import Camera, desk_scans
from spatial_context.simulation.patrols import lounge_scans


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


class SimulatedVisit:
    """One visit to a lounge. The pipeline gets points, colours, and poses that drift."""

    def __init__(self, seed: int, visit: int, count: int) -> None:
        self.seed, self.visit, self.count = seed, visit, count
        self.paths: list[Path] = []
        self.options = ReadOptions()
        self.expected: int | None = count

    def scans(self) -> Iterator[PendingScan | InputError]:
        for scan in lounge_scans(self.seed, self.visit, self.count, Camera(320, 240)):
            yield PendingScan(scan.name, f"simulated {scan.name}", partial(replace, scan.cloud))
