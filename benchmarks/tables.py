"""What every benchmark shares: its command line, and Markdown tables as its output."""

import argparse
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path


def argument_parser(description: str | None) -> argparse.ArgumentParser:
    """A parser that takes the data folder as ``data``."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=_folder, metavar="DATA", help="the folder of public data sets")
    return parser


def run_sections(description: str | None, sections: Mapping[str, Callable[[Path], None]]) -> None:
    """Call the sections that the command line names, or all, each with the data folder."""
    parser = argument_parser(description)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=", ".join(sections))
    arguments = parser.parse_args()
    if unknown := set(arguments.sections) - set(sections):
        parser.error(f"no section {min(unknown)}; choose from {', '.join(sections)}")
    for name in arguments.sections or sections:
        sections[name](arguments.data)


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print each row as soon as it is measured. Floats get three significant digits."""
    print(f"\n### {title}\n")
    _print_row(header)
    print("|" + "---|" * len(header))
    for row in rows:
        _print_row(row)


def at_least(value: float, target: float) -> str:
    """The cell that stands beside a figure: its target, and whether it is met."""
    return f"≥ {target:g}, {'met' if value >= target else '**missed**'}"


def at_most(value: float, target: float) -> str:
    return f"≤ {target:g}, {'met' if value <= target else '**missed**'}"


def _print_row(cells: Sequence[object]) -> None:
    print("| " + " | ".join(map(_cell, cells)) + " |", flush=True)


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 99.95 else f"{value:#.3g}"
    return "" if value is None else str(value)


def _folder(text: str) -> Path:
    if not Path(text).is_dir():
        raise argparse.ArgumentTypeError(f"{text}: no such folder")
    return Path(text).resolve()
