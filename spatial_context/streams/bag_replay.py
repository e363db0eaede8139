"""A bag's scans, paired with their transforms exactly as the nodes would pair them."""

import math
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from spatial_context.errors import InputError, NotYetAvailable, naming
from spatial_context.formats.bags.bag import Bag
from spatial_context.formats.bags.storage import END_OF_TIME, Record
from spatial_context.formats.bags.topics import LASER, ScanTopics, choose_inputs
from spatial_context.formats.read_options import ReadOptions
from spatial_context.formats.recording import PendingScan, Skipped, printable, unique_name
from spatial_context.formats.ros.sensor_messages import SECOND, seconds
from spatial_context.streams.message_filter import TF, TF_STATIC
from spatial_context.streams.scan_synchronizer import ScanSynchronizer
from spatial_context.streams.synchronized_scan import SynchronizedScan

# tf is read from this long before a time range, so that its first scan has a pose.
_LEAD = 5 * SECOND
_FIRST_INFOS = 30  # Enough to hold one of each camera on the topic.


class BagRecording:
    """The scans on one topic of a bag."""

    def __init__(self, paths: list[Path], options: ReadOptions) -> None:
        self.paths, self.options = paths, options
        self.expected: int | None = None

    def scans(self) -> Iterator[PendingScan | InputError]:
        try:
            bag = Bag(self.paths)
        except InputError as error:
            yield error
            return
        with bag:
            try:
                with naming(bag.path):
                    replay = BagReplay(bag, self.options)
                    self.expected = replay.expected()
                    yield from replay.scans()
            except InputError as error:
                yield error
            yield from bag.damage.values()


class BagReplay:
    """Feeds a `ScanSynchronizer` from a bag.

    Attributes:
        routes: For each of the bag's topics that is read, the nodes' inputs that it feeds.
    """

    def __init__(self, bag: Bag, options: ReadOptions) -> None:
        self.bag, self.options = bag, options
        self.inputs = inputs = choose_inputs(bag, options)
        self.routes = _routes(inputs, options)
        self.start = bag.contents.start + round(options.start * SECOND) if options.start else 0
        self.stop = END_OF_TIME
        if options.end * SECOND <= bag.contents.end - bag.contents.start:
            self.stop = bag.contents.start + round(options.end * SECOND)
        self.synchronizer = ScanSynchronizer(options, inputs.scans, inputs.photo or inputs.scans)
        self.synchronizer.expect(set().union(*self.routes.values()))
        # A nod needs all of its lines, so a laser's stride skips whole nods instead of messages.
        self._message_stride, self._scan_stride = options.stride, 1
        if inputs.kind == LASER:
            self._message_stride, self._scan_stride = 1, options.stride
        self._messages_seen = 0

    def expected(self) -> int | None:
        """About how many scans there are. A laser's lines do not tell."""
        if self.inputs.kind == LASER:
            return None
        first, last = self.bag.contents.start, self.bag.contents.end
        share = (min(self.stop, last) - max(self.start, first) + 1) / (last - first + 1)
        count = self.bag.topics[self.inputs.scans].count * max(share, 0)
        return math.ceil(count / self.options.stride)

    def scans(self) -> Iterator[PendingScan | InputError]:
        path, topic = self.bag.path, self.inputs.scans
        prefix = unique_name(path, self.bag.files[0], topic)
        epoch = self.synchronizer.timeline.epoch
        made, refused = 0, False
        last_time, repeats = "", 0
        for scan in self._released():
            if isinstance(scan, InputError):
                refused = True
                kind = Skipped if isinstance(scan, NotYetAvailable) else InputError
                yield kind(f"{path}: {scan}")
                continue
            # Named by the time of recording, since stamps may be missing or may loop.
            time = f"{scan.received:.3f}"
            repeats = repeats + 1 if time == last_time else 0
            if made % self._scan_stride == 0:
                yield PendingScan(
                    name=f"{prefix}-{time}-{repeats}" if repeats else f"{prefix}-{time}",
                    source=f"{printable(path)}@{seconds(scan.stamp)}",
                    load=scan.decode,
                    restarted=scan.epoch != epoch,
                    frame=scan.frame,
                    recorded=self.bag.contents.start + round(scan.received * SECOND),
                    notes=scan.notes,
                )
                epoch = scan.epoch
            made, last_time = made + 1, time
        if not made:
            reason = "" if refused else f": {self._why_none()}"
            raise InputError(f"no scan could be made from {topic}{reason}")

    def played(self) -> Iterator[tuple[Record, list[SynchronizedScan | InputError]]]:
        """Each message that matters, in order, with what it lets the synchronizer release."""
        for topic, time, data in self._records():
            now = (time - self.bag.contents.start) / SECOND
            refused: list[SynchronizedScan | InputError] = []
            try:
                if topic != self.inputs.scans or self._takes_scan_at(time):
                    message = self.bag.decode(topic, data)
                    for name in self.routes[topic]:
                        self.synchronizer.add(name, message, now)
            except InputError as error:
                refused.append(error)
            yield (topic, time, data), refused + self.synchronizer.release(now)

    def _released(self) -> Iterator[SynchronizedScan | InputError]:
        for _, released in self.played():
            yield from released
        yield from self.synchronizer.finish()

    def _records(self) -> Iterator[Record]:
        lead = max(self.start - _LEAD, 0)
        if lead > self.bag.contents.start:
            # These are often sent once, when the recording begins.
            infos = [it for it in self.routes if self.bag.topics[it].type == "CameraInfo"]
            yield from self.bag.records(self.inputs.tf_static, 0, lead)
            yield from islice(self.bag.records(infos, 0, lead), _FIRST_INFOS)
        stop = min(self.stop + round(self.options.transform_timeout * SECOND), END_OF_TIME)
        yield from self.bag.records(set(self.routes), lead, stop)

    def _takes_scan_at(self, time: int) -> bool:
        """Counts a message on the scans' topic, for the stride."""
        if not self.start <= time < self.stop:
            return False
        self._messages_seen += 1
        return (self._messages_seen - 1) % self._message_stride == 0

    def _why_none(self) -> str:
        if self._messages_seen:
            return "the laser does not nod"
        length = (self.bag.contents.end - self.bag.contents.start) / SECOND
        return f"it has no message in the time range; the bag lasts {length:.1f} s"


def _routes(inputs: ScanTopics, options: ReadOptions) -> dict[str, list[str]]:
    sources: dict[str, Sequence[str | None]] = {
        "scan" if inputs.kind == LASER else inputs.kind: [inputs.scans],
        "camera_info": [None if options.intrinsics else inputs.camera_info],
        "photo_info": inputs.photo_infos,
        "color": [inputs.color],
        "photo": [inputs.photo],
        "detections_2d": [inputs.detections],
        "detection_masks": [inputs.masks],
        TF: inputs.tf,
        TF_STATIC: inputs.tf_static,
    }
    routes: dict[str, list[str]] = {}
    for name, topics in sources.items():
        for topic in filter(None, topics):
            routes.setdefault(topic, []).append(name)
    return routes
