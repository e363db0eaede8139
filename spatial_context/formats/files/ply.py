"""PLY files, as text or binary of either byte order.

trimesh 5.2 fails on PCL's binary clouds and on binary meshes of mixed polygons, and takes 0.4 s to
import. plyfile is under the GPL.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import Any, BinaryIO

import numpy as np

from spatial_context.errors import InputError
from spatial_context.formats.files.meshes import with_sampled_faces
from spatial_context.formats.files.point_records import (
    check_point_count,
    cloud_of_records,
    organised,
    read_binary_records,
    read_header,
    read_text_records,
)
from spatial_context.geometry import Cloud, Ints

_BYTE_ORDERS: dict[str, Any] = {"ascii": "=", "binary_little_endian": "<", "binary_big_endian": ">"}
# The format's other type names mean the same to NumPy.
_TYPES = {"char": "i1", "uchar": "u1", "int": "i4", "uint": "u4", "float": "f4"}
_MALFORMED = (TypeError, ValueError, IndexError, SyntaxError, OverflowError, MemoryError)


@dataclass
class _Element:
    """A table of ``count`` records. A property is ``TYPE NAME`` or ``list TYPE TYPE NAME``."""

    name: str
    count: int
    properties: list[list[str]] = field(default_factory=list)

    def read(self, file: BinaryIO, encoding: str) -> np.ndarray:
        """All records at once, which needs each list to have one length throughout.

        That is how PCL writes padding and descriptors.
        """
        check_point_count(self.count)
        start = file.tell()
        try:
            dtype = self._record_type(file, encoding)
        except _MALFORMED as error:
            raise InputError(f"truncated, or its header is malformed: {error}") from error
        file.seek(start)
        read = read_text_records if encoding == "ascii" else read_binary_records
        records = read(file, dtype, self.count)
        lengths = (records[name] for name in dtype.names or () if name.startswith("length of"))
        if any((column != column[:1]).any() for column in lengths):
            raise InputError(f"lists of varying length in the {self.name} element are not read")
        return records

    def triangles(self, file: BinaryIO, encoding: str) -> Ints:
        """(N, 3) vertices, from the first list of each record. A larger polygon becomes a fan."""
        start, by_size = file.tell(), defaultdict(list)
        try:
            records = self.read(file, encoding)
            tables = [records["list 0"]] if "list 0" in (records.dtype.names or ()) else []
        except InputError:
            file.seek(start)
            try:
                for polygon, *_ in self._lists_by_record(file, encoding):
                    by_size[len(polygon)].append(polygon)
            except _MALFORMED as error:
                raise InputError("its faces are truncated or damaged") from error
            tables = [np.array(polygons) for polygons in by_size.values()]
        fans = (it[:, [0, last - 1, last]] for it in tables for last in range(2, it.shape[1]))
        return np.vstack([np.empty((0, 3), int), *fans]).astype(int)

    def _record_type(self, file: BinaryIO, encoding: str) -> np.dtype:
        """With lists as long as those of the first record."""
        has_lists = any("list" in words[:-1] for words in self.properties)
        lists = next(self._lists_by_record(file, encoding), []) if has_lists else []
        fields: list[tuple[Any, ...]] = []
        numbered = enumerate(lists)
        for *kinds, name in self.properties:
            types = [_type(kind, encoding) for kind in kinds if kind != "list"]
            if "list" not in kinds:
                fields.append((name, types[0]))
            elif lists:
                number, values = next(numbered)
                fields.append((f"length of {number}", types[0]))
                fields.append((f"list {number}", types[1], (len(values),)))
        return np.dtype(fields)

    def _lists_by_record(self, file: BinaryIO, encoding: str) -> Iterator[list[list[float]]]:
        """Reads value by value, which is slow."""
        words = (word for line in file for word in line.split())

        def take(kind: str, count: int) -> list[float]:
            if encoding == "ascii":
                return [float(next(words, b"")) for _ in range(count)]
            dtype = _type(kind, encoding)
            return np.frombuffer(file.read(count * dtype.itemsize), dtype, count).tolist()

        for _ in range(self.count):
            lists = []
            for *kinds, _name in self.properties:
                if "list" in kinds:
                    lists.append(take(kinds[2], int(take(kinds[1], 1)[0])))
                else:
                    take(kinds[0], 1)
            yield lists


@cache
def _type(name: str, encoding: str) -> np.dtype:
    return np.dtype(_TYPES.get(name, name)).newbyteorder(_BYTE_ORDERS[encoding])


def read_ply(file: BinaryIO) -> Cloud:
    """Rows and columns are kept where PCL recorded them. With faces, it is a mesh."""
    encoding, elements, notes = _header(file)
    while (element := elements.pop(0)).name != "vertex":
        element.read(file, encoding)
    vertices = element.read(file, encoding)
    following = next((later for later in elements if later.count), _Element("", 0))
    if following.name == "face":
        return with_sampled_faces(cloud_of_records(vertices), following.triangles(file, encoding))
    rows, columns = notes.get("num_rows", 0), notes.get("num_cols", 0)
    if following.name == "camera":
        camera = following.read(file, encoding)[0]
        if {"viewportx", "viewporty"} <= set(camera.dtype.names):
            rows, columns = int(camera["viewporty"]), int(camera["viewportx"])
    return cloud_of_records(organised(vertices, rows, columns))


def _header(file: BinaryIO) -> tuple[str, list[_Element], dict[str, int]]:
    """The encoding, the elements in order, and the numbers in PCL's ``obj_info`` lines."""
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
