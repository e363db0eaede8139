"""What bare boxes show of the surfaces that they stand on, and of where the floor is."""

import math
from collections.abc import Sequence

import numpy as np

from spatial_context.common.kernels import kernel
from spatial_context.context.layout.arrangement import FLOOR, TABLE
from spatial_context.geometry import Floats, Ints, Support

# Metres. Boxes share a surface if their bottoms differ by less than shelves are apart,
# and the gap between them is narrower than an aisle.
LEVEL_STEP = 0.25
WIDEST_GAP = 0.8
# Metres. How far a box may sink into the surface that it stands on.
_DEEPEST_SINKING = 0.1

# Metres. Where no floor shows, a surface is taken to be this far above it.
TABLE_HEIGHT = 0.75
# The lowest boxes stand on the floor if this share of them is larger than a cube of this side.
_FURNITURE_SHARE, _FURNITURE_SIDE = 0.25, 0.5


def support_beneath(row: Floats, supports: Sequence[Support]) -> int | None:
    """Of the supports just under a box and not far to its side, the nearest."""
    x, y, z, _, _, height, _ = row.tolist()
    candidates = []
    for support in supports:
        elevation = z - height / 2 - support.height
        if not -_DEEPEST_SINKING <= elevation <= LEVEL_STEP:
            continue
        aside = 0.0
        if support.outline is not None and len(support.outline):
            xs, ys = support.outline.T.tolist()
            aside = math.hypot(max(min(xs) - x, x - max(xs), 0), max(min(ys) - y, y - max(ys), 0))
        if aside <= WIDEST_GAP:
            candidates.append((abs(elevation) + aside, support.id))
    return min(candidates)[1] if candidates else None


def level_groups(rows: Floats, loose: list[int]) -> list[list[int]]:
    """Sets of the loose boxes that are linked, directly or not, by level bottoms and nearness."""
    if not loose:
        return []
    numbers = np.arange(len(loose))
    _link_boxes(rows[loose], numbers)
    _link_lone_boxes(rows[loose], np.bincount(numbers), numbers)
    groups: dict[int, list[int]] = {}
    for index, number in zip(loose, numbers.tolist(), strict=True):
        groups.setdefault(number, []).append(index)
    return list(groups.values())


def floor_height(rows: Floats, heights: Floats, grounds: Ints) -> float:
    """The floor's z, from a scene's `box_rows` and the height and ground of each surface.

    Where no floor shows, furniture tells a room from a desk.
    """
    if FLOOR in grounds or not len(rows):
        return float(heights[grounds == FLOOR].min(initial=math.inf))
    bottoms = rows[:, 2] - rows[:, 5] / 2
    large = rows[:, 3:6].prod(axis=1) > _FURNITURE_SIDE**3
    lowest = bottoms[large].min(initial=math.inf)
    if not large.any() or large[bottoms <= lowest + LEVEL_STEP].mean() < _FURNITURE_SHARE:
        lowest = heights.min() - TABLE_HEIGHT
    if TABLE in grounds:
        lowest = min(lowest, heights[grounds == TABLE].max() - TABLE_HEIGHT)
    return float(lowest)


@kernel
def _link_boxes(rows: Floats, group: Ints) -> None:
    """Each box starts in a group of its own. Two that are near unite their groups."""
    for box in range(len(rows)):
        for other in range(box):
            kept, dropped = group[other], group[box]
            if kept != dropped and _level_gap(rows[other], rows[box]) <= WIDEST_GAP:
                for member in range(box + 1):
                    if group[member] == dropped:
                        group[member] = kept


@kernel
def _link_lone_boxes(rows: Floats, counts: Ints, group: Ints) -> None:
    """One box by itself is more often at the far end of a desk than on a table of its own."""
    for box in range(len(rows)):
        own, nearest = group[box], 2 * WIDEST_GAP
        if counts[own] > 1:
            continue
        for other in range(len(rows)):
            gap = _level_gap(rows[box], rows[other])
            if other != box and gap < nearest:
                group[box], nearest = group[other], gap
        counts[own] -= 1
        counts[group[box]] += 1


@kernel
def _level_gap(one: Floats, other: Floats) -> float:
    """About how far apart two boxes are; infinite unless their bottoms are level."""
    if abs(one[2] - other[2] - (one[5] - other[5]) / 2) > LEVEL_STEP:
        return math.inf
    distance = math.sqrt((one[0] - other[0]) ** 2 + (one[1] - other[1]) ** 2)
    return distance - (one[3] + one[4] + other[3] + other[4]) / 4
