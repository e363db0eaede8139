"""``spatial-context demo``: runs on ray-cast desks and a lounge, so it needs no data."""

from argparse import Namespace
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from spatial_context.cli.map_command import print_summary
from spatial_context.cli.running.progress import watch
from spatial_context.cli.terminal import complain
from spatial_context.errors import InputError
from spatial_context.formats.read_options import ReadOptions
from spatial_context.formats.recording import PendingScan
from spatial_context.geometry import Cloud
from spatial_context.runs.options import RunOptions
from spatial_context.runs.run import Run
from spatial_context.simulation import Camera, desk_scans
from spatial_context.simulation.patrols import lounge_scans

_DESKS, _SCANS_IN_A_VISIT = 4, 14
_VISITS = (
    "A robot drives through a simulated lounge, and maps it.",
    "Overnight a chair is moved and a box is taken away. The robot's pose is now 10 cm off.",
)


def main(arguments: Namespace) -> int:
    print(f"Looking at {_DESKS} simulated desks through a noisy depth camera.\n", flush=True)
    seed, out = arguments.seed, arguments.out
    if seed < 0:
        raise InputError(f"the seed must be 0 or more, not {seed}")
    desks = SimulatedRecording(_desk_views(seed), _DESKS)
    return watch([desks], out, RunOptions(restart=True)) or _patrol(seed, out)


def _patrol(seed: int, out: Path) -> int:
    map_file = out / "demo-map.sqlite"
    for ending in ("", "-wal", "-shm"):
        Path(f"{map_file}{ending}").unlink(missing_ok=True)
    options = RunOptions(map=map_file, restart=True, point_labels=False)
    for visit, story in enumerate(_VISITS):
        print(f"\n{story}", flush=True)
        recording = lounge_visit(seed, visit, _SCANS_IN_A_VISIT)
        with Run([recording], out / f"visit{visit + 1}", options) as run:
            for problem in filter(None, run.steps()):
                complain(problem)
            assert run.map
            print_summary(run.map)
    print(f"Report: {run.folder.report.page}\nTry: spatial-context map find chair --map {map_file}")
    return int(run.failures > 0)


class SimulatedRecording:
    """A `Recording` without files, which can be read once."""

    def __init__(self, scans: Iterator[PendingScan], count: int) -> None:
        self._scans, self.expected = scans, count
        self.paths: list[Path] = []
        self.options = ReadOptions()

    def scans(self) -> Iterator[PendingScan]:
        return self._scans


def _desk_views(seed: int) -> Iterator[PendingScan]:
    """One of each desk. The pipeline gets only points and colours."""
    for number, scan in enumerate(desk_scans(seed, _DESKS)):
        load = partial(Cloud, scan.cloud.points, scan.cloud.colors)
        name = f"simulated-{seed}-{number}"
        yield PendingScan(name, f"simulated desk {number}", load, restarted=True)


def lounge_visit(seed: int, visit: int, count: int) -> SimulatedRecording:
    """The pipeline gets points, colours, and poses that drift."""
    scans = (
        PendingScan(scan.name, f"simulated {scan.name}", partial(replace, scan.cloud))
        for scan in lounge_scans(seed, visit, count, Camera(320, 240))
    )
    return SimulatedRecording(scans, count)
