"""The cut through the merge tree that holds the most whole things."""

import numpy as np

from spatial_context.common.kernels import kernel
from spatial_context.discovery.grouping.agglomeration import NO_GROUP, MergeTree
from spatial_context.discovery.grouping.geometric_features import FLOOR_SHARE, LOG_SAMPLES, SPACING
from spatial_context.geometry import Floats, Ints

FEWEST_SAMPLES = 16  # Fewer have no shape to judge.
MOSTLY = 0.8  # The share of a group that is floor, for it to count as the floor.
# A group with fewer samples is poorly measured, and needs higher odds, by the root of the ratio.
WELL_SEEN = 400
COARSE = 0.014  # m. Closer samples are less noisy, so fewer will do.
EXACTNESS = 0.5  # What each closer overlap is worth, beside that of having found the thing.


def candidates(tree: MergeTree) -> Ints:
    """The groups that may be things. The floor is none, though a carpet looks just like a rug."""
    large = tree.features[:, LOG_SAMPLES] > np.log(FEWEST_SAMPLES)
    return np.flatnonzero(large & (tree.features[:, FLOOR_SHARE] < MOSTLY))


def best_cut(
    tree: MergeTree, groups: Ints, objectness: Floats, least: float, granularity: float
) -> Ints:
    """For each group of the tree, the chosen one that it is in, or `NO_GROUP`.

    Args:
        groups: Those that may be chosen.
        objectness: For each of them, its chance of overlapping a thing by each of `OVERLAPS`.
        least: The chance below which a well seen group is not worth reporting.
        granularity: Each 1 doubles what pieces are worth against the group that they make.
    """
    needed = WELL_SEEN * np.minimum(tree.features[groups, SPACING] / COARSE, 1) ** 2
    odds_factor = np.sqrt(np.maximum(needed / np.exp(tree.features[groups, LOG_SAMPLES]), 1.0))
    margin = objectness[:, 0] - least * odds_factor / (1 - least + least * odds_factor)
    worth = np.zeros(len(tree.parents))
    worth[groups] = (margin + EXACTNESS * objectness[:, 1:].sum(axis=1)) * (margin > 0)
    return _cut(tree.parents, worth, 2.0**granularity)


@kernel
def _cut(parents: Ints, worth: Floats, bias: float) -> Ints:
    """Dynamic programming: up the tree for the best worth beneath each group, then down."""
    beneath, chosen = np.zeros(len(parents)), np.full(len(parents), NO_GROUP, np.int32)
    for group in range(len(parents)):
        if worth[group] > bias * beneath[group]:
            chosen[group], beneath[group] = group, worth[group]
        if parents[group] != NO_GROUP:
            beneath[parents[group]] += beneath[group]
    for group in range(len(parents) - 1, -1, -1):
        if parents[group] != NO_GROUP and chosen[parents[group]] != NO_GROUP:
            chosen[group] = chosen[parents[group]]
    return chosen
