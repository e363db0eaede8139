"""How every hot loop is compiled."""

from collections.abc import Callable
from typing import TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., object])


def kernel(function: Function) -> Function:
    """Compile with Numba on first use, and keep the machine code on disk.

    Kernels release the GIL, so a node goes on receiving while one runs. Numba
    notices a change only in the kernel's own file: after editing a kernel that
    another file's kernel calls, delete the ``__pycache__`` folders.
    """
    compile_ = numba.njit(cache=True, nogil=True, error_model="numpy")
    return cast(Function, compile_(function))
