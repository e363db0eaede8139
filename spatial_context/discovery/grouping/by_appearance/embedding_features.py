"""What the scorers see of the embeddings of groups."""

from dataclasses import dataclass

import numpy as np

from spatial_context.common.networks import softmax
from spatial_context.discovery.grouping.agglomeration import membership
from spatial_context.discovery.grouping.by_appearance.group_tables import GroupTables
from spatial_context.geometry import Floats, Ints, Parts
from spatial_context.geometry.algorithms.vectors import lengths
from spatial_context.geometry.arrays import Sparse, sparse_matrix
from spatial_context.geometry.parts import OCCLUDING, TOUCHING

# An embedding's first columns differ most between neighbouring things, and least within one.
# Distances are taken apart for the bands of columns that begin here.
BANDS = (0, 4, 12, 28, 60)
KINDS = 24  # Directions in which class guesses differ.
SHARPNESS = (4.0, 10.0)  # How fast likeness falls with the cosine.
EMBEDDING_GROUP, EMBEDDING_PAIR, EMBEDDING_WHOLE = KINDS + 10, len(BANDS) + 10, 3 * len(SHARPNESS)


@dataclass(frozen=True, eq=False)
class Probes:
    """Linear readings of an image model's D features. Each has its bias as the last row.

    Attributes:
        embedding: (D + 1, E) to a space in which the parts of one thing lie close.
        classifier: (D + 1, C) to the logits of C classes.
        kinds: (C, KINDS) from the roots of class probabilities to fewer numbers.
        structure: (C,) 1 for the classes that are parts of the building.
    """

    embedding: Floats
    classifier: Floats
    kinds: Floats
    structure: Floats

    def embedded(self, features: Floats) -> Floats:
        return features @ self.embedding[:-1] + self.embedding[-1]

    def logits(self, features: Floats) -> Floats:
        return features @ self.classifier[:-1] + self.classifier[-1]


