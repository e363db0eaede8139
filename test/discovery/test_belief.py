import itertools

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from spatial_context.common.networks import softmax
from spatial_context.discovery.categories.class_graph import propagate


def enumerated(nodes, edges, pulls):
    best = np.full(nodes.shape, -np.inf)
    every = np.arange(len(nodes))
    for labels in itertools.product(range(nodes.shape[1]), repeat=len(nodes)):
        score = nodes[every, labels].sum()
        for (first, second), pull in zip(edges, pulls, strict=True):
            score += pull[labels[first]] * (labels[first] == labels[second])
        best[every, labels] = np.maximum(best[every, labels], score)
    return softmax(best)


@given(st.integers(0, 10**6), st.integers(1, 6), st.integers(1, 3))
def test_equals_enumeration_on_trees(seed, count, labels):
    random = np.random.default_rng(seed)
    names = random.permutation(count)
    edges = [
        names[random.permutation([child, random.integers(child)])] for child in range(1, count)
    ]
    edges = random.permutation(np.array(edges, int).reshape(-1, 2))
    nodes, pulls = random.normal(0, 2, (count, labels)), random.uniform(0, 4, (count - 1, labels))
    np.testing.assert_allclose(
        propagate(nodes, edges, pulls), enumerated(nodes, edges, pulls), atol=1e-6
    )


def test_neighbours_in_a_loop_flip_a_weak_node():
    nodes = np.array([[3.0, 0], [3, 0], [0, 1]])
    beliefs = propagate(nodes, np.array([[0, 1], [1, 2], [2, 0]]), np.ones((3, 2)))
    assert beliefs.argmax(axis=1).tolist() == [0, 0, 0]


def test_no_nodes():
    assert propagate(np.zeros((0, 2)), np.zeros((0, 2)), np.zeros((0, 2))).shape == (0, 2)
