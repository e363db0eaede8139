"""One bounded step of clustering afresh, which merges and splits categories and keeps ids."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from spatial_context.discovery.categories.catalogue import Catalogue
from spatial_context.discovery.categories.class_graph import distances
from spatial_context.discovery.categories.clustering import cluster_examples
from spatial_context.discovery.categories.exemplars import NO_CATEGORY, Exemplar
from spatial_context.discovery.parameters import DiscoveryParameters

_MOST_EXAMPLES = 128  # In one step, whose cost is quadratic in them.
_MOST_OF_ONE_CATEGORY = 48  # Of those, so that there is room for several categories.
# An example counts for more with each object that joins it, up to this many.
_MOST_OBJECTS = 10


def consolidate(
    catalogue: Catalogue, seed: Exemplar, parameters: DiscoveryParameters
) -> list[Exemplar]:
    """Cluster the categories nearest to one example again. Gives the examples that took part."""
    around = _surroundings(catalogue, seed)
    if seed.embedding:
        chosen = [one for one in around if seed.embedding.compares_with(one.embedding)]
    else:
        chosen = [one for one in around if not one.embedding]
    # One that was seen only in truncated views has a weight below 1.
    weights = [min(one.weight, 1.0) * min(one.objects, _MOST_OBJECTS) for one in chosen]
    features, categories = catalogue.examples.features(chosen), [one.category for one in chosen]
    clusters = cluster_examples(features, np.array(weights), np.array(categories), parameters)
    _relabel(catalogue, chosen, clusters.tolist(), weights)
    return chosen


def seen_twice(group: Sequence[Exemplar]) -> bool:
    """Whether these examples earn a category."""
    first, *rest = group
    return first.repeated or any(
        one.repeated or first.best_view.is_elsewhere(one.best_view.view) for one in rest
    )


def _surroundings(catalogue: Catalogue, seed: Exemplar) -> list[Exemplar]:
    """The examples of whole categories, the nearest first. Of a large one, an even sample."""
    examples = catalogue.examples
    if len(examples) <= _MOST_EXAMPLES:
        return examples.rows
    apart = distances(examples.shapes, seed.shape[None])[:, 0]
    nearest = np.argpartition(apart, _MOST_EXAMPLES)[:_MOST_EXAMPLES]
    around: list[Exemplar] = []
    taken = set()
    for row in nearest[np.argsort(apart[nearest])].tolist():
        example = examples.rows[row]
        if example.category in taken:
            continue
        sample = [example]
        if example.category:
            taken.add(example.category)
            others = catalogue.members(example.category)
            others.remove(example)
            sample += others[:: len(others) // _MOST_OF_ONE_CATEGORY + 1]
        if len(around) + len(sample) > _MOST_EXAMPLES:
            break
        around += sample
    return around


def _relabel(
    catalogue: Catalogue, chosen: list[Exemplar], clusters: list[int], weights: list[float]
) -> None:
    """Give each cluster a category, so that as many examples as possible keep theirs.

    The *home* of a category is the cluster with most of its weight. A cluster takes the category
    of a pinned member, or else the heaviest that is at home in it, or else a new one.
    """
    groups = defaultdict[int, list[Exemplar]](list)
    overlap = defaultdict[tuple[int, int], float](float)
    category_of: dict[int, int] = {}
    for example, cluster, weight in zip(chosen, clusters, weights, strict=True):
        groups[cluster].append(example)
        if example.category:
            overlap[example.category, cluster] += weight
            if example.pinned:
                category_of.setdefault(cluster, example.category)
    homes: dict[int, int] = {}
    for category, cluster in sorted(overlap, key=lambda pair: (-overlap[pair], pair)):
        if homes.setdefault(category, cluster) == cluster:
            category_of.setdefault(cluster, category)

    for cluster, group in groups.items():
        if cluster not in category_of:
            category_of[cluster] = catalogue.new_category() if seen_twice(group) else NO_CATEGORY
        for example in group:
            if not example.pinned and homes.get(example.category) != cluster:
                catalogue.assign(example, category_of[cluster])
    # Those at home move last, so that a merged id resolves to its home's category. The members
    # that were left out of the sample go with them.
    for category, home in homes.items():
        members = catalogue.members(category) if category_of[home] != category else []
        if not any(example.pinned for example in members):
            for example in members:
                catalogue.assign(example, category_of[home])
