"""What labels come from: the built-in knowledge, and a bank as it was at one moment."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from spatial_context.context.bank.bank_store import Bank
from spatial_context.context.builtin.builtin_model import BuiltinModel, load_builtin_model
from spatial_context.context.builtin.office_desks import desk_examples
from spatial_context.context.examples import Examples, no_examples
from spatial_context.context.labels.evidence import Evidence
from spatial_context.context.labels.vocabulary import NO_BUILTIN, Vocabulary
from spatial_context.context.layout.arrangement import Arrangement
from spatial_context.context.parameters import ContextParameters
from spatial_context.context.published.published_model import PublishedModel
from spatial_context.context.taught.taught_embeddings import TaughtEmbeddings
from spatial_context.context.taught.taught_model import TaughtModel
from spatial_context.geometry import Floats, SceneObject

# Within a class, a taught example outweighs this many generated ones.
_TAUGHT_WEIGHT = 10.0
# Rounds of mean field under each kind of inference.
ROUNDS = {"joint": 3, "approximate": 1}


class Beliefs(NamedTuple):
    """What is believed of N boxes.

    Attributes:
        probabilities: (N, K + 1) of the vocabulary's classes and of `UNKNOWN`.
        proven: False if the search for the best joint labelling ran out of budget.
    """

    probabilities: Floats
    proven: bool = True


class Knowledge:
    """The models that name boxes. Each is made when it is first asked for.

    Attributes:
        is_calibrated: Its probabilities are good enough to withhold a name by. That takes
            the built-in networks.
    """

    def __init__(
        self, bank: Bank | None, parameters: ContextParameters, model: BuiltinModel | None = None
    ) -> None:
        self._model = model
        self._taught = no_examples() if bank is None else bank.examples()
        has_builtin = parameters.builtin != "never"
        if parameters.builtin == "auto" and parameters.features == "ifrc":
            # The paper's method has no way to prefer a few taught relations to many generated ones.
            has_builtin = not self._taught.classes
        synonyms = {} if bank is None else bank.synonyms()
        self.vocabulary = Vocabulary(self._taught.classes, synonyms, builtin=has_builtin)
        self.is_calibrated = has_builtin and parameters.features == "all"

    def beliefs(
        self, boxes: Arrangement, objects: Sequence[SceneObject], parameters: ContextParameters
    ) -> Beliefs:
        """The built-in answer, revised by the taught boxes and then by their embeddings.

        ``objects`` are those of the ``boxes``, in their order.
        """
        if not objects:
            return Beliefs(np.empty((0, self.vocabulary.unknown + 1)))
        if parameters.features == "ifrc":
            return Beliefs(*self.published.probabilities(boxes, objects, parameters))
        rounds = ROUNDS[parameters.inference]
        prior = self._prior(boxes, objects, rounds)
        if self.taught is None:
            return Beliefs(prior)
        evidence = self.evidence(objects)
        revised = self.taught.revised(boxes, evidence, prior, rounds)
        return Beliefs(self._embeddings.revised(boxes, objects, evidence, prior, revised))

    def evidence(self, objects: Sequence[SceneObject]) -> Evidence:
        return Evidence.of(objects, self.vocabulary.column, self.vocabulary.unknown)

    def _prior(self, boxes: Arrangement, objects: Sequence[SceneObject], rounds: int) -> Floats:
        """(N, K + 1) built-in probabilities. Without that knowledge, every box is `UNKNOWN`."""
        if self.builtin is None:
            return np.tile(self.vocabulary.from_builtin[NO_BUILTIN], (len(boxes), 1))
        evidence = Evidence.of(objects, self.vocabulary.builtin_column, NO_BUILTIN)
        return self.builtin.probabilities(boxes, evidence, rounds) @ self.vocabulary.from_builtin

    @cached_property
    def builtin(self) -> BuiltinModel | None:
        return (self._model or load_builtin_model()) if self.vocabulary.has_builtin else None

    @cached_property
    def taught(self) -> TaughtModel | None:
        return TaughtModel(self._taught, self.vocabulary) if self._taught.classes else None

    @cached_property
    def _embeddings(self) -> TaughtEmbeddings:
        return TaughtEmbeddings(self._taught, self.vocabulary)

    @cached_property
    def published(self) -> PublishedModel:
        return PublishedModel(self.examples, self.vocabulary)

    @cached_property
    def examples(self) -> Examples:
        """For the published method and the questions: taught classes, and the built-in desks."""
        taught = self._taught.of_classes()
        if not self.vocabulary.has_builtin:
            return taught
        desks = desk_examples()
        desks = desks.renamed([self.vocabulary.meaning(name) for name in desks.classes])
        return replace(taught, weight=taught.weight * _TAUGHT_WEIGHT).joined(desks)
