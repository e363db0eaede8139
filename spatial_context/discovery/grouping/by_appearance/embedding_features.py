"""What the scorers see of how groups look."""

from dataclasses import dataclass

import numpy as np

from spatial_context.discovery.grouping.by_appearance.members import Members
from spatial_context.geometry import Floats, Ints, Parts
from spatial_context.geometry.arrays import Sparse
from spatial_context.geometry.parts import OCCLUDING, TOUCHING
from spatial_context.networks import softmax

# An embedding's first columns differ most between neighbouring things, and least within one.
BANDS = (0, 4, 12, 28, 60)
KINDS = 24  # Directions in which class guesses differ.
SHARPNESS = (4.0, 10.0)  # How fast likeness falls with the cosine.
EMBEDDING_GROUP, EMBEDDING_PAIR, EMBEDDING_WHOLE = KINDS + 10, len(BANDS) + 10, 3 * len(SHARPNESS)


@dataclass(frozen=True, eq=False)
class Probes:
    """Linear readings of an image model's D features. Each has its bias as the last row.

    Attributes:
        embedding: (D + 1, E) to a space in which the parts of one thing lie close.
        classifier: (D + 1, C) to the logits of ``classes``.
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

    def __init__(self, parts: Parts, features: Floats, probes: Probes, members: Members) -> None:
        self._probes, self._members, self._width = probes, members, probes.embedding.shape[1]
        seen, embedded = np.asarray(features.any(axis=1)), probes.embedded(features)
        self._weights = members.weights * seen
        self._units = _unit(embedded) * seen[:, None]
        a, b = parts.contacts.T
        lengths = parts.contact_cues[:, [TOUCHING, OCCLUDING]].sum(axis=1) * seen[a] * seen[b]
        cosines = np.einsum("ij,ij->i", self._units[a], self._units[b])
        steps = _norms(embedded[a] - embedded[b])
        self._contacts = lengths[:, None] * np.column_stack([np.ones(len(a)), 1 - cosines, steps])
        self._rims = members.table(
            _summed(np.append(a, b), np.tile(self._contacts, (2, 1)), len(seen))
        )
        columns = [embedded, probes.logits(features), _norms(embedded) ** 2, np.ones(len(seen))]
        self._sums = members.table(self._weights[:, None] * np.column_stack(columns))
        self._means = np.zeros((len(self._sums), self._width), np.float32)
        self._roots = np.zeros((len(self._sums), len(probes.kinds)), np.float32)

    def of_groups(self, new: slice) -> Floats:
        """(G, LOOK_GROUP) of the groups that were just made."""
        sums, members = self._sums[new], self._members
        means = sums / sums[:, -1:].clip(min=1e-6)
        self._means[new], seen = means[:, : self._width], means[:, -1:]
        guesses = softmax(means[:, self._width : -2]) * seen
        self._roots[new] = np.sqrt(guesses)
        a, b = members.contacts.T
        within = (a == b) & (a >= new.start)
        inner = _summed(a[within] - new.start, self._contacts[within], len(sums))
        outer = self._rims[new] - 2 * inner
        lengths = _norms(self._means[new])
        return np.column_stack([
            self._roots[new] @ self._probes.kinds, guesses @ self._probes.structure,
            guesses.max(axis=1), (guesses**2).sum(axis=1), sums[:, -1] / members.sizes[new, 0],
            lengths, (means[:, -2] - lengths**2).clip(min=0), _along(inner), _along(outer),
        ])  # fmt: skip

    def of_pairs(self, ends: Ints) -> Floats:
        """(E, LOOK_PAIR), the larger group first."""
        large, small = self._means[ends[:, 0]], self._means[ends[:, 1]]
        weights = self._sums[ends, -1]
        seen = np.asarray((weights > 0).all(axis=1))
        bands = np.add.reduceat((large - small) ** 2, BANDS, axis=1)
        products = np.add.reduceat(large * small, BANDS, axis=1).cumsum(axis=1)[:, 1::3]
        norms = [
            np.add.reduceat(it**2, BANDS, axis=1).cumsum(axis=1)[:, 1::3] for it in (large, small)
        ]
        roots = self._roots[ends[:, 0]], self._roots[ends[:, 1]]
        both = roots[0] * roots[1]
        share = weights[:, 1] / weights.sum(axis=1).clip(min=1e-6)
        boundary = _summed(self._members.edge_of_contacts(ends), self._contacts, len(ends) + 1)[:-1]
        return seen[:, None] * np.column_stack([
            bands, bands.sum(axis=1), bands.sum(axis=1) * share * (1 - share),
            1 - products / np.sqrt(norms[0] * norms[1] + 1e-9),
            1 - both.sum(axis=1), (both**2).sum(axis=1), both @ self._probes.structure,
            _along(boundary), seen,
        ])  # fmt: skip

    def of_wholes(self, groups: Ints, membership: Sparse) -> Floats:
        """(G, LOOK_WHOLE): how much of what looks like each group is in it, here and anywhere."""
        cosines = _unit(self._means[groups]) @ self._units.T
        inside, near = membership.toarray(), self._members.nearness(membership)
        own, columns = inside @ self._weights + 1e-6, []
        for sharpness in SHARPNESS:
            alike = np.exp(np.float32(sharpness) * (cosines - 1)) * self._weights
            held = np.einsum("ij,ij->i", alike, inside)
            beside = np.einsum("ij,ij->i", alike, near)
            columns += [held / own, held / (alike.sum(axis=1) + 1e-6), held / (beside + 1e-6)]
        return np.column_stack(columns)


def _summed(rows: Ints, values: Floats, count: int) -> Floats:
    return np.column_stack([np.bincount(rows, column, count) for column in values.T])


def _along(boundaries: Floats) -> Floats:
    """Means along boundaries, from their lengths and their sums."""
    return boundaries[:, 1:] / boundaries[:, :1].clip(min=1e-3)


def _norms(rows: Floats) -> Floats:
    return np.sqrt(np.einsum("ij,ij->i", rows, rows))


def _unit(rows: Floats) -> Floats:
    return rows / _norms(rows).clip(min=1e-6)[:, None]
