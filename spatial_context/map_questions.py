"""What takes both the map and knowledge of classes: finding things, and teaching names."""

import io
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING

import numpy as np

from spatial_context.context import Labeller
from spatial_context.context.labels.class_names import is_class
from spatial_context.context.queries import Questions
from spatial_context.context.queries.wording import coordinates, noun, sentence
from spatial_context.errors import InputError
from spatial_context.geometry import Box, Floats, Vector3
from spatial_context.geometry.box import beyond_sides, box_rows
from spatial_context.mapping import MapRecord, ObjectMap
from spatial_context.mapping.approach import ROBOT_RADIUS, approach_pose
from spatial_context.mapping.records.naming import scene_to_label
from spatial_context.mapping.submap import nearest_first

if TYPE_CHECKING:
    from spatial_context.appearance.models.siglip import Siglip

_NEAR = 1.0  # m between two boxes.
_LEAST_GUESS = 0.15  # The probability from which a thing without a name may be what is sought.
_LEAST_LOGIT, _LOGIT_SPAN = -7.0, 3.0  # A crop fits words above this, and this near the best.
_ROOM = 30  # Things around the robot, among which a guess is placed.

# Whether a box, on this carrier or on the floor, is where the question says.
_Condition = Callable[[Box, int | None, bool], bool]


@dataclass(frozen=True)
class Finding:
    """A thing in the map, or a ``guess`` at where one may be.

    Attributes:
        id: None for a guess at a place where the map has nothing.
        score: The probability that it is what was asked for.
        approach: x, y and heading on free floor, facing it. None if no such floor was seen.
    """

    id: int | None
    label: str
    score: float
    box: Box
    guess: bool
    text: str
    last_seen: float | None = None
    in_view: bool = False
    approach: tuple[float, float, float] | None = None


