"""Teaching by looks: an object takes the label of the confirmed view that it is most like."""

import logging
import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cache

import numpy as np

from spatial_context.context.examples import Examples, TaughtView
from spatial_context.context.labels.class_names import denied_classes, is_class
from spatial_context.context.labels.vocabulary import Vocabulary
from spatial_context.context.layout.arrangement import Arrangement
from spatial_context.geometry import Bools, Floats, SceneObject

# Likeness is the cosine of two looks, less so much for each factor of e between their sizes.
SIZE_COST, TRUNCATED_SIZE_COST = 0.22, 0.08
_SIZE_WEIGHTS, _SIZE_SLACK = np.array([0.5, 1.0, 1.0]), 0.02  # Of width, length and height; m.
# The likeness at which a name is as likely as not: that of a class, and that of one thing.
OF_A_CLASS, OF_ONE_THING = 0.48, 0.62
SHARPNESS = 25.0  # Log odds for each unit of likeness.
# What is asked more of a box that the built-in knowledge is sure is of another kind, and what is
# asked less of one that size, place and neighbours are sure of.
RIVALRY, CONTEXT = 0.15, 0.1
_OWNED = re.compile(r"(my|our|your|his|her|their|\S+['’]s|\S+s['’])\s", re.IGNORECASE)

log = logging.getLogger(__name__)


class TaughtEmbeddings:
    """A name with an owner, as in "my red mug", is one thing's. Any other is a class's."""

    def __init__(self, examples: Examples, vocabulary: Vocabulary) -> None:
        by_model = defaultdict(list)
        for view in examples.views:
            by_model[view.embedding.model, len(view.embedding.features)].append(view)
        counts = dict(zip(examples.classes, np.bincount(examples.label + 1)[1:], strict=False))
        self._galleries = {key: _Gallery(it, counts, vocabulary) for key, it in by_model.items()}

    def revised(
        self,
        boxes: Arrangement,
        objects: Sequence[SceneObject],
        prior: Floats | None,
        beliefs: Floats,
    ) -> Floats:
        """(N, K + 1) probabilities, from those of the built-in knowledge and of taught boxes."""
        rows_of = defaultdict(list)
        for row, found in enumerate(objects):
            if found.embedding:
                rows_of[found.embedding.model, len(found.embedding.features)].append(row)
        if prior is None:
            prior = np.eye(beliefs.shape[1])[[-1] * len(beliefs)]
        beliefs = beliefs.copy()
        for model, rows in rows_of.items():
            if gallery := self._galleries.get(model):
                embedding = np.array(
                    [it.features for row in rows if (it := objects[row].embedding)]
                )
                likeness = gallery.likeness(embedding, boxes.rows[rows, 3:6], boxes.truncated[rows])
                beliefs[rows] = gallery.revised(likeness, prior[rows], beliefs[rows])
            elif self._galleries:
                _say_other_model(min(self._galleries)[0], model[0])
        return beliefs.clip(min=1e-12)


class _Gallery:
    """The confirmed views of one image model, under L labels."""

    def __init__(
        self, views: list[TaughtView], counts: dict[str, int], vocabulary: Vocabulary
    ) -> None:
        views = sorted(views, key=lambda view: view.label)
        names, self._starts, viewed = np.unique(
            [view.label for view in views], return_index=True, return_counts=True
        )
        labels: list[str] = names.tolist()
        self._features = np.array([view.embedding.features for view in views])
        self._sizes = _log_sizes(np.array([view.size for view in views]))
        self._truncated = np.array([view.truncated for view in views])
        unknown = len(vocabulary.classes)
        self._single = np.array([bool(_OWNED.match(label)) for label in labels])
        # (L, K + 1) the class that each label gives, those that it denies, and its rivals.
        self._gives, self._denies, self._rivals = np.zeros((3, len(labels), unknown + 1))
        for row, label in enumerate(labels):
            if is_class(label):
                self._gives[row, vocabulary.column(label)] = 1
                self._rivals[row, :unknown] = 1
                # A "coffee mug" is a mug, so that a sure `Mug` does not speak against it.
                for name in (label, re.split(r"[\s_-]|(?<=[a-z])(?=[A-Z])", label)[-1]):
                    if (kind := vocabulary.builtin_column(name)) is not None:
                        self._rivals[row, vocabulary.of_builtin[kind]] = 0
            elif denied := denied_classes(label):
                self._denies[
                    row, [it for it in map(vocabulary.column, denied) if it is not None]
                ] = 1
            else:
                self._denies[row, :unknown] = 1
        self._rivals *= 1 - self._gives
        self._viewed = (viewed / [counts[label] for label in labels]) @ self._gives

    def likeness(self, embedding: Floats, sizes: Floats, truncated: Bools) -> Floats:
        """(N, L) to the likest view of each label."""
        apart = np.linalg.norm(_log_sizes(sizes)[:, None] - self._sizes, axis=2)
        costs = np.where(truncated[:, None] | self._truncated, TRUNCATED_SIZE_COST, SIZE_COST)
        return np.maximum.reduceat(
            embedding @ self._features.T - costs * apart, self._starts, axis=1
        )

    def revised(self, likeness: Floats, prior: Floats, beliefs: Floats) -> Floats:
        # Where looks were taught, a like box is no longer enough for a name. It only helps.
        gained = (beliefs - prior).clip(min=0)
        taken_back = gained * self._viewed
        beliefs = beliefs - taken_back + taken_back.sum(axis=1, keepdims=True) * prior

        needed = np.where(self._single, OF_ONE_THING, OF_A_CLASS)
        needed = needed + RIVALRY * prior @ self._rivals.T - CONTEXT * gained @ self._gives.T
        # A denial is of that thing, and reaches no farther than one thing's name.
        needed = np.where(self._gives.any(axis=1), needed, OF_ONE_THING)
        odds = np.exp(SHARPNESS * (likeness - needed))
        odds *= ~self._single | (odds == odds.max(axis=0))
        # Of the labels that it is like enough, the likest wins, however much each asks.
        weights = odds / (1 + odds) * np.exp(SHARPNESS * likeness)
        shares = weights / (weights.sum(axis=1, keepdims=True) + 1e-300)
        taken = odds.max(axis=1, keepdims=True)
        shares *= taken / (1 + taken)

        beliefs = beliefs * (1 - shares @ (self._gives.sum(axis=1, keepdims=True) + self._denies))
        beliefs += shares @ self._gives
        beliefs[:, -1] += 1 - beliefs.sum(axis=1)
        return beliefs


def _log_sizes(sizes: Floats) -> Floats:
    ordered = np.column_stack([np.sort(sizes[:, :2]), sizes[:, 2]])
    return np.log(ordered + _SIZE_SLACK) * _SIZE_WEIGHTS


@cache
def _say_other_model(taught: str, now: str) -> None:
    log.warning(
        f"The bank's looks are from the image model {taught}, and this is {now}. They are kept;"
        " until a class is confirmed again, only its boxes name things."
    )
