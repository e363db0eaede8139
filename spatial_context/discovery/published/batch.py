"""The published method as a stage: objects scan by scan, and categories over all scans."""

from collections import Counter, defaultdict, deque
from dataclasses import replace
from pathlib import Path
from typing import Any, NoReturn

from spatial_context.discovery.categories.category import BestView, Category
from spatial_context.discovery.categories.columns import as_columns, as_records
from spatial_context.discovery.description.observations import Observations
from spatial_context.discovery.discovery import Discovery
from spatial_context.discovery.grouping import Grouping
from spatial_context.discovery.parameters import DiscoveryParameters
from spatial_context.discovery.published.global_classes import (
    CategoryClassifier,
    ClassGraph,
    DiscoveredObject,
    discovered_objects,
)
from spatial_context.errors import InputError
from spatial_context.geometry import Parts, SceneObject

# Time and memory are quadratic in the objects, so only the latest get a category.
_MOST_OBJECTS = 3000
# A stream has no end to wait for. Its class graph is made anew whenever the objects have
# doubled, and then each time that this many have come, from as many of the latest.
_STREAM_OBJECTS = 200


class BatchDiscovery(Discovery):
    """With neither tracks nor a memory: each object of each scan gets a new id."""

    def __init__(
        self,
        memory: Path | None = None,
        parameters: DiscoveryParameters | None = None,
        first_id: int = 1,
    ) -> None:
        if memory is not None:
            raise InputError(f"{memory}: the published method keeps no memory")
        super().__init__(None, parameters)
        self._objects = deque[DiscoveredObject](maxlen=_MOST_OBJECTS)
        self._best_views = deque[BestView](maxlen=_MOST_OBJECTS)
        self._categories = deque[int](maxlen=_MOST_OBJECTS)
        self._classifier: CategoryClassifier | None = None
        self._category_of_cluster: list[int] = []
        # `_fitted` objects made the latest class graph, and `_unfitted` have come since.
        self._scans = self._categories_made = self._fitted = self._unfitted = 0
        self._next_id = first_id

    def _categorise(
        self, parts: Parts, grouping: Grouping, seen: Observations
    ) -> tuple[SceneObject, ...]:
        count, first_id = len(seen.objects), self._next_id
        self._objects += discovered_objects(parts, grouping, self._scans)
        self._best_views += (BestView.of(seen, index) for index in range(count))
        self._categories += [0] * count
        self._scans += 1
        self._next_id += count
        self._unfitted += count
        if count and self._unfitted >= min(self._fitted, _STREAM_OBJECTS):
            self._fit(max(_STREAM_OBJECTS, count))
        elif count and self._classifier:
            latest = [*self._objects][-count:]
            self._assign(self._classifier.classify(latest, self.parameters).tolist())
        return tuple(
            replace(found, id=id_, category=self._known_category(id_))
            for id_, found in enumerate(seen.objects, first_id)
        )

    def category_of(self, object_id: int, category: int | None) -> int | None:  # noqa: ARG002
        self._fit_all()
        return self._known_category(object_id)

    def categories(self) -> list[Category]:
        self._fit_all()
        members = defaultdict[int, list[BestView]](list)
        for category, best_view in zip(self._categories, self._best_views, strict=True):
            members[category].append(best_view)
        return [
            Category.pictured(
                category, None, len(group), len(group), max(group, key=lambda one: one.quality)
            )
            for category, group in sorted(members.items())
            if category
        ]

    def _editing(self) -> NoReturn:
        raise InputError("the published method's categories cannot be edited")

    def snapshot(self) -> dict[str, Any]:
        return {
            "objects": as_columns([vars(found) for found in self._objects]),
            "best_views": as_columns([view.as_record() for view in self._best_views]),
            "categories": [*self._categories],
            "classifier": self._classifier and vars(self._classifier),
            "category_of_cluster": [*self._category_of_cluster],
            "counts": [self._scans, self._categories_made, self._fitted, self._unfitted],
            "next_id": self._next_id,
        }

    def restore(self, snapshot: dict[str, Any]) -> None:
        objects, views = as_records(snapshot["objects"]), as_records(snapshot["best_views"])
        self._objects = deque((DiscoveredObject(**it) for it in objects), _MOST_OBJECTS)
        self._best_views = deque(map(BestView.from_record, views), _MOST_OBJECTS)
        self._categories = deque(snapshot["categories"], _MOST_OBJECTS)
        self._classifier = snapshot["classifier"] and CategoryClassifier(**snapshot["classifier"])
        self._category_of_cluster = [*snapshot["category_of_cluster"]]
        self._scans, self._categories_made, self._fitted, self._unfitted = snapshot["counts"]
        self._next_id = snapshot["next_id"]

    def _known_category(self, object_id: int) -> int | None:
        age = self._next_id - object_id
        return (self._categories[-age] or None) if 0 < age <= len(self._categories) else None

    def _fit_all(self) -> None:
        if self._unfitted or self._fitted < len(self._objects):
            self._fit(len(self._objects))

    def _fit(self, count: int) -> None:
        """Make the class graph of the latest objects. A cluster keeps the id that most had."""
        latest = [*self._objects][-count:]
        self._classifier = ClassGraph(latest).smoothed(self.parameters)
        clusters = self._classifier.classify(latest, self.parameters).tolist()
        ids = [0] * (self._classifier.category_given_node.shape[1] + 1)
        shared = Counter(zip(clusters, [*self._categories][-count:], strict=True))
        for (cluster, former), _ in shared.most_common():
            if cluster and not ids[cluster] and former not in ids:
                ids[cluster] = former
        self._category_of_cluster = ids
        self._assign(clusters)
        self._fitted, self._unfitted = len(clusters), 0

    def _assign(self, clusters: list[int]) -> None:
        """Give the latest objects the ids of these clusters, or new ones where those have none."""
        ids = self._category_of_cluster
        for place, cluster in enumerate(clusters, -len(clusters)):
            if cluster and not ids[cluster]:
                self._categories_made += 1
                ids[cluster] = self._categories_made
            self._categories[place] = ids[cluster]
