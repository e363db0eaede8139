"""Finding the topic that holds a bag's scans, and the topics that go with it."""

from collections.abc import Container
from contextlib import suppress
from dataclasses import dataclass
from itertools import takewhile
from operator import eq
from typing import Any

from spatial_context.errors import InputError
from spatial_context.formats.bags.bag import Bag
from spatial_context.formats.read_options import NO_TOPIC, ReadOptions
from spatial_context.formats.ros.images import COLOR_CHANNELS, DEPTH_TYPES, encoding_of
from spatial_context.formats.ros.lenses import Lens
from spatial_context.formats.ros.sensor_messages import frame_of
from spatial_context.formats.ros.topic_names import tf_namespaces

POINTS, DEPTH, LASER = "points", "depth", "laser"

_IMAGES = ("Image", "CompressedImage")
_KINDS = {"PointCloud2": POINTS, "LaserScan": LASER, **dict.fromkeys(_IMAGES, DEPTH)}


@dataclass(frozen=True)
class ScanTopics:
    """Topic names. ``kind`` says what ``scans`` holds: `POINTS`, `DEPTH` or `LASER`."""

    scans: str
    kind: str
    tf: tuple[str, ...]
    tf_static: tuple[str, ...]
    camera_info: str | None
    color: str | None
    photo: str | None
    detections: str | None
    masks: str | None
    photo_infos: tuple[str, ...]


def choose_inputs(bag: Bag, options: ReadOptions | None = None) -> ScanTopics:
    """The topics that ``options`` name, and for the rest the only ones that fit."""
    options = options or ReadOptions()
    find = _TopicFinder(bag, options)
    trees = find.of_type("TFMessage", "tfMessage")
    moving = [name for name in trees if name.rpartition("/")[2] == "tf"]
    static = [name for name in trees if name.endswith("tf_static")]
    scans = find.scans(has_tf=bool(moving))
    kind = _KINDS[bag.topics[scans].type]
    tf, tf_static = _nearest_tf(moving, "tf", scans), _nearest_tf(static, "tf_static", scans)
    info = find.depth_info(scans) if kind == DEPTH else None
    color = find.color(scans, info) if kind == DEPTH else None
    photo = find.photo(scans, color)
    detections = find.detections(scans)
    masks = find.named(options.masks_topic, *_IMAGES) if options.masks_topic else None
    infos = (find.camera_info_of(topic) for topic in (detections, photo) if topic)
    photo_infos = tuple(dict.fromkeys(filter(None, infos)))
    return ScanTopics(
        scans, kind, tf, tf_static, info, color, photo, detections, masks, photo_infos
    )


