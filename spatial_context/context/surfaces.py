"""Which surface each box stands on. Context holds only within one."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from spatial_context.context.arrangement import box_fault, layout_of_rows, turn_of
from spatial_context.context.examples import EITHER, FLOOR, TABLE
from spatial_context.context.fronts import facing_front
from spatial_context.errors import InputError
from spatial_context.geometry.arrays import Floats, Ints, Vector2
from spatial_context.geometry.box import box_rows
from spatial_context.geometry.scene import DEFAULT_FRONT, Scene, Support

# Metres. Boxes share a surface if their bottoms differ by less than shelves are apart,
# and the gap between them is narrower than an aisle.
LEVEL_STEP = 0.25
WIDEST_GAP = 0.8
# Metres. How far a box may sink into the surface that it stands on.
_DEEPEST_SINKING = 0.1

# Relations grow with the square of this.
MOST_BOXES = 2000

FrontFinder = Callable[[Support, Floats, complex], Vector2]


@dataclass(frozen=True, eq=False)
class Surface:
    """A support with its front settled, and the usable boxes on it.

    Attributes:
        members: Indices into the scene's objects.
        rows: Their `box_rows`.
        ground: `FLOOR` or `TABLE` as the scene says; `EITHER` if it was inferred.
    """

    support: Support
    members: list[int]
    rows: Floats
    ground: int

    def layout(self) -> Floats:
        return layout_of_rows(self.rows, self.support.height, turn_of(self.support.front))


def surfaces_of(scene: Scene, find_front: FrontFinder = facing_front) -> list[Surface]:
    """The scene's supports, in order, then any that its boxes call for.

    A front is the support's own, else the scene's, else the edge that faces the sensor.
    """
    if len(scene.objects) > MOST_BOXES:
        raise InputError(f"{len(scene.objects)} boxes in one scene; the limit is {MOST_BOXES}")
    usable = [index for index, found in enumerate(scene.objects) if not box_fault(found.box)]
    rows = box_rows([found.box for found in scene.objects])
    supports = {support.id: support for support in scene.supports}
    members: dict[int, list[int]] = {key: [] for key in supports}
    loose: list[int] = []
    for index in usable:
        key = scene.objects[index].support
        if key not in supports:
            key = _support_beneath(rows[index], scene.supports)
        (loose if key is None else members[key]).append(index)
    given = set(supports)
    for group in _groups(rows[loose]):
        key = max(supports, default=0) + 1
        members[key] = [loose[index] for index in group]
        bottoms = np.sort(rows[members[key], 2] - rows[members[key], 5] / 2)
        supports[key] = Support(key, float(bottoms[(len(bottoms) - 1) // 2]))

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
        ground = FLOOR if support.floor else TABLE if key in given else EITHER
        surfaces.append(Surface(support, members[key], standing, ground))
    return surfaces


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
    candidates = []
    for support in supports:
        elevation = row[2] - row[5] / 2 - support.height
        aside = 0.0
        if support.outline is not None and len(support.outline):
            nearest = np.clip(row[:2], support.outline.min(axis=0), support.outline.max(axis=0))
            aside = float(np.linalg.norm(row[:2] - nearest))
        if -_DEEPEST_SINKING <= elevation <= LEVEL_STEP and aside <= WIDEST_GAP:
            candidates.append((abs(elevation) + aside, support.id))
    return min(candidates)[1] if candidates else None


def _groups(rows: Floats) -> list[Ints]:
    """Sets of boxes that are linked, directly or not, by level bottoms and nearness."""
    if not len(rows):
        return []
    x, y, bottom = rows[:, 0], rows[:, 1], rows[:, 2] - rows[:, 5] / 2
    reach = (rows[:, 3] + rows[:, 4]) / 4 + WIDEST_GAP / 2
    unplaced = np.ones(len(rows), bool)
    groups = []
    while unplaced.any():
        group = frontier = np.flatnonzero(unplaced)[:1]
        while len(frontier):
            unplaced[frontier] = False
            near = np.hypot(x[frontier, None] - x, y[frontier, None] - y)
            linked = near <= reach[frontier, None] + reach
            linked &= np.abs(bottom[frontier, None] - bottom) <= LEVEL_STEP
            frontier = np.flatnonzero(linked.any(axis=0) & unplaced)
            group = np.concatenate([group, frontier])
        groups.append(np.sort(group))
    return groups
