"""What labels come from: a bank as it was at one moment, and the built-in knowledge."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from spatial_context.context.bank.bank_store import Bank
from spatial_context.context.builtin.builtin_model import BuiltinModel, load_builtin_model
from spatial_context.context.builtin.office_desks import desk_examples
from spatial_context.context.examples import Examples
from spatial_context.context.labels.evidence import Evidence
from spatial_context.context.labels.vocabulary import NO_BUILTIN, Vocabulary
from spatial_context.context.layout.arrangement import Arrangement, starts_of
from spatial_context.context.layout.surfaces import on_floor
from spatial_context.context.parameters import ContextParameters
from spatial_context.context.published.voting import VotingModel
from spatial_context.context.taught.taught_embeddings import TaughtEmbeddings
from spatial_context.context.taught.taught_model import TaughtModel
from spatial_context.geometry import Floats, SceneObject

# Within a class, a taught example outweighs this many generated ones.
_TAUGHT_WEIGHT = 10.0
# Rounds of mean field under each kind of inference.
ROUNDS = {"joint": 3, "approximate": 1}


@dataclass(frozen=True, eq=False)
class Beliefs:
    """What is believed of N boxes.

    Attributes:
        probabilities: (N, K + 1) of the vocabulary's classes and of `UNKNOWN`.
        proven: False if the search for the best joint labelling ran out of budget.
    """

    probabilities: Floats
    proven: bool = True


class Knowledge:
    """Each model is made when it is first asked for."""

    def __init__(
        self, bank: Bank | None, parameters: ContextParameters, model: BuiltinModel | None = None
    ) -> None:
        self._model = model
        self._taught = None if bank is None else bank.examples()
        labels = () if self._taught is None else self._taught.classes
        # The paper's method has no way to prefer a few taught relations to many generated ones.
        alone = parameters.features == "ifrc" and bool(labels) and parameters.builtin == "auto"
        self._has_builtin = parameters.builtin != "never" and not alone
        synonyms = {} if bank is None else bank.synonyms()
        self.vocabulary = Vocabulary(labels, synonyms, builtin=self._has_builtin)
        self._voting: dict[bool, VotingModel | None] = {}

    @property
    def builtin(self) -> BuiltinModel | None:
        return (self._model or load_builtin_model()) if self._has_builtin else None

    @cached_property
    def _renaming(self) -> Floats:
        """A 1 from each built-in class to its column in the vocabulary."""
        columns = np.arange(len(self.vocabulary.classes) + 1)
        return np.equal.outer(self.vocabulary.of_builtin, columns).astype(float)

    @cached_property
    def taught(self) -> TaughtModel | None:
        examples = self._taught
        return TaughtModel(examples, self.vocabulary) if examples and examples.classes else None

    @cached_property
    def embedding(self) -> TaughtEmbeddings | None:
        examples = self._taught
        return TaughtEmbeddings(examples, self.vocabulary) if examples and examples.views else None

    @cached_property
    def examples(self) -> Examples:
        """Those of classes: the taught ones, and the built-in desks."""
        desks, names = desk_examples(), (*self.vocabulary.classes, None)
        columns = map(self.vocabulary.column, desks.classes)
        desks = desks.renamed([names[-1 if column is None else column] for column in columns])
        desks = desks if self._has_builtin else desks.subset(~desks.builtin)
        if self._taught is None:
            return desks
        taught = replace(self._taught, weight=self._taught.weight * _TAUGHT_WEIGHT)
        return taught.of_classes().joined(desks) if len(desks) else self._taught.of_classes()

    def beliefs(
        self, boxes: Arrangement, objects: Sequence[SceneObject], parameters: ContextParameters
    ) -> Beliefs:
        """``objects`` are those of the ``boxes``, in their order."""
        if parameters.features == "ifrc":
            return self._as_published(boxes, objects, parameters)
        rounds = ROUNDS[parameters.inference]
        prior = self.prior(boxes, objects, rounds)
        if self.taught:
            evidence = self.evidence(objects)
            revised = self.taught.revised(boxes, evidence, prior, rounds)
            if self.embedding:
                revised = evidence.normalised(
                    np.log(self.embedding.revised(boxes, objects, prior, revised))
                )
            return Beliefs(revised)
        return Beliefs(np.ones((len(boxes), 1)) if prior is None else prior)

    def prior(
        self, boxes: Arrangement, objects: Sequence[SceneObject], rounds: int
    ) -> Floats | None:
        """The built-in probabilities, under the names that the user has given those classes."""
        if (model := self.builtin) is None:
            return None
        evidence = Evidence.of(objects, self.vocabulary.builtin_column, NO_BUILTIN)
        return model.probabilities(boxes, evidence, rounds) @ self._renaming

    def evidence(self, objects: Sequence[SceneObject]) -> Evidence:
        return Evidence.of(objects, self.vocabulary.column, len(self.vocabulary.classes))

    def voting(
        self, objects: Sequence[SceneObject], *, floor: bool
    ) -> tuple[VotingModel, Evidence] | None:
        """The paper's model of things on the floor, or of the rest; None if it has no example."""
        if floor not in self._voting:
            examples = self.examples.subset(on_floor(self.examples) == floor)
            self._voting[floor] = VotingModel(examples) if examples.classes else None
        if (model := self._voting[floor]) is None:
            return None
        places = {self.vocabulary.column(name): place for place, name in enumerate(model.classes)}
        column = self.vocabulary.column
        return model, Evidence.of(objects, lambda name: places.get(column(name)), len(places))

    def _as_published(
        self, boxes: Arrangement, objects: Sequence[SceneObject], parameters: ContextParameters
    ) -> Beliefs:
        """Surface by surface."""
        probabilities, proven = np.zeros((len(boxes), len(self.vocabulary.classes) + 1)), True
        probabilities[:, -1], floor = 1, on_floor(boxes)
        for start, end in pairwise(starts_of(boxes.surface).tolist()):
            if voting := self.voting(objects[start:end], floor=bool(floor[start])):
                model, evidence = voting
                shares, sure = model.probabilities(boxes.layout[start:end], evidence, parameters)
                columns = np.array([*map(self.vocabulary.column, model.classes), -1])
                probabilities[start:end, columns] = shares
                proven &= sure
        return Beliefs(probabilities, proven)
