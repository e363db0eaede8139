"""The overlap measures by which the Object Segmentation Database is scored."""

from collections.abc import Iterable
from dataclasses import astuple, dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment

from spatial_context.evaluation.matching import compact_contingency
from spatial_context.geometry import Ints, LabelledScan

FOUND_F = 0.75


@dataclass(frozen=True)
class Overlap:
    """One frame's scores; a data set's are their means.

    Attributes:
        f: Twice the matched overlap, over all predicted plus all true object points.
            An optional object counts only if it is found.
        found: The share of true objects, optional ones aside, matched with F of `FOUND_F`.
    """

    f: float
    found: float

    @classmethod
    def mean(cls, frames: Iterable["Overlap"]) -> "Overlap":
        return cls(*np.mean([astuple(frame) for frame in frames], axis=0).tolist())


def overlap(point_ids: Ints, scan: LabelledScan) -> Overlap:
    """Match objects one to one, maximising the sum of pairwise F, and score the frame."""
    _, instances, table = compact_contingency(point_ids, scan)
    instances, shared = instances[1:], table[1:, 1:]
    sizes, true_sizes = table[1:].sum(axis=1), table[:, 1:].sum(axis=0)
    pairwise_f = 2 * shared / (sizes[:, None] + true_sizes)
    pairs = linear_sum_assignment(pairwise_f, maximize=True)
    found = set(instances[pairs[1][pairwise_f[pairs] >= FOUND_F]].tolist())
    required = set(instances.tolist()) - scan.optional
    sought = np.isin(instances, list(required | found))
    points = sizes.sum() + true_sizes[sought].sum()
    return Overlap(
        f=2 * shared[pairs][sought[pairs[1]]].sum() / points if points else 1.0,
        found=len(found & required) / len(required) if required else 1.0,
    )
