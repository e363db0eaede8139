"""What the scorers should have said of the groups in a labelled scan."""

from dataclasses import dataclass

import numpy as np

from spatial_context.discovery.grouping.agglomeration import Merges, MergeTree, membership
from spatial_context.discovery.grouping.geometric_features import ALIGNMENT, LOG_SAMPLES
from spatial_context.discovery.grouping.model import OVERLAPS, ScorerInputs
from spatial_context.discovery.grouping.selection import candidates
from spatial_context.evaluation.matching import contingency, iou
from spatial_context.geometry import Bools, Floats, Ints, LabelledScan, Parts
from spatial_context.segmentation import SegmentationParameters, segment

LEAST_LABELLED = 0.4  # Of a group's points, for it to teach anything.
COPLANAR = 0.8  # Cosine. Pieces of the building belong together only within one surface.
LARGEST_SCRAP = 0.3  # IoU with a background that has no class. With more, it may be a table.
TELLING_SAMPLES = 200  # A smaller group matters less, and is less often taken as an example.
BUILDING_SHARE = 0.4  # Likewise a pair of pieces of the building.

Rows = tuple[Floats, Bools, Floats]  # Features, truths and weights.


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
    """The truth about one merge tree, and about the pairs that were scored in its ``rounds``."""

    def __init__(
        self, example: LabelledParts, inputs: ScorerInputs, tree: MergeTree, rounds: list[Merges]
    ) -> None:
        self._example, self._inputs, self._tree, self._rounds = example, inputs, tree, rounds
        self._shared = membership(tree.parents, len(example.parts)) @ example.shared
        sizes = self._shared.sum(axis=1)
        self._shared[:, 0] *= not example.partial
        self._known = self._shared.sum(axis=1) > LEAST_LABELLED * sizes
        self._weights = np.sqrt(np.exp(tree.features[:, LOG_SAMPLES]) / TELLING_SAMPLES).clip(max=1)

    def of_merges(self) -> Rows:
        """Whether each pair belongs together, for those of which that is known."""
        ends = np.concatenate([merges.ends for merges in self._rounds])
        relations = np.concatenate([merges.relations for merges in self._rounds])
        instances = self._shared.argmax(axis=1)[ends]
        building = self._example.structure[instances].all(axis=1)
        together = building | (instances[:, 0] == instances[:, 1])
        weights = self._weights[ends[:, 1]] * np.where(building, BUILDING_SHARE, 1)
        known = self._known[ends].all(axis=1) & ~(building & (relations[:, ALIGNMENT] < COPLANAR))
        merges = self._rounds[-1]._replace(ends=ends[known], relations=relations[known])
        return merges.table(), together[known], weights[known]

    def of_wholes(self) -> Rows:
        """Whether each group overlaps a thing by more than each of `OVERLAPS`."""
        example, groups = self._example, candidates(self._tree)
        overlaps = iou(self._shared, self._shared.sum(axis=1), example.true_sizes)
        judged = self._known & (example.classed | (overlaps[:, 0] < LARGEST_SCRAP))
        groups = groups[judged[groups]]
        truths = (overlaps * ~example.structure).max(axis=1)[groups, None] > OVERLAPS
        return self._inputs.of_wholes(self._tree, groups), truths, self._weights[groups]
