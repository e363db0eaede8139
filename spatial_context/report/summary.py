"""What the page knows of a whole run without opening its scans: timings and categories."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from spatial_context.discovery.category import Category
from spatial_context.geometry.scene import UNKNOWN
from spatial_context.report.colors import NEUTRAL, PALETTE
from spatial_context.report.gallery import category_picture
from spatial_context.report.previews import CROP_SIDE, as_jpeg, jpeg_url

# Naming a category teaches this many of its objects, each once however long it stayed in view.
_EXAMPLES = 8
_CROPS = 3
_PICTURED_CATEGORIES = 300


@dataclass
class _Sightings:
    """Of one category. ``examples`` and ``crops`` are keyed by object id."""

    labels: Counter[str] = field(default_factory=Counter)
    examples: dict[int, int] = field(default_factory=dict)
    crops: dict[int, Mapping[str, Any]] = field(default_factory=dict)

    def add_example(self, object_id: int, scan: int, pictured: bool) -> None:
        known = object_id in self.examples
        first_picture = pictured and object_id not in self.crops
        if first_picture if known else len(self.examples) < _EXAMPLES:
            self.examples[object_id] = scan

    def add_crop(self, object_id: int, crop: Mapping[str, Any]) -> None:
        if crop["pixels"] > self.crops.get(object_id, {"pixels": 0})["pixels"]:
            self.crops[object_id] = crop
        if len(self.crops) > _EXAMPLES:
            del self.crops[min(self.crops, key=lambda key: self.crops[key]["pixels"])]


class Summary:
    def __init__(self) -> None:
        self._scans: dict[str, list[Any]] = {"objects": [], "msObjects": [], "msTotal": []}
        self._classes: set[str] = set()
        self._categories: defaultdict[int, _Sightings] = defaultdict(_Sightings)

    def add(self, line: Mapping[str, Any], crops: Mapping[str, Any]) -> None:
        scan = len(self._scans["objects"])
        self._scans["objects"].append(len(line["objects"]))
        self._scans["msObjects"].append(round(line["ms"]["objects"], 2))
        self._scans["msTotal"].append(round(line["ms"]["total"], 2))
        for found in line["objects"]:
            label = found.get("label") or UNKNOWN
            self._classes.add(label)
            if found.get("category") is not None:
                sightings = self._categories[found["category"]]
                sightings.labels[label] += 1
                crop = crops.get(str(found["id"]))
                sightings.add_example(found["id"], scan, crop is not None)
                if crop:
                    sightings.add_crop(found["id"], crop)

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
        sightings = self._categories[key]
        sharpest = sorted(sightings.crops.values(), key=lambda crop: -crop["pixels"])
        images = [crop["image"] for crop in sharpest[:_CROPS]] if pictured else []
        if pictured and category and not images:
            images = [jpeg_url(as_jpeg(category_picture(category, CROP_SIDE)))]
        return {
            "id": key,
            "name": category and category.name,
            "size": category and [float(side) for side in category.size],
            "sightings": sightings.labels.total(),
            "labels": sightings.labels.most_common(3),
            "examples": [{"id": id_, "scan": scan} for id_, scan in sightings.examples.items()],
            "images": images,
        }