class EmbeddingFeatures:
    """Follows the groups of one scan as they grow. What the camera did not see is all 0."""

    def __init__(self, parts: Parts, features: Floats, probes: Probes, tables: GroupTables) -> None:
        self._parts, self._probes, self._tables = parts, probes, tables
        seen, embedded = np.asarray(features.any(axis=1)), probes.embedded(features)
        self._weights, self._directions = tables.weights * seen, _unit(embedded) * seen[:, None]
        terms = [embedded, probes.logits(features), lengths(embedded) ** 2, np.ones(len(parts))]
        self._sums = tables.add(self._weights[:, None] * np.column_stack(terms))
        self._means = np.zeros((len(self._sums), embedded.shape[1]), np.float32)
        self._class_roots = np.zeros((len(self._sums), len(probes.kinds)), np.float32)

        # For each contact: its length, and along it the cosine and Euclidean distances across it.
        a, b = parts.contacts.T
        metres = parts.contact_cues[:, [TOUCHING, OCCLUDING]].sum(axis=1) * seen[a] * seen[b]
        cosines = np.einsum("ij,ij->i", self._directions[a], self._directions[b])
        steps = lengths(embedded[a] - embedded[b])
        self._contacts = metres[:, None] * np.column_stack([np.ones(len(a)), 1 - cosines, steps])
        of_parts = _summed(np.append(a, b), np.tile(self._contacts, (2, 1)), len(parts))
        self._boundaries = tables.add(of_parts)

    def of_groups(self, new: slice) -> Floats:
        """(G, EMBEDDING_GROUP) of the groups that were just made."""
        weights, width = self._sums[new, -1:], self._means.shape[1]
        means = self._sums[new] / weights.clip(min=1e-6)
        self._means[new], logits, squares, seen = np.split(means, [width, -2, -1], axis=1)
        guesses = softmax(logits) * seen
        self._class_roots[new] = np.sqrt(guesses)
        classes = self._class_roots[new] @ self._probes.kinds, guesses @ self._probes.structure
        certainty = guesses.max(axis=1), (guesses**2).sum(axis=1), weights / self._tables.sizes[new]
        norms = lengths(self._means[new])
        spread = norms, (squares[:, 0] - norms**2).clip(min=0)

        a, b = self._tables.contacts.T
        within = (a == b) & (a >= new.start)
        inner = _summed(a[within] - new.start, self._contacts[within], len(means))
        outer = self._boundaries[new] - 2 * inner
        return np.column_stack([*classes, *certainty, *spread, _along(inner), _along(outer)])

    def of_pairs(self, ends: Ints) -> Floats:
        """(E, EMBEDDING_PAIR), the larger group first."""
        (large, small), weights = self._means[ends.T], self._sums[ends, -1]
        by_band = np.add.reduceat((large - small) ** 2, BANDS, axis=1)
        distance, share = by_band.sum(axis=1), weights[:, 1] / weights.sum(axis=1).clip(min=1e-6)
        ward_distance = distance * share * (1 - share)
        norms = np.sqrt(_leading_products(large, large) * _leading_products(small, small) + 1e-9)
        distances = by_band, distance, ward_distance, 1 - _leading_products(large, small) / norms

        both = self._class_roots[ends[:, 0]] * self._class_roots[ends[:, 1]]
        classes = 1 - both.sum(axis=1), (both**2).sum(axis=1), both @ self._probes.structure
        boundary = _summed(self._pair_of_contacts(ends), self._contacts, len(ends) + 1)[:-1]
        seen = np.asarray((weights > 0).all(axis=1))
        return seen[:, None] * np.column_stack([*distances, *classes, _along(boundary), seen])

    def of_wholes(self, parents: Ints, groups: Ints) -> Floats:
        """(G, EMBEDDING_WHOLE) how alike a group's parts are, and how much of their like it has."""
        members, step = membership(parents, len(self._parts))[groups], _adjacency(self._parts)
        inside, near = members.toarray(), np.minimum((members @ step @ step).toarray(), 1)
        cosines = _unit(self._means[groups]) @ self._directions.T
        own, columns = inside @ self._weights, []
        for sharpness in SHARPNESS:
            alike = np.exp(np.float32(sharpness) * (cosines - 1)) * self._weights
            held, nearby = (np.einsum("ij,ij->i", alike, where) for where in (inside, near))
            columns += [held / (whole + 1e-6) for whole in (own, alike.sum(axis=1), nearby)]
        return np.column_stack(columns)

    def _pair_of_contacts(self, ends: Ints) -> Ints:
        """(C,) the row of ``ends`` that each contact lies along, or the number of rows."""
        pairs, contacts = (
            np.maximum(*it.T).astype(np.int64) * self._tables.count + np.minimum(*it.T)
            for it in (ends, self._tables.contacts)
        )
        order = np.append(np.argsort(pairs), len(pairs))
        rows = order[np.searchsorted(pairs[order[:-1]], contacts)]
        return np.where(np.append(pairs, -1)[rows] == contacts, rows, len(pairs))


def _adjacency(parts: Parts) -> Sparse:
    """(P, P) nonzero for each part with itself, and with those that it is in contact with."""
    (a, b), own = parts.contacts.T, np.arange(len(parts))
    cells = np.concatenate([a, b, own]), np.concatenate([b, a, own])
    return sparse_matrix((np.ones(len(cells[0]), np.float32), cells))


def _leading_products(first: Floats, second: Floats) -> Floats:
    """(N, 2) dot products of rows: over the first two bands, and over all."""
    return np.add.reduceat(first * second, BANDS, axis=1).cumsum(axis=1)[:, [1, -1]]


def _summed(rows: Ints, values: Floats, count: int) -> Floats:
    return np.column_stack([np.bincount(rows, column, count) for column in values.T])


def _along(boundaries: Floats) -> Floats:
    """Means along boundaries, from their lengths and their sums."""
    return boundaries[:, 1:] / boundaries[:, :1].clip(min=1e-3)


def _unit(rows: Floats) -> Floats:
    """As `unit_rows`, but rounded as when the shipped scorers were fitted."""
    return rows / lengths(rows).clip(min=1e-6)[:, None]
