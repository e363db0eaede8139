"""Why an object has its label, in words."""

from dataclasses import dataclass

from spatial_context.context.labeller import Labeller
from spatial_context.context.names import is_class, taught_label
from spatial_context.context.queries.words import listed, noun, object_names, sentence
from spatial_context.geometry.scene import Scene

_MOST_SHOWN = 3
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
    explanation = labeller.explain(scene, subject)
    neighbours = tuple(each for each in explanation.neighbours if each[1] >= _LEAST_SUPPORT)
    examples = tuple((name, share) for name, _, share in explanation.examples)
    neighbours, examples = neighbours[:_MOST_SHOWN], examples[:_MOST_SHOWN]

    basis = "given by a person" if taught_label(found) else f"{found.score:.0%}"
    support = []
    if neighbours:
        support.append(listed([f"{names[index]} ({odds:+.1f})" for index, odds in neighbours]))
    if examples:
        remembered = listed([f"{name} ({share:.0%})" for name, share in examples])
        support.append(f"examples in {remembered}")
    verdict = "is supported by " + "; and by ".join(support) if support else "has no support here"
    text = f"the label {noun(found.label)!r} ({basis}) {verdict}"
    return Reason(subject, neighbours, examples, sentence(text))
