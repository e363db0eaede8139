"""A catalogue as plain values and arrays, exactly, for a run's checkpoint."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from spatial_context.discovery.categories.catalogue import Catalogue
from spatial_context.discovery.categories.exemplars import BestView, Exemplar
from spatial_context.discovery.description.descriptors import SHAPE_FEATURES
from spatial_context.geometry import Embedding
from spatial_context.geometry.algorithms.crops import KeptCrop

_COUNTERS = ("categories_made", "examples_made", "scans")
_OF_EXAMPLE = ("id", "objects", "sightings", "weight", "repeated", "pinned", "last_scan")


def catalogue_data(catalogue: Catalogue) -> dict[str, Any]:
    examples = catalogue.examples
    return {
        "counters": {name: getattr(catalogue, name) for name in _COUNTERS},
        "names": [*catalogue.names.items()],
        "successors": np.array([*catalogue.successors.items()], np.int64),
        "examples": {
            name: np.array([getattr(it, name) for it in examples]) for name in _OF_EXAMPLE
        },
        "looks": [it.embedding and [it.embedding.features, it.embedding.model] for it in examples],
        "shapes": examples.shapes.copy(),
        "categories": examples.categories.copy(),
        "views": views_data([example.best_view for example in examples]),
    }


def catalogue_of(data: dict[str, Any]) -> Catalogue:
    catalogue = Catalogue(SHAPE_FEATURES)
    for name in _COUNTERS:
        setattr(catalogue, name, data["counters"][name])
    catalogue.names, catalogue.successors = dict(data["names"]), dict(data["successors"].tolist())
    for row, view in enumerate(views_of(data["views"])):
        values = {name: data["examples"][name][row].item() for name in _OF_EXAMPLE}
        embedding = data["looks"][row] and Embedding(*data["looks"][row])
        example = Exemplar(best_view=view, embedding=embedding, **values)
        catalogue.examples.add(example, data["shapes"][row], data["categories"][row])
    return catalogue


def views_data(views: Sequence[BestView]) -> dict[str, Any]:
    arrays = ("view", "size", "points", "colors")
    joins = {name: joined([getattr(view, name) for view in views]) for name in arrays}
    crops = joined([np.frombuffer(view.crop.jpeg(), np.uint8) for view in views])
    return {"quality": [float(view.quality) for view in views], "crops": crops, **joins}


def views_of(data: dict[str, Any]) -> list[BestView]:
    arrays = (parted(*data[name]) for name in ("view", "size", "points", "colors"))
    crops = (KeptCrop(bytes(jpeg)) for jpeg in parted(*data["crops"]))
    return [*map(BestView, data["quality"], *arrays, crops)]


def joined(arrays: Sequence[np.ndarray]) -> list[np.ndarray]:
    """Arrays of different lengths as one, and where each ends."""
    return [
        np.concatenate(arrays or [np.empty(0)]),
        np.cumsum([len(it) for it in arrays], dtype=int),
    ]


def parted(whole: np.ndarray, ends: np.ndarray) -> list[np.ndarray]:
    return np.split(whole, ends)[:-1]
