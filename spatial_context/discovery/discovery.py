"""The discovery stage over a stream of scans: describe, track, learn, remember."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from spatial_context.discovery.categories.catalogue import Catalogue
from spatial_context.discovery.categories.category import Category
from spatial_context.discovery.categories.learner import Learner
from spatial_context.discovery.categories.memory import Memory
from spatial_context.discovery.categories.plain_data import catalogue_data, catalogue_of
from spatial_context.discovery.description.descriptors import SHAPE_FEATURES, describe
from spatial_context.discovery.description.object_embeddings import with_appearance
from spatial_context.discovery.description.observations import Observations
from spatial_context.discovery.description.shape_classifier import load_shape_classifier
from spatial_context.discovery.grouping import Grouping
from spatial_context.discovery.grouping.by_appearance.appearance_model import load_appearance_model
from spatial_context.discovery.grouping.model import load_model
from spatial_context.discovery.parameters import DiscoveryParameters
from spatial_context.discovery.tracking.keyframes import enrich
from spatial_context.discovery.tracking.tracker import Tracker
from spatial_context.errors import InputError
from spatial_context.geometry import Box, Parts, Scene, SceneObject
from spatial_context.geometry.algorithms.crops import with_crops
from spatial_context.geometry.embeddings import overlaid

if TYPE_CHECKING:
    from spatial_context.discovery.published.batch import Batch

# A kill loses the examples of at most this many scans. A new category is written at once.
_SAVE_INTERVAL = 30


class Discovery:
    """Gives the objects of one sensor lasting ids, and categories that it learns as it goes.

    Not thread-safe. The same scans always give the same results.

    Args:
        memory: A file that keeps the categories, made if missing. None forgets them on closing.
        first_id: Where the objects' ids begin.

    Attributes:
        memory_fault: Why the memory could not be written, until it can. Learning goes on.
    """

    def __init__(
        self,
        memory: Path | None = None,
        parameters: DiscoveryParameters | None = None,
        first_id: int = 1,
    ) -> None:
        self.parameters = parameters or DiscoveryParameters()
        self.memory_fault = ""
        self.shape_classifier = load_shape_classifier()
        self._metric = self.parameters.furniture_metric
        load_model(self.parameters.model)  # So that a bad file is refused before any scan.
        if self.parameters.appearance_model:
            load_appearance_model(self.parameters.appearance_model)
        self._batch: Batch | None = None
        if self.parameters.method == "published":
            if memory is not None:
                raise InputError(f"{memory}: the published method keeps no memory")
            from spatial_context.discovery.published import batch

            self._batch = batch.Batch(first_id=first_id)
        self._memory = None if memory is None else Memory(Path(memory), self._metric)
        self._tracker = Tracker(first_id)
        self._learner = Learner(
            self._memory.catalogue if self._memory else Catalogue(SHAPE_FEATURES)
        )

    @property
    def catalogue(self) -> Catalogue:
        return self._learner.catalogue

    def observe(self, parts: Parts, grouping: Grouping) -> Scene:
        """The objects in their order, with id, steadied box, local class, category and evidence."""
        objects = with_appearance(parts, grouping, self.parameters.appearance_model)
        objects = with_crops(objects, parts, grouping.object_of_part)
        grouping = replace(grouping, objects=objects)
        seen = Observations.of(parts, grouping)
        if self._batch:
            objects = self._batch.add(parts, grouping, seen)
            objects = self._batch.categorised(objects, self.parameters)
        else:
            objects = self._learn(parts, grouping, seen)
        lasting = {number: found.id for number, found in enumerate(objects, 1)}
        return Scene(
            objects,
            tuple(replace(it, object=lasting.get(it.object or 0)) for it in grouping.supports),
            sensor_pose=parts.sensor_pose,
            anchored=parts.anchored,
            stamp=parts.stamp,
            frame=parts.frame,
            extra={"memory": self.catalogue.identity} if self._memory else {},
        )

    def reset(self) -> None:
        """Drop the tracks, as when the scans stop following each other. Categories stay."""
        self._tracker.reset()

    def category_of(self, object_id: int, category: int | None) -> int | None:
        """The category, as known now, of an object that was given ``category`` when it was seen."""
        if self._batch:
            return self._batch.category_of(object_id, self.parameters)
        example = self._learner.example_of(object_id)
        return self.resolve((example and self.catalogue.examples.category(example)) or category)

    def resolve(self, category: int | None) -> int | None:
        """Today's id of a category that may have been merged; None if it is forgotten."""
        return self.catalogue.resolve(category)

    def categories(self) -> list[Category]:
        if self._batch:
            return self._batch.categories(self.parameters)
        return self.catalogue.categories()

    def name(self, category: int, text: str) -> None:
        """Make ``text`` appearance evidence for objects of this category. "" removes the name."""
        with self._editing():
            self.catalogue.name(category, text)

    def merge(self, first: int, second: int) -> int:
        """Make two categories one for good, and give its id. Both old ids resolve to it."""
        with self._editing():
            return self.catalogue.merge(first, second)

    def forget(self, category: int) -> None:
        """Drop a category and its examples. If seen again, it is learned under a new id."""
        with self._editing():
            self.catalogue.forget(category)

    def snapshot(self) -> dict[str, Any]:
        """A copy of all the state, as values that JSON can hold, and arrays."""
        self._save()
        return {
            "tracker": self._tracker.snapshot(),
            "learner": self._learner.snapshot(),
            "batch": self._batch and self._batch.snapshot(),
            "writer": self._memory and self._memory.writer,
        }

    def restore(self, snapshot: dict[str, Any]) -> None:
        """Go back to a snapshot, the memory file too, unless another has written that since."""
        learner = Learner(self.catalogue)
        learner.restore(snapshot["learner"])
        if self._memory:
            self._memory.rewind(learner.catalogue, snapshot["writer"])
        self._learner = learner
        self._tracker.restore(snapshot["tracker"])
        if self._batch:
            self._batch.restore(snapshot["batch"])

    def close(self) -> None:
        memory, self._memory = self._memory, None
        if memory:
            memory.close()

    def __enter__(self) -> "Discovery":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @contextmanager
    def _editing(self) -> Iterator[None]:
        """An edit is on disk afterwards, or else leaves no trace."""
        if self._batch:
            raise InputError("the published method's categories cannot be edited")
        catalogue = self.catalogue
        before = catalogue_data(catalogue)
        yield
        try:
            self._save(durable=True)
        except InputError:
            undone = catalogue_of(before)
            catalogue.examples, catalogue.names = undone.examples, undone.names
            catalogue.successors = undone.successors
            raise

    def _learn(
        self, parts: Parts, grouping: Grouping, seen: Observations
    ) -> tuple[SceneObject, ...]:
        parameters = self.parameters
        embedding = describe(seen, self._metric)
        rows = self._tracker.follow(seen, embedding, parts.anchored, parameters.track_patience)
        tracks = self._tracker.tracks
        keyframes = enrich(tracks, rows, seen, embedding.shapes)
        ids = tracks["id"][rows].tolist()
        categories = self._learner.learn(ids, seen, keyframes, parameters, self._tracker.embedding)
        urgent = self.catalogue.changed_categories and not self.memory_fault
        if urgent or self.catalogue.scans % _SAVE_INTERVAL == 0:
            with suppress(InputError):
                self._save()

        kinds: dict[int, int] = {}
        reach = parameters.category_distance
        return tuple(
            found.replaced(
                id=object_id,
                box=Box(tuple(box[:3]), tuple(box[3:6]), box[6]),
                local_class=kinds.setdefault(category or -object_id, len(kinds) + 1),
                category=category or None,
                shape_scores=shape_scores,
                evidence=overlaid(
                    self._learner.evidence(shape, found.embedding, category, reach), found.evidence
                ),
            )
            for found, object_id, box, shape, category, shape_scores in zip(
                grouping.objects,
                ids,
                tracks["box"][rows].tolist(),
                keyframes.shapes,
                categories,
                self.shape_classifier.scores(np.hstack([grouping.features, embedding.features])),
                strict=True,
            )
        )

    def _save(self, *, durable: bool = False) -> None:
        if not self._memory:
            self.catalogue.forget_changes()
            return
        try:
            self._memory.save(durable=durable)
        except InputError as error:
            self.memory_fault = str(error)
            raise
        self.memory_fault = ""
