"""Names the boxes of a scene, from built-in knowledge and from the bank as it is now."""

from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from spatial_context.context.bank.bank_store import Bank
from spatial_context.context.builtin.builtin_model import BuiltinModel
from spatial_context.context.knowledge import Knowledge
from spatial_context.context.labels.evidence import foreign_odds
from spatial_context.context.labels.label_filter import SteadyLabels
from spatial_context.context.labels.ranking import Ranking, named, rankings, with_foreign, withheld
from spatial_context.context.labels.vocabulary import Vocabulary, unquoted
from spatial_context.context.layout.arrangement import starts_of
from spatial_context.context.layout.front_edge import SteadyFronts, facing_front
from spatial_context.context.layout.surfaces import Surface, arrangement_of, on_floor, surfaces_of
from spatial_context.context.parameters import ContextParameters
from spatial_context.context.published.joint import best_labellings
from spatial_context.errors import InputError
from spatial_context.geometry import UNKNOWN, Scene, SceneObject


class Labeller:
    """Follows its bank: what is taught or forgotten shows in the next answer.

    Args:
        bank: None means the built-in knowledge alone.
        builtin: Knowledge that was fitted anew, in place of the shipped one.
    """

    def __init__(
        self,
        bank: Bank | None = None,
        parameters: ContextParameters | None = None,
        *,
        builtin: BuiltinModel | None = None,
    ) -> None:
        self.bank = bank
        self.parameters = parameters or ContextParameters()
        self._builtin = builtin
        self._knowledge: Knowledge | None = None
        self._made_from: object = None
        self.reset()

    def label(self, scene: Scene) -> Scene:
        """The same objects in order, with label, score, runners-up and support.

        A box with an impossible size gets no label. If joint inference on IFRC ran out of
        budget, the scene's ``extra`` has ``"unproven": True``.
        """
        return self._labelled(scene, self.knowledge(), surfaces_of(scene), None)

    def observe(self, scene: Scene) -> Scene:
        """`label` for a stream of scans: fronts and labels are held steady."""
        knowledge = self.knowledge()
        self._steady.next_scan()
        surfaces = surfaces_of(scene, self._fronts if scene.anchored else facing_front)
        return self._labelled(scene, knowledge, surfaces, self._steady)

    def reset(self) -> None:
        """Forget the stream so far."""
        self._fronts, self._steady = SteadyFronts(), SteadyLabels()

    def snapshot(self) -> dict[str, Any]:
        """The state of the stream as plain data, for `restore` to go on from."""
        return {"fronts": self._fronts.state(), "labels": self._steady.state()}

    def restore(self, snapshot: Any) -> None:
        self.knowledge()
        try:
            restored = SteadyFronts(snapshot["fronts"]), SteadyLabels(*snapshot["labels"])
        except (KeyError, TypeError, ValueError) as error:
            raise InputError("not a snapshot of a labeller") from error
        self._fronts, self._steady = restored

    def knowledge(self) -> Knowledge:
        """All that labels come from. The same object for as long as nothing changes."""
        revision = None if self.bank is None else self.bank.revision
        source = (self.bank, revision, self.parameters.builtin, self.parameters.features)
        if self._knowledge is None or source != self._made_from:
            self._knowledge = Knowledge(self.bank, self.parameters, self._builtin)
            self._made_from, self._steady = source, SteadyLabels()
        return self._knowledge

    def best_labellings(self, scene: Scene, n: int) -> list[tuple[str | None, ...]]:
        """The paper's n best joint labellings (Eq. 9) of all objects, best first."""
        boxes = arrangement_of(scene, surfaces_of(scene))
        best: list[tuple[float, dict[int, str]]] = [(0.0, {})]
        for start, end in pairwise(starts_of(boxes.surface).tolist()):
            members = boxes.position[start:end].tolist()
            objects = [scene.objects[index] for index in members]
            if voting := self.knowledge().voting(objects, floor=bool(on_floor(boxes)[start])):
                model, evidence = voting
                costs = model.costs(
                    evidence, model.factors(boxes.layout[start:end], self.parameters)
                )
                found = best_labellings(*costs, n, self.parameters.work_budget)
                names = np.array(model.classes, object)[found.labellings]
                joined = [
                    (total + cost, labels | dict(zip(members, row, strict=True)))
                    for total, labels in best
                    for cost, row in zip(found.costs, names, strict=True)
                ]
                best = sorted(joined, key=lambda entry: entry[0])[:n]
        return [tuple(map(labels.get, range(len(scene.objects)))) for _, labels in best]

    def _labelled(
        self,
        scene: Scene,
        knowledge: Knowledge,
        surfaces: list[Surface],
        steady: SteadyLabels | None,
    ) -> Scene:
        boxes = arrangement_of(scene, surfaces)
        extra = {key: value for key, value in scene.extra.items() if key != "unproven"}
        labelled: dict[int, SceneObject] = {}
        if members := boxes.position.tolist():
            objects = [scene.objects[index] for index in members]
            beliefs = knowledge.beliefs(boxes, objects, self.parameters)
            extra |= {} if beliefs.proven else {"unproven": True}
            ranked = rankings(beliefs.probabilities, knowledge.vocabulary.classes)
            # Only with the built-in networks are scores calibrated well enough to go by.
            calibrated = self.parameters.features == "all" and knowledge.builtin is not None
            least = self.parameters.min_score * calibrated
            for row, (found, surface) in enumerate(
                zip(objects, boxes.surface.tolist(), strict=True)
            ):
                ranking = ranked[row]
                if found.evidence:
                    ranking = _with_detectors_classes(ranking, found, knowledge.vocabulary)
                if steady and not found.confirmed:
                    ranking = steady.blended(found, ranking)
                support = surfaces[surface].support.id
                labelled[members[row]] = named(found, support, withheld(ranking, least))
        return replace(
            scene,
            objects=tuple(
                labelled.get(index) or named(found, found.support, [])
                for index, found in enumerate(scene.objects)
            ),
            supports=tuple(surface.support for surface in surfaces),
            extra=extra,
        )


def _with_detectors_classes(
    ranking: Ranking, found: SceneObject, vocabulary: Vocabulary
) -> Ranking:
    def is_known(name: str) -> bool:
        # Scores from shape must not bring back a built-in class that the user did away with.
        ours = UNKNOWN in found.evidence and vocabulary.builtin_column(name) is not None
        return ours or vocabulary.column(name) is not None

    odds = {unquoted(name): it for name, it in foreign_odds(found.evidence, is_known).items()}
    return with_foreign(ranking, odds) if odds else ranking
