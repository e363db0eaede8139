"""Teaching by appearance: an object takes the label of the confirmed view that it is most like."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache

import numpy as np

from spatial_context.context.examples import UNLABELLED, Examples
from spatial_context.context.labels.class_names import is_class
from spatial_context.context.labels.evidence import Evidence
from spatial_context.context.labels.vocabulary import Vocabulary
from spatial_context.context.layout.arrangement import Arrangement, starts_of
from spatial_context.geometry import Embedding, Floats, SceneObject

# Likeness is the cosine of two embeddings, minus this cost times the distance in log size.
SIZE_COST, TRUNCATED_SIZE_COST = 0.22, 0.08
_SIZE_WEIGHTS, _SIZE_SLACK = np.array([0.5, 1.0, 1.0]), 0.02  # Of width, length and height; m.
# The likeness at which a name is as likely as not: that of a class, and that of one thing.
OF_A_CLASS, OF_ONE_THING = 0.48, 0.62
SHARPNESS = 25.0  # Log odds for each unit of likeness.
# A box needs this much more likeness if the built-in knowledge is sure that it is of a rival class,
# and this much less if its size, place and neighbours are sure of the taught one.
RIVALRY, CONTEXT = 0.15, 0.1
# A name with an owner, as in "my red mug", is one thing's. Any other is a class's.
_OWNED = re.compile(r"(my|our|your|his|her|their|\S+['’]s|\S+s['’])\s", re.IGNORECASE)
_WORD_BREAK = re.compile(r"[\s_-]|(?<=[a-z])(?=[A-Z])")

log = logging.getLogger(__name__)


class TaughtEmbeddings:
    """A gallery for each image model, since only the embeddings of one model compare."""

    def __init__(self, examples: Examples, vocabulary: Vocabulary) -> None:
        embeddings = examples.embedding.copy()
        embeddings[examples.label == UNLABELLED] = None
        self._galleries = {
            model: _Gallery(examples, features, vocabulary)
            for model, features in _by_model(embeddings).items()
        }

    def revised(
        self,
        boxes: Arrangement,
        objects: Sequence[SceneObject],
        evidence: Evidence,
        prior: Floats,
        beliefs: Floats,
    ) -> Floats:
        """(N, K + 1) probabilities, from the built-in ``prior`` and the taught boxes' beliefs."""
        if not self._galleries:
            return beliefs
        beliefs = beliefs.copy()
        for model, features in _by_model(found.embedding for found in objects).items():
            if gallery := self._galleries.get(model):
                rows, likeness = list(features), gallery.likeness(boxes, features)
                beliefs[rows] = gallery.revised(likeness, prior[rows], beliefs[rows])
            else:
                _warn_of_other_model(min(self._galleries)[0], model[0])
        return evidence.normalised(beliefs.clip(min=1e-12))


class _Gallery:
    """The confirmed views of one image model, under L labels. ``features`` are given by row."""

    def __init__(
        self, examples: Examples, features: dict[int, Floats], vocabulary: Vocabulary
    ) -> None:
        rows = sorted(features, key=lambda row: examples.classes[examples.label[row]])
        starts = starts_of(examples.label[rows])
        self._starts, views = starts[:-1], np.diff(starts)
        labels = examples.label[rows][self._starts]
        self._features = np.array([features[row] for row in rows])
        self._sizes, self._truncated = _log_sizes(examples.rows[rows]), examples.truncated[rows]
        names = [examples.classes[label] for label in labels]
        self._of_one_thing = np.array([bool(_OWNED.match(name)) for name in names])

        # (L, K + 1) the class that each label gives, those that it denies, and its rivals.
        self._gives, self._denies, self._rivals = np.zeros((3, len(names), vocabulary.unknown + 1))
        for row, name in enumerate(names):
            if is_class(name):
                self._gives[row, vocabulary.column(name)] = 1
                self._rivals[row, :-1] = 1 - self._gives[row, :-1]
                # A "coffee mug" is a mug, so that a sure `Mug` does not speak against it.
                for word in (name, _WORD_BREAK.split(name)[-1]):
                    self._rivals[row, vocabulary.kind(word)] = 0
            else:
                self._denies[row, vocabulary.denied(name)] = 1
        # (K + 1,) the share of each class's examples that have a view here.
        self._viewed = (views / np.bincount(examples.label + 1)[labels + 1]) @ self._gives

    def likeness(self, boxes: Arrangement, features: dict[int, Floats]) -> Floats:
        """(R, L) of these rows to the most similar view of each label."""
        rows = list(features)
        cosines = np.array([*features.values()]) @ self._features.T
        apart = np.linalg.norm(_log_sizes(boxes.rows[rows])[:, None] - self._sizes, axis=2)
        truncated = boxes.truncated[rows, None] | self._truncated
        costs = np.where(truncated, TRUNCATED_SIZE_COST, SIZE_COST)
        return np.maximum.reduceat(cosines - costs * apart, self._starts, axis=1)

    def revised(self, likeness: Floats, prior: Floats, beliefs: Floats) -> Floats:
        # Where appearance was taught, a like box is no longer enough for a name. It only helps.
        gained = (beliefs - prior).clip(min=0)
        taken_back = gained * self._viewed
        beliefs = beliefs - taken_back + taken_back.sum(axis=1, keepdims=True) * prior

        needed = np.where(self._of_one_thing, OF_ONE_THING, OF_A_CLASS)
        needed = needed + RIVALRY * prior @ self._rivals.T - CONTEXT * gained @ self._gives.T
        # A denial is of that thing, and reaches no farther than one thing's name.
        needed = np.where(self._gives.any(axis=1), needed, OF_ONE_THING)
        odds = np.exp(SHARPNESS * (likeness - needed))
        odds *= ~self._of_one_thing | (odds == odds.max(axis=0))  # One thing is only one box.
        # Of the labels that it is like enough, the most similar wins, however much each needs.
        weights = odds / (1 + odds) * np.exp(SHARPNESS * likeness)
        shares = weights / (weights.sum(axis=1, keepdims=True) + 1e-300)
        best = odds.max(axis=1, keepdims=True)
        shares *= best / (1 + best)

        beliefs = beliefs * (1 - shares @ (self._gives.sum(axis=1, keepdims=True) + self._denies))
        beliefs += shares @ self._gives
        beliefs[:, -1] += 1 - beliefs.sum(axis=1)
        return beliefs


def _by_model(embeddings: Iterable[Embedding | None]) -> dict[tuple[str, int], dict[int, Floats]]:
    """For each image model and length of features, the features of each row that has such."""
    models: dict[tuple[str, int], dict[int, Floats]] = defaultdict(dict)
    for row, embedding in enumerate(embeddings):
        if embedding:
            models[embedding.model, len(embedding.features)][row] = embedding.features
    return models


def _log_sizes(rows: Floats) -> Floats:
    ordered = np.column_stack([np.sort(rows[:, 3:5]), rows[:, 5]])
    return np.log(ordered + _SIZE_SLACK) * _SIZE_WEIGHTS


@cache  # So that it is said once.
def _warn_of_other_model(taught: str, now: str) -> None:
    log.warning(
        f"The bank's embeddings are from the image model {taught}, and this is {now}. They are"
        " kept; until a class is confirmed again, only its boxes name things."
    )
