"""The published method as a stage: objects scan by scan, and categories when they are asked for."""

from collections import deque
from dataclasses import replace

import numpy as np

from spatial_context.discovery.categories.category import Category
from spatial_context.discovery.categories.exemplars import BestView
from spatial_context.discovery.grouping import Grouping
from spatial_context.discovery.observations import Observations
from spatial_context.discovery.parameters import DiscoveryParameters
from spatial_context.discovery.published import LENGTH_UNIT
from spatial_context.discovery.published.categories import ClassGraph, DiscoveredObject
from spatial_context.discovery.published.part_features import part_features
from spatial_context.geometry.parts import Parts
from spatial_context.geometry.scene import SceneObject

# Time and memory are quadratic in the objects, so only the latest get a category.
MOST_OBJECTS = 3000


class Batch:
    """The objects of all scans. Each sighting is an object of its own, with a new id."""

    def __init__(self, most: int | None = MOST_OBJECTS) -> None:
        self.objects = deque[DiscoveredObject](maxlen=most)
        self._best_views = deque[BestView](maxlen=most)
        self._scans = self._last_id = 0
        self._categories: list[int] | None = []

    def add(self, parts: Parts, grouping: Grouping, seen: Observations) -> tuple[SceneObject, ...]:
        features, first_id = part_features(parts, grouping.object_of_part > 0), self._last_id
        owners = grouping.object_of_part[grouping.object_of_part > 0]
        for index, found in enumerate(grouping.objects):
            length, width, height = found.box.size
            shape = np.array([max(length, width), height, seen.elevations[index] + height / 2])
            self.objects.append(
                DiscoveredObject(
                    features[owners == index + 1],
                    shape / LENGTH_UNIT[parts.preset],
                    (self._scans, found.local_class or index + 1),
                )
            )
            self._best_views.append(seen.best_view(index))
        self._scans += 1
        self._last_id += len(grouping.objects)
        self._categories = None
        return tuple(
            replace(found, id=first_id + number) for number, found in enumerate(grouping.objects, 1)
        )

    def category_of(self, object_id: int, parameters: DiscoveryParameters) -> int | None:
        index = object_id - 1 - (self._last_id - len(self.objects))
        if not 0 <= index < len(self.objects):
            return None
        return self._categorised(parameters)[index] or None

    def categories(self, parameters: DiscoveryParameters) -> list[Category]:
        members: dict[int, list[BestView]] = {}
        for category, best_view in zip(
            self._categorised(parameters), self._best_views, strict=True
        ):
            members.setdefault(category, []).append(best_view)
        return [
            Category.pictured(
                category, None, len(group), len(group), max(group, key=lambda one: one.quality)
            )
            for category, group in sorted(members.items())
            if category
        ]

    def _categorised(self, parameters: DiscoveryParameters) -> list[int]:
        if self._categories is None and self.objects:
            self._categories = ClassGraph(self.objects).smoothed(parameters).tolist()
        return self._categories or []
