"""Values of parts, summed into values of groups as the agglomeration goes on."""

import numpy as np

from spatial_context.discovery.grouping.agglomeration import NO_GROUP
from spatial_context.geometry import Floats, Ints, Parts


class GroupTables:
    """Tables with a row for each group of one scan.

    Attributes:
        weights: (P,) `Parts.pixel_weights`.
        sizes: (2 P, 1) the same of each group.
        contacts: (C, 2) the groups that the parts' contacts are now between.
        count: The groups so far.
    """

    def __init__(self, parts: Parts) -> None:
        self._tables: list[tuple[Floats, np.ufunc]] = []
        self.contacts, self.weights, self.count = parts.contacts, parts.pixel_weights, 0
        self.sizes = self.add(self.weights[:, None])

    def add(self, of_parts: Floats, unite: np.ufunc = np.add) -> Floats:
        """(2 P, K) from (P, K). A merged group's row will be its members' rows, united."""
        table = np.zeros((2 * len(of_parts), of_parts.shape[1]), np.float32)
        table[: len(of_parts)] = of_parts
        self._tables.append((table, unite))
        return table

    def update(self, parents: Ints) -> slice:
        """Take in one round of merges, and give the groups that are new."""
        new, self.count = slice(self.count, len(parents)), len(parents)
        merged = np.flatnonzero(parents >= max(new.start, 1))
        if len(merged):
            merged = merged[np.argsort(parents[merged], kind="stable")]
            starts = np.flatnonzero(np.diff(parents[merged], prepend=NO_GROUP))
            for table, unite in self._tables:
                table[new] = unite.reduceat(table[merged], starts)
            self.contacts = np.maximum(self.contacts, parents[self.contacts])
        return new
