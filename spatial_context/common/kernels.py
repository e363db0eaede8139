"""How every hot loop is compiled."""

import logging
import threading
from collections.abc import Callable
from time import perf_counter
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from numba.extending import overload

Function = TypeVar("Function", bound=Callable[..., object])

COMPILING = "Compiling for this machine. This takes up to three minutes, and happens once."

# Without handlers, a warning goes to standard error: right for a command, a node and a script.
log = logging.getLogger(__name__)


def kernel(function: Function) -> Function:
    """Compile with Numba on first use, and keep the machine code on disk.

    It is kept beside the source or, in a read-only install, in the user's cache folder.
    Kernels release the GIL, so a node goes on receiving while one runs. Numba
    notices a change only in the kernel's own file: after editing a kernel that
    another file's kernel calls, delete the ``__pycache__`` folders.
    """
    compiled = numba.njit(  # type: ignore[call-overload]
        nogil=True, error_model="numpy", fastmath={"contract"}, no_cfunc_wrapper=True
    )(function)
    try:
        compiled._cache = _QuickCache(function)
    except RuntimeError:
        _notice.text = (
            "Compiling for this machine, which takes up to three minutes. No folder can keep"
            " the result: set NUMBA_CACHE_DIR to a writable one, and it happens only once."
        )
    return cast(Function, compiled)


def add_to_row(table: Any, row: int, column: int, values: tuple[float, ...]) -> None:
    """For kernels. It is unrolled, since a loop would copy the whole tuple at each step."""
    table[row, column : column + len(values)] += values


@overload(add_to_row, strict=False, jit_options={"forceinline": True})
def _unrolled(table: Any, row: Any, column: Any, values: Any) -> Any:  # noqa: ARG001
    half = len(values) // 2

    def add_halves(table: Any, row: int, column: int, values: Any) -> None:
        add_to_row(table, row, column, values[:half])
        add_to_row(table, row, column + half, values[half:])

    def add_one(table: Any, row: int, column: int, values: Any) -> None:
        table[numba.uintp(row), numba.uintp(column)] += values[0]

    return add_halves if half else add_one


class _QuickCache(FunctionCache):
    """Loads machine code without setting up the compiler, which takes half a second."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)
        try:
            with self._guard_against_spurious_io_errors():
                return self._load_overload(signature, context)
        except (ImportError, AttributeError):  # It names a class that an update has moved.
            self.flush()
            return None


class _CompileNotice(event.Listener):
    """Explains the wait, once, when one of our kernels is not found on disk."""

    text = COMPILING
    given = False

    def on_start(self, started: Any) -> None:
        ours = started.data["dispatcher"].py_func.__module__.startswith("spatial_context.")
        if ours and not self.given:
            self.given = True
            log.warning(self.text)

    def on_end(self, _: Any) -> None:
        pass


class _LoadingClock(event.Listener, threading.local):
    """Adds up, for each thread, the time that Numba spends loading or compiling."""

    depth, since, seconds = 0, 0.0, 0.0

    def on_start(self, _: Any) -> None:
        self.depth += 1
        if self.depth == 1:
            self.since = perf_counter()

    def on_end(self, _: Any) -> None:
        self.depth -= 1
        if self.depth == 0:
            self.seconds += perf_counter() - self.since


def warm_clock() -> float:
    """Wall time in seconds, which stands still while this thread waits for a kernel to load."""
    return perf_counter() - _loading.seconds


_notice, _loading = _CompileNotice(), _LoadingClock()
event.register("numba:compiler_lock", _loading)
event.register("numba:compile", _notice)
