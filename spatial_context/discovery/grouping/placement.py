"""Each object's box, what it stands on, and whether the preset asks for it."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from spatial_context.discovery.grouping.boxes import fit_boxes
from spatial_context.discovery.grouping.resting import Resting, find_resting
from spatial_context.geometry import Bools, Floats, Ints, Parts, SceneObject, Support
from spatial_context.geometry.algorithms.extents import Extents

LONGEST_DESK_THING, TALLEST_DESK_THING = 1.3, 0.9  # m
LARGEST_LOOSE_THING = 0.6  # m, of what `desk` reports from a floor with no table in view.
SMALLEST_FURNITURE = 0.05  # m^2 in view.
LOWEST_FURNITURE, THINNEST_TABLE = 0.2, 0.05  # m


class PlacedObjects(NamedTuple):
    """As in `Grouping`. ``numbers`` are those of the groups that the objects were."""

    object_of_part: Ints
    objects: tuple[SceneObject, ...]
    supports: tuple[Support, ...]
    numbers: Ints


def place_objects(parts: Parts, number_of_part: Ints) -> PlacedObjects:
    """From groups that are numbered from 1 without a gap; 0 is for none."""
    count = int(number_of_part.max(initial=0))
    if not count:
        return PlacedObjects(np.zeros(len(parts), np.int32), (), parts.supports, np.zeros(0, int))
    solid = _without_veils(parts, number_of_part, count)
    extents = Extents.of_unions(parts.outlines, parts.spans, solid - 1, count)
    areas = np.bincount(solid, parts.areas, count + 1)[1:]
    resting = find_resting(parts, solid, extents, areas)
    truncated = np.bincount(number_of_part, parts.truncated, count + 1)[1:] > 0
    kept = np.flatnonzero(_in_scope(parts.preset, extents, resting, truncated, areas))

    ids = np.zeros(count + 1, np.int32)
    ids[kept + 1] = np.arange(1, len(kept) + 1)
    boxes = fit_boxes(parts, ids[solid], resting.bottoms[kept], extents.tops[kept])
    stands_on = resting.support[kept].tolist()
    objects = tuple(
        SceneObject(box, id_, support or None, cut)
        for id_, (box, support, cut) in enumerate(
            zip(boxes, stands_on, truncated[kept].tolist(), strict=True), 1
        )
    )
    supports = tuple(
        replace(support, object=int(ids[support.object or 0]) or None)
        for support in resting.supports
        if support.id <= len(parts.supports) or support.id in stands_on
    )
    return PlacedObjects(ids[number_of_part], objects, supports, kept + 1)


def _without_veils(parts: Parts, number_of_part: Ints, count: int) -> Ints:
    """Mixed pixels would stretch a box, so they count only in a group that has nothing else."""
    veil = parts.cue("veil") > 0
    has_more = np.bincount(number_of_part, ~veil, count + 1) > 0
    return number_of_part * ~(veil & has_more[number_of_part])


def _in_scope(
    preset: str, extents: Extents, resting: Resting, truncated: Bools, areas: Floats
) -> Bools:
    lengths, heights = extents.lengths, extents.tops - resting.bottoms
    if preset == "room":
        large = (heights > LOWEST_FURNITURE) & (areas > SMALLEST_FURNITURE)
        return large & ~resting.raised & ~resting.hanging
    if preset == "all":
        # Where no floor is seen, a bare level plane that runs out of the view may well be it.
        lowest = resting.supports[0].object if resting.supports else None
        is_lowest = np.arange(1, len(heights) + 1) == (lowest or 0)
        return ~(is_lowest & truncated & (heights < THINNEST_TABLE))
    if all(support.floor for support in resting.supports):
        loose = np.maximum(lengths, heights) < LARGEST_LOOSE_THING
        return loose & (resting.support > 0) & ~truncated
    return resting.raised & (lengths < LONGEST_DESK_THING) & (heights < TALLEST_DESK_THING)
