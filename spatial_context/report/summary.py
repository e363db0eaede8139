"""What the page knows of a whole run without opening its scans: timings and categories."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from spatial_context.discovery.categories.category import Category
from spatial_context.geometry.scene import UNKNOWN
from spatial_context.report.colors import NEUTRAL, PALETTE
from spatial_context.report.gallery import category_picture
from spatial_context.report.previews import CROP_SIDE, as_jpeg, jpeg_url
from spatial_context.report.thinning import GOLDEN

# A category's card shows this many of its objects, and naming it teaches just those.
_EXAMPLES = 3
_CANDIDATES = 48
_PICTURED_CATEGORIES = 300
# In the unit of a difference in log size: what being cut off, or having no picture, counts.
_CUT_OFF, _UNPICTURED = 0.5, 0.3
# A sighting this much less typical than the best is no example of its category.
_ATYPICAL = 0.8


@dataclass(frozen=True)
class _Sighting:
    scan: int
    found: Mapping[str, Any]
    crop: str | None


class _Sample:
    """A bounded number of sightings, spread evenly over all that come."""

    def __init__(self) -> None:
        self._lots: list[tuple[float, int, _Sighting]] = []
        self._count = 0

    @property
    def kept(self) -> list[_Sighting]:
        return [sighting for _, _, sighting in sorted(self._lots, key=lambda lot: lot[1])]

    def add(self, sighting: _Sighting) -> None:
        self._count += 1
        keep = heapq.heappush if len(self._lots) < _CANDIDATES else heapq.heappushpop
        keep(self._lots, (self._count * GOLDEN % 1, self._count, sighting))


class _Members:
    """The sightings of one category."""

    def __init__(self) -> None:
        self.labels: Counter[str] = Counter()
        self._all, self._pictured = _Sample(), _Sample()

    def add(self, sighting: _Sighting) -> None:
        self.labels[sighting.found.get("label") or UNKNOWN] += 1
        self._all.add(sighting)
        if sighting.crop:
            self._pictured.add(sighting)

    def typical(self) -> list[_Sighting]:
        """One sighting each of the objects that are nearest to the usual size, nearest first."""
        pool = self._all.kept + self._pictured.kept
        sizes = np.log(np.maximum([each.found["size"] for each in pool], 0.01))
        sizes[:, :2].sort(axis=1)
        costs = np.linalg.norm(sizes - np.median(sizes[: len(self._all.kept)], axis=0), axis=1)
        costs += [_CUT_OFF * each.found.get("truncated", False) for each in pool]
        costs += [_UNPICTURED * (each.crop is None) for each in pool]
        best: dict[int, _Sighting] = {}
        for place in np.argsort(costs, kind="stable"):
            if costs[place] <= costs.min() + _ATYPICAL:
                best.setdefault(pool[place].found["id"], pool[place])
        return list(best.values())[:_EXAMPLES]


class Summary:
    def __init__(self) -> None:
        self._scans: dict[str, list[Any]] = {"objects": [], "msObjects": [], "msTotal": []}
        self._classes: set[str] = set()
        self._categories: defaultdict[int, _Members] = defaultdict(_Members)

    def add(self, line: Mapping[str, Any], crops: Mapping[str, str]) -> None:
        scan = len(self._scans["objects"])
        self._scans["objects"].append(len(line["objects"]))
        self._scans["msObjects"].append(round(line["ms"]["objects"], 2))
        self._scans["msTotal"].append(round(line["ms"]["total"], 2))
        for found in line["objects"]:
            self._classes.update([found.get("label") or UNKNOWN, *found.get("runners_up", ())])
            if found.get("category") is not None:
                crop = crops.get(str(found["id"]))
                self._categories[found["category"]].add(_Sighting(scan, found, crop))

    def to_json(self, categories: Sequence[Category]) -> dict[str, Any]:
        remembered = {category.id: category for category in categories}
        ranked = sorted(self._categories, key=lambda key: -self._categories[key].labels.total())
        return {
            **self._scans,
            "classes": sorted(self._classes - {UNKNOWN}),
            "palette": PALETTE,
            "neutral": NEUTRAL,
            "categories": [
                self._card(key, remembered.get(key), pictured=rank < _PICTURED_CATEGORIES)
                for rank, key in enumerate(ranked)
            ],
        }

    def _card(self, key: int, category: Category | None, *, pictured: bool) -> dict[str, Any]:
        labels, examples = self._categories[key].labels, self._categories[key].typical()
        images = [each.crop for each in examples if each.crop and pictured]
        if pictured and category and not images:
            images = [jpeg_url(as_jpeg(category_picture(category, CROP_SIDE)))]
        return {
            "id": key,
            "name": category and category.name,
            "size": examples[0].found["size"],
            "sightings": labels.total(),
            "labels": labels.most_common(3),
            "examples": [{"id": each.found["id"], "scan": each.scan} for each in examples],
            "images": images,
        }
