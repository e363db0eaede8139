"""Which surface each box stands on, and where the floor is."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from spatial_context.context.layout.arrangement import (
    EITHER,
    ELEVATION,
    FLOOR,
    TABLE,
    Arrangement,
    layout_of_rows,
    turn_of,
    usable,
)
from spatial_context.context.layout.front_edge import facing_front
from spatial_context.errors import InputError
from spatial_context.geometry import Bools, Floats, Ints, Scene, Support, Vector2
from spatial_context.geometry.box import box_rows
from spatial_context.geometry.scene import DEFAULT_FRONT
from spatial_context.kernels import kernel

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

# Relations grow with the square of this.
MOST_BOXES = 2000

FrontFinder = Callable[[Support, Floats, complex], Vector2]


@dataclass(frozen=True, eq=False)
class Surface:
    """A support with its front settled, and the usable boxes on it.

    Attributes:
        members: Indices into the scene's objects.
        rows: Their `box_rows`.
        inferred: The scene does not list it.
    """

    support: Support
    members: list[int]
    rows: Floats
    inferred: bool = False

    def layout(self) -> Floats:
        return layout_of_rows(self.rows, self.support.height, turn_of(self.support.front))


def surfaces_of(scene: Scene, find_front: FrontFinder = facing_front) -> list[Surface]:
    """The scene's supports, in order, then any that its boxes call for.

    A front is the support's own, else the scene's, else the edge that faces the sensor.
    """
    if len(scene.objects) > MOST_BOXES:
        raise InputError(f"{len(scene.objects)} boxes in one scene; the limit is {MOST_BOXES}")
    rows = box_rows([found.box for found in scene.objects])
    supports = {support.id: support for support in scene.supports}
    members: dict[int, list[int]] = {key: [] for key in supports}
    loose: list[int] = []
    for index in np.flatnonzero(usable(rows)).tolist():
        key = scene.objects[index].support
        if key not in supports:
            key = _support_beneath(rows[index], scene.supports)
        (loose if key is None else members[key]).append(index)
    given = set(supports)
    for key, group in enumerate(_level_groups(rows, loose), max(supports, default=0) + 1):
        bottoms = sorted(scene.objects[index].box.bottom for index in group)
        members[key], supports[key] = group, Support(key, float(bottoms[(len(group) - 1) // 2]))

    surfaces = []
    for key, support in supports.items():
        standing = rows[members[key]]
        if support.front is None:
            front = scene.front
            if front is None and scene.sensor_pose is not None:
                front = find_front(support, standing, complex(*scene.sensor_pose[:2, 3]))
            support = replace(support, front=front or DEFAULT_FRONT)
        if not math.isfinite(support.height + turn_of(support.front)):
            raise InputError(f"support {key} has a height or front that is not finite")
        surfaces.append(Surface(support, members[key], standing, key not in given))
    return surfaces


def arrangement_of(scene: Scene, surfaces: Sequence[Surface] | None = None) -> Arrangement:
    """A scene's usable boxes. Give its `surfaces_of` if they are at hand."""
    surfaces = surfaces_of(scene) if surfaces is None else surfaces
    position = [index for surface in surfaces for index in surface.members]
    return arranged(
        np.concatenate([np.empty((0, 7)), *(surface.rows for surface in surfaces)]),
        [surface.support for surface in surfaces],
        np.repeat(np.arange(len(surfaces)), [len(surface.members) for surface in surfaces]),
        np.array(position, int),
        np.array([scene.objects[index].truncated for index in position], bool),
        measured=scene.sensor_pose is not None,
        anchored=scene.anchored,
    )


def arranged(
    rows: Floats,
    supports: Sequence[Support],
    surface: Ints,
    position: Ints,
    truncated: Bools,
    *,
    measured: bool,
    anchored: bool,
) -> Arrangement:
    """One scene's `box_rows`, each on the support with the index ``surface``."""
    # A support without an outline may be one that an earlier labelling inferred.
    grounds = [FLOOR if it.floor else EITHER if it.outline is None else TABLE for it in supports]
    ground, height = np.array(grounds, int), np.array([it.height for it in supports])
    turn = np.array([turn_of(it.front) for it in supports])[surface]
    return Arrangement(
        rows,
        layout_of_rows(rows, height[surface], turn),
        turn,
        altitude=rows[:, 2] - rows[:, 5] / 2 - floor_height(rows, height, ground),
        floor_seen=np.full(len(rows), FLOOR in grounds),
        scene=np.zeros(len(rows), int),
        surface=surface,
        position=position,
        ground=ground[surface],
        measured=np.full(len(rows), measured),
        anchored=np.full(len(rows), anchored),
        truncated=truncated,
    )


def on_floor(boxes: Arrangement) -> Bools:
    """(N,) whether a box's surface is the floor, seen or inferred."""
    level = boxes.altitude - boxes.layout[:, ELEVATION]
    return np.where(boxes.ground == EITHER, level <= LEVEL_STEP, boxes.ground == FLOOR)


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


def with_supports(scene: Scene) -> Scene:
    """The scene with every usable box on a support, and every support with a front."""
    surfaces = surfaces_of(scene)
    objects = list(scene.objects)
    for surface in surfaces:
        for index in surface.members:
            objects[index] = replace(objects[index], support=surface.support.id)
    return replace(
        scene, objects=tuple(objects), supports=tuple(surface.support for surface in surfaces)
    )


def _support_beneath(row: Floats, supports: Sequence[Support]) -> int | None:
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


def _level_groups(rows: Floats, loose: list[int]) -> list[list[int]]:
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
