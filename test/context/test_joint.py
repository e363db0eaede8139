from itertools import combinations, product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spatial_context.context.published.joint import best_labellings, conditional_costs


def problem(seed, boxes, classes, *, ties=False):
    random = np.random.default_rng(seed)
    unary = random.normal(size=(boxes, classes))
    pairwise = random.normal(size=(boxes, boxes, classes, classes))
    pairwise *= (random.random((boxes, boxes)) < 0.7)[..., None, None]
    pairwise[np.tril_indices(boxes)] = 0
    pairwise = pairwise + pairwise.transpose(1, 0, 3, 2)
    return (unary.round(), pairwise.round()) if ties else (unary, pairwise)


def cost(unary, pairwise, labels):
    pairs = combinations(range(len(labels)), 2)
    own = sum(unary[box, label] for box, label in enumerate(labels))
    return own + sum(pairwise[i, j, labels[i], labels[j]] for i, j in pairs)


@settings(max_examples=120)
@given(st.integers(0, 9999), st.integers(1, 5), st.integers(1, 4), st.integers(1, 8), st.booleans())
def test_the_n_best_equal_enumeration(seed, boxes, classes, n, ties):
    unary, pairwise = problem(seed, boxes, classes, ties=ties)
    every = sorted(cost(unary, pairwise, each) for each in product(range(classes), repeat=boxes))
    solution = best_labellings(unary, pairwise, n, 10**9)
    assert solution.proven
    assert len({tuple(each) for each in solution.labellings}) == len(every[:n])
    assert solution.costs == pytest.approx(every[:n])
    assert [cost(unary, pairwise, each) for each in solution.labellings] == pytest.approx(every[:n])


def test_past_the_budget_it_gives_a_repeatable_local_optimum_and_says_so():
    unary, pairwise = problem(0, 25, 8)
    solution, again = (best_labellings(unary, pairwise, 1, 1000) for _ in range(2))
    best = solution.labellings[0]
    assert not solution.proven
    assert best.tolist() == again.labellings[0].tolist()
    assert best.tolist() == conditional_costs(unary, pairwise, best).argmin(axis=1).tolist()
    assert solution.costs[0] == pytest.approx(cost(unary, pairwise, best))
