"""One bounded step of clustering afresh, which merges and splits categories and keeps ids."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from spatial_context.discovery.categories.catalogue import Catalogue
from spatial_context.discovery.categories.clustering import cluster_examples
from spatial_context.discovery.categories.exemplars import NO_CATEGORY, Exemplar, Exemplars
from spatial_context.discovery.class_graph import distances
from spatial_context.discovery.parameters import DiscoveryParameters
from spatial_context.geometry import Floats, Ints

# The cost of a step is quadratic in the first. The second leaves room for several categories.
_MOST_EXAMPLES = 128
_MOST_OF_ONE_CATEGORY = 48
# An example counts for more with each object that joins it, up to this many.
_MOST_OBJECTS = 10


def consolidate(
    catalogue: Catalogue, seed: Exemplar, parameters: DiscoveryParameters
) -> list[Exemplar]:
    """Cluster the categories nearest to one example again. Gives the examples looked at."""
    examples = catalogue.examples
    rows = _surroundings(examples, seed)
    rows = rows[[_model_of(examples.rows[row]) == _model_of(seed) for row in rows.tolist()]]
    chosen = [examples.rows[row] for row in rows.tolist()]
    weights = influence(chosen)
    clusters = cluster_examples(
        examples.features(rows), weights, examples.categories[rows], parameters
    )
    _relabel(catalogue, chosen, clusters.tolist(), weights.tolist())
    return chosen


def influence(examples: Sequence[Exemplar]) -> Floats:
    """How much each example counts. A truncated view counts for little."""
    return np.array([min(one.weight, 1.0) * min(one.objects, _MOST_OBJECTS) for one in examples])


def seen_twice(group: Sequence[Exemplar]) -> bool:
    """Whether these examples earn a category."""
    first, *rest = group
    return first.repeated or any(
        one.repeated or first.best_view.is_elsewhere(one.best_view.view) for one in rest
    )


def _model_of(example: Exemplar) -> tuple[str, int] | None:
    return (example.embedding.model, len(example.embedding.features)) if example.embedding else None


def _surroundings(examples: Exemplars, seed: Exemplar) -> Ints:
    """Rows of whole categories, the nearest first. Of a large one, an even sample."""
    if len(examples) <= _MOST_EXAMPLES:
        return np.arange(len(examples))
    apart = distances(examples.shapes, examples.shapes[seed.row, None])[:, 0]
    nearest = np.argpartition(apart, _MOST_EXAMPLES)[:_MOST_EXAMPLES]
    nearest = nearest[np.argsort(apart[nearest])]
    rows: list[int] = []
    taken = set()
    for row, category in zip(nearest.tolist(), examples.categories[nearest].tolist(), strict=True):
        if category in taken:
            continue
        members = [row]
        if category:
            taken.add(category)
            others = np.flatnonzero(examples.categories == category)
            others = others[others != row]
            members += others[:: len(others) // _MOST_OF_ONE_CATEGORY + 1].tolist()
        if len(rows) + len(members) > _MOST_EXAMPLES:
            break
        rows += members
    return np.array(rows)


def _relabel(
    catalogue: Catalogue, chosen: list[Exemplar], clusters: list[int], weights: list[float]
) -> None:
    """Give each cluster an id. An old id goes with most of its examples, its home."""
    examples = catalogue.examples
    groups = defaultdict[int, list[Exemplar]](list)
    overlap = defaultdict[tuple[int, int], float](float)
    heirs: dict[int, int] = {}
    for example, cluster, weight in zip(chosen, clusters, weights, strict=True):
        groups[cluster].append(example)
        if category := examples.category(example):
            overlap[category, cluster] += weight
            if example.pinned:
                heirs.setdefault(cluster, category)
    homes: dict[int, int] = {}
    for category, cluster in sorted(overlap, key=lambda pair: (-overlap[pair], pair)):
        if homes.setdefault(category, cluster) == cluster:
            heirs.setdefault(cluster, category)

    for cluster, group in groups.items():
        if cluster not in heirs:
            heirs[cluster] = catalogue.new_category() if seen_twice(group) else NO_CATEGORY
        for example in group:
            if not example.pinned and homes.get(examples.category(example)) != cluster:
                catalogue.assign(example, heirs[cluster])
    # Last, so that a merged id resolves to its home; and with the members left out of the sample.
    for category, cluster in homes.items():
        members = examples.members(category) if heirs[cluster] != category else []
        if not any(example.pinned for example in members):
            for example in members:
                catalogue.assign(example, heirs[cluster])
