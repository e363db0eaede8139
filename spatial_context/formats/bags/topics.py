"""Finding the topic that holds a bag's scans, and the topics that go with it."""

from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import takewhile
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
    camera_info: str | None = None
    color: str | None = None
    photo: str | None = None
    detections: str | None = None
    masks: str | None = None
    photo_infos: tuple[str, ...] = ()


def choose_inputs(bag: Bag, options: ReadOptions | None = None) -> ScanTopics:
    """The topics that ``options`` name, and for the rest the only ones that fit."""
    options, survey = options or ReadOptions(), _TopicSurvey(bag)
    trees = survey.of_type("TFMessage", "tfMessage")
    moving = tuple(name for name in trees if name.rpartition("/")[2] == "tf")
    if options.topic:
        scans = survey.named(options.topic, *_KINDS)
    else:
        scans = survey.only_input(has_tf=bool(moving), but=options.masks_topic)
    kind = _KINDS[bag.topics[scans].type]
    static = tuple(name for name in trees if name.endswith("tf_static"))
    moving, static = _nearest(moving, "tf", scans), _nearest(static, "tf_static", scans)
    if kind != DEPTH:
        return _with_camera(ScanTopics(scans, kind, moving, static), survey, options)

    if options.camera_info_topic:
        info: str | None = survey.named(options.camera_info_topic, "CameraInfo")
    elif (info := survey.camera_info_of(scans)) is None and options.intrinsics is None:
        raise InputError(
            f"no CameraInfo clearly belongs to {scans}; give --intrinsics, or"
            f" --camera-info with one of: {survey.listed(survey.of_type('CameraInfo'))}"
        )
    color = None
    if options.color_topic is None:
        color = survey.registered_color_of(scans, info)
    elif options.color_topic != NO_TOPIC:
        color = survey.named(options.color_topic, *_IMAGES)
        if survey.frame(color) != survey.frame(scans):
            raise InputError(
                f"{color} is in the frame '{survey.frame(color)}' and {scans} in"
                f" '{survey.frame(scans)}': colour must be registered to depth"
            )
    return _with_camera(ScanTopics(scans, kind, moving, static, info, color), survey, options)


def _with_camera(inputs: ScanTopics, survey: "_TopicSurvey", options: ReadOptions) -> ScanTopics:
    """With the topics of a camera beside the sensor, and of a detector."""
    photo = detections = masks = None
    if options.photo_topic is None and not (inputs.color or survey.has_colour(inputs.scans)):
        photo = survey.only_photo()
    elif options.photo_topic not in (None, NO_TOPIC):
        photo = survey.named(options.photo_topic, *_IMAGES)
    if options.detections_topic is None:
        detections = survey.only_detections(inputs.scans)
    elif options.detections_topic != NO_TOPIC:
        detections = survey.named(options.detections_topic, "Detection2DArray")
    if options.masks_topic:
        masks = survey.named(options.masks_topic, *_IMAGES)
    infos = (survey.camera_info_of(topic) for topic in (detections, photo) if topic)
    photo_infos = tuple(dict.fromkeys(filter(None, infos)))
    return replace(inputs, photo=photo, detections=detections, masks=masks, photo_infos=photo_infos)


