"""Names the boxes of a scene, from built-in knowledge and from the bank as it is now."""

from dataclasses import replace
from typing import Any

from spatial_context.context.bank.bank_store import Bank
from spatial_context.context.builtin.builtin_model import BuiltinModel
from spatial_context.context.knowledge import Knowledge
from spatial_context.context.labels.label_filter import LabelFilter
from spatial_context.context.labels.ranking import rankings, with_foreign, with_label, withheld
from spatial_context.context.layout.front_edge import FrontTracker, facing_front
from spatial_context.context.layout.surfaces import Surface, arrangement_of, surfaces_of
from spatial_context.context.parameters import ContextParameters
from spatial_context.errors import InputError
from spatial_context.geometry import Scene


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
        self._knowledge_source: object = None
        self.reset()

    def label(self, scene: Scene) -> Scene:
        """The same objects in order, with label, score, runners-up and support.

        A box with an impossible size gets no label. If joint inference on IFRC ran out of
        budget, the scene's ``extra`` has ``"unproven": True``.
        """
        return self._label(scene, self.knowledge(), surfaces_of(scene))

    def observe(self, scene: Scene) -> Scene:
        """`label` for a stream of scans: labels, and the fronts of surfaces, are held steady."""
        knowledge = self.knowledge()
        self._label_filter.next_scan()
        find_front = self._front_tracker.front if scene.anchored else facing_front
        return self._label(scene, knowledge, surfaces_of(scene, find_front), steady=True)

    def _label(
        self, scene: Scene, knowledge: Knowledge, surfaces: list[Surface], *, steady: bool = False
    ) -> Scene:
        boxes = arrangement_of(scene, surfaces)
        indices = boxes.object_index.tolist()
        objects = [scene.objects[index] for index in indices]
        beliefs = knowledge.beliefs(boxes, objects, self.parameters)
        ranked = rankings(beliefs.probabilities, knowledge.vocabulary.classes)
        least_score = self.parameters.min_score if knowledge.is_calibrated else 0.0

        named = {}
        for index, surface, ranking in zip(indices, boxes.surface.tolist(), ranked, strict=True):
            found = scene.objects[index]
            if found.evidence:
                ranking = with_foreign(ranking, found.evidence, knowledge.vocabulary)
            if steady and not found.confirmed:
                ranking = self._label_filter.update(found, ranking)
            ranking = withheld(ranking, least_score)
            named[index] = with_label(found, ranking, surfaces[surface].support.id)

        extra = {key: value for key, value in scene.extra.items() if key != "unproven"}
        return replace(
            scene,
            objects=tuple(
                named.get(index) or with_label(found, [], found.support)
                for index, found in enumerate(scene.objects)
            ),
            supports=tuple(surface.support for surface in surfaces),
            extra=extra if beliefs.proven else extra | {"unproven": True},
        )

    def knowledge(self) -> Knowledge:
        """All that labels come from. It is the same object for as long as nothing changes."""
        revision = None if self.bank is None else self.bank.revision
        source = (self.bank, revision, self.parameters.builtin, self.parameters.features)
        if self._knowledge is None or source != self._knowledge_source:
            self._knowledge = Knowledge(self.bank, self.parameters, self._builtin)
            self._knowledge_source = source
            self._label_filter = LabelFilter()
        return self._knowledge

    def reset(self) -> None:
        """Forget the stream so far."""
        self._front_tracker, self._label_filter = FrontTracker(), LabelFilter()

    def snapshot(self) -> dict[str, Any]:
        """The state of the stream as plain data, for `restore` to go on from."""
        return {"fronts": self._front_tracker.state(), "labels": self._label_filter.state()}

    def restore(self, snapshot: Any) -> None:
        self.knowledge()  # Its first call resets the label filter, so that must come before.
        try:
            restored = FrontTracker(snapshot["fronts"]), LabelFilter(*snapshot["labels"])
        except (KeyError, TypeError, ValueError) as error:
            raise InputError("not a snapshot of a labeller") from error
        self._front_tracker, self._label_filter = restored
