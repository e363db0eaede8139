"""The discovery stage over a stream of scans."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from spatial_context.discovery.category import Category
from spatial_context.discovery.grouping import Grouping
from spatial_context.discovery.parameters import DiscoveryParameters
from spatial_context.errors import InputError
from spatial_context.geometry.parts import Parts
from spatial_context.geometry.scene import Scene


class Discovery:
    """Gives objects a category by their size."""

    def __init__(
        self, memory: Path | None = None, parameters: DiscoveryParameters | None = None
    ) -> None:
        self.parameters = parameters or DiscoveryParameters()
        self._memory = memory
        self._categories: dict[int, Category] = {}

    def observe(self, parts: Parts, grouping: Grouping) -> Scene:
        objects = []
        for index, found in enumerate(grouping.objects):
            category = 1 + int(10 * max(found.box.size))
            points = parts.points[
                np.repeat(grouping.object_of_part, np.diff(parts.starts)) == index + 1
            ]
            points = points[:512] - (*found.box.center[:2], found.box.bottom)
            self._categories.setdefault(
                category, Category(category, None, 1, 1, found.box.size, points, parts.colors[:0])
            )
            objects.append(replace(found, local_class=category, category=category))
        return Scene(
            tuple(objects),
            parts.supports,
            sensor_pose=parts.sensor_pose,
            anchored=parts.anchored,
            stamp=parts.stamp,
        )

    def reset(self) -> None:
        pass

    def category_of(self, _object_id: int, category: int | None) -> int | None:
        return category

    def categories(self) -> list[Category]:
        return list(self._categories.values())

    def name(self, category: int, text: str) -> None:
        self._categories[category] = replace(self._known(category), name=text or None)

    def merge(self, first: int, second: int) -> int:
        self._known(first)
        self.forget(second)
        return first

    def forget(self, category: int) -> None:
        del self._categories[self._known(category).id]

    def close(self) -> None:
        pass

    def _known(self, category: int) -> Category:
        if category not in self._categories:
            raise InputError(f"there is no category {category}")
        return self._categories[category]
