"""Clumps: sets of parts on their way to becoming objects."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from spatial_context.discovery.grouping.graph import components, contract
from spatial_context.geometry.arrays import Bools, Floats, Ints
from spatial_context.geometry.extents import EAST, WEST, Extents, gap_between, widths
from spatial_context.geometry.parts import Parts
from spatial_context.kernels import kernel

LEAST_AFFINITY = 1.5  # One link between two parts can be chance.


@dataclass(frozen=True, eq=False)
class Pairs:
    """E pairs of clumps, nearest first. Clump ``small`` has less area than clump ``large``.

    Attributes:
        aside: (E,) the gap between them seen from above; negative where they overlap.
        apart: (E,) the gap in space: the greater of that and the gap in height.
    """

    small: Ints
    large: Ints
    aside: Floats
    apart: Floats
    clumps: "Clumps"

    def __len__(self) -> int:
        return len(self.small)

    @cached_property
    def affinity(self) -> Floats:
        """(E,) summed over their contacts; 0 if they do not touch."""
        parts, count, small, large = self.clumps.parts, len(self.clumps), self.small, self.large
        a, b = self.clumps.of_part[parts.contacts].T
        keys = np.minimum(a, b) * count + np.maximum(a, b)
        order = keys.argsort(kind="stable")
        sums = np.concatenate([[0.0], parts.affinity[order]]).cumsum()
        keys, wanted = keys[order], np.minimum(small, large) * count + np.maximum(small, large)
        return sums[keys.searchsorted(wanted, "right")] - sums[keys.searchsorted(wanted)]


@dataclass(frozen=True, eq=False)
class Clumps:
    """K clumps, with the (K,) square metres that are seen of each."""

    parts: Parts
    of_part: Ints
    extents: Extents
    areas: Floats

    @classmethod
    def of(cls, parts: Parts, clump_of_part: Ints) -> "Clumps":
        areas = np.bincount(clump_of_part, parts.areas)
        clump_of_sample = clump_of_part.astype(np.int32).repeat(parts.sizes)
        extents = Extents.of(parts.points, clump_of_sample, len(areas))
        return cls(parts, clump_of_part, extents, areas)

    @classmethod
    def convex(cls, parts: Parts) -> "Clumps":
        """Parts joined wherever their surface runs on smoothly or turns outward."""
        return cls.of(parts, contract(len(parts), parts.contacts, parts.affinity, LEAST_AFFINITY))

    def __len__(self) -> int:
        return len(self.areas)

    @cached_property
    def lengths(self) -> Floats:
        """The greatest width of each, seen from above."""
        return widths(self.extents.reaches).max(axis=1)

    @cached_property
    def breadths(self) -> Floats:
        """The least width of each, seen from above."""
        return widths(self.extents.reaches).min(axis=1)

    @cached_property
    def heights(self) -> Floats:
        return self.extents.tops - self.extents.bottoms

    @cached_property
    def middles(self) -> Floats:
        """(K, 2) the middle of each one's outline."""
        return self.extents.corners.sum(axis=1) / self.extents.corners.shape[1]

    @cached_property
    def sizes(self) -> Floats:
        """The number of samples in each."""
        return np.bincount(self.of_part, self.parts.sizes)

    @cached_property
    def truncated(self) -> Bools:
        return np.bincount(self.of_part, self.parts.truncated) > 0

    def mean(self, value_of_part: Floats) -> Floats:
        """Of (P,) values, weighted by area."""
        return np.bincount(self.of_part, value_of_part * self.parts.areas) / self.areas

    def means(self, values_of_part: Floats) -> Floats:
        """Of (P, D) values, weighted by area."""
        width = values_of_part.shape[1]
        cells = (self.of_part[:, None] * width + np.arange(width)).ravel()
        sums = np.bincount(cells, (values_of_part * self.parts.areas[:, None]).ravel())
        return sums.reshape(-1, width) / self.areas[:, None]

    def joint_widths(self, a: Ints, b: Ints) -> Floats:
        """(E, 8) the widths that clumps ``a`` and ``b`` would have together."""
        return widths(np.maximum(self.extents.reaches[a], self.extents.reaches[b]))

    def pairs(self, within: float) -> Pairs:
        """The pairs that are less than ``within`` apart."""
        extents, count, capacity = self.extents, 8 * len(self), -1
        west_to_east = np.argsort(-extents.reaches[:, WEST], kind="stable")
        while count > capacity:
            capacity = count
            ends, gaps = np.empty((capacity, 2), np.int64), np.empty((capacity, 2))
            count = _sweep(
                extents.reaches, extents.bottoms, extents.tops, self.areas, west_to_east, within,
                ends, gaps,
            )  # fmt: skip
        order = gaps[:count, 1].argsort(kind="stable")
        (small, large), (aside, apart) = ends[order].T, gaps[order].T
        return Pairs(small, large, aside, apart, self)

    def joined(self, a: Ints, b: Ints) -> "Clumps":
        """With each of the clumps ``a`` made one with its partner in ``b``."""
        union = components(len(self), a, b)
        areas = np.bincount(union, self.areas)
        extents = self.extents.joined(union, len(areas))
        return Clumps(self.parts, union[self.of_part], extents, areas)


@kernel
def _sweep(
    reaches: Floats,
    bottoms: Floats,
    tops: Floats,
    areas: Floats,
    west_to_east: Ints,
    within: float,
    ends: Ints,
    gaps: Floats,
) -> int:
    """Count the near pairs, and write as many as fit."""
    count = 0
    for place in range(len(west_to_east)):
        a = west_to_east[place]
        for later in range(place + 1, len(west_to_east)):
            b = west_to_east[later]
            if -reaches[b, WEST] > reaches[a, EAST] + within:
                break
            aside = gap_between(reaches, a, b)
            apart = max(aside, bottoms[a] - tops[b], bottoms[b] - tops[a])
            if apart < within:
                if count < len(ends):
                    ends[count, 0], ends[count, 1] = (a, b) if areas[a] < areas[b] else (b, a)
                    gaps[count, 0], gaps[count, 1] = aside, apart
                count += 1
    return count
