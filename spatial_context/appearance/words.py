"""Classes by words: an image-text model scores the user's names on each object's best crop."""

import re
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from spatial_context.appearance.models.checkpoints import SIGLIP
from spatial_context.appearance.models.siglip import Siglip
from spatial_context.common.declarations import Parameters, parameter
from spatial_context.errors import InputError
from spatial_context.geometry import UNKNOWN, Scene, SceneObject
from spatial_context.geometry.embeddings import overlaid

MOST_NAMES = 500
NONE_OF_THEM = -6.0  # The logit that a name must beat.
# A vague crop suits any name, so a name must also beat these, by this logit.
VAGUE, MARGIN = ("blurry object", "blurry room", "wall", "shadow"), 1.5
BETTER = 1.5  # A crop is scored anew if it has this many times the pixels of the last one.
TRUNCATED_WORTH = 0.3  # Of the pixels of a crop that the edge of the view cuts.
VIDEO_GAP = 1_000_000_000  # ns. Scans that are closer are video, and each has time for one crop.
LASTING = 3  # In video, an object must be seen in so many scans before it is scored.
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
class _ScoredObject:
    """One object of the stream, with the quality and scores of the crop that was last scored."""

    times_seen: int = 0
    last_scan: int = 0
    quality: float = 0.0
    scores: dict[str, float] = field(default_factory=dict)


class WordScorer:
    """Follows one stream of scenes, whose objects have lasting ids and crops.

    Without names it loads no model, and leaves scenes as they are.
    """

    def __init__(self, parameters: WordParameters) -> None:
        self.names = parameters.names
        if self.names:
            self._model = Siglip(parameters.words_model)
            self._captions = self._model.of_names([*self.names, *VAGUE])
        self._objects: dict[int, _ScoredObject] = {}
        self._scan = 0
        self._stamp: int | None = None

    def observe(self, scene: Scene) -> Scene:
        """The same scene, with the names' probabilities in each object's evidence.

        They are in quotes there, so that "cereal box" is not taken for a synonym of `Box`.
        """
        if not self.names:
            return scene
        self._scan += 1
        last, self._stamp = self._stamp, scene.stamp
        video = last is not None and scene.stamp is not None and 0 < scene.stamp - last < VIDEO_GAP
        self._objects = {
            id_: it for id_, it in self._objects.items() if self._scan - it.last_scan < _PATIENCE
        }
        due = []
        for found in scene.objects:
            known = self._objects.setdefault(found.id or 0, _ScoredObject())
            known.times_seen, known.last_scan = known.times_seen + 1, self._scan
            has_lasted = known.times_seen >= LASTING or not video
            if has_lasted and _quality(found) > BETTER * known.quality:
                due.append((known, found))
        # Those that were never scored come first, and of them the longest seen.
        due.sort(key=lambda pair: (pair[0].quality > 0, -pair[0].times_seen))
        for known, found in due[:1] if video else due:
            known.quality, known.scores = _quality(found), self._scores(found)
        objects = (
            replace(found, evidence=overlaid(self._objects[found.id or 0].scores, found.evidence))
            for found in scene.objects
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
        self._objects = {id_: _ScoredObject(*fields) for id_, *fields in objects}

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
