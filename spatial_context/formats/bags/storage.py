"""One file of a bag: its topics, and its messages as bytes."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from spatial_context.errors import InputError

ROS1_MAGIC, MCAP_MAGIC = b"#ROSBAG V2.0\n", b"\x89MCAP0\r\n"
END_OF_TIME = 2**63 - 1
CUT_SHORT = "the bag is cut short or damaged"

# A topic's name, the time of recording in nanoseconds, and the serialised message.
Record = tuple[str, int, bytes]


@dataclass
class Topic:
    """A ROS 1 topic has a ``definition``; ROS 2 ones are read with the standard types."""

    name: str
    full_type: str
    definition: str | None = None
    count: int = 0

    @property
    def type(self) -> str:
        """A standard message's short name, such as ``PointCloud2``, or else the full one."""
        standard = self.full_type.startswith(("sensor_msgs/", "tf2_msgs/", "tf/"))
        standard |= self.full_type.replace("/msg", "") == "vision_msgs/Detection2DArray"
        return self.full_type.rpartition("/")[2] if standard else self.full_type


@dataclass
class BagContents:
    """What a file or a whole bag holds, and the times of its first and last message."""

    topics: dict[str, Topic] = field(default_factory=dict)
    start: int = END_OF_TIME
    end: int = 0

    def add(self, topic: Topic, count: int, start: int, end: int) -> None:
        if topic.name not in self.topics:
            self.topics[topic.name] = replace(topic, count=0)
        self.topics[topic.name].count += count
        if count:
            self.start, self.end = min(self.start, start), max(self.end, end)


class Storage:
    """Base of the readers of one file.

    Attributes:
        damage: What is wrong with the file, if only a part of it can be read.
    """

    def __init__(self) -> None:
        self.contents = BagContents()
        self.damage: str | None = None

    def records(self, topics: Collection[str], start: int, stop: int) -> Iterator[Record]:
        """The messages on these topics that were recorded from ``start`` to before ``stop``."""
        raise NotImplementedError

    def close(self) -> None:
        pass


class IndexedStorage(Storage):
    """A whole file, read through its index by rosbags."""

    def __init__(self, path: Path, *, ros1: bool) -> None:
        from rosbags import rosbag1, rosbag2

        super().__init__()
        self._reader: Any = (rosbag1 if ros1 else rosbag2).Reader(path)
        self._reader.open()
        span = self._reader.start_time, self._reader.end_time - 1
        for link in self._reader.connections:
            topic = Topic(link.topic, link.msgtype, link.msgdef.data if ros1 else None)
            self.contents.add(topic, link.msgcount, *span)

    def records(self, topics: Collection[str], start: int, stop: int) -> Iterator[Record]:
        links = [link for link in self._reader.connections if link.topic in topics]
        if not links:
            return
        try:
            for link, time, data in self._reader.messages(links, start, stop):
                yield link.topic, time, data
        except Exception as error:  # Each decompressor has errors of its own.
            raise InputError(f"damaged: {error!r}") from error

    def close(self) -> None:
        self._reader.close()
