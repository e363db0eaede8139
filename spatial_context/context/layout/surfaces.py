"""From a scene to its surfaces, and from those to an `Arrangement`."""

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
from spatial_context.context.layout.support_inference import (
    LEVEL_STEP,
    floor_height,
    level_groups,
    support_beneath,
)
from spatial_context.errors import InputError
from spatial_context.geometry import Bools, Floats, Ints, Scene, Support, Vector2
from spatial_context.geometry.box import box_rows
from spatial_context.geometry.scene import DEFAULT_FRONT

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
    """The scene's supports, in order, then new ones for the boxes that stand on none of those.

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
            key = support_beneath(rows[index], scene.supports)
        (loose if key is None else members[key]).append(index)

    given = set(supports)
    for key, group in enumerate(level_groups(rows, loose), max(supports, default=0) + 1):
        bottoms = sorted(scene.objects[index].box.bottom for index in group)
        median = float(bottoms[(len(group) - 1) // 2])
        members[key], supports[key] = group, Support(key, median)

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
    object_index = [index for surface in surfaces for index in surface.members]
    return arranged(
        np.concatenate([np.empty((0, 7)), *(surface.rows for surface in surfaces)]),
        [surface.support for surface in surfaces],
        np.repeat(np.arange(len(surfaces)), [len(surface.members) for surface in surfaces]),
        np.array(object_index, int),
        np.array([scene.objects[index].truncated for index in object_index], bool),
        measured=scene.sensor_pose is not None,
        anchored=scene.anchored,
    )


def arranged(
    rows: Floats,
    supports: Sequence[Support],
    surface: Ints,
    object_index: Ints,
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
        object_index=object_index,
        ground=ground[surface],
        measured=np.full(len(rows), measured),
        anchored=np.full(len(rows), anchored),
        truncated=truncated,
    )


def on_floor(boxes: Arrangement) -> Bools:
    """(N,) whether a box's surface is the floor, seen or inferred."""
    level = boxes.altitude - boxes.layout[:, ELEVATION]
    return np.where(boxes.ground == EITHER, level <= LEVEL_STEP, boxes.ground == FLOOR)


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
