"""How every hot loop is compiled."""

import logging
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., object])

COMPILING = "Compiling for this machine. This takes up to a minute, and happens once."

# Without handlers, a warning goes to standard error: right for a command, a node and a script.
log = logging.getLogger(__name__)


def kernel(function: Function) -> Function:
    """Compile with Numba on first use, and keep the machine code on disk.

    It is kept beside the source or, in a read-only install, in the user's cache folder.
    Kernels release the GIL, so a node goes on receiving while one runs. Numba
    notices a change only in the kernel's own file: after editing a kernel that
    another file's kernel calls, delete the ``__pycache__`` folders.
    """
    compiled = numba.njit(nogil=True, error_model="numpy")(function)
    try:
        compiled.enable_caching()
    except RuntimeError:
        _notice.text = (
            "Compiling for this machine, which takes up to a minute. No folder can keep the"
            " result: set NUMBA_CACHE_DIR to a writable one, and it happens only once."
        )
    except AttributeError:
        pass  # NUMBA_DISABLE_JIT is set, for a debugger or a coverage run.
    return cast(Function, compiled)


class _CompileNotice(event.Listener):
    """Explains the wait, once, when one of our kernels is not found on disk."""

    text = COMPILING
    given = False

    def on_start(self, started: Any) -> None:
        ours = started.data["dispatcher"].py_func.__module__.startswith(f"{__package__}.")
        if ours and not self.given:
            self.given = True
            log.warning(self.text)

    def on_end(self, _: Any) -> None:
        pass


_notice = _CompileNotice()
event.register("numba:compile", _notice)
