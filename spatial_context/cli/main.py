"""Reads the arguments, imports the chosen command alone, and turns its errors into one line.

A command is a function of the parsed arguments. It returns its exit status, or None for success.
"""

import io
import os
import sys
from collections.abc import Sequence
from pkgutil import resolve_name
from typing import cast

from spatial_context import process
from spatial_context.cli.arguments import parse_arguments
from spatial_context.cli.terminal import complain
from spatial_context.errors import InputError


def main(argv: Sequence[str] | None = None) -> int:
    if argv is None:
        argv = sys.argv[1:]
        _own_the_process()
    arguments = parse_arguments(argv)
    try:
        command = resolve_name(f"spatial_context.cli.{arguments.function}")
        return command(arguments) or 0
    except BrokenPipeError:
        # The reader, such as `head`, has had enough; keep the flush at exit quiet too.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (InputError, OSError) as error:
        complain(error)
        return 1
    except KeyboardInterrupt:
        return 130


process.reserve_stack(main)


def _own_the_process() -> None:
    # What is printed is often a scene file, and those are UTF-8 in any locale.
    cast(io.TextIOWrapper, sys.stdout).reconfigure(encoding="utf-8", errors="backslashreplace")
    process.tune()
