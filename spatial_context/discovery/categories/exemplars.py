"""Examples, the nodes of the online class graph, and the search for the nearest ones."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from spatial_context.common.kernels import kernel
from spatial_context.discovery.categories.category import BestView
from spatial_context.discovery.description.descriptors import SHAPE_FEATURES
from spatial_context.geometry import Embedding, Floats
from spatial_context.geometry.embeddings import cosines

NO_CATEGORY = 0
# Between two that have embeddings: what shape counts, and how far apart orthogonal ones are.
_SHAPE_WEIGHT, _EMBEDDING_WEIGHT = 0.6, 1.15
# Only so many of the nearest in shape have their embeddings compared.
_CANDIDATES = 48
_SCALARS = {
    "id": int,
    "category": int,
    "objects": int,
    "sightings": int,
    "weight": float,
    "repeated": bool,
    "pinned": bool,
    "last_scan": int,
}


@dataclass(eq=False, slots=True)
class Exemplar:
    """One object over all its views, or several that look just the same.

    Attributes:
        shape: Its mean descriptor. This is a view of its ``row`` in the table: change it in place.
        embedding: The mean over its views, if an image model has seen it.
        objects: How many tracks have joined it.
        weight: How many distinct views it has had.
        repeated: It was seen as two objects, or from two clearly different views.
        pinned: A person has named or merged its category, so it stays there.
        last_scan: When it was last seen, counted over the memory's life.
    """

    id: int
    shape: Floats
    best_view: BestView
    embedding: Embedding | None = None
    category: int = NO_CATEGORY
    objects: int = 1
    sightings: int = 0
    weight: float = 0.0
    repeated: bool = False
    pinned: bool = False
    last_scan: int = 0
    row: int = 0

    def as_record(self) -> dict[str, Any]:
        """An exact copy as plain values and arrays, for the memory file and for snapshots."""
        record = {name: getattr(self, name) for name in _SCALARS} | self.best_view.as_record()
        record["shape"] = self.shape.copy()
        record["embedding"] = self.embedding and vars(self.embedding)
        return record

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> "Exemplar":
        return cls(
            shape=record["shape"],
            best_view=BestView.from_record(record),
            embedding=record["embedding"] and Embedding(**record["embedding"]),
            **{name: kind(record[name]) for name, kind in _SCALARS.items()},
        )


Neighbours = list[tuple[float, Exemplar]]


class Exemplars:
    """The examples, with their shapes in one table that is quick to search."""

    def __init__(self) -> None:
        self.rows: list[Exemplar] = []
        self.by_id: dict[int, Exemplar] = {}
        self._shapes = np.zeros((64, SHAPE_FEATURES), np.float32)

    def __len__(self) -> int:
        return len(self.rows)

    def __iter__(self) -> Iterator[Exemplar]:
        return iter(self.rows)

    @property
    def shapes(self) -> Floats:
        return self._shapes[: len(self.rows)]

    def add(self, example: Exemplar) -> None:
        if len(self.rows) == len(self._shapes):
            self._shapes = np.concatenate([self._shapes, self._shapes])
            for other in self.rows:
                other.shape = self._shapes[other.row]
        self.rows.append(example)
        self.by_id[example.id] = example
        self._place(example, len(self.rows) - 1)

    def remove(self, example: Exemplar) -> None:
        self._place(self.rows[-1], example.row)
        del self.rows[-1], self.by_id[example.id]

    def near(
        self, shape: Floats, radius: float, most: int, embedding: Embedding | None = None
    ) -> Neighbours:
        """Up to ``most`` examples within the radius, with their distances, nearest first."""
        if embedding is None:
            found = np.full((most + 1, 2), radius)
            count = _nearest(self.shapes, shape, found)
            return [(distance, self.rows[int(row)]) for distance, row in found[:count].tolist()]
        near = self.near(shape, radius / _SHAPE_WEIGHT, _CANDIDATES)
        apart = np.array([distance for distance, _ in near])
        likeness = cosines([embedding], [example.embedding for _, example in near])[0]
        unlike = _EMBEDDING_WEIGHT * np.sqrt(1 - likeness)
        apart = np.where(np.isnan(unlike), apart, np.hypot(_SHAPE_WEIGHT * apart, unlike))
        nearest = np.argsort(apart, kind="stable")[:most].tolist()
        return [(float(apart[it]), near[it][1]) for it in nearest if apart[it] < radius]

    def features(self, examples: Sequence[Exemplar]) -> Floats:
        """Vectors that lie as far apart as `near` has it. All must have embeddings, or none."""
        shapes = self._shapes[[example.row for example in examples]]
        embeddings = np.array([it.embedding.features for it in examples if it.embedding])
        if not len(embeddings):
            return shapes
        return np.hstack([_SHAPE_WEIGHT * shapes, _EMBEDDING_WEIGHT * 0.5**0.5 * embeddings])

    def _place(self, example: Exemplar, row: int) -> None:
        self.rows[row], self._shapes[row] = example, example.shape
        example.row, example.shape = row, self._shapes[row]


@kernel
def _nearest(shapes: Floats, shape: Floats, found: Floats) -> int:
    """Keep the nearest in ``found`` as sorted rows of distance and index, and give their number.

    ``found`` starts full of the radius, and has one spare row for what is pushed out.
    """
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
