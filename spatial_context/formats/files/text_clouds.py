"""Text files with a point on each line: XYZ, CSV, and CloudCompare's ASC and PTS.

NumPy's loadtxt reads the numbers. The rest finds the delimiter and the columns, and reads what it
refuses: blank cells, a spreadsheet's errors and repeated headers. genfromtxt takes four times as
long, and turns damage into NaN.
"""

import csv
import io
import math
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice
from typing import BinaryIO

import numpy as np

from spatial_context.errors import InputError
from spatial_context.formats.files.headings import Heading, first_coordinate
from spatial_context.formats.files.point_records import cloud_of_columns, complete
from spatial_context.geometry import Cloud, Floats
from spatial_context.geometry.cloud import MAX_POINTS

# Titles, column names and a point count may stand above the points.
_LONGEST_HEADER = 100
_SAMPLE_LINES, _BLOCK_BYTES = 50, 1 << 20
# None is any white space. Beside all but the comma, a comma is a decimal mark.
_DELIMITERS = (";", "|", "\t", ",", None)
_BLANKS = {"", "na", "n/a", "null", "none"}
# A spreadsheet's errors, and Microsoft C's NaN. Any other # begins a comment.
_ERROR = re.compile(r"#(?:n/a|div/0!|value!|ref!|num!|null!|name\?)|-?1\.#(?:qnan|ind)0*", re.I)


def read_text_cloud(file: BinaryIO) -> tuple[Cloud, str | None]:
    """The cloud, and its unit if the heading has one. A blank cell is NaN.

    Columns are x, y, z and perhaps a colour, unless a line above them names them.
    """
    text = io.TextIOWrapper(file, encoding="utf-8-sig")
    header, heading, blank_points = _read_header(text)
    sample = [header.pop(), *islice(text, _SAMPLE_LINES)]
    if not header and _is_numbering(_cells(sample[0], ",")) and "." in "".join(sample[1:2]):
        header.append(sample.pop(0))
    first_line = len(header) + blank_points + 1
    reader, names = _reader_for(sample, header, heading, first_line)

    blocks = chain(["".join(sample)], iter(lambda: text.read(_BLOCK_BYTES) + text.readline(), ""))
    blank = np.full((blank_points, len(reader.columns)), np.nan)
    table = np.concatenate([blank, *reader.tables(blocks, first_line)])
    table = complete(table[: len(table) - reader.blank_tail], sum(reader.counts))
    if not names and table.shape[1] > 3 and _is_index(table[:, 0]):
        table = table[:, 1:]
    return cloud_of_columns(table, names), heading.unit if heading else None


def _read_header(text: io.TextIOWrapper) -> tuple[list[str], Heading | None, int]:
    """The lines up to and with the first point, their heading, and the blank points before it."""
    lines: list[str] = []
    heading, blank_points = None, 0
    while len(lines) < _LONGEST_HEADER and (line := text.readline()):
        cells = _cells(line, _delimiter(line))
        numeric = [_is_number(cell) for cell in cells]
        filled = [cell for cell in cells if cell.lower() not in _BLANKS]
        if not lines and cells[:1] == [""] and _is_numbering(cells[1:]):
            lines.append(line)
        elif sum(numeric[:3]) >= 2 or (heading and sum(numeric) >= 3):
            return [*lines, line], heading, blank_points
        elif heading and len(cells) == len(heading.names) and len(filled) == sum(numeric):
            blank_points += 1
        else:
            lines.append(line)
            heading = Heading.of(line) or heading
    raise InputError("not an XYZ file: no line begins with three numbers")


def _reader_for(
    sample: list[str], header: list[str], heading: Heading | None, first_line: int
) -> tuple["_TableReader", list[str]]:
    """How to read the lines that ``sample`` begins, and the names of the columns that gives."""
    delimiter = _delimiter(sample[0])
    named_tabs = heading and len(heading.names) == len(_cells(sample[0], "\t"))
    if delimiter == "\t" and "\t\t" in sample[0] and not named_tabs:
        delimiter = None  # The tabs only align the columns.
    rows = [_cells(line, delimiter) for line in sample]
    first, width = rows[0], len(rows[0])
    start = 0 if heading else _column_of_x(header, delimiter, width)
    columns = [column for column in range(start, width) if _is_numeric(column, rows)]
    if heading:
        trailing_delimiter = width > len(heading.names) and not first[-1]
        fitted = dict(enumerate(heading.fitted(width - trailing_delimiter)))
        names = [fitted.get(column, "") for column in columns]
        sound = {"x", "y", "z"} <= set(names)
    else:  # No text may stand before or among the coordinates.
        names = []
        sound = len(columns) >= 3 and all(
            column in columns or not first[column] for column in range(start, columns[2])
        )
    if not sound:
        raise InputError(_fault(first_line, sample[0], "a point"))
    counts = [int(line) for line in header if line.strip().isdecimal()][-1:]
    return _TableReader(delimiter, width, columns, set(header), counts), names


