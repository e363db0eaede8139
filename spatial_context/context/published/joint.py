"""Exact joint inference: the n cheapest labellings under unary and pairwise costs.

Message passing (MPLP; Globerson and Jaakkola, 2007) first moves cost from the pairs onto
single boxes, without changing the cost of any labelling. That makes the bound of the
depth-first search so tight that it rarely leaves the best path.
"""

import math
from dataclasses import dataclass

import numpy as np

from spatial_context.common.kernels import kernel
from spatial_context.geometry import Floats, Ints

_SWEEPS = 12
# Costs closer than this are equal.
_TOLERANCE = 1e-9


@dataclass(frozen=True, eq=False)
class Solution:
    """The best labellings, cheapest first.

    Attributes:
        labellings: (n, N); fewer rows if no more exist, or none were found in time.
        costs: (n,).
        proven: The search ended within its budget, so there are no better ones.
    """

    labellings: Ints
    costs: Floats
    proven: bool


def best_labellings(unary: Floats, pairwise: Floats, n: int, budget: int) -> Solution:
    """Minimise the sum of ``unary[i, y[i]]``, and of ``pairwise[i, j, y[i], y[j]]`` for i < j.

    Args:
        pairwise: (N, N, K, K), equal to its own ``transpose(1, 0, 3, 2)``; 0 where i = j.
        budget: How many table entries the search may read. It always finds one labelling.
    """
    levels, pairs = np.empty((len(unary) + 1, *unary.shape)), pairwise.copy()
    levels[0] = unary
    related = np.argwhere(np.triu(pairwise.any(axis=(2, 3))))
    _move_costs_to_boxes(levels[0], pairs, np.ascontiguousarray(related))
    labellings, costs = np.zeros((n, len(unary)), np.int64), np.full(n, np.inf)
    proven = _search(levels, pairs, labellings, costs, budget)
    if not proven:
        costs[0] -= _polish(unary, pairwise, labellings[0])
    found = np.isfinite(costs)
    return Solution(labellings[found], costs[found], bool(proven))


def _polish(unary: Floats, pairwise: Floats, labelling: Ints) -> float:
    """Change one label at a time while that pays. Returns the saving."""
    boxes, saving = np.arange(len(unary)), 0.0
    costs = conditional_costs(unary, pairwise, labelling)
    while (gains := costs[boxes, labelling] - costs.min(axis=1)).max() > _TOLERANCE:
        box = gains.argmax()
        label = costs[box].argmin()
        costs += pairwise[box, :, label] - pairwise[box, :, labelling[box]]
        labelling[box], saving = label, saving + gains[box]
    return saving


def conditional_costs(unary: Floats, pairwise: Floats, labelling: Ints) -> Floats:
    """(N, K): what each label of a box would cost while the other boxes keep theirs."""
    return unary + pairwise[np.arange(len(unary)), :, labelling].sum(axis=0)


@kernel
def _move_costs_to_boxes(unary: Floats, pairs: Floats, related: Ints) -> None:
    """Afterwards no pairwise cost is negative. ``related`` lists the (P, 2) pairs with any cost."""
    count, classes = unary.shape
    rows, columns = np.empty(classes), np.empty(classes)
    for _ in range(_SWEEPS):
        for i, j in related:
            _balance(unary[i], unary[j], pairs[i, j], rows, columns)
    for i in range(count):
        for j in range(i + 1, count):
            for a in range(classes):
                for b in range(classes):
                    pairs[j, i, b, a] = pairs[i, j, a, b]


@kernel
def _balance(first: Floats, second: Floats, pair: Floats, rows: Floats, columns: Floats) -> None:
    """Pool the costs of two boxes and their pair; give each box half of its least costs."""
    classes = len(first)
    columns[:] = math.inf
    for a in range(classes):
        least = math.inf
        for b in range(classes):
            total = pair[a, b] + first[a] + second[b]
            pair[a, b], columns[b], least = total, min(columns[b], total), min(least, total)
        rows[a] = least
    for a in range(classes):
        first[a], second[a] = rows[a] / 2, columns[a] / 2
    for a in range(classes):
        for b in range(classes):
            pair[a, b] -= first[a] + second[b]


@kernel
def _search(levels: Floats, pairs: Floats, labellings: Ints, costs: Floats, budget: int) -> bool:
    """Branch and bound, which fills ``labellings`` and ``costs``. False if the budget ran out.

    ``levels[d]`` holds each open box's costs after d choices, and ``spent[d]`` what those cost.
    """
    count, classes = levels.shape[1], levels.shape[2]
    current, order, spent = np.full(count, -1), np.full(count, -1), np.zeros(count + 1)
    depth, descended = 0, True
    while depth >= 0:
        if depth == count:
            _record(current, spent[depth], labellings, costs)
            depth, descended = depth - 1, False
            continue
        if budget < 0 and costs[0] < math.inf:
            return False
        budget -= (count - depth) * classes
        level = levels[depth]
        if not descended:
            current[order[depth]] = -1
        bound, box, label = _next_choice(level, current)
        if spent[depth] + bound >= costs[-1] - _TOLERANCE:
            depth, descended = depth - 1, False
            continue
        current[box], order[depth], spent[depth + 1] = label, box, spent[depth] + level[box, label]
        level[box, label] = math.inf  # On coming back, the other branch: any label but this.
        for other in range(count):
            if current[other] >= 0:
                continue
            for own in range(classes):
                levels[depth + 1, other, own] = level[other, own] + pairs[box, other, label, own]
        depth, descended = depth + 1, True
    return True


@kernel
def _next_choice(level: Floats, current: Ints) -> tuple[float, int, int]:
    """The least that the open boxes will cost, and the surest of them with its best label."""
    bound, widest, box, label = 0.0, -1.0, 0, 0
    for other in range(len(level)):
        if current[other] >= 0:
            continue
        least, second, best = math.inf, math.inf, 0
        for own in range(level.shape[1]):
            cost = level[other, own]
            second = min(second, max(cost, least))
            if cost < least:
                least, best = cost, own
        bound += least
        if second - least > widest:
            widest, box, label = second - least, other, best
    return bound, box, label


@kernel
def _record(labelling: Ints, cost: float, labellings: Ints, costs: Floats) -> None:
    """Insert a labelling among the best, in order of cost. The dearest falls out."""
    rank = len(costs) - 1
    while rank > 0 and costs[rank - 1] > cost:
        costs[rank] = costs[rank - 1]
        for box in range(len(labelling)):
            labellings[rank, box] = labellings[rank - 1, box]
        rank -= 1
    costs[rank] = cost
    for box in range(len(labelling)):
        labellings[rank, box] = labelling[box]
