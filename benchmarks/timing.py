"""Timing calls in this process, and whole commands in their own."""

import os
import subprocess
import sys
import time
import tracemalloc
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from statistics import median
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

# On a busy machine, BENCHMARK_CLOCK=cpu gives steadier figures than the wall clock.
CPU_CLOCK = os.environ.get("BENCHMARK_CLOCK") == "cpu"
CLOCK_NAME = "CPU time" if CPU_CLOCK else "wall time"
clock = time.process_time if CPU_CLOCK else time.perf_counter

SPATIAL_CONTEXT = (sys.executable, "-m", "spatial_context")

# Linux counts a parent's memory in its child's peak, so a small process starts the command.
_STARTER = """
import os, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)
print("\\n", time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss, end="")
sys.exit(os.waitstatus_to_exitcode(status))
"""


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
    return median(timed(partial(call, item))[1] for item in items)


def peak_megabytes(call: Callable[[], object]) -> float:
    """The most that ``call`` holds at once, in Python objects and NumPy and Numba arrays."""
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1] / 2**20
    finally:
        tracemalloc.stop()


def run_command(command: Sequence[object], environment: Mapping[str, str] | None = None) -> Usage:
    """Run a command to its end, with ``environment`` added to ours. It must succeed."""
    words = [str(word) for word in command]
    process = subprocess.run(
        [sys.executable, "-S", "-c", _STARTER, *words],
        env={**os.environ, **(environment or {})},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    if process.returncode:
        raise RuntimeError(f"{words} ended with {process.returncode}:\n{process.stdout[-2000:]}")
    output, _, figures = process.stdout.rpartition("\n")
    wall, cpu, kilobytes = map(float, figures.split())
    return Usage(cpu if CPU_CLOCK else wall, kilobytes / 1024, output)
