"""PLY files, as text or binary of either byte order.

trimesh fails on PCL's binary clouds and on binary meshes of mixed polygons; plyfile is under
the GPL.
"""

import struct
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, BinaryIO

import numpy as np

from spatial_context.errors import InputError
from spatial_context.formats.files.meshes import with_sampled_faces
from spatial_context.formats.files.point_records import (
    check_point_count,
    cloud_of_records,
    read_binary_records,
    read_header,
    read_text_records,
)
from spatial_context.geometry import Cloud, Ints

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

    def triangles(self, file: BinaryIO, encoding: str) -> Ints:
        """(N, 3) vertices. A larger polygon becomes a fan."""
        start, by_size = file.tell(), defaultdict(list)
        try:
            records = self.read(file, encoding)
            uniform = [records[it] for it in records.dtype.names or () if it.startswith("list")][:1]
        except InputError:
            file.seek(start)
            for polygon in self._polygons(file, encoding):
                by_size[len(polygon)].append(polygon)
            uniform = [np.array(polygons) for polygons in by_size.values()]
        fans = (it[:, [0, last - 1, last]] for it in uniform for last in range(2, it.shape[1]))
        return np.vstack([np.empty((0, 3), int), *fans]).astype(int)

    def _polygons(self, file: BinaryIO, encoding: str) -> Iterator[list[float]]:
        """The first list of each record, one by one, since their lengths vary."""
        words = iter(file.read().split() if encoding == "ascii" else ())

        def take(kind: str, count: int) -> list[float]:
            if encoding == "ascii":
                return [float(next(words, b"")) for _ in range(count)]
            layout = f"{_BYTE_ORDERS[encoding]}{count}{np.dtype(_TYPES.get(kind, kind)).char}"
            return list(struct.unpack(layout, file.read(struct.calcsize(layout))))

        try:
            for _ in range(self.count):
                lists = []
                for *kinds, _name in self.properties:
                    if kinds[0] == "list":
                        lists.append(take(kinds[2], int(take(kinds[1], 1)[0])))
                    else:
                        take(kinds[0], 1)
                yield lists[0]
        except (ValueError, TypeError, IndexError, struct.error) as error:
            raise InputError("its faces are truncated or damaged") from error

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
    while (element := elements.pop(0)).name != "vertex":
        element.read(file, encoding)
    vertices = element.read(file, encoding)
    rows, columns = notes.get("num_rows", 0), notes.get("num_cols", 0)
    following = [later for later in elements if later.count]
    if following and following[0].name == "face":
        return with_sampled_faces(
            cloud_of_records(vertices), following[0].triangles(file, encoding)
        )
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
