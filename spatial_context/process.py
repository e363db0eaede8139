"""Settings of a whole process. Only front ends make them."""

import atexit
import ctypes
import gc
import os
import sys
from collections.abc import Callable
from pathlib import Path

_MEBIBYTE = 2**20
_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3  # glibc's codes for mallopt
_ALLOCATIONS_PER_COLLECTION = 50_000
_RESERVED_STACK_WORDS = 2**16


def use_one_thread() -> None:
    """BLAS threads spin between calls, on other processes' cores. Call it before NumPy loads."""
    for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
        os.environ.setdefault(name, "1")


def tune() -> None:
    """For a process that handles clouds. Call it before NumPy loads."""
    use_one_thread()
    # Keep freed memory for the next cloud: fresh pages triple the cost of receiving one.
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(_MMAP_THRESHOLD, 32 * _MEBIBYTE)
        mallopt(_TRIM_THRESHOLD, 128 * _MEBIBYTE)
    # Searching Numba's modules for garbage, as they load and at exit, is a third of a short run.
    gc.set_threshold(_ALLOCATIONS_PER_COLLECTION)
    atexit.register(gc.freeze)


def reserve_stack(function: Callable[..., object]) -> None:
    """Have the interpreter set aside room for all that ``function`` will call.

    CPython 3.11 keeps frames in chunks of 16 kB, and maps and unmaps one for each call that
    crosses a chunk's end. Where a loop in Numba's import lies there, starting takes 0.17 s longer.
    One huge frame gets a chunk of twice its size, whose end nothing reaches.
    """
    function.__code__ = function.__code__.replace(co_stacksize=_RESERVED_STACK_WORDS)


def use_robot_packages() -> None:
    """Prefer what ``scripts/install`` has added to the system's Python, in this process alone."""
    note = Path(__file__).with_name("robot_packages.txt")
    in_virtual_environment = sys.prefix != sys.base_prefix
    if note.exists() and not in_virtual_environment:
        sys.path.insert(0, os.fsdecode(note.read_bytes()).rstrip("\n"))
