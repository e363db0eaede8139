"""What takes both the map and knowledge of classes: finding things, and teaching names."""

import io
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from spatial_context.context import Labeller
from spatial_context.context.labels.class_names import is_class
from spatial_context.context.queries import Questions
from spatial_context.context.queries.wording import coordinates, noun, sentence
from spatial_context.errors import InputError
from spatial_context.geometry import Box
from spatial_context.geometry.box import box_rows
from spatial_context.mapping import MapRecord, ObjectMap
from spatial_context.mapping.approach import ROBOT_RADIUS, approach_pose

if TYPE_CHECKING:
    from spatial_context.appearance.models.siglip import Siglip

NEAR = 1.0  # m between two boxes.
_LEAST_GUESS = 0.15  # The probability from which a thing without a name may be what is sought.
_LEAST_LOGIT, _LOGIT_SPAN = -7.0, 3.0  # Of a crop and words: at all, and below the best.
_ROOM = 30  # Things around the robot, among which a guess is placed.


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
        records = self.map.records()
        fits = self._condition(records, on, near)
        label, scored = self._matching(words, records)
        scored.sort(key=lambda it: (-round(it[1], 1), it[0].id not in self.map.in_view, -it[1]))
        found: list[Finding] = []
        for record, score in scored:
            if len(found) < count and fits(record.box, record.on, record.on_floor):
                found.append(self._seen(record, score))
        if not found and label:
            found = self._guesses(label, records, fits, count)[:count]
        pose = self.map.sensor_pose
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
            scene = self.map.room_around([record])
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

    def _condition(
        self, records: list[MapRecord], on: str, near: str
    ) -> Callable[[Box, int | None, bool], bool]:
        def meant(word: str) -> list[MapRecord]:
            number = _number(word)
            return self._of_class(word, records)[1] if number is None else [self.map.record(number)]

        floor = on.strip().casefold() == "floor"
        carriers = {it.id for it in meant(on)} if on and not floor else set()
        neighbours = box_rows([it.box for it in meant(near)] if near else [])
        places, turns = neighbours[:, 0] + 1j * neighbours[:, 1], np.exp(-1j * neighbours[:, 6])

        def fits(box: Box, carrier: int | None, on_floor: bool) -> bool:
            if on and not (on_floor if floor else carrier in carriers):
                return False
            if not near:
                return True
            offsets = (complex(*box.center[:2]) - places) * turns
            along = (abs(offsets.real) - neighbours[:, 3] / 2).clip(min=0)
            across = (abs(offsets.imag) - neighbours[:, 4] / 2).clip(min=0)
            gaps = np.hypot(along, across) - min(box.size[:2]) / 2
            return bool(((gaps < NEAR) & (offsets != 0)).any())

        return fits

    def _seen(self, record: MapRecord, score: float, guess: str = "") -> Finding:
        called = f"#{record.id} may be a {noun(guess)}" if guess else _called(record)
        carrier = self.map.carrier_of(record)
        where = f" on {_called(carrier)}" if carrier else " on the floor" * record.on_floor
        text = sentence(
            f"{called}{',' if guess else ' is'}{where} at {coordinates(record.box.center)}"
        )
        in_view = record.id in self.map.in_view
        return Finding(
            record.id, record.label, score, record.box, bool(guess), text, record.last_seen, in_view
        )

    def _guesses(
        self,
        label: str,
        records: list[MapRecord],
        fits: Callable[[Box, int | None, bool], bool],
        count: int,
    ) -> list[Finding]:
        """Things without a name that may be one; then the places where one usually is."""
        unnamed = [
            (score, record)
            for record in records
            for name, score in record.runners_up
            if name == label and score > _LEAST_GUESS and not is_class(record.label)
        ]
        unnamed = [it for it in unnamed if fits(it[1].box, it[1].on, it[1].on_floor)]
        unnamed.sort(key=lambda it: -it[0])
        guesses = [self._seen(record, score, label) for score, record in unnamed[: count // 2]]
        if not records or self.labeller.knowledge().vocabulary.meaning(label) is None:
            return guesses
        gone = [it for it in self.map.gone() if it.label == label]
        if gone:
            middle = max(gone, key=lambda it: it.last_seen).box.center
        else:
            middle = max(records, key=lambda it: it.last_seen).box.center
        here = complex(*middle[:2])
        room = sorted(records, key=lambda it: abs(complex(*it.box.center[:2]) - here))[:_ROOM]
        scene = self.map.scene_of(room)
        for place in self._questions.search(scene, label, 2 * count).places:
            box = Box(place.position, (place.radius, place.radius, 0.1))
            carrier = next((it.id for it in room if _carries(it.box, place.position)), None)
            emptied = any(
                np.linalg.norm(np.subtract(it.box.center, box.center)) < place.radius for it in gone
            )
            if fits(box, carrier, carrier is None) and not emptied:
                text = sentence(f"a {noun(label)} may be {place.text}")
                guesses.append(Finding(None, label, place.probability, box, True, text))
        return guesses

    def _described(
        self, words: str, records: list[MapRecord], model: "Siglip"
    ) -> list[tuple[MapRecord, float]]:
        from PIL import Image

        if not (pictured := [it for it in records if it.crop]):
            return []
        for record in pictured:
            pool = record.sightings
            if pool.caption is None or pool.captioner != model.signature:
                crop = np.asarray(Image.open(io.BytesIO(record.crop)).convert("RGB"))
                pool.caption, pool.captioner = model.of_pictures([crop])[0], model.signature
                self.map.keep([record])
        captions = np.array([it.sightings.caption for it in pictured])
        logits = model.logits(captions, model.of_names([words]))[:, 0]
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


def _carries(box: Box, place: tuple[float, float, float]) -> bool:
    offset = (complex(*place[:2]) - complex(*box.center[:2])) * np.exp(-1j * box.yaw)
    over = abs(offset.real) < box.size[0] / 2 and abs(offset.imag) < box.size[1] / 2
    return bool(over and box.center[2] < place[2] < box.top + 0.5)
