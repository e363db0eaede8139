"""The vertices of PLY files, as text or binary of either byte order."""

from dataclasses import dataclass, field
from typing import BinaryIO

import numpy as np

from spatial_context.errors import InputError
from spatial_context.formats.records import (
    check_point_count,
    cloud_of_records,
    read_binary_records,
    read_header,
    read_text_records,
)
from spatial_context.geometry.cloud import Cloud

_BYTE_ORDERS = {"ascii": "=", "binary_little_endian": "<", "binary_big_endian": ">"}
# The format's other type names mean the same to NumPy.
_TYPES = {"char": "i1", "uchar": "u1", "int": "i4", "uint": "u4", "float": "f4"}


@dataclass
class _Element:
    name: str
    count: int
    properties: list[list[str]] = field(default_factory=list)

    def read(self, file: BinaryIO, encoding: str) -> np.ndarray:
        check_point_count(self.count)
        if self.count and any(words[0] == "list" for words in self.properties):
            raise InputError(f"lists in or before the vertices are not read ({self.name})")
        try:
            dtype = np.dtype([(w[-1], _TYPES.get(w[-2], w[-2])) for w in self.properties])
        except (TypeError, ValueError, IndexError) as error:
            raise InputError(f"malformed PLY header: {error}") from error
        read = read_text_records if encoding == "ascii" else read_binary_records
        return read(file, dtype.newbyteorder(_BYTE_ORDERS[encoding]), self.count)  # type: ignore[arg-type]


def read_ply(file: BinaryIO) -> Cloud:
    """Faces are ignored. Rows and columns are kept where PCL recorded them."""
    encoding, elements, notes = _header(file)
    while (element := elements.pop(0)).name != "vertex":
        element.read(file, encoding)
    vertices = element.read(file, encoding)
    rows, columns = notes.get("num_rows", 0), notes.get("num_cols", 0)
    following = [later for later in elements if later.count]
    if following and following[0].name == "camera":
        camera = following[0].read(file, encoding)[0]
        if {"viewportx", "viewporty"} <= set(camera.dtype.names):
            rows, columns = int(camera["viewporty"]), int(camera["viewportx"])
    if min(rows, columns) > 1 and rows * columns == len(vertices):
        vertices = vertices.reshape(rows, columns)
    return cloud_of_records(vertices)


def _header(file: BinaryIO) -> tuple[str, list[_Element], dict[str, int]]:
    encoding, elements, notes = "", [], {}
    for line in read_header(file, "PLY", "end_header"):
        match [word.lower() for word in line]:
            case ["format", encoding, *_]:
                pass
            case ["element", name, count] if count.isdecimal():
                elements.append(_Element(name, int(count)))
            case ["property", *words] if elements and words:
                elements[-1].properties.append(words)
            case ["obj_info", key, value] if value.isdecimal():
                notes[key] = int(value)
            case ["element" | "property", *_]:
                raise InputError(f"malformed PLY header: {' '.join(line)}")
    if encoding not in _BYTE_ORDERS or all(element.name != "vertex" for element in elements):
        raise InputError("malformed PLY header: it needs a format line and a vertex element")
    return encoding, elements, notes
