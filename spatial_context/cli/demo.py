"""``spatial-context demo``: runs on ray-cast desks and a lounge, so it needs no data."""

import argparse
from pathlib import Path

from spatial_context.cli.main import complain

_DESKS, _SCANS_IN_A_VISIT = 4, 14


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--out", type=Path, default=Path("out/demo"), metavar="DIR", help="default: out/demo"
    )
    parser.add_argument(
        "--seed", type=int, default=0, help="another seed gives other desks and other furniture"
    )


def main(arguments: argparse.Namespace) -> int:
    from spatial_context.cli.progress import watch
    from spatial_context.runs.demo_recording import SimulatedDesks
    from spatial_context.runs.options import RunOptions

    print(f"Looking at {_DESKS} simulated desks through a noisy depth camera.\n", flush=True)
    desks = SimulatedDesks(arguments.seed, _DESKS)
    return watch([desks], arguments.out, RunOptions(restart=True)) or _patrol(arguments)


def _patrol(arguments: argparse.Namespace) -> int:
    from spatial_context.cli.map import print_summary
    from spatial_context.runs.demo_recording import SimulatedVisit
    from spatial_context.runs.options import RunOptions
    from spatial_context.runs.run import Run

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
