"""The class graph, learned online: each new view updates one example and its category."""

import math
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np

from spatial_context.discovery.categories.catalogue import Catalogue
from spatial_context.discovery.categories.category import BestView
from spatial_context.discovery.categories.class_graph import ACCEPTED
from spatial_context.discovery.categories.clustering import SHARPNESS
from spatial_context.discovery.categories.consolidation import consolidate, seen_twice
from spatial_context.discovery.categories.exemplars import NO_CATEGORY, Exemplar, Neighbours
from spatial_context.discovery.description.observations import Observations
from spatial_context.discovery.parameters import DiscoveryParameters
from spatial_context.geometry import Embedding, Floats

# Distances here are shares of the category distance. An object joins an example that is nearer
# than `_SAME`, and leaves it again beyond `_STRAYED`.
_SAME, _STRAYED = 0.35, 0.6
# With no example nearer than this, an object is more likely of no known kind.
_RECOGNISED = 0.8
_VOTERS = 6
# The category of so many objects is still followed after they leave the view.
_MOST_OBJECTS = 100_000


class Learner:
    """Keeps a catalogue up to date, at a bounded cost for each scan."""

    def __init__(self, catalogue: Catalogue) -> None:
        self._catalogue = catalogue
        self._example_of_object: dict[int, int] = {}
        # Ids of examples that have changed since their surroundings were clustered, oldest first.
        self._unsettled: dict[int, None] = {}

    def learn(
        self,
        seen: Observations,
        tracks: Floats,
        embeddings: Mapping[int, Embedding],
        parameters: DiscoveryParameters,
    ) -> list[int]:
        """Take in one scan's objects, with what the `Tracker` has of them. Gives the categories."""
        catalogue, examples = self._catalogue, []
        catalogue.scans += 1
        catalogue.make_room(parameters.max_examples)
        new_views = tracks["new_view"].tolist()
        for index, object_id in enumerate(tracks["id"].tolist()):
            example = self.example_of(object_id)
            if new_views[index] or example is None:
                track, embedding = tracks[index], embeddings.get(object_id)
                near = self._neighbours(track["shape"], embedding, parameters)
                example = self._add_view(example, near, track, embedding, seen, index)
                self._remember(object_id, example)
            example.sightings += 1
            example.last_scan = catalogue.scans
            catalogue.changed_examples.add(example.id)
            examples.append(example)
        if catalogue.scans % parameters.consolidation_interval == 0:
            self._consolidate(parameters)
        return [example.category for example in examples]

    def evidence(
        self, shape: Floats, embedding: Embedding | None, parameters: DiscoveryParameters
    ) -> dict[str, float]:
        """The probability of each name that a person has given to a category."""
        names, evidence = self._catalogue.names, defaultdict[str, float](float)
        for category, probability in _vote(self._neighbours(shape, embedding, parameters)).items():
            if category in names:
                evidence[names[category]] += probability
        return dict(evidence)

    def example_of(self, object_id: int) -> Exemplar | None:
        return self._catalogue.examples.by_id.get(self._example_of_object.get(object_id, 0))

    def snapshot(self) -> dict[str, Any]:
        return {
            "example_of_object": np.array([*self._example_of_object.items()], np.int64),
            "unsettled": [*self._unsettled],
        }

    def restore(self, snapshot: dict[str, Any]) -> None:
        self._example_of_object = dict(snapshot["example_of_object"].tolist())
        self._unsettled = dict.fromkeys(snapshot["unsettled"])

    def _neighbours(
        self, shape: Floats, embedding: Embedding | None, parameters: DiscoveryParameters
    ) -> Neighbours:
        radius = parameters.category_distance
        near = self._catalogue.examples.near(shape, radius, _VOTERS, embedding)
        return [(distance / radius, example) for distance, example in near]

    def _add_view(
        self,
        own: Exemplar | None,
        near: Neighbours,
        track: Floats,
        embedding: Embedding | None,
        seen: Observations,
        index: int,
    ) -> Exemplar:
        """The example that stands for the object from now on: its own, a twin, or a new one."""
        others = [(distance, other) for distance, other in near if other is not own]
        twin = others[0][1] if others and others[0][0] < _SAME else None
        strayed = not any(other is own and distance < _STRAYED for distance, other in near)
        if own and own.objects > 1 and strayed:
            own.objects -= 1
            own = None
        if twin and (own is None or (own.objects == 1 and not own.pinned)):
            example = twin
            self._join(twin, own, track["shape"], seen.viewpoints[index])
        else:
            example = own or self._catalogue.new_example(track["shape"], BestView.of(seen, index))

        if example.objects == 1:
            example.shape[:] = track["shape"]
        if embedding and (example.objects == 1 or not embedding.compares_with(example.embedding)):
            example.embedding = embedding
        example.weight = max(example.weight, float(track["weight"]))
        example.repeated |= bool(track["repeated"])
        if track["typical"] and seen.qualities[index] > example.best_view.quality:
            example.best_view = BestView.of(seen, index)
        if not example.category or (example is own and strayed and not own.pinned):
            self._recognise(example, [pair for pair in others if pair[1] is not example])
        self._unsettled[example.id] = None
        return example

    def _join(self, twin: Exemplar, own: Exemplar | None, shape: Floats, viewpoint: Floats) -> None:
        """Add an object to ``twin``, which also takes in the object's own example."""
        twin.objects += 1
        twin.repeated = twin.repeated or twin.best_view.is_elsewhere(viewpoint)
        twin.shape += (shape - twin.shape) / twin.objects
        if own:
            twin.sightings += own.sightings
            self._catalogue.assign(twin, twin.category or own.category)
            self._catalogue.remove(own, twin.category)

    def _recognise(self, example: Exemplar, neighbours: Neighbours) -> None:
        """Give the example its neighbours' category, or a new one if it has earned that."""
        votes = _vote(neighbours)
        best = max(votes, key=votes.__getitem__, default=NO_CATEGORY)
        if best and votes[best] > ACCEPTED:
            self._catalogue.assign(example, best)
        elif not example.category:
            founders = [example]
            for distance, nearest in neighbours[:1]:
                if distance < _RECOGNISED and not nearest.category:
                    founders.append(nearest)
            if seen_twice(founders):
                category = self._catalogue.new_category()
                for founder in founders:
                    self._catalogue.assign(founder, category)

    def _remember(self, object_id: int, example: Exemplar) -> None:
        remembered = self._example_of_object
        remembered.pop(object_id, None)  # So that it moves to the end, which is dropped last.
        remembered[object_id] = example.id
        if len(remembered) > _MOST_OBJECTS:
            self._example_of_object = dict(list(remembered.items())[_MOST_OBJECTS // 10 :])

    def _consolidate(self, parameters: DiscoveryParameters) -> None:
        """Cluster afresh around the example that has waited longest."""
        by_id = self._catalogue.examples.by_id
        self._unsettled = {waiting: None for waiting in self._unsettled if waiting in by_id}
        if self._unsettled:
            seed = by_id[next(iter(self._unsettled))]
            for example in (seed, *consolidate(self._catalogue, seed, parameters)):
                self._unsettled.pop(example.id, None)


def _vote(neighbours: Neighbours) -> dict[int, float]:
    """Each category's probability by Eq. 9, with one more node for every kind not yet seen."""
    votes = defaultdict[int, float](float)
    for distance, example in neighbours:
        votes[example.category] += math.exp(SHARPNESS * (_RECOGNISED - distance))
    total = 1 + sum(votes.values())
    return {category: vote / total for category, vote in votes.items()}
