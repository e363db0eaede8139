"""Reading, from the front, a bag file whose recorder never wrote the index at its end.

rosbags 0.11 refuses such a file whole, MCAP and ROS 1 alike. Of a bag of 20 clouds that lacks its
last 50 bytes, it gives none and this gives 20; cut to two thirds, none and 13. So only its readers
of single records are used. They raise at the damage.
"""

import io
import math
import struct
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import BinaryIO

from rosbags.rosbag1.reader import Header, RecordType, decompressors, read_bytes, read_uint32
from rosbags.rosbag2.storage_mcap import DECOMPRESSORS, read_sized, read_string

from spatial_context.formats.bags.storage import (
    CUT_SHORT,
    MCAP_MAGIC,
    ROS1_MAGIC,
    Record,
    Storage,
    Topic,
)

_MCAP_SCHEMA, _MCAP_CHANNEL, _MCAP_MESSAGE, _MCAP_CHUNK, _MCAP_END = 3, 4, 5, 6, 15


class SalvagedStorage(Storage):
    """All whole messages before the damage, in the order of writing."""

    def __init__(self, path: Path, *, ros1: bool) -> None:
        super().__init__()
        self._path, self._ros1 = path, ros1
        for topic, time, _ in self._whole_messages():
            self.contents.add(topic, 1, time, time)

    def records(self, topics: Collection[str], start: int, stop: int) -> Iterator[Record]:
        for topic, time, data in self._whole_messages():
            if topic.name in topics and start <= time < stop:
                yield topic.name, time, data

    def _whole_messages(self) -> Iterator[tuple[Topic, int, bytes]]:
        try:
            with self._path.open("rb") as file:
                file.seek(len(ROS1_MAGIC if self._ros1 else MCAP_MAGIC))
                yield from _ros1_messages(file, {}) if self._ros1 else _mcap_messages(file, {}, {})
        except Exception:  # Past the damage anything may go wrong, in any decompressor.
            self.damage = CUT_SHORT


def _ros1_messages(
    file: BinaryIO, topics: dict[bytes, Topic], end: float = math.inf
) -> Iterator[tuple[Topic, int, bytes]]:
    while file.tell() < end:
        header = Header.read(file)
        kind = header.get_uint8("op")
        if kind == RecordType.CONNECTION:
            about = Header.read(file)
            type_, definition = about.get_string("type"), about.get_string("message_definition")
            topics[header["conn"]] = Topic(header.get_string("topic"), type_, definition)
        elif kind == RecordType.CHUNK and header["compression"] == b"none":
            read_uint32(file)  # Its records follow as they are, so even a cut chunk gives some.
        else:
            data = read_bytes(file, read_uint32(file))
            if kind == RecordType.CHUNK:
                chunk = decompressors[header.get_string("compression")](data)
                yield from _ros1_messages(io.BytesIO(chunk), topics, len(chunk))
            elif kind == RecordType.MSGDATA:
                yield topics[header["conn"]], header.get_time("time"), data


def _mcap_messages(
    file: BinaryIO, schemas: dict[bytes, Topic], topics: dict[bytes, Topic], end: float = math.inf
) -> Iterator[tuple[Topic, int, bytes]]:
    while file.tell() < end and (kind := file.read(1)[0]) != _MCAP_END:
        if kind == _MCAP_CHUNK:
            file.seek(8 + 28, io.SEEK_CUR)  # Its length, time span, size and checksum.
            if compression := read_string(file):
                chunk = DECOMPRESSORS[compression](read_sized(file), 0)
                yield from _mcap_messages(io.BytesIO(chunk), schemas, topics, len(chunk))
            else:
                file.read(8)  # Its records follow as they are, so even a cut chunk gives some.
            continue
        record = io.BytesIO(read_sized(file))
        key = record.read(2)
        if kind == _MCAP_SCHEMA:
            name, encoding, definition = (read_string(record) for _ in range(3))
            schemas[key] = Topic("", name, definition if encoding == "ros1msg" else None)
        elif kind == _MCAP_CHANNEL:
            schema = schemas.get(record.read(2), Topic("", ""))
            topics[key] = Topic(read_string(record), schema.full_type, schema.definition)
        elif kind == _MCAP_MESSAGE:
            _, time, _ = struct.unpack("<IQQ", record.read(20))
            yield topics[key], time, record.read()
