"""The published method as a stage: objects scan by scan, and categories over all scans."""

from collections import Counter, deque
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from spatial_context.discovery.categories.category import Category
from spatial_context.discovery.categories.exemplars import BestView
from spatial_context.discovery.categories.plain_data import joined, parted, views_data, views_of
from spatial_context.discovery.description.observations import Observations
from spatial_context.discovery.grouping import Grouping
from spatial_context.discovery.parameters import DiscoveryParameters
from spatial_context.discovery.published import LENGTH_UNIT
from spatial_context.discovery.published.global_classes import (
    CategoryClassifier,
    ClassGraph,
    DiscoveredObject,
)
from spatial_context.discovery.published.part_features import part_features
from spatial_context.geometry import Parts, SceneObject

# Time and memory are quadratic in the objects, so only the latest get a category.
MOST_OBJECTS = 3000
# A stream has no end to wait for. Its class graph is made anew whenever the objects have
# doubled, and then each time that this many have come, from as many of the latest.
_STREAM_OBJECTS = 200


class Batch:
    """The objects of all scans. Each sighting is an object of its own, with a new id."""

    def __init__(self, most: int | None = MOST_OBJECTS, first_id: int = 1) -> None:
        self.objects = deque[DiscoveredObject](maxlen=most)
        self._best_views = deque[BestView](maxlen=most)
        self._categories = deque[int](maxlen=most)
        self._classifier: CategoryClassifier | None = None
        self._category_of_cluster: list[int] = []
        self._scans = self._categories_made = self._fitted = self._unfitted = 0
        self._next_id = first_id

    def add(self, parts: Parts, grouping: Grouping, seen: Observations) -> tuple[SceneObject, ...]:
        features, first_id = part_features(parts, grouping.object_of_part > 0), self._next_id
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
            self._best_views.append(BestView.of(seen, index))
            self._categories.append(0)
        self._scans += 1
        self._next_id += len(grouping.objects)
        self._unfitted += len(grouping.objects)
        return tuple(replace(it, id=id_) for id_, it in enumerate(grouping.objects, first_id))

    def categorised(
        self, latest: tuple[SceneObject, ...], parameters: DiscoveryParameters
    ) -> tuple[SceneObject, ...]:
        """The objects that `add` has just given, with their categories as known so far."""
        if not latest:
            return latest
        if self._unfitted >= min(self._fitted, _STREAM_OBJECTS):
            self._fit(max(_STREAM_OBJECTS, len(latest)), parameters)
        elif self._classifier:
            objects = [*self.objects][-len(latest) :]
            self._assign(self._classifier.of_objects(objects, parameters).tolist())
        return tuple(replace(it, category=self._known_category(it.id or 0)) for it in latest)

    def category_of(self, object_id: int, parameters: DiscoveryParameters) -> int | None:
        self._fit_all(parameters)
        return self._known_category(object_id)

    def categories(self, parameters: DiscoveryParameters) -> list[Category]:
        self._fit_all(parameters)
        members: dict[int, list[BestView]] = {}
        for category, best_view in zip(self._categories, self._best_views, strict=True):
            members.setdefault(category, []).append(best_view)
        return [
            Category.pictured(
                category, None, len(group), len(group), max(group, key=lambda one: one.quality)
            )
            for category, group in sorted(members.items())
            if category
        ]

    def snapshot(self) -> dict[str, Any]:
        return {
            "part_features": joined([found.part_features for found in self.objects]),
            "shapes": np.array([found.shape for found in self.objects]),
            "local_classes": np.array([found.local_class for found in self.objects], np.int64),
            "views": views_data(self._best_views),
            "categories": [*self._categories],
            "classifier": self._classifier and asdict(self._classifier),
            "category_of_cluster": [*self._category_of_cluster],
            "counts": [self._scans, self._categories_made, self._fitted, self._unfitted],
            "next_id": self._next_id,
        }

    def restore(self, data: dict[str, Any]) -> None:
        classes, most = map(tuple, data["local_classes"].tolist()), self.objects.maxlen
        objects = map(DiscoveredObject, parted(*data["part_features"]), data["shapes"], classes)
        self.objects, self._best_views = deque(objects, most), deque(views_of(data["views"]), most)
        self._categories = deque(data["categories"], most)
        self._classifier = data["classifier"] and CategoryClassifier(**data["classifier"])
        self._category_of_cluster = [*data["category_of_cluster"]]
        self._scans, self._categories_made, self._fitted, self._unfitted = data["counts"]
        self._next_id = data["next_id"]

    def _known_category(self, object_id: int) -> int | None:
        age = self._next_id - object_id
        return (self._categories[-age] or None) if 0 < age <= len(self._categories) else None

    def _fit_all(self, parameters: DiscoveryParameters) -> None:
        if self._unfitted or self._fitted < len(self.objects):
            self._fit(len(self.objects), parameters)

    def _fit(self, count: int, parameters: DiscoveryParameters) -> None:
        """Each cluster takes over the id that most of its objects had, or else gets a new one."""
        graph = ClassGraph([*self.objects][-count:])
        self._classifier = graph.classifier(parameters)
        clusters = self._classifier.of_features(graph.features, parameters).tolist()
        ids = [0] * (self._classifier.category_given_node.shape[1] + 1)
        shared = Counter(zip(clusters, [*self._categories][-count:], strict=True))
        for (cluster, former), _ in shared.most_common():
            if cluster and not ids[cluster] and former not in ids:
                ids[cluster] = former
        self._category_of_cluster = ids
        self._assign(clusters)
        self._fitted, self._unfitted = len(clusters), 0

    def _assign(self, clusters: list[int]) -> None:
        """To the latest objects."""
        ids = self._category_of_cluster
        for place, cluster in enumerate(clusters, -len(clusters)):
            if cluster and not ids[cluster]:
                self._categories_made += 1
                ids[cluster] = self._categories_made
            self._categories[place] = ids[cluster]
