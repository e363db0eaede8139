"""How well per-point object ids agree with the truth. Id 0 is "no object" on both sides."""

from collections.abc import Iterable, Sequence
from dataclasses import astuple, dataclass

import numpy as np
from scipy.ndimage import find_objects
from scipy.optimize import linear_sum_assignment

from spatial_context.evaluation.things import MATCH_IOU
from spatial_context.geometry import Floats, Ints, LabelledScan
from spatial_context.geometry.cloud import has_return
from spatial_context.geometry.truth import ImageBox

FOUND_F = 0.75


@dataclass(frozen=True)
class Overlap:
    """One frame's scores; a data set's are their means.

    Attributes:
        f: Twice the matched overlap, over all predicted plus all true object points.
            An optional object counts only if it is found.
        found: The share of true objects, optional ones aside, matched with F of `FOUND_F`.
    """

    f: float
    found: float

    @classmethod
    def mean(cls, frames: Iterable["Overlap"]) -> "Overlap":
        return cls(*np.mean([astuple(frame) for frame in frames], axis=0).tolist())


@dataclass(frozen=True)
class Tally:
    """Counts of objects. Add the tallies of scans to pool them."""

    matched: int = 0
    predicted: int = 0
    true: int = 0

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(*(a + b for a, b in zip(astuple(self), astuple(other), strict=True)))

    @property
    def precision(self) -> float:
        return self.matched / self.predicted if self.predicted else float(not self.true)

    @property
    def recall(self) -> float:
        return self.matched / self.true if self.true else 1.0


def overlap(point_ids: Ints, scan: LabelledScan) -> Overlap:
    """Match objects one to one, maximising the sum of pairwise F, and score the frame."""
    table = _Contingency(point_ids, scan)
    pairwise_f = 2 * table.shared / table.summed_sizes
    pairs = linear_sum_assignment(pairwise_f, maximize=True)
    found = set(table.true_ids[pairs[1][pairwise_f[pairs] >= FOUND_F]].tolist())
    unsought = np.isin(table.true_ids, list(scan.optional - found))
    counted = ~unsought[pairs[1]]
    points = table.object_points - table.true_sizes[unsought].sum()
    return Overlap(
        f=2 * table.shared[pairs][counted].sum() / points if points else 1.0,
        found=len(found & table.required) / len(table.required) if table.required else 1.0,
    )


def match_points(point_ids: Ints, scan: LabelledScan) -> dict[int, int]:
    """The true instance of each predicted id that has one at point IoU of `MATCH_IOU`."""
    return _Contingency(point_ids, scan).matches()


def tally(point_ids: Ints, scan: LabelledScan) -> Tally:
    """Count objects at point IoU of `MATCH_IOU`. A match to an optional one counts nowhere."""
    table = _Contingency(point_ids, scan)
    matched = list(table.matches().values())
    excused = sum(instance in scan.optional for instance in matched)
    return Tally(
        matched=len(matched) - excused,
        predicted=len(table.predicted_ids) - excused,
        true=len(table.required),
    )


def match_image_boxes(point_ids: Ints, boxes: Sequence[ImageBox]) -> list[int]:
    """For each box, the id whose pixel bounds fit it best at IoU of `MATCH_IOU`, or 0."""
    ids, compact = np.unique(np.append(point_ids, 0), return_inverse=True)
    windows = find_objects(compact[:-1].reshape(point_ids.shape))
    if not windows or not boxes:
        return [0] * len(boxes)
    predicted = np.array([[(span.start, span.stop) for span in window] for window in windows])
    true = np.array([[(box.top, box.bottom + 1), (box.left, box.right + 1)] for box in boxes])
    iou = _window_iou(true[:, None], predicted[None])
    return np.where(iou.max(axis=1) >= MATCH_IOU, ids[1 + iou.argmax(axis=1)], 0).tolist()


def _window_iou(a: Ints, b: Ints) -> Floats:
    """``a`` and ``b`` are (..., 2, 2): start and stop along each image axis."""
    sides = np.minimum(a[..., 1], b[..., 1]) - np.maximum(a[..., 0], b[..., 0])
    shared = sides.clip(min=0).prod(axis=-1)
    area_a, area_b = ((window[..., 1] - window[..., 0]).prod(axis=-1) for window in (a, b))
    return shared / (area_a + area_b - shared)


class _Contingency:
    """The points that each predicted object (rows) shares with each true one (columns)."""

    def __init__(self, point_ids: Ints, scan: LabelledScan) -> None:
        counted = (point_ids != 0) | (scan.truth != 0)
        counted[counted] = has_return(scan.cloud.points[counted])
        # The appended 0 makes "none" the first row and column, even if no point has it.
        predicted_ids, rows = np.unique(np.append(point_ids[counted], 0), return_inverse=True)
        true_ids, columns = np.unique(np.append(scan.truth[counted], 0), return_inverse=True)
        shape = len(predicted_ids), len(true_ids)
        counts = np.bincount(rows * shape[1] + columns, minlength=shape[0] * shape[1])
        counts = counts.reshape(shape)
        predicted_sizes, true_sizes = counts[1:].sum(axis=1), counts[:, 1:].sum(axis=0)
        self.predicted_ids, self.true_ids = predicted_ids[1:], true_ids[1:]
        self.required = set(self.true_ids.tolist()) - scan.optional
        self.shared, self.true_sizes = counts[1:, 1:], true_sizes
        self.summed_sizes = predicted_sizes[:, None] + true_sizes
        self.object_points = int(predicted_sizes.sum() + true_sizes.sum())

    def matches(self) -> dict[int, int]:
        iou = self.shared / (self.summed_sizes - self.shared)
        # Two halves of one object can both have IoU 0.5 with it; only one may count.
        rows, columns = linear_sum_assignment(iou >= MATCH_IOU, maximize=True)
        return {
            int(self.predicted_ids[row]): int(self.true_ids[column])
            for row, column in zip(rows, columns, strict=True)
            if iou[row, column] >= MATCH_IOU
        }
