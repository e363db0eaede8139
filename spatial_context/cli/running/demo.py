"""``spatial-context demo``: runs on ray-cast desks and a lounge, so it needs no data."""

from argparse import Namespace
from pathlib import Path

from spatial_context.cli.map_command import print_summary
from spatial_context.cli.running.progress import watch
from spatial_context.cli.terminal import complain
from spatial_context.runs.demo_recording import SimulatedDesks, SimulatedVisit
from spatial_context.runs.options import RunOptions
from spatial_context.runs.run import Run

_DESKS, _SCANS_IN_A_VISIT = 4, 14


def main(arguments: Namespace) -> int:
    print(f"Looking at {_DESKS} simulated desks through a noisy depth camera.\n", flush=True)
    desks = SimulatedDesks(arguments.seed, _DESKS)
    return watch([desks], arguments.out, RunOptions(restart=True)) or _patrol(arguments)


def _patrol(arguments: Namespace) -> int:
    map_file = arguments.out / "demo-map.sqlite"
    for ending in ("", "-wal", "-shm"):
        Path(f"{map_file}{ending}").unlink(missing_ok=True)
    stories = (
        "A robot drives through a simulated lounge, and maps it.",
        "Overnight a chair is moved and a box is taken away. The robot's pose is now 10 cm off.",
    )
    for visit, story in enumerate(stories):
        print(f"\n{story}", flush=True)
        options = RunOptions(map=map_file, restart=True, point_labels=False)
        recording = SimulatedVisit(arguments.seed, visit, _SCANS_IN_A_VISIT)
        with Run([recording], arguments.out / f"visit{visit + 1}", options) as run:
            for problem in filter(None, run.steps()):
                complain(problem)
            assert run.map
            print_summary(run.map)
    print(f"Report: {run.folder.report.page}\nTry: spatial-context map find chair --map {map_file}")
    return int(run.failures > 0)
