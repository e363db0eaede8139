"""From groups of parts to objects: what each stands on, whether it is reported, and its box."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from spatial_context.discovery.grouping.presets import is_reported
from spatial_context.discovery.grouping.support_relations import find_support_relations
from spatial_context.geometry import Floats, Ints, Parts, SceneObject, Support
from spatial_context.geometry.algorithms.box_fitting import fit_box
from spatial_context.geometry.algorithms.extents import Extents


@dataclass(frozen=True, eq=False)
class Grouping:
    """K objects, with ids from 1 to K.

    Attributes:
        object_of_part: (P,) int32 id, or 0 for none.
        supports: The scan's, with the object that each is the top of.
        features: (K, GROUP_FEATURES) what the scorers saw of each. (K, 0) by another method.
    """

    object_of_part: Ints
    objects: tuple[SceneObject, ...]
    supports: tuple[Support, ...]
    features: Floats


def place_objects(parts: Parts, group_of_part: Ints, features: Floats | None = None) -> Grouping:
    """The groups that the preset asks for, as objects in the same order.

    Args:
        group_of_part: (P,) counted from 1, with gaps or without; 0 for none.
        features: A row for each group that there could be.
    """
    groups = np.union1d(group_of_part, 0)
    number_of_part, count = groups.searchsorted(group_of_part), len(groups) - 1
    solid = _without_veils(parts, number_of_part)
    extents = Extents.of_unions(parts.outlines, parts.spans, solid - 1, count)
    areas = np.bincount(solid, parts.areas)[1:]
    truncated = np.bincount(number_of_part, parts.truncated)[1:] > 0
    relations = find_support_relations(parts, solid, extents, areas)
    reported = np.flatnonzero(is_reported(parts.sought, extents, relations, truncated, areas))

    ids = np.zeros(count + 1, np.int32)
    ids[reported + 1] = np.arange(1, len(reported) + 1)
    points = _by_number(parts.points, solid.repeat(parts.sizes))
    outlines = _by_number(parts.outlines, solid)
    bottoms, tops = relations.bottoms.tolist(), extents.tops.tolist()
    objects = []
    for id_, group in enumerate(reported.tolist(), 1):
        box = fit_box(points[group], outlines[group].reshape(-1, 2), bottoms[group], tops[group])
        stands_on = int(relations.support[group]) or None
        objects.append(SceneObject(box, id_, stands_on, bool(truncated[group])))

    # A support that was only inferred is kept if a reported object stands on it.
    in_use = {found.support for found in objects}
    supports = tuple(
        replace(support, object=int(ids[support.object or 0]) or None)
        for support in relations.supports
        if support.id <= len(parts.supports) or support.id in in_use
    )
    if features is None:
        features = np.empty((groups[-1], 0), np.float32)
    rows = groups[1:][reported] - 1
    return Grouping(ids[number_of_part], tuple(objects), supports, features[rows])


def _without_veils(parts: Parts, number_of_part: Ints) -> Ints:
    """Mixed pixels would stretch a box, so they count only in a group that has nothing else."""
    veil = parts.cue("veil") > 0
    has_more = np.bincount(number_of_part, ~veil) > 0
    return number_of_part * ~(veil & has_more[number_of_part])


def _by_number(rows: Floats, numbers: Ints) -> list[Floats]:
    """The rows that have the number 1, those that have 2, and so on."""
    in_order = rows.take(numbers.argsort(kind="stable"), axis=0)
    return [in_order[start:stop] for start, stop in pairwise(np.bincount(numbers).cumsum())]
