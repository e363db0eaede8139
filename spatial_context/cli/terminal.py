"""How the commands print complaints and tables."""

import sys
from collections.abc import Callable, Iterable, Sequence


def complain(error: object) -> None:
    """Tell the user of bad input, in one line."""
    if isinstance(error, OSError) and error.filename:
        error = f"{error.filename}: {error.strerror}"
    print("spatial-context:", " ".join(str(error).splitlines()), file=sys.stderr)


def aligned(rows: Sequence[Sequence[str]], pad: Callable[[str, int], str] = str.ljust) -> list[str]:
    """A line for each row, with each cell padded to the width of its column."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(pad, row, widths)).rstrip() for row in rows]


def markdown_table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [f"### {title}", "", f"| {' | '.join(header)} |", "|---" * len(header) + "|"]
    for row in rows:
        cells = (f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in row)
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines) + "\n"


def centimetres(metres: Iterable[float]) -> str:
    return " x ".join(f"{100 * side:.0f}" for side in metres)
