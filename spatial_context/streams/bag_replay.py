"""A bag's scans, paired with their transforms exactly as the nodes would pair them."""

import math
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from spatial_context.errors import InputError, naming
from spatial_context.formats.bags.bag import Bag
from spatial_context.formats.bags.storage import END_OF_TIME, Record
from spatial_context.formats.bags.topics import DEPTH, LASER, POINTS, choose_inputs
from spatial_context.formats.read_options import ReadOptions
from spatial_context.formats.recording import PendingScan, Skipped, printable, unique_name
from spatial_context.formats.ros.sensor_messages import SECOND, seconds
from spatial_context.formats.ros.topic_names import is_rectified
from spatial_context.streams.camera_feed import Recent
from spatial_context.streams.holding import NotYetAvailable
from spatial_context.streams.intake import Intake, PairedScan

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
    """Feeds an `Intake` from a bag."""

    def __init__(self, bag: Bag, options: ReadOptions) -> None:
        self.bag, self.options = bag, options
        self.inputs = inputs = choose_inputs(bag, options)
        self.start = bag.contents.start + round(options.start * SECOND) if options.start else 0
        self.stop = END_OF_TIME
        if options.end * SECOND <= bag.contents.end - bag.contents.start:
            self.stop = bag.contents.start + round(options.end * SECOND)
        self.intake = Intake(options.fixed_frame, options.transform_timeout, options)
        self.intake.fixed_frame.expects_tf = bool(inputs.tf or inputs.tf_static)
        self.intake.colors.expected = inputs.color is not None
        self.rectified = is_rectified(inputs.scans, options.distortion)
        camera = self.intake.camera
        self._camera_topics: dict[str | None, Recent] = {
            inputs.photo: camera.photos,
            inputs.detections: camera.detections,
            inputs.masks: camera.masks,
        }
        self._camera_topics.pop(None, None)
        for recent in self._camera_topics.values():
            recent.expected = True
        self.photo_rectified = is_rectified(inputs.photo or inputs.scans, options.distortion)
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
        made, last, repeats, refused, epoch = 0, None, 0, False, self.intake.timeline.epoch
        for item in self._arrivals():
            if isinstance(item, InputError):
                refused = True
                yield (Skipped if isinstance(item, NotYetAvailable) else InputError)(
                    f"{path}: {item}"
                )
                continue
            made += 1
            # Named by the time of recording, since stamps may be missing or may loop.
            moment = f"{item.received:.3f}"
            repeats, last = repeats + 1 if moment == last else 0, moment
            recorded = self.bag.contents.start + round(item.received * SECOND)
            if self.inputs.kind != LASER or (made - 1) % self.options.stride == 0:
                yield PendingScan(
                    name=f"{prefix}-{moment}" + f"-{repeats}" * bool(repeats),
                    source=f"{printable(path)}@{seconds(item.stamp)}",
                    load=item.decode,
                    restarted=item.epoch != epoch,
                    frame=item.frame,
                    recorded=recorded,
                    notes=item.notes,
                )
                epoch = item.epoch
        if not made:
            reason = "" if refused else f": {self._why_none()}"
            raise InputError(f"no scan could be made from {topic}{reason}")

    def _why_none(self) -> str:
        if self._messages_seen:
            return "the laser does not nod"
        length = (self.bag.contents.end - self.bag.contents.start) / SECOND
        return f"it has no message in the time range; the bag lasts {length:.1f} s"

    def played(self) -> Iterator[tuple[Record, list[PairedScan | InputError]]]:
        """Each message that matters, in order, with what it lets the intake release."""
        for topic, time, data in self._records():
            now = (time - self.bag.contents.start) / SECOND
            refused: list[PairedScan | InputError] = []
            try:
                self._feed(topic, time, data, now)
            except InputError as error:
                refused.append(error)
            yield (topic, time, data), refused + self.intake.release(now)

    def _arrivals(self) -> Iterator[PairedScan | InputError]:
        for _, released in self.played():
            yield from released
        yield from self.intake.finish()

    def _records(self) -> Iterator[Record]:
        inputs, lead = self.inputs, max(self.start - _LEAD, 0)
        info = [inputs.camera_info] if inputs.camera_info and not self.options.intrinsics else []
        info += inputs.photo_infos
        if lead > self.bag.contents.start:
            # These are often sent once, when the recording begins.
            yield from self.bag.records(inputs.tf_static, 0, lead)
            yield from islice(self.bag.records(info, 0, lead), _FIRST_INFOS)
        images = filter(None, (inputs.color, *self._camera_topics))
        topics = {inputs.scans, *inputs.tf, *inputs.tf_static, *info, *images}
        stop = min(self.stop + round(self.options.transform_timeout * SECOND), END_OF_TIME)
        yield from self.bag.records(topics, lead, stop)

    def _feed(self, topic: str, time: int, data: bytes, now: float) -> None:
        inputs, intake = self.inputs, self.intake
        if topic == inputs.scans:
            if not self.start <= time < self.stop:
                return
            self._messages_seen += 1
            if inputs.kind == LASER or (self._messages_seen - 1) % self.options.stride == 0:
                add = {POINTS: intake.add_points, DEPTH: intake.add_depth, LASER: intake.add_scan}
                add[inputs.kind](self.bag.decode(topic, data), now)
            return
        message = self.bag.decode(topic, data)
        if topic == inputs.camera_info:
            intake.calibrations.add(message, self.rectified)
        if topic in inputs.photo_infos:
            intake.camera.add_info(message, self.photo_rectified)
        if topic == inputs.color:
            intake.colors.add(message)
        if topic in self._camera_topics:
            intake.camera.add(self._camera_topics[topic], message)
        if topic in inputs.tf + inputs.tf_static:
            intake.transforms.add_message(message, static=topic in inputs.tf_static)
