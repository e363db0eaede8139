"""What a model is asked about the boxes on one surface, and what it answers."""

from dataclasses import dataclass
from typing import Protocol

from spatial_context.context.parameters import ContextParameters
from spatial_context.geometry.arrays import Bools, Floats, Ints

# In `LabellingProblem.fixed`: nobody has confirmed a label. Class K is any that the model lacks.
FREE = -1


@dataclass(frozen=True, eq=False)
class LabellingProblem:
    """N boxes, for a model of K classes.

    Attributes:
        layout: (N, 7).
        measured: A sensor found them; nobody drew them.
        truncated: (N,) the edge of the view cuts it off.
        evidence: (N, K) log likelihood ratios from appearance; 0 where it is silent.
        fixed: (N,) the confirmed class, or `FREE`.
    """

    layout: Floats
    measured: bool
    truncated: Bools
    evidence: Floats
    fixed: Ints


@dataclass(frozen=True, eq=False)
class Answer:
    """What a model makes of a `LabellingProblem`.

    Attributes:
        probabilities: (N, K + 1); the last is that of being none of the classes.
        proven: False if the search for the best joint labelling ran out of budget.
    """

    probabilities: Floats
    proven: bool = True


class Model(Protocol):
    classes: tuple[str, ...]

    def answer(self, question: LabellingProblem, parameters: ContextParameters) -> Answer: ...
