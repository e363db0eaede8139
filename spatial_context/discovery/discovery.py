"""The discovery stage: group parts into objects, then describe, track and categorise those.

The published method is imported only if it is chosen, since it loads scikit-learn.
"""

from collections.abc import Mapping
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path
from typing import Any

from spatial_context.common.closable import Closable
from spatial_context.discovery.categories.catalogue import Catalogue
from spatial_context.discovery.categories.category import Category
from spatial_context.discovery.categories.learner import Learner
from spatial_context.discovery.categories.memory import Memory
from spatial_context.discovery.description.object_embeddings import with_appearance
from spatial_context.discovery.description.observations import Observations, describe
from spatial_context.discovery.description.shape_classifier import (
    classifier_inputs,
    load_shape_classifier,
)
from spatial_context.discovery.grouping import (
    Grouping,
    group_by_scorers,
    load_appearance_model,
    load_model,
)
from spatial_context.discovery.parameters import DiscoveryParameters
from spatial_context.discovery.tracking.tracker import Tracker
from spatial_context.geometry import Box, Floats, Parts, Scene, SceneObject
from spatial_context.geometry.algorithms.crops import with_crops
from spatial_context.geometry.embeddings import overlaid


def group_parts(parts: Parts, parameters: DiscoveryParameters) -> Grouping:
    """The objects of one scan. Depends on no other scan."""
    if parameters.method == "published":
        from spatial_context.discovery.published.local_classes import discover_objects

        return discover_objects(parts, parameters)
    return group_by_scorers(parts, parameters)


class Discovery(Closable):
    """Gives the objects of one sensor lasting ids, and categories that it learns as it goes.

    Not thread-safe. The same scans always give the same results. If the parameters ask for the
    published method, the constructor gives the subclass `BatchDiscovery`.

    Args:
        memory: A file that keeps the categories, made if missing. None forgets them on closing.
        first_id: Where the objects' ids begin.
    """

    def __new__(
        cls,
        memory: Path | None = None,  # noqa: ARG004
        parameters: DiscoveryParameters | None = None,
        first_id: int = 1,  # noqa: ARG004
    ) -> "Discovery":
        if parameters and parameters.method == "published":
            from spatial_context.discovery.published.batch import BatchDiscovery

            return super().__new__(BatchDiscovery)
        return super().__new__(cls)

    def __init__(
        self,
        memory: Path | None = None,
        parameters: DiscoveryParameters | None = None,
        first_id: int = 1,
    ) -> None:
        self.parameters = parameters or DiscoveryParameters()
        self.shape_classifier = load_shape_classifier()
        load_model(self.parameters.model)  # So that a bad file is refused before any scan.
        if self.parameters.appearance_model:
            load_appearance_model(self.parameters.appearance_model)
        self.memory = Memory(memory, self.parameters.furniture_metric)
        self.catalogue = self.memory.catalogue
        self._tracker = Tracker(first_id)
        self._learner = Learner(self.catalogue)

    def observe(self, parts: Parts, grouping: Grouping) -> Scene:
        """The objects in their order, with id, steadied box, local class, category and evidence."""
        objects = with_appearance(parts, grouping, self.parameters.appearance_model)
        objects = with_crops(objects, parts, grouping.object_of_part)
        seen = describe(parts, replace(grouping, objects=objects), self.parameters.furniture_metric)
        objects = self._categorise(parts, grouping, seen)
        lasting_ids = {number: found.id for number, found in enumerate(objects, 1)}
        return Scene(
            objects,
            tuple(replace(it, object=lasting_ids.get(it.object or 0)) for it in grouping.supports),
            sensor_pose=parts.sensor_pose,
            anchored=parts.anchored,
            stamp=parts.stamp,
            frame=parts.frame,
            extra={"memory": self.catalogue.identity} if self.catalogue.identity else {},
        )

    def _categorise(
        self, parts: Parts, grouping: Grouping, seen: Observations
    ) -> tuple[SceneObject, ...]:
        tracks = self._tracker.follow(seen, parts.anchored, self.parameters.track_patience)
        categories = self._learner.learn(seen, tracks, self._tracker.embeddings, self.parameters)
        self.memory.save_if_due()
        shape_scores = self.shape_classifier.scores(classifier_inputs(grouping, seen))

        ids, boxes, shapes = tracks["id"].tolist(), tracks["box"].tolist(), tracks["shape"]
        # Objects of one category share a local class, and each of the others has its own.
        kinds = [category or -id_ for category, id_ in zip(categories, ids, strict=True)]
        local_classes = {kind: number for number, kind in enumerate(dict.fromkeys(kinds), 1)}
        return tuple(
            found.replaced(
                id=ids[index],
                box=Box(tuple(box[:3]), tuple(box[3:6]), box[6]),
                local_class=local_classes[kinds[index]],
                category=categories[index] or None,
                shape_scores=shape_scores[index],
                evidence=self._evidence(found, categories[index], shapes[index]),
            )
            for index, (found, box) in enumerate(zip(seen.objects, boxes, strict=True))
        )

    def _evidence(self, found: SceneObject, category: int, shape: Floats) -> Mapping[str, float]:
        """The name that a person gave to its category comes before what appearance says."""
        if category not in self.catalogue.names:
            return found.evidence
        by_name = self._learner.evidence(shape, found.embedding, self.parameters)
        return overlaid(by_name, found.evidence)

    def reset(self) -> None:
        """Drop the tracks, as when the scans stop following each other. Categories stay."""
        self._tracker.reset()

    def category_of(self, object_id: int, category: int | None) -> int | None:
        """The category, as known now, of an object that was given ``category`` when it was seen."""
        example = self._learner.example_of(object_id)
        return self.catalogue.resolve((example and example.category) or category)

    def categories(self) -> list[Category]:
        return self.catalogue.categories()

    def name(self, category: int, text: str) -> None:
        with self._editing() as catalogue:
            catalogue.name(category, text)

    def merge(self, first: int, second: int) -> int:
        with self._editing() as catalogue:
            return catalogue.merge(first, second)

    def forget(self, category: int) -> None:
        with self._editing() as catalogue:
            catalogue.forget(category)

    def _editing(self) -> AbstractContextManager[Catalogue]:
        return self.memory.editing()

    def snapshot(self) -> dict[str, Any]:
        """A copy of all the state, as values that JSON can hold, and arrays."""
        return {
            "memory": self.memory.snapshot(),
            "tracker": self._tracker.snapshot(),
            "learner": self._learner.snapshot(),
        }

    def restore(self, snapshot: dict[str, Any]) -> None:
        self.memory.restore(snapshot["memory"])
        self._tracker.restore(snapshot["tracker"])
        self._learner.restore(snapshot["learner"])

    def close(self) -> None:
        self.memory.close()
