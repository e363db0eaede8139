"""Remembered boxes as columns: what every way of labelling learns from."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace

import numpy as np

from spatial_context.context.arrangement import ELEVATION, HEIGHT, LENGTH, WIDTH, YAW, X, Y
from spatial_context.context.names import class_key
from spatial_context.geometry.arrays import Bools, Floats, Ints
from spatial_context.geometry.box import Box
from spatial_context.geometry.scene import DEFAULT_FRONT, Scene, SceneObject, Support

UNLABELLED = -1
# Tables over pairs of classes grow with the square of this.
MOST_CLASSES = 500
# What is known of the surface beneath an example.
TABLE, FLOOR, EITHER = range(3)
# How many others count as a box's context. It bounds the work on crowded surfaces.
MOST_PARTNERS = 20


@dataclass(frozen=True, eq=False)
class Examples:
    """N boxes, surface after surface. Those without a label still serve as context.

    Attributes:
        classes: The names that ``label`` indexes.
        scene_names: The names that ``scene`` indexes.
        layout: (N, 7), each in the frame of its surface.
        label: (N,) class, or `UNLABELLED`.
        weight: (N,) how much its vote counts; 1 until corrections say otherwise.
        scene: (N,) where it was seen.
        position: (N,) its index among that scene's objects.
        surface: (N,) rises from one surface to the next.
        ground: (N,) `TABLE`, `FLOOR` or `EITHER`.
        measured: (N,) a sensor found the box; nobody drew it.
        builtin: (N,) it was generated, not taught.
    """

    classes: tuple[str, ...]
    scene_names: tuple[str, ...]
    layout: Floats
    label: Ints
    weight: Floats
    scene: Ints
    position: Ints
    surface: Ints
    ground: Ints
    measured: Bools
    builtin: Bools

    def __len__(self) -> int:
        return len(self.label)

    def _columns(self) -> dict[str, Floats]:
        return {field.name: getattr(self, field.name) for field in fields(self)[2:]}

    def subset(self, kept: Bools) -> "Examples":
        """These rows, and the classes that are left."""
        rows = {name: column[kept] for name, column in self._columns().items()}
        used = set(np.unique(rows["label"]).tolist())
        names = [name if index in used else None for index, name in enumerate(self.classes)]
        return Examples(self.classes, self.scene_names, **rows).renamed(names)

    def renamed(self, names: Sequence[str | None]) -> "Examples":
        """Give each class a new name, or None to unlabel it. The first spelling wins."""
        spelling = {class_key(name): name for name in reversed(names) if name is not None}
        index = {key: place for place, key in enumerate(sorted(spelling))}
        new = [UNLABELLED if name is None else index[class_key(name)] for name in names]
        label = np.array([*new, UNLABELLED])[self.label]
        return replace(self, classes=tuple(spelling[key] for key in index), label=label)

    def joined(self, other: "Examples") -> "Examples":
        shifted = replace(
            other,
            label=np.where(other.label < 0, UNLABELLED, other.label + len(self.classes)),
            scene=other.scene + len(self.scene_names),
            surface=other.surface + self.surface.max(initial=0) + 1,
        )._columns()
        rows = {name: np.concatenate([own, shifted[name]]) for name, own in self._columns().items()}
        classes = self.classes + other.classes
        return Examples(classes, self.scene_names + other.scene_names, **rows).renamed(classes)

    def balanced(self) -> "Examples":
        """With weights that average 1 in each class."""
        group = self.label + 1
        mean = np.bincount(group, self.weight)[group] / np.bincount(group)[group]
        return replace(self, weight=self.weight / mean)

    def by_class(self) -> Ints:
        """The labelled rows, class after class."""
        order = np.argsort(self.label.astype(np.int16), kind="stable")
        return order[np.count_nonzero(self.label == UNLABELLED) :]

    def spans(self, most: int | None = None) -> tuple[Ints, Ints]:
        """For each row, where the rows of its surface start and end: the ``most`` around it."""
        bounds = np.append(np.flatnonzero(np.diff(self.surface, prepend=-1)), len(self))
        start, end = np.repeat(bounds[:-1], np.diff(bounds)), np.repeat(bounds[1:], np.diff(bounds))
        if most is None:
            return start, end
        start = np.maximum(start, np.minimum(np.arange(len(self)) - most // 2, end - most))
        return start, np.minimum(end, start + most)

    def pairs(self, rows: Ints) -> tuple[Ints, Ints]:
        """Each of these rows as trajector, with each labelled landmark on its surface."""
        start, end = (bound[rows] for bound in self.spans(MOST_PARTNERS + 1))
        counts = end - start
        trajectors = np.repeat(rows, counts)
        landmarks = np.arange(counts.sum()) + np.repeat(start - np.cumsum(counts) + counts, counts)
        kept = (landmarks != trajectors) & (self.label[landmarks] != UNLABELLED)
        return landmarks[kept], trajectors[kept]

    def scenes(self) -> list[Scene]:
        """Each surface as a scene of its own, at height 0 and with the default front."""
        names = [*self.classes, None]
        objects = [
            SceneObject(
                Box(
                    (row[X], row[Y], row[ELEVATION] + row[HEIGHT] / 2),
                    (row[LENGTH], row[WIDTH], row[HEIGHT]),
                    row[YAW],
                ),
                support=1,
                label=names[label],
                extra={"weight": weight},
            )
            for row, label, weight in zip(
                self.layout.tolist(), self.label.tolist(), self.weight.tolist(), strict=True
            )
        ]
        return [
            Scene(
                tuple(objects[start:end]),
                (Support(1, 0.0, DEFAULT_FRONT, floor=bool(self.ground[start] == FLOOR)),),
                self.scene_names[self.scene[start]],
            )
            for start, end in sorted(set(zip(*self.spans(), strict=True)))
        ]
