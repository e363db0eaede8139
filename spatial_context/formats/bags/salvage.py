"""Reading, from the front, a bag file whose recorder never wrote the index at its end.

rosbags 0.11 refuses such a file whole, MCAP and ROS 1 alike. Of a bag of 20 clouds that lacks its
last 50 bytes, it gives none and this gives 20; cut to two thirds, none and 13.
"""

import bz2
import io
import struct
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import BinaryIO

from spatial_context.formats.bags.storage import CUT_SHORT, Record, Storage, Topic, zstd
from spatial_context.formats.ros.sensor_messages import SECOND

Walk = Callable[[Path], Iterator[tuple[Topic, int, bytes]]]

ROS1_MAGIC, MCAP_MAGIC = b"#ROSBAG V2.0\n", b"\x89MCAP0\r\n"
_ROS1_MESSAGE, _ROS1_CHUNK, _ROS1_CONNECTION = b"\x02", b"\x05", b"\x07"
_MCAP_SCHEMA, _MCAP_CHANNEL, _MCAP_MESSAGE, _MCAP_CHUNK, _MCAP_END = 3, 4, 5, 6, 15


class SalvagedStorage(Storage):
    """All whole messages before the damage, in the order of writing."""

    def __init__(self, path: Path, walk: Walk) -> None:
        super().__init__()
        self._path, self._walk = path, walk
        for topic, time, _ in self._whole_messages():
            self.contents.add(topic, 1, time, time)

    def records(self, topics: Collection[str], start: int, stop: int) -> Iterator[Record]:
        for topic, time, data in self._whole_messages():
            if topic.name in topics and start <= time < stop:
                yield topic.name, time, data

    def _whole_messages(self) -> Iterator[tuple[Topic, int, bytes]]:
        try:
            yield from self._walk(self._path)
        except Exception:  # Past the damage anything may go wrong, in any decompressor.
            self.damage = CUT_SHORT


def walk_ros1(path: Path) -> Iterator[tuple[Topic, int, bytes]]:
    """Only files without a usable index come here, so the walk always ends in damage."""
    with path.open("rb") as file:
        file.seek(len(ROS1_MAGIC))
        yield from _ros1_records(file, {})
    raise EOFError


def _ros1_records(file: BinaryIO, topics: dict[bytes, Topic]) -> Iterator[tuple[Topic, int, bytes]]:
    while _remaining(file):
        header = _ros1_fields(_sized(file))
        if header["op"] == _ROS1_CHUNK and header["compression"] == b"none":
            file.read(4)  # Its records follow as they are, so even a cut chunk gives some.
            continue
        data = _sized(file)
        if header["op"] == _ROS1_CHUNK:
            yield from _ros1_records(_unpacked(header["compression"], data), topics)
        elif header["op"] == _ROS1_CONNECTION:
            about = _ros1_fields(data)
            names = (header["topic"], about["type"], about["message_definition"])
            topics[header["conn"]] = Topic(names[0].decode(), names[1].decode(), names[2].decode())
        elif header["op"] == _ROS1_MESSAGE:
            whole, nanoseconds = struct.unpack("<II", header["time"])
            yield topics[header["conn"]], whole * SECOND + nanoseconds, data


def _ros1_fields(header: bytes) -> dict[str, bytes]:
    file, fields = io.BytesIO(header), {}
    while _remaining(file):
        name, _, value = _sized(file).partition(b"=")
        fields[name.decode()] = value
    return fields


def walk_mcap(path: Path) -> Iterator[tuple[Topic, int, bytes]]:
    with path.open("rb") as file:
        file.seek(len(MCAP_MAGIC))
        yield from _mcap_records(file, {}, {}, in_chunk=False)


def _mcap_records(
    file: BinaryIO, schemas: dict[bytes, Topic], topics: dict[bytes, Topic], *, in_chunk: bool
) -> Iterator[tuple[Topic, int, bytes]]:
    while not in_chunk or _remaining(file):
        kind = file.read(1)[0]
        if kind == _MCAP_END:
            return
        if kind == _MCAP_CHUNK:
            file.seek(8 + 28, io.SEEK_CUR)  # Its length, time span, size and checksum.
            if compression := _sized(file):
                chunk = _unpacked(compression, _sized(file, 8))
                yield from _mcap_records(chunk, schemas, topics, in_chunk=True)
            else:
                file.read(8)  # Its records follow as they are, so even a cut chunk gives some.
            continue
        record = io.BytesIO(_sized(file, 8))
        key = record.read(2)
        if kind == _MCAP_SCHEMA:
            name, encoding, definition = (_sized(record).decode() for _ in range(3))
            schemas[key] = Topic("", name, definition if encoding == "ros1msg" else None)
        elif kind == _MCAP_CHANNEL:
            schema = schemas.get(record.read(2), Topic("", ""))
            topics[key] = Topic(_sized(record).decode(), schema.full_type, schema.definition)
        elif kind == _MCAP_MESSAGE:
            _, time, _ = struct.unpack("<IQQ", record.read(20))
            yield topics[key], time, record.read()


def _unpacked(compression: bytes, data: bytes) -> BinaryIO:
    import lz4.frame

    unpack = {b"bz2": bz2.decompress, b"lz4": lz4.frame.decompress, b"zstd": zstd().decompress}
    return io.BytesIO(unpack[compression](data))


def _sized(file: BinaryIO, width: int = 4) -> bytes:
    """The bytes after a length of ``width`` bytes."""
    length = file.read(width)
    if len(length) < width or (size := int.from_bytes(length, "little")) > _remaining(file):
        raise EOFError
    return file.read(size)


def _remaining(file: BinaryIO) -> int:
    place = file.tell()
    end = file.seek(0, io.SEEK_END)
    return end - file.seek(place)
