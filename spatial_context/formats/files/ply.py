"""The vertices of PLY files, as text or binary of either byte order.

trimesh fails on two of the five dialects that PCL writes, and plyfile is under the GPL.
"""

from dataclasses import dataclass, field
from typing import Any, BinaryIO

import numpy as np

from spatial_context.errors import InputError
from spatial_context.formats.files.meshes import read_mesh
from spatial_context.formats.files.point_records import (
    check_point_count,
    cloud_of_records,
    read_binary_records,
    read_header,
    read_text_records,
)
from spatial_context.geometry.cloud import Cloud

_BYTE_ORDERS: dict[str, Any] = {"ascii": "=", "binary_little_endian": "<", "binary_big_endian": ">"}
# The format's other type names mean the same to NumPy.
_TYPES = {"char": "i1", "uchar": "u1", "int": "i4", "uint": "u4", "float": "f4"}


@dataclass
class _Element:
    name: str
    count: int
    properties: list[list[str]] = field(default_factory=list)

    def read(self, file: BinaryIO, encoding: str) -> np.ndarray:
        check_point_count(self.count)
        start = file.tell()
        try:
            dtype, lengths = self._layout(file, encoding)
        except (TypeError, ValueError, IndexError) as error:
            raise InputError(f"truncated, or its header is malformed: {error}") from error
        file.seek(start)
        read = read_text_records if encoding == "ascii" else read_binary_records
        records = read(file, dtype, self.count)
        if any((records[name] != records[name][:1]).any() for name in lengths):
            raise InputError(f"lists of varying length in the {self.name} element are not read")
        return records

    def _layout(self, file: BinaryIO, encoding: str) -> tuple[np.dtype, list[str]]:
        """The first record's type, and which fields are lengths of lists.

        PCL writes padding and descriptors as lists, each of one length throughout.
        """
        order, start = _BYTE_ORDERS[encoding], file.tell()
        words = file.readline().split() if encoding == "ascii" else []
        fields: list[tuple[Any, ...]] = []
        lengths, column = [], 0
        for number, (*kinds, name) in enumerate(self.properties):
            types = [np.dtype(_TYPES.get(k, k)).newbyteorder(order) for k in kinds if k != "list"]
            if "list" not in kinds:
                fields.append((name, types[0]))
            elif self.count:
                file.seek(start + np.dtype(fields).itemsize)
                length = int(words[column] if words else np.fromfile(file, types[0], 1)[0])
                lengths.append(f"length of {number}")
                fields += [(lengths[-1], types[0]), (f"list {number}", types[1], (length,))]
                column += length
            column += 1
        return np.dtype(fields), lengths


def read_ply(file: BinaryIO) -> Cloud:
    """Rows and columns are kept where PCL recorded them. With faces, it is a mesh."""
    encoding, elements, notes = _header(file)
    has_faces = any(element.name == "face" and element.count for element in elements)
    while (element := elements.pop(0)).name != "vertex":
        element.read(file, encoding)
    vertices = element.read(file, encoding)
    if has_faces:
        return read_mesh(file)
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
