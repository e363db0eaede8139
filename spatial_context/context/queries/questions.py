"""The three questions, answered from what a labeller knows."""

from dataclasses import dataclass, replace

from spatial_context.context.labeller import Labeller
from spatial_context.context.labels.class_names import is_class, taught_label
from spatial_context.context.layout.arrangement import box_fault
from spatial_context.context.queries.anomaly_detection import Anomalies, anomalies
from spatial_context.context.queries.object_search import Search, search
from spatial_context.context.queries.reasons import Reason, reason_for
from spatial_context.context.queries.relations import (
    SIDES,
    Relation,
    SceneRelations,
    strongest_relations,
)
from spatial_context.context.queries.spatial_priors import SpatialPriors
from spatial_context.context.queries.wording import (
    EMPTY_SCENE,
    listed,
    object_names,
    object_numbers,
    sentence,
)
from spatial_context.errors import InputError
from spatial_context.geometry import Scene

_EMPTY_BANK = "Nothing is known yet: teach some scenes first."


@dataclass(frozen=True)
class Description:
    text: str
    relations: tuple[Relation, ...] = ()
    reasons: tuple[Reason, ...] = ()


class Questions:
    """Answers follow the labeller's bank as it changes. Objects go by their index in the scene.

    Labels that a scene has are taken as they are. Boxes without one are labelled first.

    Args:
        labeller: None means one with the built-in knowledge alone.
    """

    def __init__(self, labeller: Labeller | None = None) -> None:
        self.labeller = labeller or Labeller()
        self._known: SpatialPriors | None = None

    def describe(
        self, scene: Scene, subject: int | None = None, side: str = "viewer"
    ) -> Description:
        """Where everything is; or where one object is, and why it has its label."""
        if not scene.objects:
            return Description(EMPTY_SCENE)
        if subject is not None and not 0 <= subject < len(scene.objects):
            raise InputError(f"no object {subject}: the scene has 0 to {len(scene.objects) - 1}")
        if subject is not None and (fault := box_fault(scene.objects[subject].box)):
            raise InputError(f"object {subject} cannot be described: {fault}")
        scene = self.labelled(scene)
        if subject is None:
            relations, reasons = strongest_relations(scene, side), []
            subjects = [i for i, found in enumerate(scene.objects) if not box_fault(found.box)]
        else:
            relations, subjects = tuple(SceneRelations(scene, side).of(subject, 3)), [subject]
            reasons = [reason_for(self.labeller, scene, subject)]
        lines = _relation_lines(scene, subjects, relations) + [each.text for each in reasons]
        return Description("\n".join(lines) or EMPTY_SCENE, relations, tuple(reasons))

    def describe_called(self, scene: Scene, name: str, side: str = "viewer") -> Description:
        """`describe` each object of a class, or the one with a number, such as "7" or "#7".

        Raises:
            InputError: The class is not known. The text has the nearest that are.
        """
        scene = self.labelled(scene)
        present = [found.label for found in scene.objects if found.label and is_class(found.label)]
        number = name.strip().removeprefix("#")
        if number.isdecimal() and name not in present:
            keys, wanted = [str(each) for each in object_numbers(scene)], str(int(number))
            absent = f"There is no object #{wanted} in this scene."
        else:
            vocabulary = self.labeller.knowledge().vocabulary
            label = vocabulary.known(name, present)
            keys, wanted = [vocabulary.key(it.label) for it in scene.objects], vocabulary.key(label)
            absent = f"Nothing in this scene is labelled {label}."
        parts = [
            self.describe(scene, index, side)
            for index, key in enumerate(keys)
            if key == wanted and not box_fault(scene.objects[index].box)
        ]
        return Description(
            "\n".join(part.text for part in parts) or absent,
            tuple(relation for part in parts for relation in part.relations),
            tuple(reason for part in parts for reason in part.reasons),
        )

    def search(self, scene: Scene, label: str, count: int = 5) -> Search:
        """Up to ``count`` places where an object of this class is likeliest, and heat maps.

        Raises:
            InputError: The class is not known. The text has the nearest that are.
        """
        if count < 1:
            raise InputError(f"the number of places must be at least 1, not {count}")
        vocabulary = self.labeller.knowledge().vocabulary
        if not vocabulary.classes:
            return Search(label, _EMPTY_BANK)
        return search(self._priors(), self.labelled(scene), vocabulary.known(label), count)

    def anomalies(self, scene: Scene) -> Anomalies:
        """What is out of place, and what was there before and is not."""
        if not self.labeller.knowledge().vocabulary.classes:
            return Anomalies(_EMPTY_BANK, (0.0,) * len(scene.objects))
        return anomalies(self._priors(), self.labelled(scene))

    def labelled(self, scene: Scene) -> Scene:
        """The scene with a label for each box that has none, inferred with the help of the rest."""
        if all(found.label is not None for found in scene.objects):
            return scene
        held = [replace(found, confirmed=bool(taught_label(found))) for found in scene.objects]
        inferred = self.labeller.label(replace(scene, objects=tuple(held)))
        pairs = zip(scene.objects, inferred.objects, strict=True)
        objects = tuple(
            replace(new, support=old.support) if old.label is None else old for old, new in pairs
        )
        return replace(scene, objects=objects)

    def _priors(self) -> SpatialPriors:
        knowledge = self.labeller.knowledge()
        if self._known is None or self._known.knowledge is not knowledge:
            self._known = SpatialPriors(knowledge)
        return self._known


def _relation_lines(
    scene: Scene, subjects: list[int], relations: tuple[Relation, ...]
) -> list[str]:
    lines = [f"{SIDES[relations[0].side].capitalize()}:"] if relations else []
    lines += [
        "  " + sentence(f"{each.text} (degree {each.degree:.2f}, nearness {each.nearness:.2f})")
        for each in relations
    ]
    related = {index for each in relations for index in (each.subject, each.landmark)}
    names = object_names(scene)
    if alone := [names[index] for index in subjects if index not in related]:
        lines.append(sentence(f"nothing is near {listed(alone)}"))
    return lines
