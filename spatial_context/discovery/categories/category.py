"""What a person is shown of a category."""

import math
from dataclasses import dataclass

import numpy as np

from spatial_context.discovery.categories.exemplars import BestView
from spatial_context.geometry import Bytes, Floats, Vector3
from spatial_context.geometry.rigid import rotation_about_z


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
