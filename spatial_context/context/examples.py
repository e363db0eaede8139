"""Remembered boxes as columns: what every way of labelling learns from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from spatial_context.context.labels.class_names import class_key, is_class
from spatial_context.context.layout.arrangement import Arrangement, concatenated, starts_of
from spatial_context.context.layout.neighbours import MOST_NEIGHBOURS
from spatial_context.context.layout.surfaces import arrangement_of
from spatial_context.geometry import Bools, Floats, Ints, Scene

UNLABELLED = -1


@dataclass(frozen=True, eq=False)
class Examples(Arrangement):
    """N remembered boxes. Those without a label still serve as context.

    Attributes:
        label: (N,) class, or `UNLABELLED`.
        weight: (N,) how much its vote counts; 1 until corrections say otherwise.
        builtin: (N,) it was generated, not taught.
        embedding: (N,) its `Embedding` when it was labelled, or None.
        classes: The labels that ``label`` indexes. `UNKNOWN` and denials may be among them.
        scene_names: The names that ``scene`` indexes.
        groups: Likewise, the desk or room that each scene says it shows.
    """

    label: Ints
    weight: Floats
    builtin: Bools
    embedding: np.ndarray
    classes: tuple[str, ...] = ()
    scene_names: tuple[str, ...] = ()
    groups: tuple[str | None, ...] = ()

    @classmethod
    def unlabelled(cls, boxes: Arrangement, **fields: Any) -> "Examples":
        return cls(
            **boxes.columns(),
            **fields,
            label=np.full(len(boxes), UNLABELLED),
            weight=np.ones(len(boxes)),
            builtin=np.zeros(len(boxes), bool),
            embedding=np.full(len(boxes), None),
        )

    def subset(self, kept: Bools) -> "Examples":
        """These rows, and the classes that are left."""
        subset = replace(self, **{name: column[kept] for name, column in self.columns().items()})
        used = set(np.unique(subset.label).tolist())
        names = [name if label in used else None for label, name in enumerate(self.classes)]
        return subset.renamed(names)

    def of_classes(self) -> "Examples":
        """Without the labels that only say what a box is not."""
        return self.renamed([name if is_class(name) else None for name in self.classes])

    def renamed(self, names: Sequence[str | None]) -> "Examples":
        """Give each class a new name, or None to unlabel it. The first spelling wins."""
        spelling = {class_key(name): name for name in reversed(names) if name is not None}
        index = {key: place for place, key in enumerate(sorted(spelling))}
        new = [UNLABELLED if name is None else index[class_key(name)] for name in names]
        label = np.array([*new, UNLABELLED])[self.label]
        return replace(self, classes=tuple(spelling[key] for key in index), label=label)

    def joined(self, other: "Examples") -> "Examples":
        shifted = np.where(other.label == UNLABELLED, UNLABELLED, other.label + len(self.classes))
        return replace(
            concatenated([self, replace(other, label=shifted)]),
            scene_names=self.scene_names + other.scene_names,
            groups=self.groups + other.groups,
        ).renamed(self.classes + other.classes)

    def balanced(self) -> "Examples":
        """With weights that average 1 in each class."""
        group = self.label + 1
        mean = np.bincount(group, self.weight)[group] / np.bincount(group)[group]
        return replace(self, weight=self.weight / mean)

    def spans(self, most: int | None = None) -> tuple[Ints, Ints]:
        """For each row, where the rows of its surface start and end: the ``most`` around it."""
        bounds = starts_of(self.surface)
        start, end = np.repeat(bounds[:-1], np.diff(bounds)), np.repeat(bounds[1:], np.diff(bounds))
        if most is None:
            return start, end
        start = np.maximum(start, np.minimum(np.arange(len(self)) - most // 2, end - most))
        return start, np.minimum(end, start + most)

    def pairs(self, rows: Ints) -> tuple[Ints, Ints]:
        """Each of these rows as trajector, with each labelled landmark on its surface."""
        start, end = (bound[rows] for bound in self.spans(MOST_NEIGHBOURS + 1))
        counts = end - start
        trajectors = np.repeat(rows, counts)
        landmarks = np.arange(counts.sum()) + np.repeat(start - np.cumsum(counts) + counts, counts)
        kept = (landmarks != trajectors) & (self.label[landmarks] != UNLABELLED)
        return landmarks[kept], trajectors[kept]


def no_examples() -> Examples:
    return Examples.unlabelled(arrangement_of(Scene()))
