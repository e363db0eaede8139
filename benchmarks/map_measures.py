"""Scoring a map: against true things, against another map, and in the changes that it reports."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import linear_sum_assignment
from shapely.geometry import Polygon

from spatial_context.geometry import Box
from spatial_context.geometry.box import box_rows
from spatial_context.mapping import Change

LEAST_OVERLAP = 0.25  # As in the detection benchmarks of SUN RGB-D and ScanNet.
_PADDING = 0.05  # m on each side, so that flat things have a volume.
_SAME_PLACE = 0.5  # m


@dataclass(frozen=True)
class Counts:
    right: int = 0
    reported: int = 0
    true: int = 0

    def __add__(self, other: "Counts") -> "Counts":
        return Counts(
            self.right + other.right, self.reported + other.reported, self.true + other.true
        )

    @property
    def precision(self) -> float:
        return self.right / max(self.reported, 1)

    @property
    def recall(self) -> float:
        return self.right / max(self.true, 1)

    @property
    def f(self) -> float:
        return 2 * self.right / max(self.reported + self.true, 1)


def box_overlap(first: Box, second: Box) -> float:
    """Intersection over union, by volume."""
    a, b = (replace(it, size=tuple(np.add(it.size, 2 * _PADDING))) for it in (first, second))
    height = max(min(a.top, b.top) - max(a.bottom, b.bottom), 0)
    shared = height * Polygon(a.footprint()).intersection(Polygon(b.footprint())).area
    return float(shared / (np.prod(a.size) + np.prod(b.size) - shared))


def paired_boxes(ours: Sequence[Box], theirs: Sequence[Box]) -> dict[int, int]:
    """One to one, where they overlap enough."""
    a, b = box_rows(ours), box_rows(theirs)
    apart = np.linalg.norm(a[:, None, :3] - b[:, :3], axis=2)
    overlaps = np.zeros(apart.shape)
    for i, j in np.argwhere(apart < np.maximum(a[:, None, 3:6].max(axis=2), 0.2)):
        overlaps[i, j] = box_overlap(ours[i], theirs[j])
    pairs = zip(*linear_sum_assignment(-overlaps * (overlaps > LEAST_OVERLAP)), strict=True)
    return {int(i): int(j) for i, j in pairs if overlaps[i, j] > LEAST_OVERLAP}


def count_things(found: Sequence[Box], true: Sequence[Box], optional: Sequence[Box] = ()) -> Counts:
    """A record of an optional thing counts neither for nor against."""
    pairs = paired_boxes(found, [*true, *optional])
    right = sum(index < len(true) for index in pairs.values())
    return Counts(right, len(found) - (len(pairs) - right), len(true))


def count_changes(
    changes: Sequence[Change], true: Sequence[tuple[Box | None, Box | None]]
) -> Counts:
    """``true`` are boxes before and after. A change is right in its kind and its places."""

    def at(place: Sequence[float] | None, box: Box | None) -> bool:
        if place is None or box is None:
            return place is None and box is None
        return bool(np.linalg.norm(np.subtract(place, box.center)) < _SAME_PLACE)

    ends = [(it.center, None) if it.change == "gone" else (it.was, it.center) for it in changes]
    right = sum(any(at(a, before) and at(b, after) for a, b in ends) for before, after in true)
    return Counts(right, len(changes), len(true))
