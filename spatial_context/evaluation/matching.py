"""Which found object is which true one. Id 0 is "no object" on both sides."""

from collections.abc import Iterable, Sequence

import numpy as np
from scipy.ndimage import find_objects
from scipy.optimize import linear_sum_assignment

from spatial_context.geometry import Floats, Ints, LabelledScan
from spatial_context.geometry.cloud import has_return
from spatial_context.geometry.photos import box_iou
from spatial_context.geometry.truth import ImageBox

MATCH_IOU = 0.5


def contingency(point_ids: Ints, scan: LabelledScan) -> Ints:
    """The returns that each id (rows) shares with each true instance (columns), 0 included."""
    returns = has_return(scan.cloud.points)
    rows = int(point_ids.max(initial=0)) + 1
    columns = max([int(scan.truth.max(initial=0)), *scan.classes]) + 1
    return _cross_table(point_ids[returns], scan.truth[returns], (rows, columns))


def compact_contingency(point_ids: Ints, scan: LabelledScan) -> tuple[Ints, Ints, Ints]:
    """The ids and the instances that have returns, each beginning with 0; and their table."""
    returns = has_return(scan.cloud.points)
    ids, rows = _renumbered(point_ids[returns])
    instances, columns = _renumbered(scan.truth[returns])
    return ids, instances, _cross_table(rows, columns, (len(ids), len(instances)))


def iou(shared: Floats, sizes: Floats, true_sizes: Floats) -> Floats:
    """Intersection over union, from a contingency table and the sizes of its rows and columns."""
    return shared / np.maximum(sizes[:, None] + true_sizes - shared, 1)


def match_points(point_ids: Ints, scan: LabelledScan) -> dict[int, int]:
    """The true instance of each id that has one at a point IoU of `MATCH_IOU`."""
    ids, instances, shared = compact_contingency(point_ids, scan)
    close = iou(shared, shared.sum(axis=1), shared.sum(axis=0))[1:, 1:] >= MATCH_IOU
    # Two halves of one object can both have IoU 0.5 with it; only one may count.
    pairs = zip(*linear_sum_assignment(close, maximize=True), strict=True)
    return {int(ids[1 + i]): int(instances[1 + j]) for i, j in pairs if close[i, j]}


def match_image_boxes(point_ids: Ints, boxes: Sequence[ImageBox]) -> list[int]:
    """For each box, the id whose pixel bounds fit it best at an IoU of `MATCH_IOU`, or 0."""
    ids, numbers = _renumbered(point_ids)
    if len(ids) == 1 or not boxes:
        return [0] * len(boxes)
    true = np.array([(box.left, box.top, box.right + 1, box.bottom + 1) for box in boxes])
    fits = box_iou(true, pixel_bounds(numbers, range(1, len(ids))))
    return np.where(fits.max(axis=1) >= MATCH_IOU, ids[1 + fits.argmax(axis=1)], 0).tolist()


def pixel_bounds(image: Ints, ids: Iterable[int]) -> Ints:
    """(N, 4) left, top, right and bottom of the pixels that have each id."""
    spans = find_objects(image)
    return np.array([(x.start, y.start, x.stop, y.stop) for y, x in (spans[it - 1] for it in ids)])


def _renumbered(point_ids: Ints) -> tuple[Ints, Ints]:
    """The distinct ids, beginning with 0, and each point's place among them."""
    ids = np.union1d(point_ids[point_ids != 0], 0)
    return ids, ids.searchsorted(point_ids)


def _cross_table(rows: Ints, columns: Ints, shape: tuple[int, int]) -> Ints:
    cells = rows.astype(np.int64) * shape[1] + columns
    return np.bincount(cells, minlength=shape[0] * shape[1]).reshape(shape)