class _TopicSurvey:
    """Judges topics by their types, and by their first messages."""

    def __init__(self, bag: Bag) -> None:
        self.bag = bag
        self._first: dict[str, Any] = {}

    def first(self, topic: str) -> Any:
        """The topic's first readable message, or None."""
        if topic not in self._first:
            self._first[topic] = None
            for _, _, data in self.bag.records([topic]):
                with suppress(InputError):
                    self._first[topic] = self.bag.decode(topic, data)
                    break
        return self._first[topic]

    def frame(self, topic: str) -> str | None:
        return frame_of(self.first(topic)) if self.first(topic) else None

    def of_type(self, *types: str) -> list[str]:
        return sorted(t.name for t in self.bag.topics.values() if t.type in types and t.count)

    def images(self, encodings: Any) -> list[str]:
        readable = filter(self.first, self.of_type(*_IMAGES))
        return [name for name in readable if encoding_of(self.first(name)) in encodings]

    def listed(self, names: list[str]) -> str:
        topics = (self.bag.topics[name] for name in names)
        return ", ".join(f"{t.name} ({t.count} {t.type})" for t in topics) or "none"

    def named(self, wanted: str, *types: str) -> str:
        for name in self.of_type(*types):
            if name.lstrip("/") == wanted.lstrip("/"):
                return name
        raise InputError(
            f"it has no {' or '.join(types)} on {wanted};"
            f" these topics have: {self.listed(self.of_type(*types))}"
        )

    def has_colour(self, scans: str) -> bool:
        """Whether they are organised clouds that have."""
        cloud = self.first(scans)
        names = {field.name.lower() for field in getattr(cloud, "fields", ())}
        return bool(names & {"rgb", "rgba", "r", "red"}) and min(cloud.height, cloud.width) > 1

    def only_photo(self) -> str | None:
        """The best topic of the only colour camera that has a CameraInfo."""
        fitting = [it for it in self.images(COLOR_CHANNELS) if self.camera_info_of(it)]
        if len(set(map(self.frame, fitting))) > 1:
            raise InputError(f"several cameras fit; pick one with --photo: {self.listed(fitting)}")
        return self._best_image(fitting)

    def only_detections(self, scans: str) -> str | None:
        """Of several detectors, the one on the scans' own image."""
        fitting = self.of_type("Detection2DArray")
        fitting = [it for it in fitting if len(fitting) == 1 or self.frame(it) == self.frame(scans)]
        return fitting[0] if len(fitting) == 1 else None

    def only_input(self, *, has_tf: bool, but: str | None) -> str:
        depths = [
            it for it in self.images(DEPTH_TYPES) if it.lstrip("/") != (but or "").lstrip("/")
        ]
        fitting = self.of_type("PointCloud2") + depths
        if has_tf or not fitting:
            fitting += self.of_type("LaserScan")
        if len(fitting) > 1:
            raise InputError(f"several topics fit; pick one with --topic: {self.listed(fitting)}")
        if not fitting:
            raise InputError(
                "it has no PointCloud2, depth Image or LaserScan;"
                f" its topics are: {self.listed(sorted(self.bag.topics))}"
            )
        return fitting[0]

    def camera_info_of(self, image: str) -> str | None:
        """The nearest by name among those that are not another lens's; None in a tie."""
        frame = self.frame(image)
        ranked = sorted(
            (_kinship(name, image), self.frame(name) == frame, name)
            for name in filter(self.first, self.of_type("CameraInfo"))
            if self.frame(name) in (frame, "") or _namespace(name) == _namespace(image)
        )
        if not ranked:
            return None
        tied = [name for *rank, name in ranked if tuple(rank) == ranked[-1][:2]]
        return tied[0] if len({self._lens(name) for name in tied}) == 1 else None

    def registered_color_of(self, depth: str, info: str | None) -> str | None:
        """Colour from the same lens: in the same frame, with the same intrinsics."""
        registered = [
            name
            for name in self.images(COLOR_CHANNELS)
            if self.frame(name) == self.frame(depth)
            and self._lens(self.camera_info_of(name) or info) == self._lens(info)
            and (self.camera_info_of(name) or self.frame(name))
        ]
        return self._best_image(registered)

    def _best_image(self, topics: list[str]) -> str | None:
        return max(
            topics,
            key=lambda name: ("rect" in name, self.bag.topics[name].type == "Image"),
            default=None,
        )

    def _lens(self, info: str | None) -> Lens | None:
        with suppress(InputError):
            return Lens.of(self.first(info), rectified=True) if info and self.first(info) else None
        return None


def _nearest(trees: tuple[str, ...], name: str, scans: str) -> tuple[str, ...]:
    """Several robots may use the same frames' names, each on its own tf."""
    own = (f"{namespace}/{name}" for namespace in tf_namespaces(scans))
    return tuple(topic for topic in own if topic in trees)[:1] or trees


def _kinship(first: str, second: str) -> int:
    """How many leading parts two topic names share."""
    pairs = zip(first.split("/"), second.split("/"), strict=False)
    return len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))


def _namespace(topic: str) -> str:
    return topic.rpartition("/")[0]
