"""How many true objects are found and named, and what went wrong with the others."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import astuple, dataclass, field

import numpy as np

from spatial_context.context import Bank
from spatial_context.evaluation.matching import (
    MATCH_IOU,
    compact_contingency,
    contingency,
    iou,
    match_points,
)
from spatial_context.geometry import UNKNOWN, Ints, LabelledScan
from spatial_context.pipeline import Pipeline
from spatial_context.settings import Settings

FEWEST_PIXELS, FEWEST_POINTS = 1000, 100  # Of a thing that must be found: in a frame, in a scan.
FATES = FOUND, MERGED, SPLIT, MISSED = "found", "merged", "split", "missed"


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


def tally(point_ids: Ints, scan: LabelledScan) -> Tally:
    """Count objects at point IoU of `MATCH_IOU`. A match to an optional one counts nowhere."""
    ids, instances, _ = compact_contingency(point_ids, scan)
    matched = set(match_points(point_ids, scan).values())
    excused, required = len(matched & scan.optional), set(instances[1:].tolist()) - scan.optional
    return Tally(len(matched) - excused, len(ids) - 1 - excused, len(required))


@dataclass
class ThingCounts:
    """The measures of ``evaluate objects`` over any number of scans, as in docs/training.md.

    Attributes:
        fates: Things, by true class and by one of `FATES`.
        false: Unmatched objects that lie mostly on things or structure.
        listed, named: Things of a class that has a name here; those matched and given that name.
        names, right_names: Names given; those that are the class of most of the object's points.
    """

    fates: Counter[tuple[str, str]] = field(default_factory=Counter)
    false: int = 0
    listed: int = 0
    named: int = 0
    names: int = 0
    right_names: int = 0

    def classes(self) -> list[str]:
        """The commonest first."""
        totals = Counter(name for name, _ in self.fates.elements())
        return [name for name, _ in totals.most_common()]

    @property
    def found(self) -> int:
        return sum(count for (_, fate), count in self.fates.items() if fate == FOUND)

    @property
    def precision(self) -> float:
        return self.found / max(self.found + self.false, 1)

    @property
    def recall(self) -> float:
        return self.found / max(self.fates.total(), 1)

    @property
    def f(self) -> float:
        return 2 * self.found / max(self.fates.total() + self.found + self.false, 1)

    @property
    def found_and_named(self) -> float:
        return self.named / max(self.listed, 1)

    @property
    def names_right(self) -> float:
        return self.right_names / max(self.names, 1)

    def add(
        self,
        point_ids: Ints,
        scan: LabelledScan,
        labels: Mapping[int, str | None] | None = None,
        listed_class: Callable[[str], str | None] = str,
    ) -> None:
        """Count one scan.

        Args:
            labels: The name given to each object id.
            listed_class: Our name for a true class, or None if we have none.
        """
        shared, labels = contingency(point_ids, scan), labels or {}
        sizes, true_sizes = shared.sum(axis=1), shared.sum(axis=0)
        things = things_of(scan, true_sizes)
        judged = [*things, *scan.structure, *([] if scan.partial else [0])]
        is_judged = (sizes > 0) & (2 * shared[:, judged].sum(axis=1) >= sizes)
        if scan.partial:
            shared[:, 0] = 0  # Unlabelled points count neither for an object nor against it.

        overlaps = iou(shared, shared.sum(axis=1), true_sizes)
        is_match = overlaps[1:, things] > MATCH_IOU
        matches = {things[column]: row + 1 for row, column in np.argwhere(is_match).tolist()}
        self.false += int((is_judged[1:] & ~is_match.any(axis=1)).sum())

        listed = {true: listed_class(name) for true, name in scan.classes.items()}
        names = {true: listed[true] or name for true, name in scan.classes.items()}
        for thing in things:
            fate = FOUND if thing in matches else _fate(shared[1:, thing], true_sizes[thing])
            self.fates[names.get(thing, UNKNOWN), fate] += 1
            if listed.get(thing):
                self.listed += 1
                self.named += thing in matches and labels.get(matches[thing]) == listed[thing]
        for id_, label in labels.items():
            if label not in (None, UNKNOWN) and id_ < len(shared) and shared[id_].any():
                self.names += 1
                self.right_names += label == _commonest_class(shared[id_], names)


def count_things(
    scans: Iterable[LabelledScan], settings: Settings, bank: Bank | None = None
) -> ThingCounts:
    """Run the whole pipeline, with each scan as a recording of its own."""
    counts = ThingCounts()
    for scan in scans:
        with Pipeline(settings, bank=bank) as pipeline:
            found = pipeline.process(scan.cloud)
            known_class = pipeline.labeller.knowledge().vocabulary.meaning
        labels = {one.id or 0: one.label for one in found.scene.objects}
        counts.add(found.point_ids, scan, labels, known_class)
    return counts


def things_of(scan: LabelledScan, true_sizes: Ints) -> list[int]:
    """The instances that must be found."""
    fewest = FEWEST_PIXELS if scan.cloud.organised else FEWEST_POINTS
    large = set(np.flatnonzero(true_sizes >= fewest).tolist())
    return sorted(large - scan.structure - scan.optional - {0})


def _fate(shares: Ints, size: int) -> str:
    """Merged if one object has most of it, and split if several have together."""
    if 2 * shares.max(initial=0) > size:
        return MERGED
    return SPLIT if 2 * shares.sum() > size else MISSED


def _commonest_class(shared: Ints, names: Mapping[int, str]) -> str:
    """From an object's points on each instance. An instance without a name is a class alone."""
    points: Counter[str] = Counter()
    for instance, count in enumerate(shared.tolist()):
        points[names.get(instance) or f"#{instance}"] += count
    return points.most_common(1)[0][0]
