"""Why an object has its label, in words."""

import math
from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from spatial_context.context.knowledge import ROUNDS
from spatial_context.context.labeller import Labeller
from spatial_context.context.labels.class_names import is_class, taught_label
from spatial_context.context.layout.arrangement import Arrangement
from spatial_context.context.layout.surfaces import arrangement_of, surfaces_of, with_supports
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
    neighbours, examples = _grounds(labeller, scene, subject)
    neighbours = tuple(each for each in neighbours if each[1] >= _LEAST_SUPPORT)[:_MOST_SHOWN]

    basis = "given by a person" if taught_label(found) else f"{found.score:.0%}"
    support = []
    if neighbours:
        support.append(listed([f"{names[index]} ({odds:+.1f})" for index, odds in neighbours]))
    if examples:
        remembered = listed([f"{name} ({share:.0%})" for name, share in examples])
        support.append(f"examples in {remembered}")
    verdict = (
        "is supported by " + "; and by ".join(support) if support else "rests on the box alone"
    )
    text = f"the label {noun(found.label)!r} ({basis}) {verdict}"
    return Reason(subject, neighbours, examples, sentence(text))


def _grounds(
    labeller: Labeller, scene: Scene, subject: int
) -> tuple[tuple[tuple[int, float], ...], tuple[tuple[str, float], ...]]:
    """What the label's log odds would lose without each neighbour; and who voted for it."""
    knowledge, scene = labeller.knowledge(), with_supports(scene)
    column = knowledge.vocabulary.column(scene.objects[subject].label or "")
    if column is None:
        return (), ()
    boxes = arrangement_of(scene, surfaces_of(scene))
    distances = np.linalg.norm(boxes.rows[:, :3] - scene.objects[subject].box.center, axis=1)
    nearest = boxes.position[np.argsort(distances)].tolist()
    others = [index for index in nearest if index != subject][:_NEAREST]

    def posed(without: int | None) -> tuple[Arrangement, list[SceneObject], int]:
        objects = [replace(scene.objects[subject], confirmed=False)]
        objects += [scene.objects[index] for index in others if index != without]
        fewer = replace(scene, objects=tuple(objects))
        boxes = arrangement_of(fewer, surfaces_of(fewer))
        return boxes, [objects[index] for index in boxes.position], int(boxes.position.argmin())

    def log_odds(without: int | None) -> float:
        boxes, objects, row = posed(without)
        shares = knowledge.beliefs(boxes, objects, labeller.parameters).probabilities[row]
        return math.log((shares[column] + 1e-300) / (np.delete(shares, column).sum() + 1e-300))

    whole = log_odds(None)
    neighbours = [(index, whole - log_odds(index)) for index in others[:_TRIED_NEIGHBOURS]]
    voters: Counter[str] = Counter()
    if model := knowledge.taught:
        (boxes, objects, row), examples = posed(None), model.examples
        found = model.assess(boxes, knowledge.evidence(objects), None, ROUNDS["approximate"])
        shares = found.strength[row] / found.strength[row].sum()
        for voter, share in zip(found.votes.voters[row], shares.tolist(), strict=True):
            if knowledge.vocabulary.column(examples.classes[examples.label[voter]]) == column:
                voters[examples.scene_names[examples.scene[voter]]] += share
    ranked = tuple(sorted(neighbours, key=lambda entry: -entry[1]))
    return ranked, tuple(voters.most_common(_MOST_SHOWN))