class _TopicFinder:
    """Judges topics by their types, and by their first messages."""

    def __init__(self, bag: Bag, options: ReadOptions) -> None:
        self._bag, self._options = bag, options
        self._first_messages: dict[str, Any] = {}

    def scans(self, *, has_tf: bool) -> str:
        if self._options.topic:
            return self.named(self._options.topic, *_KINDS)
        masks = (self._options.masks_topic or "").lstrip("/")
        fitting = self.of_type("PointCloud2")
        fitting += [name for name in self._images(DEPTH_TYPES) if name.lstrip("/") != masks]
        if has_tf or not fitting:
            fitting += self.of_type("LaserScan")
        if len(fitting) > 1:
            raise InputError(f"several topics fit; pick one with --topic: {self._listed(fitting)}")
        if not fitting:
            raise InputError(
                "it has no PointCloud2, depth Image or LaserScan;"
                f" its topics are: {self._listed(sorted(self._bag.topics))}"
            )
        return fitting[0]

    def depth_info(self, depth: str) -> str | None:
        if self._options.camera_info_topic:
            return self.named(self._options.camera_info_topic, "CameraInfo")
        info = self.camera_info_of(depth)
        if info is None and self._options.intrinsics is None:
            raise InputError(
                f"no CameraInfo clearly belongs to {depth}; give --intrinsics, or"
                f" --camera-info with one of: {self._listed(self.of_type('CameraInfo'))}"
            )
        return info

    def color(self, depth: str, info: str | None) -> str | None:
        """Colour from the depth's own lens: in the same frame, with the same intrinsics."""
        if self._options.color_topic is None:
            registered = [
                name
                for name in self._images(COLOR_CHANNELS)
                if self._frame(name) == self._frame(depth)
                and self._lens(self.camera_info_of(name) or info) == self._lens(info)
                and (self.camera_info_of(name) or self._frame(name))
            ]
            return self._best_image(registered)
        color = self._named_or_none(self._options.color_topic, *_IMAGES)
        if color and self._frame(color) != self._frame(depth):
            raise InputError(
                f"{color} is in the frame '{self._frame(color)}' and {depth} in"
                f" '{self._frame(depth)}': colour must be registered to depth"
            )
        return color

    def photo(self, scans: str, color: str | None) -> str | None:
        """For scans without colour, the only colour camera that has a CameraInfo."""
        if self._options.photo_topic is not None:
            return self._named_or_none(self._options.photo_topic, *_IMAGES)
        if color or self._is_organised_with_color(scans):
            return None
        fitting = list(filter(self.camera_info_of, self._images(COLOR_CHANNELS)))
        if len(set(map(self._frame, fitting))) > 1:
            raise InputError(f"several cameras fit; pick one with --photo: {self._listed(fitting)}")
        return self._best_image(fitting)

    def detections(self, scans: str) -> str | None:
        """Of several detectors, the one on the scans' own image."""
        if self._options.detections_topic is not None:
            return self._named_or_none(self._options.detections_topic, "Detection2DArray")
        fitting = self.of_type("Detection2DArray")
        if len(fitting) > 1:
            fitting = [name for name in fitting if self._frame(name) == self._frame(scans)]
        return fitting[0] if len(fitting) == 1 else None

    def camera_info_of(self, image: str) -> str | None:
        """The nearest by name among those that are not another lens's; None in a tie."""
        frame, namespace = self._frame(image), image.rpartition("/")[0]
        ranks = {
            name: (_shared_parts(name, image), self._frame(name) == frame)
            for name in filter(self._first, self.of_type("CameraInfo"))
            if self._frame(name) in (frame, "") or name.rpartition("/")[0] == namespace
        }
        best = [name for name in ranks if ranks[name] == max(ranks.values())]
        return best[0] if len(set(map(self._lens, best))) == 1 else None

    def of_type(self, *types: str) -> list[str]:
        return sorted(it.name for it in self._bag.topics.values() if it.type in types and it.count)

    def named(self, wanted: str, *types: str) -> str:
        for name in self.of_type(*types):
            if name.lstrip("/") == wanted.lstrip("/"):
                return name
        raise InputError(
            f"it has no {' or '.join(types)} on {wanted};"
            f" these topics have: {self._listed(self.of_type(*types))}"
        )

    def _named_or_none(self, wanted: str, *types: str) -> str | None:
        return None if wanted == NO_TOPIC else self.named(wanted, *types)

    def _listed(self, names: list[str]) -> str:
        topics = (self._bag.topics[name] for name in names)
        return ", ".join(f"{it.name} ({it.count} {it.type})" for it in topics) or "none"

    def _first(self, topic: str) -> Any:
        """The topic's first readable message, or None."""
        if topic not in self._first_messages:
            for _, _, data in self._bag.records([topic]):
                with suppress(InputError):
                    self._first_messages[topic] = self._bag.decode(topic, data)
                    break
        return self._first_messages.setdefault(topic, None)

    def _frame(self, topic: str) -> str | None:
        return frame_of(self._first(topic)) if self._first(topic) else None

    def _lens(self, info: str | None) -> Lens | None:
        with suppress(InputError):
            if info and self._first(info):
                return Lens.of(self._first(info), rectified=True)
        return None

    def _images(self, encodings: Container[str]) -> list[str]:
        readable = filter(self._first, self.of_type(*_IMAGES))
        return [name for name in readable if encoding_of(self._first(name)) in encodings]

    def _best_image(self, topics: list[str]) -> str | None:
        """A rectified one if there is any, and then one that is not compressed."""
        ranks = {name: ("rect" in name, self._bag.topics[name].type == "Image") for name in topics}
        return max(ranks, key=ranks.__getitem__, default=None)

    def _is_organised_with_color(self, scans: str) -> bool:
        cloud = self._first(scans)
        names = {field.name.lower() for field in getattr(cloud, "fields", ())}
        return bool(names & {"rgb", "rgba", "r", "red"}) and min(cloud.height, cloud.width) > 1


def _nearest_tf(topics: list[str], name: str, scans: str) -> tuple[str, ...]:
    """Several robots may use the same frames' names, each on its own tf."""
    own = (f"{namespace}/{name}" for namespace in tf_namespaces(scans))
    return tuple(topic for topic in own if topic in topics)[:1] or tuple(topics)


def _shared_parts(first: str, second: str) -> int:
    """How many leading parts two topic names share."""
    return len(list(takewhile(bool, map(eq, first.split("/"), second.split("/")))))
