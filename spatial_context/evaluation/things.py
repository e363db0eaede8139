"""Things found and named in rooms: F over instances, and what went wrong with the others."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np

from spatial_context.context import Bank
from spatial_context.geometry import UNKNOWN, Ints, LabelledScan
from spatial_context.geometry.cloud import has_return
from spatial_context.pipeline import Pipeline
from spatial_context.settings import Settings

MATCH_IOU = 0.5
FEWEST_PIXELS, FEWEST_POINTS = 1000, 100  # Of a thing that must be found: in a frame, in a scan.
FATES = FOUND, MERGED, SPLIT, MISSED = "found", "merged", "split", "missed"


@dataclass
class ThingCounts:
    """Counts over any number of scans.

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

    def count(self, fate: str) -> int:
        return sum(count for (_, it), count in self.fates.items() if it == fate)

    def classes(self) -> list[str]:
        """The commonest first."""
        totals = Counter(name for name, _ in self.fates.elements())
        return [name for name, _ in totals.most_common()]

    @property
    def precision(self) -> float:
        return self.count(FOUND) / max(self.count(FOUND) + self.false, 1)

    @property
    def recall(self) -> float:
        return self.count(FOUND) / max(self.fates.total(), 1)

    @property
    def f(self) -> float:
        return 2 * self.count(FOUND) / max(self.fates.total() + self.count(FOUND) + self.false, 1)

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
        shared = contingency(point_ids, scan)
        sizes, true_sizes = shared.sum(axis=1), shared.sum(axis=0)
        things = things_of(scan, true_sizes)
        labelled = sizes - shared[:, 0] if scan.partial else sizes
        iou = shared / np.maximum(labelled[:, None] + true_sizes - shared, 1)
        iou[0] = 0
        owner = {thing: int(iou[:, thing].argmax()) for thing in things}
        matches = {thing: id_ for thing, id_ in owner.items() if iou[id_, thing] > MATCH_IOU}
        judged = [*things, *scan.structure, *([] if scan.partial else [0])]
        false = (sizes > 0) & (2 * shared[:, judged].sum(axis=1) >= sizes)
        false[[0, *matches.values()]] = False
        self.false += int(false.sum())

        labels = labels or {}
        classes = {true: listed_class(name) for true, name in scan.classes.items()}
        for thing in things:
            fate = FOUND if thing in matches else _fate(shared[1:, thing], true_sizes[thing])
            self.fates[classes.get(thing) or scan.classes.get(thing, UNKNOWN), fate] += 1
            if classes.get(thing):
                self.listed += 1
                self.named += thing in matches and labels.get(matches[thing]) == classes[thing]
        for id_, label in labels.items():
            if label not in (None, UNKNOWN) and id_ < len(sizes) and labelled[id_]:
                points: Counter[str] = Counter()
                for true in range(int(scan.partial), shared.shape[1]):
                    name = classes.get(true) or scan.classes.get(true) or f"#{true}"
                    points[name] += int(shared[id_, true])
                self.names += 1
                self.right_names += points.most_common(1)[0][0] == label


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


def contingency(point_ids: Ints, scan: LabelledScan) -> Ints:
    """The readings that each id (rows) shares with each true instance (columns), 0 included."""
    rows = int(point_ids.max(initial=0)) + 1
    columns = max([int(scan.truth.max(initial=0)), *scan.classes]) + 1
    cells = (point_ids.astype(np.int64) * columns + scan.truth)[has_return(scan.cloud.points)]
    return np.bincount(cells, minlength=rows * columns).reshape(rows, columns)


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
