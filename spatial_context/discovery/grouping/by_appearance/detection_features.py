"""What the scorers see of how groups lie in a detector's boxes and masks."""

import numpy as np

from spatial_context.discovery.grouping.by_appearance.members import Members
from spatial_context.geometry import Floats, Ints
from spatial_context.geometry.embeddings import DetectionOverlaps

DETECTION_GROUP, DETECTION_PAIR = 15, 15
_INSIDE = 0.85  # A group is within a detection if this share of it is.
# As reaches, all four sides of a box grow when boxes are united.
_OUTWARD = np.array([-1, -1, 1, 1], np.float32)


class DetectionFeatures:
    """Follows the groups of one scan as they grow."""

    def __init__(self, overlaps: DetectionOverlaps, members: Members) -> None:
        self._members, self._boxes = members, overlaps.boxes * _OUTWARD
        self._areas = _areas(self._boxes).clip(min=1)
        self._reaches = members.table(overlaps.extents * _OUTWARD, np.maximum)
        self._held = members.table(overlaps.shares * members.weights[:, None])
        self._totals = self._held.sum(axis=0)
        self._fits = np.zeros(self._held.shape, np.float32)
        self._homes = np.zeros(len(self._held), np.intp)
        # Masks do not overlap, and leave out some of what is in their boxes.
        self._fill = self._totals / self._areas
        self._fill /= members.weights.sum() / _areas(
            self._reaches[: len(overlaps.shares)].max(axis=0)
        )

    def of_groups(self, new: slice) -> Floats:
        """(G, MARK_GROUP) of the groups that were just made."""
        held, sizes, reaches = self._held[new], self._members.sizes[new], self._reaches[new]
        shares, rows = held / sizes, np.arange(len(held))
        fits = self._fits[new] = self._overlaps(reaches) * (held > 0)
        best, within = fits.argmax(axis=1), shares > _INSIDE
        # The smallest detection that a group is within.
        home = np.where(within, self._areas, np.inf).argmin(axis=1)
        homed = np.asarray(within.any(axis=1))
        self._homes[new] = np.where(homed, home, -1)
        gaps = _gaps(reaches, self._boxes[home])
        covered = held / self._totals
        return np.column_stack([
            1 - fits[rows, best], 1 - shares[rows, best], covered[rows, best],
            1 - (held / (sizes + self._totals - held)).max(axis=1), 1 - shares.max(axis=1),
            shares.sum(axis=1), homed[:, None] * np.column_stack([
                fits[rows, home], covered[rows, home], self._fill[home], 1 - gaps[:, :2],
            ]),
            (covered * (1 - shares)).max(axis=1), np.abs(_gaps(reaches, self._boxes[best]))[:, 3],
            np.full((len(held), 2), (1, len(self._areas))),
        ])  # fmt: skip

    def of_pairs(self, ends: Ints) -> Floats:
        """(E, MARK_PAIR), the larger group first."""
        (a, b), rows = ends.T, np.arange(len(ends))
        sizes, held = self._members.sizes, self._held[a] + self._held[b]
        large, small = self._held[a] / sizes[a], self._held[b] / sizes[b]
        united = self._overlaps(np.maximum(self._reaches[a], self._reaches[b])) * (held > 0)
        fits, others = self._fits[a], self._fits[b]
        first, second, joint = (it.argmax(axis=1) for it in (fits, others, united))
        homes, apart = self._homes[ends], np.abs(large - small)
        return np.column_stack([
            1 - united[rows, joint], (united - np.maximum(fits, others))[rows, joint],
            (united - fits)[rows, first], (united - others)[rows, second],
            (1 - small[rows, first]) * fits[rows, first],
            (1 - large[rows, second]) * others[rows, second], first == second,
            np.minimum(large, small)[rows, joint], apart.max(axis=1), apart.sum(axis=1),
            (homes[:, 0] == homes[:, 1]) & (homes[:, 0] >= 0),
            np.where(homes[:, 0] < 0, 0, 1 - small[rows, homes[:, 0]]),
            np.where(homes[:, 1] < 0, 0, 1 - large[rows, homes[:, 1]]),
            (np.minimum(large, small) * held / self._totals).max(axis=1),
            (united * (np.minimum(large, small) > _INSIDE)).max(axis=1),
        ])  # fmt: skip

    def _overlaps(self, reaches: Floats) -> Floats:
        """(G, N) intersection over union of boxes."""
        sides = [np.minimum(reaches[:, side, None], self._boxes[:, side]) for side in range(4)]
        shared = (sides[0] + sides[2]).clip(min=0) * (sides[1] + sides[3]).clip(min=0)
        return shared / (_areas(reaches)[:, None] + self._areas - shared)


def _areas(reaches: Floats) -> Floats:
    return (reaches[..., :2] + reaches[..., 2:]).clip(min=0).prod(axis=-1)


def _gaps(reaches: Floats, boxes: Floats) -> Floats:
    """(G, 4) how far each side is from the box's, as a share of the box; the least first."""
    sides = np.tile(boxes[:, :2] + boxes[:, 2:], 2).clip(min=1)
    return np.sort(np.abs(boxes - reaches) / sides, axis=1).clip(max=1)
