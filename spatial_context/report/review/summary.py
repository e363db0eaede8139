"""What the page knows of a whole run without opening its scans: timings, categories, crops."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from spatial_context.discovery.categories.category import Category
from spatial_context.geometry import UNKNOWN
from spatial_context.geometry.algorithms.crops import CROP_SIDE, as_jpeg
from spatial_context.report.colors import GOLDEN
from spatial_context.report.gallery import category_picture
from spatial_context.report.review.previews import encoded

# A category's card shows this many of its objects, and naming it teaches just those.
_EXAMPLES = 3
_CANDIDATES = 24
_PICTURED_CATEGORIES = 500
# In the unit of a difference in log size: what being cut off counts, and how much less typical
# than the best an object may be and still be an example.
_CUT_OFF, _ATYPICAL = 0.5, 0.8


@dataclass(frozen=True)
class _PicturedObject:
    scan: int
    found: Mapping[str, Any]
    crop: str


class _CategoryTally:
    """The labels of a category's objects, and a bounded, even sample of their pictures."""

    def __init__(self) -> None:
        self.labels: Counter[str] = Counter()
        self.size: Sequence[float] = ()
        # A heap of (random priority, number in the order of offering, object).
        self._reservoir: list[tuple[float, int, _PicturedObject]] = []
        self._offered = 0

    def offer(self, pictured: _PicturedObject) -> None:
        self._offered += 1
        keep = heapq.heappush if len(self._reservoir) < _CANDIDATES else heapq.heappushpop
        keep(self._reservoir, (self._offered * GOLDEN % 1, self._offered, pictured))

    def typical(self) -> list[_PicturedObject]:
        """One picture each of the objects that are nearest to the usual size, nearest first."""
        if not self._reservoir:
            return []
        pool = [each for _, _, each in sorted(self._reservoir, key=lambda entry: entry[1])]
        sizes = np.log(np.maximum([each.found["size"] for each in pool], 0.01))
        sizes[:, :2].sort(axis=1)
        costs = np.linalg.norm(sizes - np.median(sizes, axis=0), axis=1)
        costs += [_CUT_OFF * each.found.get("truncated", False) for each in pool]
        best: dict[int, _PicturedObject] = {}
        for place in np.argsort(costs, kind="stable"):
            if costs[place] <= costs.min() + _ATYPICAL:
                best.setdefault(pool[place].found["id"], pool[place])
        return list(best.values())[:_EXAMPLES]


class Summary:
    """Takes a run's scans one at a time, and keeps little of each."""

    def __init__(self) -> None:
        self.classes: set[str] = set()
        self._scans: dict[str, list[Any]] = {"objects": [], "msObjects": [], "msTotal": []}
        self._categories: defaultdict[int, _CategoryTally] = defaultdict(_CategoryTally)
        self._times_seen: Counter[int] = Counter()
        self._best_crops: dict[int, tuple[float, int]] = {}

    def add(self, line: Mapping[str, Any], crops: Mapping[str, Sequence[Any]]) -> None:
        scan = len(self._scans["objects"])
        self._scans["objects"].append(len(line["objects"]))
        self._scans["msObjects"].append(round(line["ms"]["objects"], 2))
        self._scans["msTotal"].append(round(line["ms"]["total"], 2))
        for found in line["objects"]:
            id_, label = found["id"], found.get("label") or UNKNOWN
            self.classes.add(label)
            self._times_seen[id_] += 1
            if crop := crops.get(str(id_)):
                self._best_crops[id_] = max((crop[0], scan), self._best_crops.get(id_, (0, 0)))
            if found.get("category") is not None:
                tally = self._categories[found["category"]]
                tally.labels[label] += 1
                tally.size = found["size"]
                if crop:
                    tally.offer(_PicturedObject(scan, found, crop[1]))

    def best_crops(self, most: int) -> dict[int, list[int]]:
        """For each scan, the objects that it pictures best, of those that were seen most often."""
        ids = defaultdict(list)
        for id_ in heapq.nlargest(most, self._best_crops, key=self._times_seen.__getitem__):
            ids[self._best_crops[id_][1]].append(id_)
        return ids

    def to_json(self, categories: Sequence[Category]) -> dict[str, Any]:
        remembered = {category.id: category for category in categories}
        ranked = sorted(self._categories, key=lambda key: -self._categories[key].labels.total())
        cards = [
            self._card(key, remembered.get(key), pictured=rank < _PICTURED_CATEGORIES)
            for rank, key in enumerate(ranked)
        ]
        return {**self._scans, "classes": sorted(self.classes), "categories": cards}

    def _card(self, key: int, category: Category | None, *, pictured: bool) -> dict[str, Any]:
        tally = self._categories[key]
        examples, best_view = tally.typical() if pictured else [], None
        if pictured and category and not examples:
            best_view = encoded(as_jpeg(category_picture(category, CROP_SIDE)))
        return {
            "id": key,
            "name": category and category.name,
            "size": examples[0].found["size"] if examples else tally.size,
            "sightings": tally.labels.total(),
            "labels": tally.labels.most_common(3),
            "examples": [
                {"id": each.found["id"], "scan": each.scan, "crop": each.crop} for each in examples
            ],
            "bestView": best_view,
        }
