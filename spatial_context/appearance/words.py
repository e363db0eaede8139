"""Classes by words: an image-text model scores the user's names on each object's best crop."""

import re
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from spatial_context.appearance.models.checkpoints import SIGLIP
from spatial_context.errors import InputError
from spatial_context.geometry import UNKNOWN, Scene, SceneObject
from spatial_context.geometry.embeddings import overlaid
from spatial_context.parameters import Parameters, parameter

MOST_NAMES = 500
NONE_OF_THEM = -6.0  # The logit that a name must beat.
# A vague crop suits any name, so a name must also beat these, by this logit.
VAGUE, MARGIN = ("blurry object", "blurry room", "wall", "shadow"), 1.5
BETTER = 1.5  # A crop is scored anew if it has this many times the pixels of the last one.
TRUNCATED_WORTH = 0.3  # Of the pixels of a crop that the edge of the view cuts.
# In video, an object must last this many scans, and each scan has time for one crop.
LASTING, VIDEO_GAP = 3, 1_000_000_000
_PATIENCE = 300  # Scans for which an object that is out of view keeps its scores.
_LEAST_SCORE = 0.01


@dataclass(frozen=True, kw_only=True)
class WordParameters(Parameters):
    classes: str = parameter("", "Class names of your own, with commas between them.", live=False)
    words_model: str = parameter(
        SIGLIP, "The SigLIP model that scores them: its folder, or its name on the hub.", live=False
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if len(self.names) > MOST_NAMES:
            raise InputError(f"classes has {len(self.names)} names, and the most is {MOST_NAMES}")

    @property
    def names(self) -> list[str]:
        names = dict.fromkeys(map(str.strip, re.split("[,\n]", self.classes)))
        return [name for name in names if name.casefold() not in ("", UNKNOWN)]


@dataclass
class _Scored:
    sightings: int
    last_scan: int
    quality: float
    scores: dict[str, float]


class WordScorer:
    """Follows one stream of scenes, whose objects have lasting ids and crops."""

    def __init__(self, parameters: WordParameters) -> None:
        from spatial_context.appearance.models.siglip import Siglip

        self.names = parameters.names
        self._model = Siglip(parameters.words_model)
        self._captions = self._model.of_names([*self.names, *VAGUE])
        self._objects: dict[int, _Scored] = {}
        self._scan = 0
        self._stamp: int | None = None

    def observe(self, scene: Scene) -> Scene:
        """The same scene, with the names' probabilities in each object's evidence.

        They are in quotes there, so that "cereal box" is not taken for a synonym of `Box`.
        """
        self._scan += 1
        last, self._stamp = self._stamp, scene.stamp
        video = last is not None and scene.stamp is not None and 0 < scene.stamp - last < VIDEO_GAP
        self._objects = {
            id_: it for id_, it in self._objects.items() if self._scan - it.last_scan < _PATIENCE
        }
        known = [self._sighted(found) for found in scene.objects]
        due = [
            (it, found)
            for it, found in zip(known, scene.objects, strict=True)
            if _quality(found) > BETTER * it.quality and it.sightings >= (LASTING if video else 1)
        ]
        due.sort(key=lambda pair: (pair[0].quality > 0, -pair[0].sightings))
        for it, found in due[: 1 if video else None]:
            it.quality, it.scores = _quality(found), self._scores(found)
        objects = (
            replace(found, evidence=overlaid(it.scores, found.evidence))
            for it, found in zip(known, scene.objects, strict=True)
        )
        return replace(scene, objects=tuple(objects))

    def reset(self) -> None:
        self._objects, self._scan, self._stamp = {}, 0, None

    def snapshot(self) -> list[Any]:
        """The state of the stream as plain data, for `restore` to go on from."""
        objects = [[id_, *vars(it).values()] for id_, it in self._objects.items()]
        return [self._scan, self._stamp, objects]

    def restore(self, snapshot: list[Any]) -> None:
        self._scan, self._stamp, objects = snapshot
        self._objects = {id_: _Scored(*fields) for id_, *fields in objects}

    def _sighted(self, found: SceneObject) -> _Scored:
        known = self._objects.setdefault(found.id or 0, _Scored(0, 0, 0.0, {}))
        known.sightings, known.last_scan = known.sightings + 1, self._scan
        return known

    def _scores(self, found: SceneObject) -> dict[str, float]:
        assert found.crop is not None
        logits = self._model.logits(self._model.of_pictures([found.crop]), self._captions)[0]
        named, vague = np.split(logits.astype(float), [len(self.names)])
        odds = np.exp(named - max(NONE_OF_THEM, vague.max() + MARGIN))
        shares = zip(self.names, (odds / (1 + odds.sum())).tolist(), strict=True)
        return {f'"{name}"': share for name, share in shares if share >= _LEAST_SCORE}


def _quality(found: SceneObject) -> float:
    if found.crop is None:
        return 0.0
    return found.crop.size / 3 * (TRUNCATED_WORTH if found.truncated else 1.0)
