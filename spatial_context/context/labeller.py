"""Names the boxes of a scene: surface by surface, from the bank as it is now."""

import copy
from dataclasses import dataclass, field, replace

import numpy as np

from spatial_context.context.bank.bank_store import Bank
from spatial_context.context.evidence import Ranking, is_confirmed, question_about, rankings
from spatial_context.context.examples import Examples
from spatial_context.context.explanation import Explanation, explain
from spatial_context.context.fronts import SteadyFronts, facing_front
from spatial_context.context.joint import best_labellings
from spatial_context.context.knowledge import Knowledge, beside_builtin
from spatial_context.context.label_filter import SteadyLabels
from spatial_context.context.labelling_problem import LabellingProblem, Model
from spatial_context.context.models.builtin import builtin_examples
from spatial_context.context.parameters import ContextParameters
from spatial_context.context.surfaces import Surface, surfaces_of
from spatial_context.errors import InputError
from spatial_context.geometry.scene import Scene, SceneObject


@dataclass
class _Stream:
    fronts: SteadyFronts = field(default_factory=SteadyFronts)
    labels: SteadyLabels = field(default_factory=SteadyLabels)


class Labeller:
    """Follows its bank: what is taught or forgotten shows in the next answer.

    Args:
        bank: None means the built-in knowledge of office desks alone.
    """

    def __init__(
        self, bank: Bank | None = None, parameters: ContextParameters | None = None
    ) -> None:
        self.bank = bank
        self.parameters = parameters or ContextParameters()
        self._given: Examples | None = None
        self._knowledge: Knowledge | None = None
        self._made_from: object = None
        self._stream = _Stream()

    @classmethod
    def of_examples(cls, examples: Examples) -> "Labeller":
        """A labeller that knows these and nothing else."""
        labeller = cls()
        labeller._given = examples
        return labeller

    def label(self, scene: Scene) -> Scene:
        """The same objects in order, with label, score, runners-up and support.

        A box with an impossible size gets no label. If joint inference on IFRC ran out of
        budget, the scene's ``extra`` has ``"unproven": True``.
        """
        return self._labelled(scene, self._current(), surfaces_of(scene), None)

    def observe(self, scene: Scene) -> Scene:
        """`label` for a stream of scans: fronts and labels are held steady."""
        knowledge = self._current()
        self._stream.labels.next_scan()
        surfaces = surfaces_of(scene, self._stream.fronts if scene.anchored else facing_front)
        return self._labelled(scene, knowledge, surfaces, self._stream.labels)

    def reset(self) -> None:
        """Forget the stream so far."""
        self._stream = _Stream()

    def snapshot(self) -> object:
        """The state of the stream, for `restore` to go on from."""
        return copy.deepcopy(self._stream)

    def restore(self, snapshot: object) -> None:
        if not isinstance(snapshot, _Stream):
            raise InputError("not a snapshot of a labeller")
        self._current()
        self._stream = copy.deepcopy(snapshot)

    def examples(self) -> Examples:
        """All that labels come from. The same object for as long as nothing changes."""
        return self._current().examples

    def explain(self, scene: Scene, index: int) -> Explanation:
        """Why object ``index`` has its label: the one in ``scene``, else the one it would get."""
        label = scene.objects[index].label or self.label(scene).objects[index].label
        for surface in surfaces_of(scene):
            model = self._current().combined(surface.ground)
            if index in surface.members and model and label:
                question = _question(scene, surface, model.classes)
                return explain(model, question, surface.members, index, label)
        return Explanation(label)

    def best_labellings(self, scene: Scene, n: int) -> list[tuple[str | None, ...]]:
        """The paper's n best joint labellings (Eq. 9) of all objects, best first."""
        best: list[tuple[float, dict[int, str]]] = [(0.0, {})]
        for surface in surfaces_of(scene):
            model = self._current().voting(surface.ground)
            if model and surface.members:
                question = _question(scene, surface, model.classes)
                costs = model.costs(question, model.factors(question.layout, self.parameters))
                found = best_labellings(*costs, n, self.parameters.work_budget)
                names = np.array(model.classes, object)[found.labellings]
                joined = [
                    (total + cost, labels | dict(zip(surface.members, row, strict=True)))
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
        named: dict[int, SceneObject] = {}
        extra = {key: value for key, value in scene.extra.items() if key != "unproven"}
        for surface in surfaces:
            objects = [scene.objects[index] for index in surface.members]
            if not objects:
                continue
            model: Model | None = (
                knowledge.voting(surface.ground)
                if self.parameters.features == "ifrc"
                else knowledge.combined(surface.ground)
            )
            classes, probabilities = model.classes if model else (), np.ones((len(objects), 1))
            if model:
                answer = model.answer(_question(scene, surface, classes), self.parameters)
                probabilities = answer.probabilities
                extra |= {} if answer.proven else {"unproven": True}
            ranked = rankings(objects, probabilities, classes)
            for index, found, ranking in zip(surface.members, objects, ranked, strict=True):
                if steady and not found.confirmed:
                    ranking = steady.blended(found, ranking)
                named[index] = _named(found, surface.support.id, ranking)
        return replace(
            scene,
            objects=tuple(
                named.get(index) or _named(found, found.support, [])
                for index, found in enumerate(scene.objects)
            ),
            supports=tuple(surface.support for surface in surfaces),
            extra=extra,
        )

    def _current(self) -> Knowledge:
        builtin, features = self.parameters.builtin, self.parameters.features
        revision = None if self.bank is None else self.bank.revision
        source = (self.bank, revision, builtin, features if builtin == "auto" else None)
        if self._knowledge is None or source != self._made_from:
            self._knowledge, self._made_from = Knowledge(self._gather()), source
            self._stream.labels = SteadyLabels()
        return self._knowledge

    def _gather(self) -> Examples:
        builtin = self.parameters.builtin
        if self.bank is None:
            examples = builtin_examples() if self._given is None else self._given
            return examples.subset(~examples.builtin) if builtin == "never" else examples
        taught = self.bank.examples()
        # The paper's method has no way to prefer a few taught relations to many generated ones.
        as_published = self.parameters.features == "ifrc" and len(taught) > 0
        if builtin == "never" or (builtin == "auto" and as_published):
            return taught
        desks, names = builtin_examples(), self.bank.builtin_names()
        desks = desks.renamed([names[name] for name in desks.classes])
        return beside_builtin(taught, desks, always=builtin == "always")


def _question(scene: Scene, surface: Surface, classes: tuple[str, ...]) -> LabellingProblem:
    objects = [scene.objects[index] for index in surface.members]
    measured = scene.sensor_pose is not None
    return question_about(objects, surface.layout(), classes, measured=measured)


def _named(found: SceneObject, support: int | None, ranking: Ranking) -> SceneObject:
    if is_confirmed(found):
        return replace(found, support=support, score=1.0, runners_up=())
    label, score = ranking[0] if ranking else (None, None)
    return replace(
        found,
        support=support,
        label=label,
        score=score,
        runners_up=tuple(ranking[1:]),
        confirmed=False,
    )
