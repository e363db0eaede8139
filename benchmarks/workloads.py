"""The inputs of the benchmarks, and running the command on them."""

import shutil
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import astuple
from pathlib import Path

from benchmarks.timing import SPATIAL_CONTEXT, Usage, run_command
from spatial_context.evaluation.datasets import labelled_files
from spatial_context.formats.truth_folders import write_scan
from spatial_context.geometry import LabelledScan
from spatial_context.simulation import Camera, drive_scans

REPORTING_SEED = 1000


def mosd(data: Path, split: str = "test") -> Iterator[LabelledScan]:
    """The ``learn`` or ``test`` frames of the modified Object Segmentation Database."""
    files = labelled_files([data / "mosd"])
    return (file.read() for file in files if file.stem.name.startswith(split))


@contextmanager
def scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="spatial_context_benchmark_") as folder:
        yield Path(folder)


def command(*words: object, environment: Mapping[str, str] | None = None) -> Usage:
    """One ``spatial-context`` command, from the start of Python to its exit."""
    return run_command([*SPATIAL_CONTEXT, *words], environment)


def fresh_run(out: Path, *arguments: object) -> Usage:
    """``run`` into an empty folder, so that replacing earlier results is not timed."""
    shutil.rmtree(out, ignore_errors=True)
    return command("run", *arguments, "--out", out)


def typical(*words: object, measure: Callable[..., Usage] = command) -> Usage:
    """The median of three runs. A first run that compiles is the slowest, so never the median."""
    return sorted((measure(*words) for _ in range(3)), key=lambda usage: usage.seconds)[1]


def depth_frames(folder: Path, camera: Camera, count: int) -> list[object]:
    """Write frames of a drive, and return the arguments that make ``run`` read them."""
    folder.mkdir()
    for scan in drive_scans(REPORTING_SEED, count, camera):
        write_scan(folder, scan, camera.intrinsics)
    return [folder, "--intrinsics", *astuple(camera.intrinsics), "--up", 0, 0, 1]
