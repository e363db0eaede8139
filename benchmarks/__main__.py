"""Runs every benchmark, or those named, each in a process of its own, and prints Markdown."""

import ast
import os
import platform
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

from benchmarks.tables import argument_parser
from benchmarks.timing import CLOCK_NAME

# It fits constants, and measures nothing.
NOT_BENCHMARKS = {"__main__", "categories_metric"}


def benchmarks() -> dict[str, str]:
    """The summary of each module here that can be run. None is imported: some need ROS."""
    sources = {path.stem: path.read_text("utf-8") for path in Path(__file__).parent.glob("*.py")}
    return {
        name: (ast.get_docstring(ast.parse(source)) or "").partition("\n")[0]
        for name, source in sorted(sources.items())
        if name not in NOT_BENCHMARKS and 'if __name__ == "__main__":' in source
    }


def machine() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    models = [line.partition(":")[2].strip() for line in lines if line.startswith("model name")]
    return (
        f"{models[0] if models else platform.machine()}, {len(os.sched_getaffinity(0))} cores,"
        f" load {os.getloadavg()[0]:.1f}; Python {platform.python_version()},"
        f" NumPy {version('numpy')}, Numba {version('numba')}; {CLOCK_NAME}."
    )


def main() -> int:
    known = benchmarks()
    parser = argument_parser(__doc__)
    parser.add_argument(
        "chosen",
        nargs="*",
        metavar="NAME[:SECTION]",
        help=f"one of {', '.join(known)}; `python -m benchmarks.NAME --help` lists its sections",
    )
    arguments = parser.parse_args()
    chosen = [choice.split(":") for choice in arguments.chosen or known]
    if unknown := {name for name, *_ in chosen} - known.keys():
        parser.error(f"no benchmark {min(unknown)}; choose from {', '.join(known)}")
    print(f"# Benchmarks\n\n{machine()}")
    failed = []
    for name, *sections in chosen:
        print(f"\n## {name}\n\n{known[name]}", flush=True)
        command = [sys.executable, "-m", f"benchmarks.{name}", arguments.data, *sections]
        if subprocess.run(command).returncode:
            failed.append(name)
    if failed:
        print(f"\n**Did not finish: {', '.join(failed)}**")
    return int(bool(failed))


if __name__ == "__main__":
    sys.exit(main())
