"""Picks the subcommand and turns errors into one line.

Each subcommand is a module with ``add_arguments(parser)`` and ``main(arguments)``,
which returns the exit status. Only the chosen one is imported, so ``--help`` is quick.
"""

import argparse
import importlib
import io
import os
import sys
from collections.abc import Sequence
from typing import cast

from spatial_context import process
from spatial_context.errors import InputError

# Each module under cli/, whose own name is the command's.
COMMANDS = {
    "demo": "run on simulated desks, and map a simulated lounge; needs no data",
    "run": "find, categorise and label the objects in clouds, depth images or bags",
    "compile": "compile all kernels for this machine now, so that no scan waits for it",
    "categories": "list, picture, name, merge or forget the categories in a memory",
    "map": "list what a map holds, find a thing in it, or say what has changed",
    "scenes.learn": "teach labelled scenes to a knowledge bank",
    "scenes.label": "name the boxes in scene files",
    "scenes.bank": "list, rename, forget, prune or export what a bank knows",
    "scenes.describe": "say in words where things are, and why they have their labels",
    "scenes.search": "rank the places where an object of a class is likely to be",
    "scenes.anomalies": "flag what is out of place or missing",
    "experiments.simulate": "make scans of simulated offices and desks, with ground truth",
    "experiments.train": "fit the grouping to labelled scans",
    "experiments.evaluate": "score on labelled data, or rerun the papers' experiments",
}


def complain(error: object) -> None:
    """Tell the user of bad input, in one line."""
    if isinstance(error, OSError) and error.filename:
        error = f"{error.filename}: {error.strerror}"
    print("spatial-context:", " ".join(str(error).splitlines()), file=sys.stderr)


def main(argv: Sequence[str] | None = None) -> int:
    if argv is None:
        argv = sys.argv[1:]
        _own_the_process()
    parser = argparse.ArgumentParser(
        prog="spatial-context",
        description="Find objects in point clouds, learn their kinds, and name them from context.",
    )
    subparsers = parser.add_subparsers(metavar="COMMAND", required=True)
    for module, summary in COMMANDS.items():
        name = module.rpartition(".")[2]
        subparser = subparsers.add_parser(name, help=summary, description=summary)
        if argv and argv[0] == name:
            command = importlib.import_module(f"spatial_context.cli.{module}")
            command.add_arguments(subparser)
    arguments = parser.parse_args(argv)
    try:
        return int(command.main(arguments))
    except BrokenPipeError:
        # The reader, such as `head`, has had enough; keep the flush at exit quiet too.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (InputError, OSError) as error:
        complain(error)
        return 1
    except KeyboardInterrupt:
        return 130


def _own_the_process() -> None:
    # What is printed is often a scene file, and those are UTF-8 in any locale.
    cast(io.TextIOWrapper, sys.stdout).reconfigure(encoding="utf-8", errors="backslashreplace")
    process.use_one_thread()
    process.reuse_large_blocks()
    process.collect_garbage_rarely()