def _column_of_x(header: list[str], delimiter: str | None, width: int) -> int:
    """By the header's last line of several cells, if that has a cell for each column."""
    for line in reversed(header):
        cells = _cells(line, delimiter)
        if len(cells) > 1:
            fits = len(cells) == width and all(cells[1:3])
            return first_coordinate(line, cells, spaced=delimiter is None) if fits else 0
    return 0


@dataclass
class _TableReader:
    """Reads the numeric ``columns`` of lines with ``width`` cells.

    Joined files repeat their ``header`` lines, and a PTS file has ``counts`` for each station.
    """

    delimiter: str | None
    width: int
    columns: list[int]
    header: set[str]
    counts: list[int]
    # A spreadsheet's empty rows after the last point are not points.
    blank_tail: int = 0

    def tables(self, blocks: Iterator[str], number: int) -> Iterator[Floats]:
        for block in blocks:
            table = self._at_once(block)
            if table is not None:
                self.blank_tail = 0
            else:
                table = np.reshape(list(self._by_line(block, number)), (-1, len(self.columns)))
            yield table
            number += block.count("\n")
            if number > MAX_POINTS:
                raise InputError(f"it has more points than the limit of {MAX_POINTS:,}")

    def _at_once(self, block: str) -> Floats | None:
        """Ten times as fast as `_by_line`, but only for a block without surprises."""
        if '"' in block and re.search(r'"[^"\n]*,', block[:999]):
            return None  # A quoted cell may hold a comma.
        block = _ERROR.sub("nan", block) if "#" in block else block
        block = block.replace('"', "") if self.delimiter == "," else block.replace(",", ".")
        some = self.columns if len(self.columns) < self.width else None
        # The row of zeros makes NumPy hold every line to the same number of columns.
        lines = [(self.delimiter or " ").join("0" * self.width), *block.split("\n")]
        with suppress(ValueError, IndexError):
            return np.loadtxt(lines, delimiter=self.delimiter, usecols=some, ndmin=2)[1:]
        return None

    def _by_line(self, block: str, first: int) -> Iterator[list[float]]:
        for number, line in enumerate(block.split("\n"), first):
            cells = _cells(line, self.delimiter)
            if len(cells) == 1 and cells[0].isdecimal() and self.counts:
                self.counts.append(int(cells[0]))
            elif any(cells) or len(cells) == self.width:
                self.blank_tail = 0 if any(cells) else self.blank_tail + 1
                try:
                    yield self._values(cells if len(cells) > 1 else _cells(line, None))
                except (ValueError, IndexError) as error:
                    if f"{line}\n" not in self.header:
                        raise InputError(_fault(number, line, "like the first point")) from error

    def _values(self, cells: list[str]) -> list[float]:
        if any(cells[self.width :]) and len(self.columns) == self.width:
            raise ValueError("too many cells")
        wanted = [cells[column] for column in self.columns]
        return [
            math.nan if self.delimiter and it.lower() in _BLANKS else float(it) for it in wanted
        ]


def _delimiter(line: str) -> str | None:
    """Of those that give three cells or more, the first that finds the most numbers."""
    cuts = {it: _cells(line, it) for it in _DELIMITERS if it is None or it in line}
    numbers = {it: sum(map(_is_number, cells)) for it, cells in cuts.items() if len(cells) > 2}
    return max(numbers, key=numbers.__getitem__, default=None)


def _cells(line: str, delimiter: str | None) -> list[str]:
    """Without comment or quotes, and with decimal points."""
    line = _ERROR.sub("nan", line) if "#" in line else line
    line = re.split(r"#|//", line, maxsplit=1)[0].rstrip("\n").replace("\0", "?")
    if delimiter is None:
        cells = line.replace('"', "").split()
    elif '"' in line:
        cells = next(csv.reader([line[:9999]], delimiter=delimiter, skipinitialspace=True))
    else:
        cells = line.split(delimiter)
    return [cell.strip().replace(",", ".") for cell in cells]


def _is_numeric(column: int, rows: list[list[str]]) -> bool:
    """By the first cell that is not blank."""
    cells = (row[column] for row in rows if column < len(row))
    return _is_number(next((cell for cell in cells if cell.lower() not in _BLANKS), ""))


def _is_number(word: str) -> bool:
    try:
        float(word)
    except ValueError:
        return False
    return True


def _is_numbering(cells: list[str]) -> bool:
    """pandas heads its columns with their numbers."""
    return len(cells) > 2 and cells == [str(column) for column in range(len(cells))]


def _is_index(values: Floats) -> bool:
    """Whether a column counts the rows."""
    return len(values) > _SAMPLE_LINES and bool(np.all(np.diff(values) == 1))


def _fault(number: int, line: str, wanted: str) -> str:
    return f"line {number} is truncated or damaged: {line.strip()[:60]!r} is not {wanted}"
