"""The discovery stage over a stream of scans: describe, track, learn, remember."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from spatial_context.discovery.categories.catalogue import Catalogue
from spatial_context.discovery.categories.category import Category
from spatial_context.discovery.categories.learner import Learner
from spatial_context.discovery.categories.memory import Memory
from spatial_context.discovery.descriptors import SHAPE_FEATURES, describe
from spatial_context.discovery.grouping import Grouping
from spatial_context.discovery.observations import Observations
from spatial_context.discovery.parameters import DiscoveryParameters
from spatial_context.discovery.tracking.keyframes import enrich
from spatial_context.discovery.tracking.tracker import Tracker
from spatial_context.errors import InputError
from spatial_context.geometry.box import Box
from spatial_context.geometry.parts import Parts
from spatial_context.geometry.scene import Scene, SceneObject

if TYPE_CHECKING:
    from spatial_context.discovery.published.batch import Batch

# A kill loses the examples of at most this many scans. A new category is written at once.
_SAVE_INTERVAL = 30


@dataclass(eq=False)
class Snapshot:
    """All the state of a `Discovery`. It is not a copy, so pickle it before the next scan."""

    tracker: Tracker
    learner: Learner
    batch: "Batch | None"
    last_stamp: int | None = None
    writer: str | None = None


class Discovery:
    """Gives the objects of one sensor lasting ids, and categories that it learns as it goes.

    Not thread-safe. The same scans always give the same results.

    Args:
        memory: A file that keeps the categories, made if missing. None forgets them on closing.
    """

    def __init__(
        self, memory: Path | None = None, parameters: DiscoveryParameters | None = None
    ) -> None:
        self.parameters = parameters or DiscoveryParameters()
        self._metric = self.parameters.furniture_metric
        batch = None
        if self.parameters.method == "published":
            if memory is not None:
                raise InputError(f"{memory}: the published method keeps no memory")
            from spatial_context.discovery.published.batch import Batch

            batch = Batch()
        self._memory = None if memory is None else Memory(Path(memory), self._metric)
        catalogue = self._memory.catalogue if self._memory else Catalogue(SHAPE_FEATURES)
        self._state = Snapshot(Tracker(), Learner(catalogue), batch)

    def observe(self, parts: Parts, grouping: Grouping) -> Scene:
        """The objects in their order, with id, steadied box, local class, category and evidence."""
        seen = Observations.of(parts, grouping)
        if self._state.batch:
            objects = self._state.batch.add(parts, grouping, seen)
        else:
            objects = self._learn(parts, grouping, seen)
        return Scene(
            objects,
            parts.supports,
            sensor_pose=parts.sensor_pose,
            anchored=parts.anchored,
            stamp=parts.stamp,
        )

    def reset(self) -> None:
        """Drop the tracks, as when the scans stop following each other. Categories stay."""
        self._state.tracker.reset()

    def category_of(self, object_id: int, category: int | None) -> int | None:
        """The category, as known now, of an object that was given ``category`` when it was seen."""
        if self._state.batch:
            return self._state.batch.category_of(object_id, self.parameters)
        example = self._state.learner.example_of(object_id)
        return self.resolve((example and self._catalogue.examples.category(example)) or category)

    def resolve(self, category: int | None) -> int | None:
        """Today's id of a category that may have been merged; None if it is forgotten."""
        return self._catalogue.resolve(category)

    def categories(self) -> list[Category]:
        if self._state.batch:
            return self._state.batch.categories(self.parameters)
        return self._catalogue.categories()

    def name(self, category: int, text: str) -> None:
        """Make ``text`` appearance evidence for objects of this category. "" removes the name."""
        self._editable().name(category, text)
        self._save(durable=True)

    def merge(self, first: int, second: int) -> int:
        """Make two categories one for good, and give its id. Both old ids resolve to it."""
        merged = self._editable().merge(first, second)
        self._save(durable=True)
        return merged

    def forget(self, category: int) -> None:
        """Drop a category and its examples. If seen again, it is learned under a new id."""
        self._editable().forget(category)
        self._save(durable=True)

    def snapshot(self) -> Snapshot:
        self._save()
        return replace(self._state, writer=self._memory.writer if self._memory else None)

    def restore(self, snapshot: Snapshot) -> None:
        """Go back to a snapshot, the memory file too, unless another has written that since."""
        if self._memory:
            self._memory.rewind(snapshot.learner.catalogue, snapshot.writer)
        self._state = snapshot

    def close(self) -> None:
        memory, self._memory = self._memory, None
        if memory:
            memory.close()

    def __enter__(self) -> "Discovery":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def _catalogue(self) -> Catalogue:
        return self._state.learner.catalogue

    def _editable(self) -> Catalogue:
        if self._state.batch:
            raise InputError("the published method's categories cannot be edited")
        return self._catalogue

    def _learn(
        self, parts: Parts, grouping: Grouping, seen: Observations
    ) -> tuple[SceneObject, ...]:
        state, parameters = self._state, self.parameters
        if parts.stamp is not None and parts.stamp < (state.last_stamp or 0):
            self.reset()
        state.last_stamp = parts.stamp
        looks = describe(seen, parts.preset, self._metric)
        rows = state.tracker.follow(seen, looks, parts.anchored, parameters.track_patience)
        tracks = state.tracker.tracks
        keyframes = enrich(tracks, rows, seen, looks.shapes)
        ids = tracks["id"][rows].tolist()
        categories = state.learner.learn(ids, seen, keyframes, parameters)
        if self._catalogue.changed_categories or self._catalogue.scans % _SAVE_INTERVAL == 0:
            self._save()

        kinds: dict[int, int] = {}
        return tuple(
            replace(
                found,
                id=object_id,
                box=Box(tuple(box[:3]), tuple(box[3:6]), box[6]),
                local_class=kinds.setdefault(category or -object_id, len(kinds) + 1),
                category=category or None,
                evidence=state.learner.evidence(shape, category, parameters.category_distance),
            )
            for found, object_id, box, shape, category in zip(
                grouping.objects,
                ids,
                tracks["box"][rows].tolist(),
                keyframes.shapes,
                categories,
                strict=True,
            )
        )

    def _save(self, *, durable: bool = False) -> None:
        if self._memory:
            self._memory.save(durable=durable)
        else:
            self._catalogue.forget_changes()
