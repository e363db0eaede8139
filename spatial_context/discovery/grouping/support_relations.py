"""What each object rests on: the floor, a table or shelf, another object, or nothing in view."""

from dataclasses import dataclass, replace

import numpy as np

from spatial_context.common.kernels import kernel
from spatial_context.geometry import Bools, Floats, Ints, Parts, Support
from spatial_context.geometry.algorithms.extents import COMPASS, WAYS, Extents
from spatial_context.geometry.algorithms.polygons import distance_outside

TOUCHING = 0.03  # m between a thing and what it rests on.
UNSEEN_TOP = 0.1  # m. The top of dark or cluttered furniture may be this much above what is seen.
DEEPEST_WORKTOP = 0.6  # m that such a top may go on behind a cabinet's face, if only that is seen.
HIDDEN_FOOT = 0.3  # m. A thin stand, or whatever is in front, hides at most so much.
HIDDEN_TOP = 0.3  # m that a support may go on beyond its outline, behind the things on it.
HIDDEN_LEGS = 1.5  # Times its size, that a piece of furniture may seem to be above the floor.
HIGHEST_UNDERSIDE = 1.1  # m. What begins higher above the floor does not stand on it.
AT_WALL = 0.2  # m. What hangs on a wall is no thicker, and no farther from it.
NO_CARRIER = -1


@dataclass(frozen=True, eq=False)
class SupportRelations:
    """For each of K objects.

    Attributes:
        support: The id of the surface that it, or the pile that it is in, stands on; or 0.
        raised: Whether that surface is a table or shelf.
        hanging: Whether it is at a wall or high up, with nothing beneath it.
        bottoms: Where its box begins: on the support, unless it rests on another object.
        supports: The scan's, then those that are inferred from the things on them.
    """

    support: Ints
    raised: Bools
    hanging: Bools
    bottoms: Floats
    supports: tuple[Support, ...]


def find_support_relations(
    parts: Parts, number_of_part: Ints, extents: Extents, areas: Floats
) -> SupportRelations:
    """``number_of_part`` counts the objects from 1, and ``areas`` are theirs."""
    floor, bottoms, tops = parts.floor, extents.bottoms.copy(), extents.tops
    middles, lengths = extents.corners.mean(axis=1), extents.lengths
    thin = extents.breadths < AT_WALL
    supports = [_with_owner(support, parts, number_of_part) for support in parts.supports]
    support, table_heights = _tables_beneath(supports, middles, extents)
    carriers = _carriers(extents, middles, lengths, thin)

    # From the bottom up, so that a pile passes its support on.
    for upper in bottoms.argsort(kind="stable").tolist():
        lower = carriers[upper]
        if lower != NO_CARRIER and support[lower] and tops[lower] < bottoms[upper] + TOUCHING:
            support[upper] = support[lower]
        elif support[upper]:
            bottoms[upper] = table_heights[upper]
        elif lower != NO_CARRIER and not (floor and bottoms[upper] < floor.height + HIDDEN_FOOT):
            support[upper] = _top_of(int(lower), float(bottoms[upper]), extents, supports)
    raised = support > 0

    clearance = np.bincount(number_of_part, parts.areas * parts.cue("wall_clearance"))[1:] / areas
    hanging = ~raised & thin & (clearance < AT_WALL)
    if floor:
        gaps, sizes = bottoms - floor.height, np.maximum(lengths, tops - bottoms)
        hanging = (hanging & (gaps > HIDDEN_FOOT)) | (~raised & (gaps > HIGHEST_UNDERSIDE))
        standing = ~raised & ~hanging & (gaps < np.maximum(HIDDEN_LEGS * sizes, TOUCHING))
        support[standing] = floor.id
        bottoms[standing] = np.minimum(floor.height, tops[standing])
    return SupportRelations(support, raised, hanging, bottoms, tuple(supports))


def _with_owner(support: Support, parts: Parts, number_of_part: Ints) -> Support:
    """A table top belongs to the object that has most of its area."""
    if support.floor:
        return support
    pieces = parts.piece_of == support.id
    owner = np.bincount(number_of_part[pieces], parts.areas[pieces], 1).argmax()
    return replace(support, object=int(owner) or None)


def _tables_beneath(
    supports: list[Support], middles: Floats, extents: Extents
) -> tuple[Ints, Floats]:
    """The id of the raised support that each object is nearest to standing on, or 0; its height."""
    count = len(middles)
    ids, heights, least_misfit = np.zeros(count, np.int32), np.zeros(count), np.ones(count)
    for table in supports:
        if table.floor or table.outline is None:
            continue
        above = extents.bottoms - table.height
        beside = np.maximum(distance_outside(table.outline, middles, HIDDEN_TOP), 0)
        misfit = np.abs(above) / HIDDEN_FOOT + beside / HIDDEN_TOP
        mostly_above = (above > -TOUCHING) & (extents.tops > table.height - above)
        nearer = mostly_above & (misfit < least_misfit)
        if table.object:
            nearer[table.object - 1] = False
        ids[nearer], heights[nearer], least_misfit[nearer] = table.id, table.height, misfit[nearer]
    return ids, heights


def _top_of(carrier: int, height: float, extents: Extents, supports: list[Support]) -> int:
    """The id of an object's support at about a height, which is added if it was not seen."""
    for support in supports:
        if support.object == carrier + 1 and abs(support.height - height) < UNSEEN_TOP:
            return support.id
    outline = extents.outline(np.array([carrier]))
    supports.append(Support(len(supports) + 1, height, None, outline, object=carrier + 1))
    return len(supports)


@kernel
def _carriers(extents: Extents, middles: Floats, lengths: Floats, thin: Bools) -> Ints:
    """For each object, the highest that it lies on, or lies in and is far smaller than."""
    reaches, _, bottoms, tops = extents
    carriers = np.full(len(tops), NO_CARRIER)
    for upper in range(len(tops)):
        for lower in range(len(tops)):
            sunk = tops[lower] - bottoms[upper]
            if bottoms[lower] > bottoms[upper] - TOUCHING / 3 or sunk < -UNSEEN_TOP:
                continue
            if sunk > TOUCHING and lengths[upper] > lengths[lower] / 2:
                continue
            on_worktop = sunk < TOUCHING and thin[lower] and lengths[lower] > DEEPEST_WORKTOP
            slack = DEEPEST_WORKTOP if on_worktop else TOUCHING
            higher = carriers[upper] == NO_CARRIER or bottoms[lower] > bottoms[carriers[upper]]
            if higher and _is_over(middles[upper, 0], middles[upper, 1], reaches[lower], slack):
                carriers[upper] = lower
    return carriers


@kernel
def _is_over(x: float, y: float, reaches: Floats, slack: float) -> bool:
    for way in range(WAYS):
        if x * COMPASS[way, 0] + y * COMPASS[way, 1] > reaches[way] + slack:
            return False
    return True