class MapQuestions:
    """Answers are in the frame of the map's current submap."""

    def __init__(self, object_map: ObjectMap, labeller: Labeller | None = None) -> None:
        self.map, self.labeller = object_map, labeller or Labeller()
        self.robot_radius = ROBOT_RADIUS
        self._questions = Questions(self.labeller)

    def find(self, words: str, *, on: str = "", near: str = "", count: int = 5) -> list[Finding]:
        """The best ``count``: things that were seen or, only if there are none, guesses.

        Args:
            words: A class, a synonym or an id; anything, if the image-text model is installed.
            on, near: A class or an id. ``on`` may also be "floor".

        Raises:
            InputError: A word is not known. The text has the nearest that are.
        """
        if count < 1:
            raise InputError(f"the number of answers must be at least 1, not {count}")
        records, in_view = self.map.records(), self.map.state.in_view
        fits = self._condition(records, on, near)
        label, scored = self._matching(words, records)
        # Among things with much the same score, those in view come first.
        scored.sort(key=lambda it: (-round(it[1], 1), it[0].id not in in_view, -it[1]))
        fitting = ((it, score) for it, score in scored if fits(it.box, it.on, it.on_floor))
        found = [self._seen(*it) for it in islice(fitting, min(count, len(scored)))]
        if not found and label:
            found = self._unnamed_things(label, records, fits)[: count // 2]
            found = [*found, *self._usual_places(label, records, fits, count)][:count]
        pose = self.map.state.sensor_pose
        robot = None if pose is None else pose[:3, 3]
        return [
            replace(it, approach=approach_pose(self.map.submap, it.box, robot, self.robot_radius))
            for it in found
        ]

    def correct(self, id_: int, label: str) -> MapRecord:
        """Name a thing, and teach the labeller's bank that name in the thing's surroundings."""
        if not is_class(label):
            raise InputError(f"{label!r} is no name; to drop a thing, forget it")
        record = self.map.record(id_)
        label = self.labeller.knowledge().vocabulary.meaning(label) or label
        if self.labeller.bank is not None:
            state = self.map.state
            scene = scene_to_label(state, state.submaps[record.submap].with_neighbours([record]))
            taught = replace(scene.objects[0], label=label.strip(), score=None, confirmed=True)
            others = (replace(it, confirmed=False) for it in scene.objects[1:])
            name = f"map-{self.map.identity[:8]}-{record.id}"
            scene = replace(scene, objects=(taught, *others), name=name)
            self.labeller.bank.correct([scene], replacing=True)
        return self.map.name(record.id, label)

    def _matching(
        self, words: str, records: list[MapRecord]
    ) -> tuple[str | None, list[tuple[MapRecord, float]]]:
        """The class that guesses would be for, and the things that the words stand for."""
        if (number := _number(words)) is not None:
            record = self.map.record(number)
            if record.submap != self.map.submap.id:
                raise InputError(f"#{number} is in submap {record.submap}, which is kept apart")
            if record.gone and not is_class(record.label):
                return None, []
            return record.label, [] if record.gone else [(record, 1.0)]
        try:
            label, named = self._of_class(words, records)
        except InputError:
            if not (words.strip() and self._siglip):
                raise
            return None, self._described(words, records, self._siglip)
        return label, [(it, it.score) for it in named]

    def _of_class(self, word: str, records: list[MapRecord]) -> tuple[str, list[MapRecord]]:
        vocabulary, labels = self.labeller.knowledge().vocabulary, {it.label for it in records}
        label = vocabulary.known(word, [it for it in labels if is_class(it)])
        same = {it for it in labels if vocabulary.key(it) == vocabulary.key(label)}
        return label, [it for it in records if it.label in same]

    def _condition(self, records: list[MapRecord], on: str, near: str) -> _Condition:
        def meant(word: str) -> list[MapRecord]:
            number = _number(word)
            return self._of_class(word, records)[1] if number is None else [self.map.record(number)]

        floor = on.strip().casefold() == "floor"
        carriers = {it.id for it in meant(on)} if on and not floor else set()
        neighbours = box_rows([it.box for it in meant(near)] if near else [])

        def fits(box: Box, carrier: int | None, on_floor: bool) -> bool:
            if on and not (on_floor if floor else carrier in carriers):
                return False
            return not near or _is_near(box, neighbours)

        return fits

    def _seen(self, record: MapRecord, score: float, guess: str = "") -> Finding:
        """``guess`` is the class that a thing without a name may be."""
        claim = f"#{record.id} may be a {noun(guess)}," if guess else f"{_called(record)} is"
        if carrier := self.map.state.resolve(record.on or 0):
            claim += f" on {_called(carrier)}"
        elif record.on_floor:
            claim += " on the floor"
        text = sentence(f"{claim} at {coordinates(record.box.center)}")
        in_view = record.id in self.map.state.in_view
        return Finding(
            record.id, record.label, score, record.box, bool(guess), text, record.last_seen, in_view
        )

    def _unnamed_things(
        self, label: str, records: list[MapRecord], fits: _Condition
    ) -> list[Finding]:
        """Those that may be of the class, the likeliest first."""
        guesses = [
            self._seen(it, score, label)
            for it in records
            for name, score in it.runners_up
            if name == label and score > _LEAST_GUESS and not is_class(it.label)
            if fits(it.box, it.on, it.on_floor)
        ]
        return sorted(guesses, key=lambda it: -it.score)

    def _usual_places(
        self, label: str, records: list[MapRecord], fits: _Condition, count: int
    ) -> Iterator[Finding]:
        """Near where one was last, or else the robot was; but not at a place that one has left."""
        if not records or self.labeller.knowledge().vocabulary.meaning(label) is None:
            return
        gone = [it for it in self.map.gone() if it.label == label]
        latest = max(gone or records, key=lambda it: it.last_seen)
        room = nearest_first(records, latest.box.center)[:_ROOM]
        for place in self._questions.search(self.map.submap.scene(room), label, 2 * count).places:
            box = Box(place.position, (place.radius, place.radius, 0.1))
            carrier = _carrier_at(place.position, room)
            emptied = any(math.dist(it.box.center, box.center) < place.radius for it in gone)
            if fits(box, carrier, carrier is None) and not emptied:
                text = sentence(f"a {noun(label)} may be {place.text}")
                yield Finding(None, label, place.probability, box, True, text)

    def _described(
        self, words: str, records: list[MapRecord], model: "Siglip"
    ) -> list[tuple[MapRecord, float]]:
        """The things whose crops fit free words, with their scores."""
        from PIL import Image

        if not (pictured := [it for it in records if it.crop]):
            return []
        for record in pictured:
            views = record.views
            if views.crop_features is None or views.crop_model != model.signature:
                crop = np.asarray(Image.open(io.BytesIO(record.crop)).convert("RGB"))
                views.crop_features = model.of_pictures([crop])[0]
                views.crop_model = model.signature
                self.map.keep_crop_features(record)
        features = np.array([it.views.crop_features for it in pictured])
        logits = model.logits(features, model.of_names([words]))[:, 0]
        least = max(_LEAST_LOGIT, logits.max() - _LOGIT_SPAN)
        # SigLIP's odds are against all captions on the web; here the least that counts is even.
        scores = 1 / (1 + np.exp(_LEAST_LOGIT - logits))
        return [(pictured[i], float(scores[i])) for i in np.flatnonzero(logits > least)]

    @cached_property
    def _siglip(self) -> "Siglip | None":
        """Only if it is on this machine already: a misspelt class must not start a download."""
        from spatial_context.appearance.models.checkpoints import SIGLIP, is_installed

        if not is_installed(SIGLIP):
            return None
        from spatial_context.appearance.models.siglip import Siglip

        return Siglip()


def _number(words: str) -> int | None:
    digits = words.strip().removeprefix("#")
    return int(digits) if digits.isdecimal() and len(digits) < 19 else None


def _called(record: MapRecord) -> str:
    return f"{noun(record.label) if is_class(record.label) else 'object'} #{record.id}"


def _is_near(box: Box, rows: Floats) -> bool:
    """Whether a box is near any other among the `box_rows`."""
    others = rows[(rows[:, :2] != box.center[:2]).any(axis=1)]
    along, across = beyond_sides(np.array([box.center]), others)
    gaps = np.hypot(along.clip(min=0), across.clip(min=0)) - min(box.size[:2]) / 2
    return bool((gaps < _NEAR).any())


def _carrier_at(place: Vector3, records: list[MapRecord]) -> int | None:
    """The id of the first thing that a place is on, or not far above."""
    (outside,) = np.maximum(*beyond_sides(np.array([place]), box_rows([it.box for it in records])))
    for record, distance in zip(records, outside, strict=True):
        if distance < 0 and record.box.center[2] < place[2] < record.box.top + 0.5:
            return record.id
    return None
