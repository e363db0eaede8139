"""What the scorers should have said of the groups in a labelled scan."""

from dataclasses import dataclass

import numpy as np

from spatial_context.discovery.grouping.by_appearance.members import membership_of
from spatial_context.discovery.grouping.features import ALIGNMENT
from spatial_context.evaluation.matching import contingency
from spatial_context.geometry import Bools, Floats, Ints, LabelledScan, Parts
from spatial_context.segmentation import SegmentationParameters, segment

LEAST_LABELLED = 0.4  # Of a group's points, for it to teach anything.
COPLANAR = 0.8  # Cosine. Pieces of the building belong together only within one surface.
LARGEST_SCRAP = 0.3  # Of a background that has no class. More of it may be a table.


@dataclass(frozen=True, eq=False)
class LabelledParts:
    """A scan's parts, with the true instances that their points lie on.

    Attributes:
        shared: (P, I) points of each part on each instance. Column 0 is the background.
        true_sizes: (I,) all points of each instance.
        structure: (I,) whether each instance is no thing.
        partial: The background is only unlabelled.
        classed: The scan has classes, so that its background is known to be no thing.
        sources: (M,) the input point of each of the parts' samples.
    """

    parts: Parts
    shared: Floats
    true_sizes: Floats
    structure: Bools
    partial: bool
    classed: bool
    sources: Ints

    @classmethod
    def of(cls, scan: LabelledScan) -> "LabelledParts":
        segmentation = segment(scan.cloud, SegmentationParameters())
        count = len(segmentation.parts)
        table = contingency(segmentation.spread(np.arange(1, count + 1)), scan)
        shared = np.zeros((count, table.shape[1]), np.float32)
        shared[: len(table) - 1] = table[1:]
        structure = np.isin(np.arange(table.shape[1]), [0, *scan.structure])
        sizes = table.sum(axis=0)
        known = scan.partial, bool(scan.classes)
        return cls(segmentation.parts, shared, sizes, structure, *known, segmentation.sources)


class Targets:
    """The truth about each group of one merge tree."""

    def __init__(self, example: LabelledParts, parents: Ints) -> None:
        shared = membership_of(parents, len(example.shared)) @ example.shared
        sizes = shared.sum(axis=1)
        shared[:, 0] *= not example.partial
        labelled, self.instances = shared.sum(axis=1), shared.argmax(axis=1)
        self.structure = example.structure[self.instances]
        self.known = labelled > LEAST_LABELLED * sizes
        iou = shared / np.maximum(labelled[:, None] + example.true_sizes - shared, 1)
        self.overlaps = (iou * ~example.structure).max(axis=1)
        self.judged = self.known & (example.classed | (iou[:, 0] < LARGEST_SCRAP))

    def merges(self, ends: Ints, relations: Floats) -> tuple[Bools, Bools]:
        """Whether each pair belongs together, and whether that is known."""
        large, small = ends.T
        building = self.structure[large] & self.structure[small]
        together = building | (self.instances[large] == self.instances[small])
        known = self.known[large] & self.known[small]
        return together, known & ~(building & (relations[:, ALIGNMENT] < COPLANAR))
