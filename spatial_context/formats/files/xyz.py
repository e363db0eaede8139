"""Text files with a point on each line: XYZ, and CloudCompare's ASC, CSV and PTS."""

import io
import re
from collections.abc import Iterator
from itertools import chain, compress, islice
from typing import BinaryIO

import numpy as np

from spatial_context.errors import InputError
from spatial_context.formats.files.point_records import cloud_of_records, complete
from spatial_context.geometry.arrays import Floats
from spatial_context.geometry.cloud import MAX_POINTS, Cloud

Table = dict[int, int]

# Titles, column names and a point count may stand above the points.
_LONGEST_HEADER = 100
_BLOCK_BYTES = 1 << 22
_TO_SPACES = str.maketrans(',;"', "   ")
_DECIMAL_COMMAS = str.maketrans(',;"', ".  ")


def read_xyz(file: BinaryIO) -> Cloud:
    """Columns are x, y, z and perhaps a colour, unless a line above them names them."""
    text = io.TextIOWrapper(file, encoding="utf-8-sig")
    names: list[str] = []
    declared = 0
    for number, line in enumerate(islice(text, _LONGEST_HEADER), 1):
        # Commas that are not the only separators are decimal marks.
        decimal = ";" in line or re.search(r"\d,\d\S*\s+[-+\d]", line)
        separators = _DECIMAL_COMMAS if decimal else _TO_SPACES
        words = _words(_spaced(line, separators))
        numeric = [_is_number(word) for word in words]
        if sum(numeric[:3]) >= 2:
            names = _fitted(names, len(words))
            axes = [names.index(axis) for axis in "xyz"] if names else [0, 1, 2]
            if not all(axis < len(words) and numeric[axis] for axis in axes):
                raise InputError(_fault(number, line, "a point"))
            table = np.concatenate(list(_blocks(text, line, number, separators, numeric)))
            return _cloud(complete(table, declared), list(compress(names, numeric)))
        if numeric == [True] and words[0].isdecimal():
            declared = int(words[0])
        names = _column_names(line) or names
    raise InputError("not an XYZ file: no line begins with three numbers")


def _column_names(line: str) -> list[str]:
    """Empty unless x, y and z are among them. A name may have spaces, or be blank as in pandas."""
    heading = re.sub(r'[(\[].*?[)\]]|"|^\s*[/#]+\s*', "", line.lower()).rstrip()
    cells = [cell.strip() for cell in re.split(r"[,;]|\t+", heading)]
    for names in (cells, heading.translate(_TO_SPACES).split()):
        if {"x", "y", "z"} <= set(names):
            return names
    return []


def _fitted(names: list[str], columns: int) -> list[str]:
    """The names from the first column on, or none if they leave columns unnamed."""
    if len(names) in (0, columns):
        return names
    leading = min(map(names.index, "xyz"))
    if leading == 0:
        return names if len(names) > columns else []
    if columns in (3, len(names) - leading):
        return names[leading:]  # After a title, such as "Columns:".
    raise InputError(f"its heading has {len(names)} names, but its points have {columns} columns")


def _blocks(
    text: io.TextIOWrapper, first: str, number: int, separators: Table, numeric: list[bool]
) -> Iterator[Floats]:
    """The numeric columns, in pieces so that a fault can be traced to its line."""
    columns = None if all(numeric) else np.flatnonzero(numeric).tolist()
    for block in chain([first], iter(lambda: text.read(_BLOCK_BYTES) + text.readline(), "")):
        lines = _spaced(block, separators).split("\n")
        try:
            # The row of zeros makes NumPy hold every line to the same number of columns.
            yield np.loadtxt(["0 " * len(numeric), *lines], ndmin=2, usecols=columns)[1:]
        except (ValueError, IndexError) as error:
            for faulty, line in enumerate(lines, number):
                if list(map(_is_number, _words(line))) not in ([], numeric):
                    raise InputError(_fault(faulty, line, "like the first point")) from error
            raise InputError(str(error)) from error
        number += len(lines) - 1
        if number > MAX_POINTS:
            raise InputError(f"it has more points than the limit of {MAX_POINTS:,}")


def _spaced(text: str, separators: Table) -> str:
    return text.translate(separators).replace("//", "#")


def _words(line: str) -> list[str]:
    return line.partition("#")[0].split()


def _fault(number: int, line: str, wanted: str) -> str:
    return f"line {number} is truncated or damaged: {line.strip()[:60]!r} is not {wanted}"


def _is_number(word: str) -> bool:
    try:
        float(word)
    except ValueError:
        return False
    return True


def _cloud(table: Floats, names: list[str]) -> Cloud:
    columns = table.shape[1]
    if not names:
        names = ["x", "y", "z", *_unnamed_columns(table)]
    offsets = {name: 8 * column for column, name in reversed(list(enumerate(names)))}
    padded = np.dtype(
        {
            "names": list(offsets),
            "formats": [np.float64] * len(offsets),
            "offsets": list(offsets.values()),
            "itemsize": 8 * columns,
        }
    )
    return cloud_of_records(table.view(padded)[:, 0])


def _unnamed_columns(table: Floats) -> list[str]:
    """Three columns after z, or after an intensity, are a colour if only a colour fits them."""
    for skipped in {6: [0], 7: [1, 0], 9: [0], 10: [1, 0]}.get(table.shape[1], []):
        values = table[:, 3 + skipped : 6 + skipped]
        bytes_ = values.max() > 1 and values.max() <= 255 and np.all(values == np.floor(values))
        normals = np.allclose(np.square(values).sum(axis=1), 1, atol=0.01)
        if values.min() >= 0 and (bytes_ or (values.max() <= 1 and not normals)):
            return [*["intensity"] * skipped, "r", "g", "b"]
    return []
