"""Timing calls in this process, and whole commands in their own."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from statistics import median
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

# On a busy machine, BENCHMARK_CLOCK=cpu gives steadier figures than the wall clock.
CPU_CLOCK = os.environ.get("BENCHMARK_CLOCK") == "cpu"
CLOCK_NAME = "CPU time" if CPU_CLOCK else "wall time"
clock = time.process_time if CPU_CLOCK else time.perf_counter

SPATIAL_CONTEXT = (sys.executable, "-m", "spatial_context")


@dataclass(frozen=True)
class Usage:
    """What one command cost. ``megabytes`` is the peak resident size of its largest process."""

    seconds: float
    megabytes: float
    output: str


def timed(call: Callable[[], Result]) -> tuple[Result, float]:
    """The result, and the milliseconds that it took."""
    start = clock()
    result = call()
    return result, 1000 * (clock() - start)


def median_ms(call: Callable[[], object], repeats: int = 5) -> float:
    """The median time of ``call``, after one run to warm it."""
    call()
    return median(timed(call)[1] for _ in range(repeats))


def median_ms_over(call: Callable[[Item], object], items: Iterable[Item]) -> float:
    """The median time of ``call`` on each item once. The median hides the cold first call."""
    return median(timed(lambda item=item: call(item))[1] for item in items)


def run_command(command: Sequence[object], environment: Mapping[str, str] | None = None) -> Usage:
    """Run a command to its end, with ``environment`` added to ours. It must succeed."""
    with tempfile.TemporaryFile("w+") as output:
        start = time.perf_counter()
        process = subprocess.Popen(
            [str(word) for word in command],
            env={**os.environ, **(environment or {})},
            stdout=output,
            stderr=subprocess.STDOUT,
        )
        _, status, usage = os.wait4(process.pid, 0)
        wall = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        text = output.read()
    if process.returncode:
        raise RuntimeError(f"{process.args} ended with {process.returncode}:\n{text[-2000:]}")
    seconds = usage.ru_utime + usage.ru_stime if CPU_CLOCK else wall
    return Usage(seconds, usage.ru_maxrss / 1024, text)
