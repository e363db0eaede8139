"""Why an object has its label, in words."""

import math
from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from spatial_context.context.knowledge import ROUNDS, Knowledge
from spatial_context.context.labeller import Labeller
from spatial_context.context.labels.class_names import is_class, taught_label
from spatial_context.context.layout.surfaces import arrangement_of, with_supports
from spatial_context.context.queries.wording import listed, noun, object_names, sentence
from spatial_context.geometry import Scene, SceneObject

_MOST_SHOWN = 3
# Each costs a labelling of the nearest boxes.
_TRIED_NEIGHBOURS, _NEAREST = 12, 60
# A neighbour that adds less to the log-odds than this is not worth a mention.
_LEAST_SUPPORT = 0.05


@dataclass(frozen=True)
class Reason:
    """What speaks for the label of the object with the index ``subject``, best first.

    Attributes:
        neighbours: Indices of objects, each with what it adds to the label's log-odds.
        examples: Names of remembered scenes, each with its share of the vote.
    """

    subject: int
    neighbours: tuple[tuple[int, float], ...]
    examples: tuple[tuple[str, float], ...]
    text: str


def reason_for(labeller: Labeller, scene: Scene, subject: int) -> Reason:
    found, names = scene.objects[subject], object_names(scene)
    if found.label is None or not is_class(found.label):
        return Reason(subject, (), (), sentence(f"{names[subject]} is like nothing that is known"))
    neighbours, examples = [], []
    column = labeller.knowledge().vocabulary.column(found.label)
    if column is not None:
        around, indices = _around(with_supports(scene), subject)
        added = zip(indices[1:], _added_log_odds(labeller, around, column), strict=False)
        neighbours = sorted((it for it in added if it[1] >= _LEAST_SUPPORT), key=lambda it: -it[1])
        neighbours = neighbours[:_MOST_SHOWN]
        examples = _voting_scenes(labeller.knowledge(), around, column).most_common(_MOST_SHOWN)

    basis = "given by a person" if taught_label(found) else f"{found.score:.0%}"
    support = []
    if neighbours:
        support.append(listed([f"{names[index]} ({odds:+.1f})" for index, odds in neighbours]))
    if examples:
        remembered = listed([f"{name} ({share:.0%})" for name, share in examples])
        support.append(f"examples in {remembered}")
    verdict = "rests on the box alone"
    if support:
        verdict = "is supported by " + "; and by ".join(support)
    text = f"the label {noun(found.label)!r} ({basis}) {verdict}"
    return Reason(subject, tuple(neighbours), tuple(examples), sentence(text))


def _around(scene: Scene, subject: int) -> tuple[Scene, list[int]]:
    """A scene of the subject, unconfirmed, and then its nearest neighbours; and their indices."""
    boxes, found = arrangement_of(scene), scene.objects[subject]
    distances = np.linalg.norm(boxes.rows[:, :3] - found.box.center, axis=1)
    others = [it for it in boxes.object_index[np.argsort(distances)].tolist() if it != subject]
    objects = (replace(found, confirmed=False), *(scene.objects[it] for it in others[:_NEAREST]))
    return replace(scene, objects=objects), [subject, *others[:_NEAREST]]


def _added_log_odds(labeller: Labeller, scene: Scene, column: int) -> list[float]:
    """What the first object's class would lose without each of the next objects."""

    def log_odds(objects: tuple[SceneObject, ...]) -> float:
        boxes = arrangement_of(replace(scene, objects=objects))
        arranged = [objects[index] for index in boxes.object_index]
        beliefs = labeller.knowledge().beliefs(boxes, arranged, labeller.parameters)
        shares = beliefs.probabilities[boxes.object_index.argmin()]
        return math.log((shares[column] + 1e-300) / (np.delete(shares, column).sum() + 1e-300))

    objects, whole = scene.objects, log_odds(scene.objects)
    tried = range(1, min(len(objects), _TRIED_NEIGHBOURS + 1))
    return [whole - log_odds(objects[:index] + objects[index + 1 :]) for index in tried]


def _voting_scenes(knowledge: Knowledge, scene: Scene, column: int) -> Counter[str]:
    """Each taught scene's share of the vote for the first object's class."""
    voters: Counter[str] = Counter()
    if model := knowledge.taught:
        boxes, examples = arrangement_of(scene), model.examples
        evidence = knowledge.evidence([scene.objects[index] for index in boxes.object_index])
        found = model.assess(boxes, evidence, None, ROUNDS["approximate"])
        row = boxes.object_index.argmin()
        shares = found.strength[row] / found.strength[row].sum()
        for voter, share in zip(found.votes.voters[row], shares.tolist(), strict=True):
            if knowledge.vocabulary.column(examples.classes[examples.label[voter]]) == column:
                voters[examples.scene_names[examples.scene[voter]]] += share
    return voters
