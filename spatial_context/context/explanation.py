"""Which neighbours and remembered examples speak for a label."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from spatial_context.context.labelling_problem import FREE, LabellingProblem
from spatial_context.context.models.combined import CombinedModel
from spatial_context.context.names import class_key

_LISTED_EXAMPLES = 5
# Each costs a labelling of the surface.
_TRIED_NEIGHBOURS = 16


@dataclass(frozen=True)
class Explanation:
    """The grounds for one label under the default features, strongest first.

    Attributes:
        neighbours: The index of each near object, and the log odds that the label would
            lose without it.
        examples: Scene name, index of the object in it, and its share of all the votes.
    """

    label: str | None
    neighbours: tuple[tuple[int, float], ...] = ()
    examples: tuple[tuple[str, int, float], ...] = ()


def explain(
    model: CombinedModel, question: LabellingProblem, members: Sequence[int], index: int, label: str
) -> Explanation:
    """``members`` are the scene's indices of the question's boxes, and hold ``index``."""
    keys = [class_key(name) for name in model.classes]
    if class_key(label) not in keys:
        return Explanation(label)
    column, box = keys.index(class_key(label)), members.index(index)
    fixed = np.where(np.arange(len(members)) == box, FREE, question.fixed)

    def log_odds(without: int | None) -> float:
        kept = np.array([row for row in range(len(members)) if row != without])
        fewer = LabellingProblem(
            question.layout[kept],
            question.measured,
            question.truncated[kept],
            question.evidence[kept],
            fixed[kept],
        )
        row = model.assess(fewer).probabilities[kept.tolist().index(box)]
        return math.log((row[column] + 1e-300) / (np.delete(row, column).sum() + 1e-300))

    distances = np.linalg.norm(question.layout[:, :2] - question.layout[box, :2], axis=1)
    nearest = [row for row in np.argsort(distances).tolist() if row != box][:_TRIED_NEIGHBOURS]
    whole = log_odds(None)
    neighbours = [(members[row], whole - log_odds(row)) for row in nearest]

    votes, examples = model.assess(question).votes, model.examples
    shares = votes.strength[box] / votes.strength[box].sum()
    voters = [
        (examples.scene_names[examples.scene[row]], int(examples.position[row]), share)
        for row, share in zip(votes.voters[box], shares.tolist(), strict=True)
        if examples.label[row] == column
    ]
    return Explanation(
        label,
        tuple(sorted(neighbours, key=lambda entry: -entry[1])),
        tuple(sorted(voters, key=lambda entry: -entry[2])[:_LISTED_EXAMPLES]),
    )
