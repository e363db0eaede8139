"""``spatial-context demo``: a run on ray-cast desks, so it needs no data."""

import argparse
from pathlib import Path

_DESKS = 4


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--out", type=Path, default=Path("out/demo"), metavar="DIR", help="default: out/demo"
    )
    parser.add_argument("--seed", type=int, default=0, help="another seed gives other desks")


def main(arguments: argparse.Namespace) -> int:
    from spatial_context.cli.progress import watch
    from spatial_context.runs.demo_recording import SimulatedDesks
    from spatial_context.runs.options import RunOptions

    print(f"Looking at {_DESKS} simulated desks through a noisy depth camera.\n", flush=True)
    return watch([SimulatedDesks(arguments.seed, _DESKS)], arguments.out, RunOptions(restart=True))
