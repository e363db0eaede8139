"""A whole recording: one file, a ROS 2 bag's folder, or the files that it was split into."""

import re
import tempfile
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import yaml

from spatial_context.errors import InputError, naming
from spatial_context.formats.bags.message_types import ros1_types, ros2_types
from spatial_context.formats.bags.storage import (
    END_OF_TIME,
    MCAP_MAGIC,
    ROS1_MAGIC,
    BagContents,
    IndexedStorage,
    Record,
    Storage,
    Topic,
)
from spatial_context.formats.files.paths import listing

_BAG_FILE = re.compile(r".*\.(bag(\.active)?|(mcap|db3)(\.zstd)?)$", re.IGNORECASE | re.DOTALL)
_ZSTD_MAGIC, _SQLITE_MAGIC = b"\x28\xb5\x2f\xfd", b"SQLite format 3\0"
_METADATA = "metadata.yaml"


def is_bag_file(path: Path) -> bool:
    return bool(_BAG_FILE.match(path.name)) and not path.is_dir()


def is_bag_folder(path: Path) -> bool:
    return (path / _METADATA).is_file() and any(map(is_bag_file, path.iterdir()))


class Bag(ExitStack):
    """Reads its files one after the other, so that only one is open or unpacked at a time.

    Attributes:
        damage: A complaint for each file that could not be read to its end, so far.
    """

    def __init__(self, paths: Path | Sequence[Path]) -> None:
        super().__init__()
        self.damage: dict[Path, InputError] = {}
        self._opened: dict[Path, Storage] = {}
        self._spans: dict[Path, tuple[int, int]] = {}
        self.files = [paths] if isinstance(paths, Path) else list(paths)
        self.path = self.files[0]
        if self.path.is_dir():
            files = list(filter(is_bag_file, listing(self.path)))
            # A recorder that dies while compressing leaves the file in both forms.
            self.files = [file for file in files if file.with_suffix("") not in files]
        self.contents = self._declared_contents() or self._counted_contents()
        self.topics = self.contents.topics
        if not any(topic.count for topic in self.topics.values()):
            self.close()
            raise next(iter(self.damage.values()), InputError(f"{self.path}: the bag is empty"))

    def records(
        self, topics: Collection[str], start: int = 0, stop: int = END_OF_TIME
    ) -> Iterator[Record]:
        """The messages on these topics, still serialised. Use one such iterator at a time."""
        for file in self.files:
            first, last = self._spans.get(file, (start, start))
            if first < stop and last >= start:
                with self._noting_damage(file):
                    yield from self._open(file).records(topics, start, stop)

    def decode(self, topic: str, data: bytes) -> Any:
        """The message, with the fields that it has in rclpy."""
        about = self.topics[topic]
        try:
            if about.definition is not None:
                types, name = ros1_types(about.full_type, about.definition)
                return types.deserialize_ros1(data, name)
            if data[:4] == _ZSTD_MAGIC:
                data = _zstd().decompress(data)
            # A view, or the reader would copy a whole cloud to skip four bytes.
            return ros2_types().deserialize_cdr(memoryview(data), about.full_type)
        except Exception as error:  # The generated readers fail in many ways on bad bytes.
            raise InputError(f"a message on {topic} is not a valid {about.type}") from error

    def _declared_contents(self) -> BagContents | None:
        """A sound ``metadata.yaml`` saves opening, and perhaps unpacking, every file."""
        with suppress(OSError, yaml.YAMLError, LookupError, TypeError, ValueError):
            about = yaml.safe_load((self.path / _METADATA).read_bytes())
            about = about["rosbag2_bagfile_information"]
            declared = {self.path / Path(name).name for name in about["relative_file_paths"]}
            for file in sorted(declared - set(self.files)):
                if file.with_suffix("") not in self.files:
                    self.damage[file] = InputError(f"{file}: this part of the bag is missing")
            if declared == set(self.files):
                contents = BagContents()
                start = int(about["starting_time"]["nanoseconds_since_epoch"])
                end = start + int(about["duration"]["nanoseconds"])
                for entry in about["topics_with_message_count"]:
                    topic = Topic(entry["topic_metadata"]["name"], entry["topic_metadata"]["type"])
                    contents.add(topic, int(entry["message_count"]), start, end)
                return contents
        return None

    def _counted_contents(self) -> BagContents:
        whole = BagContents()
        for file in self.files:
            with self._noting_damage(file):
                part = self._open(file).contents
                for topic in part.topics.values():
                    whole.add(topic, topic.count, part.start, part.end)
        return whole

    @contextmanager
    def _noting_damage(self, file: Path) -> Iterator[None]:
        """A file that fails does not cost the files after it."""
        try:
            with naming(file):
                yield
        except InputError as error:
            self.damage[file] = error

    def _open(self, file: Path) -> Storage:
        if file not in self._opened:
            self.close()
            storage = _open_storage(self._unpacked(file) if file.suffix == ".zstd" else file)
            self._opened[file] = storage
            self.callback(lambda: self._opened.pop(file).close())
            self._spans[file] = (storage.contents.start, storage.contents.end)
            if storage.damage:
                count = sum(topic.count for topic in storage.contents.topics.values())
                self.damage[file] = InputError(f"{file}: {storage.damage} after {count} messages")
        return self._opened[file]

    def _unpacked(self, file: Path) -> Path:
        folder = self.enter_context(tempfile.TemporaryDirectory())
        plain = Path(folder, f"bag{file.with_suffix('').suffix}")
        cut_short = suppress(EOFError, _zstd().ZstdError)  # What came out is then salvaged.
        with _zstd().open(file, "rb") as packed, plain.open("wb") as target, cut_short:
            while block := packed.read1(1 << 20):
                target.write(block)
        return plain


def _open_storage(path: Path) -> Storage:
    with path.open("rb") as file:
        opening = file.read(len(_SQLITE_MAGIC))
    if opening == _SQLITE_MAGIC:
        from spatial_context.formats.bags.sqlite import SqliteStorage

        return SqliteStorage(path)
    if not opening.startswith((ROS1_MAGIC, MCAP_MAGIC)):
        raise InputError("not a ROS bag" if opening else "the file is empty")
    ros1 = opening.startswith(ROS1_MAGIC)
    try:
        return IndexedStorage(path, ros1=ros1)
    except Exception:  # A damaged index makes rosbags fail in many ways.
        from spatial_context.formats.bags.salvage import SalvagedStorage

        return SalvagedStorage(path, ros1=ros1)


def _zstd() -> Any:
    """The module that rosbags uses, whose home depends on Python's version."""
    from rosbags.rosbag2.reader import zstd

    return zstd
