"""The published method on whole scenes. It labels each surface on its own."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from spatial_context.context.examples import Examples
from spatial_context.context.labels.evidence import Evidence
from spatial_context.context.labels.vocabulary import Vocabulary
from spatial_context.context.layout.arrangement import Arrangement, starts_of
from spatial_context.context.layout.surfaces import arrangement_of, on_floor
from spatial_context.context.parameters import ContextParameters
from spatial_context.context.published.joint import best_labellings
from spatial_context.context.published.voting import VotingModel
from spatial_context.geometry import Floats, Scene, SceneObject


class PublishedModel:
    """Examples on the floor vote on boxes on the floor, and the others on the rest."""

    def __init__(self, examples: Examples, vocabulary: Vocabulary) -> None:
        self._examples, self._vocabulary = examples, vocabulary
        self._models: dict[bool, VotingModel | None] = {}

    def probabilities(
        self, boxes: Arrangement, objects: Sequence[SceneObject], parameters: ContextParameters
    ) -> tuple[Floats, bool]:
        """(N, K + 1), and whether the labelling of every surface is proven to be the best."""
        probabilities = np.zeros((len(boxes), self._vocabulary.unknown + 1))
        probabilities[:, -1] = 1
        all_proven = True
        for rows, model in self._surfaces(boxes):
            evidence = self._evidence(objects[rows], model)
            shares, proven = model.probabilities(boxes.layout[rows], evidence, parameters)
            columns = np.array([*map(self._vocabulary.column, model.classes), -1])
            probabilities[rows, columns] = shares
            all_proven &= proven
        return probabilities, all_proven

    def best_labellings(
        self, scene: Scene, n: int, parameters: ContextParameters
    ) -> list[tuple[str | None, ...]]:
        """The n best joint labellings (Eq. 9) of all the scene's objects, best first."""
        boxes = arrangement_of(scene)
        best: list[tuple[float, dict[int, str]]] = [(0.0, {})]  # Each cost, with labels by index.
        for rows, model in self._surfaces(boxes):
            indices = boxes.object_index[rows].tolist()
            evidence = self._evidence([scene.objects[index] for index in indices], model)
            costs = model.costs(evidence, model.factors(boxes.layout[rows], parameters))
            found = best_labellings(*costs, n, parameters.work_budget)
            names = np.array(model.classes, object)[found.labellings]
            extended = [
                (total + cost, labels | dict(zip(indices, row, strict=True)))
                for total, labels in best
                for cost, row in zip(found.costs, names, strict=True)
            ]
            best = sorted(extended, key=lambda entry: entry[0])[:n]
        return [tuple(map(labels.get, range(len(scene.objects)))) for _, labels in best]

    def _surfaces(self, boxes: Arrangement) -> Iterator[tuple[slice, VotingModel]]:
        """The rows of each surface that has voters, with their model."""
        floors = on_floor(boxes).tolist()
        for start, end in pairwise(starts_of(boxes.surface).tolist()):
            floor = floors[start]
            if floor not in self._models:
                examples = self._examples.subset(on_floor(self._examples) == floor)
                self._models[floor] = VotingModel(examples) if examples.classes else None
            if model := self._models[floor]:
                yield slice(start, end), model

    def _evidence(self, objects: Sequence[SceneObject], model: VotingModel) -> Evidence:
        column = self._vocabulary.column
        label_of_column = {column(name): label for label, name in enumerate(model.classes)}
        return Evidence.of(
            objects, lambda name: label_of_column.get(column(name)), len(label_of_column)
        )
