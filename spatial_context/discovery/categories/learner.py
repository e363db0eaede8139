"""The class graph, learned online: each new view updates one example and its category."""

import math
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np

from spatial_context.discovery.categories.catalogue import Catalogue
from spatial_context.discovery.categories.clustering import SHARPNESS
from spatial_context.discovery.categories.consolidation import consolidate, seen_twice
from spatial_context.discovery.categories.exemplars import NO_CATEGORY, BestView, Exemplar
from spatial_context.discovery.categories.plain_data import catalogue_data, catalogue_of
from spatial_context.discovery.class_graph import ACCEPTED
from spatial_context.discovery.description.observations import Observations
from spatial_context.discovery.parameters import DiscoveryParameters
from spatial_context.discovery.tracking.keyframes import Keyframes
from spatial_context.geometry import Embedding, Floats

# As shares of the category distance: an object this near an example adds nothing to it, and
# one that has joined an example leaves when it is this far.
_SAME = 0.35
_STRAYED = 0.6
# With no example nearer than this share, an object is more likely of no known kind.
_RECOGNISED = 0.8
_VOTERS = 6
# Objects whose category is still followed after they leave the view.
_MOST_OBJECTS = 100_000

Neighbours = list[tuple[float, Exemplar]]


class Learner:
    """Keeps a catalogue up to date, at a bounded cost for each scan."""

    def __init__(self, catalogue: Catalogue) -> None:
        self.catalogue = catalogue
        self._example_of_object: dict[int, int] = {}
        # Ids of examples that have changed since their surroundings were clustered, oldest first.
        self._unsettled: dict[int, None] = {}

    def snapshot(self) -> dict[str, Any]:
        return {
            "catalogue": catalogue_data(self.catalogue),
            "example_of_object": np.array([*self._example_of_object.items()], np.int64),
            "unsettled": [*self._unsettled],
        }

    def restore(self, snapshot: dict[str, Any]) -> None:
        self.catalogue = catalogue_of(snapshot["catalogue"])
        self._example_of_object = dict(snapshot["example_of_object"].tolist())
        self._unsettled = dict.fromkeys(snapshot["unsettled"])

    def example_of(self, object_id: int) -> Exemplar | None:
        return self.catalogue.examples.by_id.get(self._example_of_object.get(object_id, 0))

    def learn(
        self,
        ids: list[int],
        seen: Observations,
        keyframes: Keyframes,
        parameters: DiscoveryParameters,
        embedding: Mapping[int, Embedding],
    ) -> list[int]:
        """Take in one scan's objects, and give their categories. ``embedding`` are by id."""
        catalogue, examples = self.catalogue, []
        catalogue.scans += 1
        catalogue.make_room(parameters.max_examples)
        for index, (object_id, new) in enumerate(zip(ids, keyframes.new.tolist(), strict=True)):
            example = self.example_of(object_id)
            if new or example is None:
                example = self._teach(
                    example,
                    index,
                    seen,
                    keyframes,
                    embedding.get(object_id),
                    parameters.category_distance,
                )
                self._remember(object_id, example)
            example.sightings += 1
            example.last_scan = catalogue.scans
            catalogue.changed_examples.add(example.id)
            examples.append(example)
        if catalogue.scans % parameters.consolidation_interval == 0:
            self._consolidate(parameters)
        return [catalogue.examples.category(example) for example in examples]

    def evidence(
        self, shape: Floats, embedding: Embedding | None, category: int, reach: float
    ) -> dict[str, float]:
        """The probability of each name that a person has given (Eq. 9)."""
        names, evidence = self.catalogue.names, defaultdict[str, float](float)
        if category in names:
            neighbours = self.catalogue.examples.near(shape, reach, _VOTERS, embedding)
            for voted, probability in self._vote(neighbours, reach).items():
                if voted in names:
                    evidence[names[voted]] += probability
        return dict(evidence)

    def _teach(
        self,
        own: Exemplar | None,
        index: int,
        seen: Observations,
        keyframes: Keyframes,
        embedding: Embedding | None,
        reach: float,
    ) -> Exemplar:
        """The example that stands for the object from now on: its own, another, or a new one."""
        examples, shape = self.catalogue.examples, keyframes.shapes[index]
        near = examples.near(shape, reach, _VOTERS, embedding)
        others = [(distance, other) for distance, other in near if other is not own]
        twin = others[0][1] if others and others[0][0] < _SAME * reach else None
        in_place = any(other is own and distance < _STRAYED * reach for distance, other in near)
        if own is not None and own.objects > 1 and not in_place:
            own.objects -= 1
            own = None
        if twin is not None and (own is None or (own.objects == 1 and not own.pinned)):
            example = self._join(twin, own, shape, seen.views[index])
        elif own is None:
            example = self.catalogue.new_example(shape, BestView.of(seen, index))
        else:
            example = own
        if example.objects == 1:
            examples.shapes[example.row] = shape
        if embedding and (example.objects == 1 or not embedding.compares_with(example.embedding)):
            example.embedding = embedding
        example.weight = max(example.weight, float(keyframes.weights[index]))
        example.repeated |= bool(keyframes.repeated[index])
        if keyframes.typical[index] and seen.qualities[index] > example.best_view.quality:
            example.best_view = BestView.of(seen, index)
        looks_different = example is own and not in_place and not own.pinned
        if looks_different or not examples.category(example):
            self._recognise(example, [pair for pair in others if pair[1] is not example], reach)
        self._unsettled[example.id] = None
        return example

    def _join(self, twin: Exemplar, own: Exemplar | None, shape: Floats, view: Floats) -> Exemplar:
        catalogue = self.catalogue
        twin.objects += 1
        twin.repeated = twin.repeated or twin.best_view.is_elsewhere(view)
        mean = catalogue.examples.shapes[twin.row]
        mean += (shape - mean) / twin.objects
        if own is not None:
            twin.sightings += own.sightings
            category = catalogue.examples.category(twin) or catalogue.examples.category(own)
            catalogue.assign(twin, category)
            catalogue.remove(own, category)
        return twin

    def _recognise(self, example: Exemplar, neighbours: Neighbours, reach: float) -> None:
        """Give the example its neighbours' category, or a new one if it has earned that."""
        catalogue = self.catalogue
        votes = self._vote(neighbours, reach)
        best = max(votes, key=votes.__getitem__, default=NO_CATEGORY)
        if best and votes[best] > ACCEPTED:
            catalogue.assign(example, best)
        elif not catalogue.examples.category(example):
            alike = [
                other
                for distance, other in neighbours[:1]
                if distance < _RECOGNISED * reach and not catalogue.examples.category(other)
            ]
            if seen_twice([example, *alike]):
                category = catalogue.new_category()
                for member in (example, *alike):
                    catalogue.assign(member, category)

    def _vote(self, neighbours: Neighbours, reach: float) -> dict[int, float]:
        """Eq. 9, with one more node that stands for every kind not yet seen."""
        votes = defaultdict[int, float](float)
        for distance, example in neighbours:
            likeness = math.exp(SHARPNESS * (_RECOGNISED - distance / reach))
            votes[self.catalogue.examples.category(example)] += likeness
        total = 1 + sum(votes.values())
        return {category: vote / total for category, vote in votes.items()}

    def _remember(self, object_id: int, example: Exemplar) -> None:
        remembered = self._example_of_object
        remembered.pop(object_id, None)
        remembered[object_id] = example.id
        if len(remembered) > _MOST_OBJECTS:
            self._example_of_object = dict(list(remembered.items())[_MOST_OBJECTS // 10 :])

    def _consolidate(self, parameters: DiscoveryParameters) -> None:
        """Cluster afresh around the example that has waited longest."""
        by_id = self.catalogue.examples.by_id
        self._unsettled = {waiting: None for waiting in self._unsettled if waiting in by_id}
        if self._unsettled:
            seed = by_id[next(iter(self._unsettled))]
            for example in (seed, *consolidate(self.catalogue, seed, parameters)):
                self._unsettled.pop(example.id, None)
