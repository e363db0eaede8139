"""Exemplars, the nodes of the online class graph, in a table that is quick to search."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from spatial_context.discovery.description.observations import Observations
from spatial_context.geometry import Bytes, Embedding, Floats, Ints
from spatial_context.geometry.algorithms.crops import KeptCrop
from spatial_context.geometry.embeddings import cosines
from spatial_context.kernels import kernel

NO_CATEGORY = 0
# How far the box of an object that has not moved may wander, as a share of its diagonal.
_SAME_PLACE = 0.2
# Between two that have looks: what shape counts, and how far unrelated looks set them apart.
SHAPE_BESIDE_EMBEDDING, UNRELATED_LOOKS = 0.6, 1.15
_CANDIDATES = 48  # The nearest in shape, whose looks are compared.


@dataclass(frozen=True, eq=False)
class BestView:
    """One view of an example, kept for its picture.

    Attributes:
        quality: Higher for a fuller view.
        view: (3,) where the sensor was, from the object's centre.
        size: (3,) of its box.
        points: (N, 3) float32, from the middle of its bottom.
        colors: (N, 3) uint8, or (0, 3).
        crop: Its photo; empty if no camera saw it.
    """

    quality: float
    view: Floats
    size: Floats
    points: Floats
    colors: Bytes
    crop: KeptCrop

    @classmethod
    def of(cls, seen: Observations, index: int) -> "BestView":
        return cls(
            seen.qualities[index],
            seen.views[index].copy(),
            seen.boxes[index, 3:6].copy(),
            seen.points[index].copy(),
            seen.colors[index].copy(),
            KeptCrop(seen.crops[index]),
        )

    def is_elsewhere(self, view: Floats) -> bool:
        """False for what may be this very object, lost and found again by a still sensor."""
        diagonal = math.hypot(*self.size.tolist())
        return math.dist(self.view.tolist(), view.tolist()) > _SAME_PLACE * diagonal


@dataclass(eq=False, slots=True)
class Exemplar:
    """One object over all its views, or several that look just the same.

    Attributes:
        objects: How many tracks have joined it.
        weight: How many distinct views it has had.
        repeated: It was seen as two objects, or from two clearly different views.
        pinned: A person has named or merged its category, so it stays there.
        last_scan: When it was last seen, counted over the memory's life.
        row: Its place in the table.
        looks: Their mean over its views, if an image model has seen it.
    """

    id: int
    best_view: BestView
    objects: int = 1
    sightings: int = 0
    weight: float = 0.0
    repeated: bool = False
    pinned: bool = False
    last_scan: int = 0
    row: int = 0
    embedding: Embedding | None = None


class Exemplars:
    """The examples, with their shapes and categories as arrays in the same order."""

    def __init__(self, features: int) -> None:
        self.rows: list[Exemplar] = []
        self.by_id: dict[int, Exemplar] = {}
        self._shapes = np.zeros((64, features), np.float32)
        self._categories = np.zeros(64, np.int64)

    def __len__(self) -> int:
        return len(self.rows)

    def __iter__(self) -> Iterator[Exemplar]:
        return iter(self.rows)

    @property
    def shapes(self) -> Floats:
        return self._shapes[: len(self.rows)]

    @property
    def categories(self) -> Ints:
        return self._categories[: len(self.rows)]

    def category(self, example: Exemplar) -> int:
        return int(self._categories[example.row])

    def members(self, category: int) -> list[Exemplar]:
        return [self.rows[row] for row in np.flatnonzero(self.categories == category)]

    def add(self, example: Exemplar, shape: Floats, category: int) -> None:
        example.row = len(self.rows)
        if example.row == len(self._shapes):
            self._shapes = np.concatenate([self._shapes, self._shapes])
            self._categories = np.concatenate([self._categories, self._categories])
        self._shapes[example.row], self._categories[example.row] = shape, category
        self.rows.append(example)
        self.by_id[example.id] = example

    def remove(self, example: Exemplar) -> None:
        last = self.rows.pop()
        if last is not example:
            self._shapes[example.row] = self._shapes[last.row]
            self._categories[example.row] = self._categories[last.row]
            last.row, self.rows[example.row] = example.row, last
        del self.by_id[example.id]

    def near(
        self, shape: Floats, radius: float, most: int, embedding: Embedding | None = None
    ) -> list[tuple[float, Exemplar]]:
        """Up to ``most`` examples within the radius, with their distances, nearest first."""
        if embedding is None:
            return self._near_in_shape(shape, radius, most)
        near = self._near_in_shape(shape, radius / SHAPE_BESIDE_EMBEDDING, _CANDIDATES)
        apart = np.array([distance for distance, _ in near])
        unlike = UNRELATED_LOOKS * np.sqrt(
            1 - cosines([embedding], [it.embedding for _, it in near])[0]
        )
        apart = np.where(np.isnan(unlike), apart, np.hypot(SHAPE_BESIDE_EMBEDDING * apart, unlike))
        nearest = np.argsort(apart, kind="stable")[:most].tolist()
        return [(float(apart[it]), near[it][1]) for it in nearest if apart[it] < radius]

    def features(self, rows: Ints) -> Floats:
        """Vectors that lie as far apart as `near` has it. All these rows have looks, or none."""
        if not (embedding := [it.features for row in rows if (it := self.rows[row].embedding)]):
            return self.shapes[rows]
        scaled = (
            SHAPE_BESIDE_EMBEDDING * self.shapes[rows],
            UNRELATED_LOOKS * 0.5**0.5 * np.array(embedding),
        )
        return np.hstack(scaled)

    def _near_in_shape(
        self, shape: Floats, radius: float, most: int
    ) -> list[tuple[float, Exemplar]]:
        found = np.full((most + 1, 2), radius)
        count = _nearest(self.shapes, shape, found)
        return [(distance, self.rows[int(row)]) for distance, row in found[:count].tolist()]


@kernel
def _nearest(shapes: Floats, shape: Floats, found: Floats) -> int:
    """Insert (distance, row) into ``found``, which starts full of the radius; its end is spare."""
    most, count = len(found) - 1, 0
    for row in range(len(shapes)):
        limit, square = found[most - 1, 0] ** 2, 0.0
        # Sizes come first, and rule out most rows.
        for feature in range(len(shape)):
            square += (shapes[row, feature] - shape[feature]) ** 2
            if square >= limit:
                break
        if square < limit:
            place = count
            while place and found[place - 1, 0] ** 2 > square:
                found[place, 0], found[place, 1] = found[place - 1, 0], found[place - 1, 1]
                place -= 1
            found[place, 0], found[place, 1] = math.sqrt(square), row
            count = min(count + 1, most)
    return count
