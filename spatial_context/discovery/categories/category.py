"""What a person is shown of a category, and the view of an object that pictures it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from spatial_context.discovery.description.observations import Observations
from spatial_context.geometry import Bytes, Floats, Vector3
from spatial_context.geometry.algorithms.crops import KeptCrop
from spatial_context.geometry.rigid import rotation_about_z

# How far the box of an object that has not moved may wander, as a share of its diagonal.
_SAME_PLACE = 0.2


@dataclass(frozen=True, eq=False)
class BestView:
    """One object's row of `Observations`, kept for its picture.

    Attributes:
        view: (3,) its viewpoint.
        size: (3,) of its box.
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
            seen.viewpoints[index].copy(),
            seen.boxes[index, 3:6].copy(),
            seen.points[index].copy(),
            seen.colors[index].copy(),
            KeptCrop(seen.objects[index].crop),
        )

    def is_elsewhere(self, viewpoint: Floats) -> bool:
        """False for what may be this very object, lost and found again by a still sensor."""
        diagonal = math.hypot(*self.size.tolist())
        return math.dist(self.view.tolist(), viewpoint.tolist()) > _SAME_PLACE * diagonal

    def as_record(self) -> dict[str, Any]:
        return vars(self) | {"crop": np.frombuffer(self.crop.jpeg(), np.uint8)}

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> "BestView":
        arrays = {name: record[name] for name in ("view", "size", "points", "colors")}
        return cls(float(record["quality"]), **arrays, crop=KeptCrop(bytes(record["crop"])))


@dataclass(frozen=True, eq=False)
class Category:
    """A kind of object.

    Attributes:
        name: What a person has called it.
        examples: How many examples it has. Objects that look just the same count as one.
        sightings: How often those were seen, in all.
        size: The box of its best example.
        points: (N, 3) float32 samples of that example. The origin is the middle of its bottom,
            z is up, and the sensor looked along +y.
        colors: (N, 3) uint8 RGB, or (0, 3) if the scan had no colour.
        crop: The photo of that example as JPEG; empty if no camera saw it.
    """

    id: int
    name: str | None
    examples: int
    sightings: int
    size: Vector3
    points: Floats
    colors: Bytes
    crop: bytes = b""

    @classmethod
    def pictured(
        cls, category: int, name: str | None, examples: int, sightings: int, best_view: BestView
    ) -> "Category":
        x, y, _ = best_view.view
        turn = rotation_about_z(-math.pi / 2 - math.atan2(y, x))
        points = (best_view.points @ turn.T).astype(np.float32)
        length, width, height = best_view.size.tolist()
        size = (max(length, width), min(length, width), height)
        colors, crop = best_view.colors, best_view.crop.jpeg()
        return cls(category, name, examples, sightings, size, points, colors, crop)
