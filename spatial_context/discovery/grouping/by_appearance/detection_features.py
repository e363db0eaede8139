"""What the scorers see of how groups lie in a detector's boxes and masks."""

import numpy as np

from spatial_context.discovery.grouping.by_appearance.group_tables import GroupTables
from spatial_context.geometry import Floats, Ints
from spatial_context.geometry.embeddings import DetectionOverlaps
from spatial_context.geometry.photos import box_areas, box_iou

DETECTION_GROUP, DETECTION_PAIR = 15, 15
_INSIDE = 0.85  # A group is within a detection if this share of it is.
_OUTWARD = np.array([-1, -1, 1, 1], np.float32)  # With these signs, boxes unite by their maximum.


class DetectionFeatures:
    """Follows the groups of one scan as they grow.

    A group's *fit* to a detection is the IoU of their image boxes. Its *container* is the smallest
    detection that it is within, or -1.
    """

    def __init__(self, overlaps: DetectionOverlaps, tables: GroupTables) -> None:
        self._sizes, self._boxes = tables.sizes, overlaps.boxes
        self._areas = box_areas(self._boxes).clip(min=1)
        self._extents = tables.add(overlaps.extents * _OUTWARD, np.maximum)
        self._pixels = tables.add(overlaps.shares * tables.weights[:, None])  # In each detection.
        self._totals = self._pixels.sum(axis=0)
        self._fits = np.zeros(self._pixels.shape, np.float32)
        self._containers = np.zeros(len(self._pixels), np.intp)
        # How densely each detection is filled, against the view. Masks fill less than boxes.
        view = self._extents[: len(overlaps.shares)].max(axis=0) * _OUTWARD
        self._fill = self._totals / self._areas
        self._fill /= tables.weights.sum() / box_areas(view)

    def of_groups(self, new: slice) -> Floats:
        """(G, DETECTION_GROUP) of the groups that were just made."""
        pixels, sizes, boxes = self._pixels[new], self._sizes[new], self._extents[new] * _OUTWARD
        shares, covered, rows = pixels / sizes, pixels / self._totals, np.arange(len(pixels))
        fits = self._fits[new] = box_iou(boxes, self._boxes) * (pixels > 0)
        best = fits.argmax(axis=1)
        of_best = 1 - fits[rows, best], 1 - shares[rows, best], covered[rows, best]
        pixel_iou = pixels / (sizes + self._totals - pixels)
        of_all = 1 - pixel_iou.max(axis=1), 1 - shares.max(axis=1), shares.sum(axis=1)

        smallest = np.where(shares > _INSIDE, self._areas, np.inf).argmin(axis=1)
        contained = shares[rows, smallest] > _INSIDE
        self._containers[new] = np.where(contained, smallest, -1)
        filled = fits[rows, smallest], covered[rows, smallest], self._fill[smallest]
        nearest_sides = 1 - _gaps(boxes, self._boxes[smallest])[:, :2]
        of_container = contained[:, None] * np.column_stack([*filled, nearest_sides])

        excess = (covered * (1 - shares)).max(axis=1), _gaps(boxes, self._boxes[best])[:, 3]
        of_scan = np.full((len(pixels), 2), (1, len(self._boxes)))
        return np.column_stack([*of_best, *of_all, of_container, *excess, of_scan])

    def of_pairs(self, ends: Ints) -> Floats:
        """(E, DETECTION_PAIR), the larger group first."""
        (a, b), rows = ends.T, np.arange(len(ends))
        pixels = self._pixels[a] + self._pixels[b]
        boxes = np.maximum(self._extents[a], self._extents[b]) * _OUTWARD
        fits_a, fits_b = self._fits[a], self._fits[b]
        united = box_iou(boxes, self._boxes) * (pixels > 0)
        best_a, best_b, best = (fits.argmax(axis=1) for fits in (fits_a, fits_b, united))
        fit = 1 - united[rows, best], (united - np.maximum(fits_a, fits_b))[rows, best]
        gains = (united - fits_a)[rows, best_a], (united - fits_b)[rows, best_b]

        # How much of each lies outside the detection that fits the other best, or contains it.
        shares_a, shares_b = self._pixels[a] / self._sizes[a], self._pixels[b] / self._sizes[b]
        outside_best = (
            (1 - shares_b[rows, best_a]) * fits_a[rows, best_a],
            (1 - shares_a[rows, best_b]) * fits_b[rows, best_b],
        )
        container_a, container_b = self._containers[a], self._containers[b]
        containers = (
            (container_a == container_b) & (container_a >= 0),
            np.where(container_a < 0, 0, 1 - shares_b[rows, container_a]),
            np.where(container_b < 0, 0, 1 - shares_a[rows, container_b]),
        )
        both, apart = np.minimum(shares_a, shares_b), np.abs(shares_a - shares_b)
        agreement = best_a == best_b, both[rows, best], apart.max(axis=1), apart.sum(axis=1)
        joint = (both * pixels / self._totals).max(axis=1), (united * (both > _INSIDE)).max(axis=1)
        return np.column_stack([*fit, *gains, *outside_best, *agreement, *containers, *joint])


def _gaps(boxes: Floats, detections: Floats) -> Floats:
    """(G, 4) how far each side is from the detection's, as a share of its size; the least first."""
    sizes = np.maximum(detections[:, 2:] - detections[:, :2], 1)
    return np.minimum(np.sort(np.abs(detections - boxes) / np.hstack([sizes, sizes]), axis=1), 1)
