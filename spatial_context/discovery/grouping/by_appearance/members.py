"""Which parts are in which group, for features that are worked out beside the agglomeration."""

import numpy as np

from spatial_context.discovery.grouping.agglomeration import NO_GROUP
from spatial_context.geometry import Floats, Ints, Parts
from spatial_context.geometry.arrays import Sparse, sparse_matrix


class Members:
    """Keeps tables with a row for each group up to date, as groups merge.

    Attributes:
        weights: (P,) the samples that each part had before thinning, which go with its pixels.
        sizes: (2 P, 1) the same of each group.
        contacts: (C, 2) the groups that the parts' contacts are now between.
    """

    def __init__(self, parts: Parts) -> None:
        self._parts, self._count = parts, 0
        self._tables: list[tuple[Floats, np.ufunc]] = []
        self.contacts, self.weights = parts.contacts, parts.pixel_weights
        self.sizes = self.table(self.weights[:, None])

    def table(self, of_parts: Floats, unite: np.ufunc = np.add) -> Floats:
        """(2 P, K) from (P, K). A merged group's row will be its members' rows, united."""
        table = np.zeros((2 * len(of_parts), of_parts.shape[1]), np.float32)
        table[: len(of_parts)] = of_parts
        self._tables.append((table, unite))
        return table

    def follow(self, parents: Ints) -> slice:
        """Take in one round of merges, and give the groups that are new."""
        new, self._count = slice(self._count, len(parents)), len(parents)
        merged = np.flatnonzero(parents >= max(new.start, 1))
        if len(merged):
            merged = merged[np.argsort(parents[merged], kind="stable")]
            starts = np.flatnonzero(np.diff(parents[merged], prepend=NO_GROUP))
            for table, unite in self._tables:
                table[new] = unite.reduceat(table[merged], starts)
            self.contacts = np.maximum(self.contacts, parents[self.contacts])
        return new

    def edge_of_contacts(self, ends: Ints) -> Ints:
        """(C,) the row of ``ends`` that each contact lies along, or the number of rows."""
        edges, contacts = (
            np.maximum(*it.T).astype(np.int64) * self._count + np.minimum(*it.T)
            for it in (ends, self.contacts)
        )
        order = np.append(np.argsort(edges), len(edges))
        rows = order[np.searchsorted(edges[order[:-1]], contacts)]
        return np.where(np.append(edges, -1)[rows] == contacts, rows, len(edges))

    def nearness(self, membership: Sparse) -> Floats:
        """(G, P) 1 for the parts in each group, and for those within two contacts of it."""
        (a, b), own = self._parts.contacts.T, np.arange(len(self.weights))
        cells = np.concatenate([a, b, own]), np.concatenate([b, a, own])
        step = sparse_matrix((np.ones(len(cells[0]), np.float32), cells))
        return np.minimum((membership @ step @ step).toarray(), 1)


def membership_of(parents: Ints, parts: int) -> Sparse:
    """(N, P) 1 where a group of the tree holds a part."""
    members, groups = [np.arange(parts)], [np.arange(parts)]
    while (merged := parents[groups[-1]] != NO_GROUP).any():
        members.append(members[-1][merged])
        groups.append(parents[groups[-1]][merged])
    cells = np.concatenate(groups), np.concatenate(members)
    return sparse_matrix((np.ones(len(cells[0]), np.float32), cells), (len(parents), parts))
