"""Two ways to partition a graph."""

import numpy as np

from spatial_context.geometry.arrays import Floats, Ints
from spatial_context.kernels import kernel


def components(count: int, a: Ints, b: Ints) -> Ints:
    """The connected component of each node, numbered from 0, given edges from ``a`` to ``b``."""
    parent = np.arange(count)
    _join_all(np.column_stack([a, b]).astype(np.int64), parent)
    return _numbered(parent)


def contract(count: int, pairs: Ints, weights: Floats, least: float) -> Ints:
    """Greedy additive edge contraction: the group of each node, numbered from 0.

    The strongest edges are taken first, and two groups are joined only if all the edges
    between them add up to more than ``least``. So a stray convex spot does not join objects
    that meet in a crease everywhere else.
    """
    order = np.argsort(-weights, kind="stable")
    parent = np.arange(count)
    following, last = np.full(2 * len(order), -1), np.full((2, count), -1)
    ends = pairs[order].astype(np.int64).ravel()
    _contract(ends, weights[order].astype(np.float64), least, following, last[0], last[1], parent)
    return _numbered(parent)


def _numbered(roots: Ints) -> Ints:
    return (np.cumsum(roots == np.arange(len(roots))) - 1)[roots]


@kernel
def _root(parent: Ints, node: int) -> int:
    while parent[node] != node:
        parent[node] = parent[parent[node]]
        node = parent[node]
    return node


@kernel
def _join_all(pairs: Ints, parent: Ints) -> None:
    for edge in range(len(pairs)):
        parent[_root(parent, pairs[edge, 0])] = _root(parent, pairs[edge, 1])
    for node in range(len(parent)):
        parent[node] = _root(parent, node)


@kernel
def _contract(
    ends: Ints,
    weights: Floats,
    least: float,
    following: Ints,
    first: Ints,
    degree: Ints,
    parent: Ints,
) -> None:
    """Each group keeps a linked list of its edges' ends; end ``e`` faces end ``e ^ 1``."""
    for end in range(len(ends)):
        following[end], first[ends[end]] = first[ends[end]], end
        degree[ends[end]] += 1
    for _ in range(2):  # Edges that were too weak alone may add up once their ends have grown.
        for edge in range(len(weights)):
            small, large = _root(parent, ends[2 * edge]), _root(parent, ends[2 * edge + 1])
            if small == large or weights[edge] <= 0:
                continue
            if degree[small] > degree[large]:
                small, large = large, small
            total, end, tail = 0.0, first[small], -1
            while end >= 0:
                if _root(parent, ends[end ^ 1]) == large:
                    total += weights[end // 2]
                tail, end = end, following[end]
            if total > least:
                following[tail], first[large], parent[small] = first[large], first[small], large
                degree[large] += degree[small]
    for node in range(len(parent)):
        parent[node] = _root(parent, node)
