"""Inputs that nothing was tuned on, and running the command on them."""

import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import astuple
from pathlib import Path
from statistics import median

from benchmarks.timing import SPATIAL_CONTEXT, Usage, run_command
from spatial_context.formats.truth_folders import write_scan
from spatial_context.simulation import Camera, drive_scans

REPORTING_SEED = 1000


@contextmanager
def scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="spatial_context_benchmark_") as folder:
        yield Path(folder)


def command(*words: object, environment: Mapping[str, str] | None = None) -> Usage:
    """One ``spatial-context`` command, from the start of Python to its exit."""
    return run_command([*SPATIAL_CONTEXT, *words], environment)


def typical(*words: object, repeats: int = 3) -> Usage:
    """The run of median time. A first run that compiles is the slowest, so never the median."""
    usages = [command(*words) for _ in range(repeats)]
    middle = median(usage.seconds for usage in usages)
    return min(usages, key=lambda usage: abs(usage.seconds - middle))


def depth_frames(folder: Path, camera: Camera, count: int) -> list[object]:
    """Write frames of a drive, and return the arguments that make ``run`` read them."""
    folder.mkdir()
    for scan in drive_scans(REPORTING_SEED, count, camera):
        write_scan(folder, scan, camera.intrinsics)
    return [folder, "--intrinsics", *astuple(camera.intrinsics), "--up", 0, 0, 1]
