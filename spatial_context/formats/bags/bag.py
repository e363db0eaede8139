"""A whole recording: one file, a ROS 2 bag's folder, or the files that it was split into."""

import re
import tempfile
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path
from typing import Any

from spatial_context.errors import InputError, naming
from spatial_context.formats.bags.salvage import (
    MCAP_MAGIC,
    ROS1_MAGIC,
    SalvagedStorage,
    walk_mcap,
    walk_ros1,
)
from spatial_context.formats.bags.storage import (
    END_OF_TIME,
    BagContents,
    IndexedStorage,
    Record,
    Storage,
    Topic,
    zstd,
)
from spatial_context.formats.files.paths import listing

_BAG_FILE = re.compile(r".*\.(bag(\.active)?|(mcap|db3)(\.zstd)?)$", re.IGNORECASE | re.DOTALL)
_ZSTD_MAGIC, _SQLITE_MAGIC = b"\x28\xb5\x2f\xfd", b"SQLite format 3\0"
_METADATA = "metadata.yaml"


def is_bag_file(path: Path) -> bool:
    return bool(_BAG_FILE.match(path.name)) and not path.is_dir()


def is_bag_folder(path: Path) -> bool:
    return (path / _METADATA).is_file() and any(map(is_bag_file, path.iterdir()))


class Bag:
    """Reads its files one after the other, so that only one is open or unpacked at a time.

    Attributes:
        damage: A complaint for each file that could not be read to its end, so far.
    """

    def __init__(self, paths: Path | Sequence[Path]) -> None:
        self.damage: dict[Path, InputError] = {}
        self._opened = ExitStack()
        self._current: tuple[Path, Storage] | None = None
        self._spans: dict[Path, tuple[int, int]] = {}
        self.files = [paths] if isinstance(paths, Path) else list(paths)
        self.path = self.files[0]
        if self.path.is_dir():
            self.files = [file for file in listing(self.path) if is_bag_file(file)]
            # A recorder that dies while compressing leaves the file in both forms.
            self.files = [file for file in self.files if file.with_suffix("") not in self.files]
        self.contents = self._declared_contents() or self._surveyed_contents()
        if not any(topic.count for topic in self.topics.values()):
            self.close()
            raise next(iter(self.damage.values()), InputError(f"{self.path}: the bag is empty"))

    @property
    def topics(self) -> dict[str, Topic]:
        return self.contents.topics

    def records(
        self, topics: Collection[str], start: int = 0, stop: int = END_OF_TIME
    ) -> Iterator[Record]:
        """The messages on these topics, still serialised. Use one such iterator at a time."""
        for file in self.files:
            first, last = self._spans.get(file, (start, start))
            if first < stop and last >= start:
                try:
                    with naming(file):
                        yield from self._open(file).records(topics, start, stop)
                except InputError as error:
                    self.damage[file] = error

    def decode(self, topic: str, data: bytes) -> Any:
        """The message, with the fields that it has in rclpy."""
        about = self.topics[topic]
        try:
            if about.definition is None:
                data = zstd().decompress(data) if data[:4] == _ZSTD_MAGIC else data
                # A view, or the reader would copy a whole cloud to skip four bytes.
                types = types_for(about.full_type)
                return types.deserialize_cdr(memoryview(data), about.full_type)
            types, name = _ros1_types(about.full_type, about.definition)
            return types.deserialize_ros1(data, name)
        except Exception as error:  # The generated readers fail in many ways on bad bytes.
            raise InputError(f"a message on {topic} is not a valid {about.type}") from error

    def close(self) -> None:
        self._current = None
        self._opened.close()

    def __enter__(self) -> "Bag":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _declared_contents(self) -> BagContents | None:
        """A sound ``metadata.yaml`` saves opening, and perhaps unpacking, every file."""
        import yaml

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

    def _surveyed_contents(self) -> BagContents:
        whole = BagContents()
        for file in self.files:
            try:
                with naming(file):
                    part = self._open(file).contents
            except InputError as error:
                self.damage[file] = error
                continue
            for topic in part.topics.values():
                whole.add(topic, topic.count, part.start, part.end)
        return whole

    def _open(self, file: Path) -> Storage:
        if self._current is None or self._current[0] != file:
            self.close()
            storage = _open_storage(self._unpacked(file) if file.suffix == ".zstd" else file)
            self._opened.callback(storage.close)
            self._current = (file, storage)
            self._spans[file] = (storage.contents.start, storage.contents.end)
            if storage.damage:
                count = sum(topic.count for topic in storage.contents.topics.values())
                self.damage[file] = InputError(f"{file}: {storage.damage} after {count} messages")
        return self._current[1]

    def _unpacked(self, file: Path) -> Path:
        folder = self._opened.enter_context(tempfile.TemporaryDirectory())
        plain = Path(folder, f"bag{file.with_suffix('').suffix}")
        cut_short = suppress(EOFError, zstd().ZstdError)  # What came out is then salvaged.
        with zstd().open(file, "rb") as packed, plain.open("wb") as target, cut_short:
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
    with suppress(Exception):  # A damaged index makes rosbags fail in many ways.
        return IndexedStorage(path, ros1=ros1)
    return SalvagedStorage(path, walk_ros1 if ros1 else walk_mcap)


@cache
def ros2_types() -> Any:
    """The messages that we read are the same in every release, so bags need not define them."""
    from rosbags.typesys import Stores, get_typestore

    return get_typestore(Stores.ROS2_HUMBLE)


def types_for(name: str) -> Any:
    """Likewise, with vision_msgs if this type is one of them."""
    from spatial_context.formats.bags.message_types import with_vision_msgs

    return with_vision_msgs(ros2_types()) if name.startswith("vision_msgs/") else ros2_types()


@cache
def _ros1_types(name: str, definition: str) -> tuple[Any, str]:
    """The bag's own definition, since some ROS 1 recorders add fields."""
    from rosbags.typesys import Stores, get_types_from_msg, get_typestore

    package, _, short = name.replace("/msg/", "/").partition("/")
    types = get_typestore(Stores.EMPTY)
    types.register(get_types_from_msg(definition, f"{package}/msg/{short}"))
    return types, f"{package}/msg/{short}"
