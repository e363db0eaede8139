"""ROS 2's sqlite3 storage.

rosbags 0.11 gives nothing of a file that is cut short, and misses what a killed recorder left in
the write-ahead log. It also takes 1.9 ms for a VGA cloud, where reading it as a blob takes 1.6.
"""

from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import apsw

from spatial_context.errors import InputError
from spatial_context.formats.bags.storage import CUT_SHORT, Record, Storage, Topic


class SqliteStorage(Storage):
    """Of a file that is cut short, the messages before the damage."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        log = path.with_name(f"{path.name}-wal")
        has_log = log.exists() and log.stat().st_size > 0
        uri = f"{path.resolve().as_uri()}?{'mode=ro' if has_log else 'immutable=1'}"
        flags = apsw.SQLITE_OPEN_READONLY | apsw.SQLITE_OPEN_URI
        try:
            self._sql: Any = apsw.Connection(uri, flags)
            # Makes SQLite read a file that is shorter than its header says. Nothing is written.
            self._sql.execute("PRAGMA writable_schema = ON")
            rows = self._sql.execute("SELECT id, name, type FROM topics")
            self._topics = {key: Topic(name, type_) for key, name, type_ in rows}
        except apsw.Error as error:
            raise InputError(f"not a ROS bag, or cut short before any message: {error}") from error
        if not has_log and _is_shorter_than_it_says(path):
            self.damage = CUT_SHORT
        self._count_messages()

    def records(self, topics: Collection[str], start: int, stop: int) -> Iterator[Record]:
        keys = ", ".join(str(key) for key, topic in self._topics.items() if topic.name in topics)
        # The index of times may lie past the damage.
        order = "NOT INDEXED WHERE {} ORDER BY id" if self.damage else "WHERE {} ORDER BY timestamp"
        wanted = f"topic_id IN ({keys}) AND timestamp >= {start} AND timestamp < {stop}"
        try:
            query = f"SELECT id, topic_id, timestamp FROM messages {order.format(wanted)}"
            for row, key, time in self._sql.execute(query):
                with self._sql.blob_open("main", "messages", "data", row, False) as blob:
                    data = blob.read()
                yield self._topics[key].name, time, data
        except apsw.Error as error:
            if not self.damage:
                raise InputError(f"damaged: {error}") from error

    def close(self) -> None:
        with suppress(apsw.Error):
            self._sql.close(force=True)

    def _count_messages(self) -> None:
        try:
            query = "SELECT topic_id, timestamp FROM messages NOT INDEXED"
            for key, time in self._sql.execute(query):
                if key in self._topics:
                    self.contents.add(self._topics[key], 1, time, time)
        except apsw.Error:
            self.damage = CUT_SHORT


def _is_shorter_than_it_says(path: Path) -> bool:
    with path.open("rb") as file:
        header = file.read(32)
    page_size, pages = int.from_bytes(header[16:18], "big"), int.from_bytes(header[28:], "big")
    return path.stat().st_size < page_size * pages
