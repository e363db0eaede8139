"""What each object rests on: the floor, a table or shelf, another object, or nothing in view."""

from dataclasses import dataclass, replace

import numpy as np

from spatial_context.geometry import Bools, Floats, Ints, Parts, Support
from spatial_context.geometry.algorithms.extents import COMPASS, WAYS, Extents
from spatial_context.geometry.algorithms.polygons import distance_outside
from spatial_context.kernels import kernel

TOUCHING = 0.03  # m between a thing and what it rests on.
UNSEEN_TOP = 0.1  # m. The top of dark or cluttered furniture may be this much above what is seen.
DEEPEST_WORKTOP = 0.6  # m that such a top may go on behind a front, if only that is seen.
HIDDEN_FOOT = 0.3  # m. A thin stand, or whatever is in front, hides at most so much.
HIDDEN_TOP = 0.3  # m that a support may go on beyond its outline, behind the things on it.
HIDDEN_LEGS = 1.5  # Times its size, that a piece of furniture may seem to be above the floor.
HIGHEST_UNDERSIDE = 1.1  # m. What begins higher above the floor does not stand on it.
AT_WALL = 0.2  # m
NONE = -1


@dataclass(frozen=True, eq=False)
class Resting:
    """For each of K objects.

    Attributes:
        support: The id of the surface that it, or the pile that it is in, stands on; or 0.
        raised: Whether that surface is a table or shelf.
        hanging: Whether it is at a wall or high up, with nothing beneath it.
        bottoms: Where its box begins: on the support, unless it rests on another object.
        supports: The scan's, and those that only the things on them give away.
    """

    support: Ints
    raised: Bools
    hanging: Bools
    bottoms: Floats
    supports: tuple[Support, ...]


def find_resting(parts: Parts, number_of_part: Ints, extents: Extents, areas: Floats) -> Resting:
    supports = [_with_owner(support, parts, number_of_part) for support in parts.supports]
    middles, bottoms = extents.corners.mean(axis=1), extents.bottoms.copy()
    support, grounds = _tables_beneath(supports, middles, extents)
    raised = support > 0
    fronts = (extents.breadths < AT_WALL) & (extents.lengths > DEEPEST_WORKTOP)
    depths = np.where(fronts, DEEPEST_WORKTOP, TOUCHING)
    carriers = _carriers(
        extents.reaches, middles, extents.bottoms, extents.tops, extents.lengths, depths
    )
    for upper in np.argsort(extents.bottoms, kind="stable").tolist():
        lower = carriers[upper]
        if lower != NONE and raised[lower] and extents.tops[lower] < bottoms[upper] + TOUCHING:
            support[upper], raised[upper] = support[lower], True
        elif raised[upper]:
            bottoms[upper] = grounds[upper]
        elif lower != NONE and not _is_low(bottoms[upper], parts.floor):
            support[upper], raised[upper] = _top_of(lower, bottoms[upper], extents, supports), True

    clearance = np.bincount(number_of_part, parts.areas * parts.cue("wall_clearance"))[1:] / areas
    hanging = ~raised & (clearance < AT_WALL) & (extents.breadths < AT_WALL)
    if floor := parts.floor:
        gaps, sizes = bottoms - floor.height, np.maximum(extents.lengths, extents.tops - bottoms)
        hanging = (hanging & (gaps > HIDDEN_FOOT)) | (~raised & (gaps > HIGHEST_UNDERSIDE))
        standing = ~raised & ~hanging & (gaps < np.maximum(HIDDEN_LEGS * sizes, TOUCHING))
        support[standing] = floor.id
        bottoms[standing] = np.minimum(floor.height, extents.tops[standing])
    return Resting(support, raised, hanging, bottoms, tuple(supports))


def _is_low(bottom: float, floor: Support | None) -> bool:
    return floor is not None and bottom < floor.height + HIDDEN_FOOT


def _with_owner(support: Support, parts: Parts, number_of_part: Ints) -> Support:
    if support.floor:
        return support
    pieces = parts.piece_of == support.id
    owner = np.bincount(number_of_part[pieces], parts.areas[pieces], 1).argmax()
    return replace(support, object=int(owner) or None)


def _tables_beneath(
    supports: list[Support], middles: Floats, extents: Extents
) -> tuple[Ints, Floats]:
    """The id of the nearest raised support beneath each object, or 0; and its height."""
    count = len(middles)
    support, grounds, least = np.zeros(count, np.int32), np.zeros(count), np.ones(count)
    for surface in supports:
        if not surface.floor and surface.outline is not None:
            aside = distance_outside(surface.outline, middles, HIDDEN_TOP)
            _claim(
                surface.id, surface.height, (surface.object or 0) - 1, aside,
                extents.bottoms, extents.tops, least, support, grounds,
            )  # fmt: skip
    return support, grounds


@kernel
def _claim(
    surface: int,
    height: float,
    owner: int,
    aside: Floats,
    bottoms: Floats,
    tops: Floats,
    least: Floats,
    support: Ints,
    grounds: Floats,
) -> None:
    """Give a surface the objects that are nearer to standing on it than on any so far."""
    for thing in range(len(aside)):
        gap = bottoms[thing] - height
        way = abs(gap) / HIDDEN_FOOT + max(aside[thing], 0.0) / HIDDEN_TOP
        if way < least[thing] and gap > -TOUCHING and tops[thing] > height - gap and thing != owner:
            support[thing], grounds[thing], least[thing] = surface, height, way


def _top_of(carrier: int, height: float, extents: Extents, supports: list[Support]) -> int:
    """The id of an object's support at about a height, which is added if it was not seen."""
    for support in supports:
        if support.object == carrier + 1 and abs(support.height - height) < UNSEEN_TOP:
            return support.id
    outline = extents.outline(np.array([carrier]))
    supports.append(
        Support(len(supports) + 1, float(height), None, outline, object=int(carrier) + 1)
    )
    return len(supports)


@kernel
def _carriers(
    reaches: Floats, middles: Floats, bottoms: Floats, tops: Floats, lengths: Floats, depths: Floats
) -> Ints:
    """For each object, the highest that it lies on, or lies in and is far smaller than."""
    carriers = np.full(len(tops), NONE)
    for upper in range(len(tops)):
        for lower in range(len(tops)):
            sunk = tops[lower] - bottoms[upper]
            if bottoms[lower] > bottoms[upper] - TOUCHING / 3 or sunk < -UNSEEN_TOP:
                continue
            if sunk > TOUCHING and lengths[upper] > lengths[lower] / 2:
                continue
            over, slack = True, depths[lower] if sunk < TOUCHING else TOUCHING
            for way in range(WAYS):
                reach = middles[upper, 0] * COMPASS[way, 0] + middles[upper, 1] * COMPASS[way, 1]
                if reach > reaches[lower, way] + slack:
                    over = False
                    break
            if over and (carriers[upper] == NONE or bottoms[lower] > bottoms[carriers[upper]]):
                carriers[upper] = lower
    return carriers
