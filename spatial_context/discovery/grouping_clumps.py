"""Clumps: sets of parts on their way to becoming objects."""

from dataclasses import dataclass

import numpy as np

from spatial_context.discovery.grouping_graph import components
from spatial_context.geometry.arrays import Bools, Floats, Ints
from spatial_context.geometry.extents import EAST, WEST, Extents, gap_between, widths
from spatial_context.geometry.parts import Parts
from spatial_context.kernels import kernel


@dataclass(frozen=True, eq=False)
class Pairs:
    """E pairs of clumps that are near each other. Clump ``small`` has less area than ``large``.

    Attributes:
        aside: (E,) the gap between them seen from above; negative where they overlap.
        apart: (E,) the gap in space: at least that, and at least the gap in height.
    """

    small: Ints
    large: Ints
    aside: Floats
    apart: Floats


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
        return cls(
            parts, clump_of_part, Extents.of(parts.points, clump_of_sample, len(areas)), areas
        )

    def __len__(self) -> int:
        return len(self.areas)

    @property
    def lengths(self) -> Floats:
        """The greatest width of each, seen from above."""
        return widths(self.extents.reaches).max(axis=1)

    @property
    def heights(self) -> Floats:
        return self.extents.tops - self.extents.bottoms

    def mean(self, value_of_part: Floats) -> Floats:
        """Weighted by area."""
        return np.bincount(self.of_part, value_of_part * self.parts.areas) / self.areas

    def pairs(self, within: float) -> Pairs:
        """The pairs that are less than ``within`` apart, in the order of their gaps."""
        reaches, capacity = self.extents.reaches, 8 * len(self)
        west_to_east = np.argsort(-reaches[:, WEST], kind="stable")
        while True:
            ends, gaps = np.empty((capacity, 2), np.int64), np.empty((capacity, 2))
            count = _sweep(
                reaches,
                self.extents.bottoms,
                self.extents.tops,
                self.areas,
                west_to_east,
                within,
                ends,
                gaps,
            )
            if count <= capacity:
                order = gaps[:count, 1].argsort(kind="stable")
                return Pairs(*ends[order].T, *gaps[order].T)
            capacity = count

    def touching(self, pairs: Pairs) -> Bools:
        """Which of the pairs have parts in contact."""
        a, b = self.of_part[self.parts.contacts].T
        keys = np.sort(np.concatenate([a * len(self) + b, b * len(self) + a, [len(self) ** 2]]))
        wanted = pairs.small * len(self) + pairs.large
        return keys[keys.searchsorted(wanted)] == wanted

    def joined(self, pairs: Pairs, chosen: Bools) -> "Clumps":
        """Join each small clump to the nearest large one among the chosen pairs."""
        if not chosen.any():
            return self
        small, first = np.unique(pairs.small[chosen], return_index=True)
        union = components(len(self), np.column_stack([small, pairs.large[chosen][first]]))
        areas = np.bincount(union, self.areas)
        return Clumps(
            self.parts, union[self.of_part], self.extents.joined(union, len(areas)), areas
        )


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
