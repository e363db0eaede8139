"""A graph's edges, found by their two ends inside kernels."""

from typing import NamedTuple

import numpy as np

from spatial_context.common.kernels import kernel
from spatial_context.geometry import Floats, Ints


class EdgeTable(NamedTuple):
    """Room for edges that each hold a row of sums. Each is chained to its second end.

    Attributes:
        ends: (capacity, 2) int32. The second should be the node that has fewer edges.
        first, following: Each node's newest edge, and each edge's predecessor; or -1.
        used: (1,) the edges so far.
    """

    ends: Ints
    sums: Floats
    first: Ints
    following: Ints
    used: Ints

    @classmethod
    def empty(cls, nodes: int, capacity: int, width: int) -> "EdgeTable":
        ends, sums = np.empty((capacity, 2), np.int32), np.empty((capacity, width), np.float32)
        first, following = np.full(nodes, -1, np.int32), np.empty(capacity, np.int32)
        return cls(ends, sums, first, following, np.zeros(1, np.int32))

    def filled(self) -> tuple[Ints, Floats]:
        return self.ends[: self.used[0]], self.sums[: self.used[0]]


@kernel
def edge_between(table: EdgeTable, large: int, small: int) -> int:
    """The row of an edge, which is added with sums of 0 if it is new."""
    edge = table.first[small]
    while edge >= 0 and table.ends[edge, 0] != large:
        edge = table.following[edge]
    if edge < 0:
        edge = table.used[0]
        table.ends[edge, 0], table.ends[edge, 1] = large, small
        for column in range(table.sums.shape[1]):
            table.sums[edge, column] = 0
        table.following[edge] = table.first[small]
        table.first[small] = edge
        table.used[0] += 1
    return edge
