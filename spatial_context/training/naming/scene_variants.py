"""Labelled scenes for fitting, and the ways in which other sources would have boxed them."""

import math
from dataclasses import dataclass, replace

import numpy as np

from spatial_context.context.labels.vocabulary import BUILTIN_CLASSES, NO_BUILTIN, builtin_class
from spatial_context.context.layout.arrangement import usable
from spatial_context.evaluation.datasets import is_structure
from spatial_context.geometry import Bools, Box, Floats, Ints, Scene, SceneObject, Support
from spatial_context.geometry.box import box_rows
from spatial_context.geometry.rigid import rigid

# In `TrainingScene.classes`: nobody said what it is, so it is context only.
IGNORED = -1
# What a source boxes if it boxes only furniture and fittings. The first all stand on the floor.
_STANDING = "Bathtub Bed Cabinet Chair Counter Refrigerator Shelf Sofa Stool Stove Table Toilet"
_STANDS = np.isin([*BUILTIN_CLASSES, ""], _STANDING.split())
_FURNISHES = _STANDS | np.isin([*BUILTIN_CLASSES, ""], ["Sink", "Television"])

# The share of the desks that get a box of random size, so that what is like nothing is unknown.
_ODD_SHARE = 0.4

Random = np.random.Generator


@dataclass(frozen=True, eq=False)
class TrainingScene:
    """A scene, with (N,) true classes among the networks' outputs."""

    scene: Scene
    classes: Ints


@dataclass(frozen=True, eq=False)
class DrawnBoxes:
    """Boxes that people drew: (N, 7) `box_rows`, their classes, and which are walls or the like."""

    rows: Floats
    classes: Ints
    structure: Bools

    @classmethod
    def of(cls, scene: Scene) -> "DrawnBoxes":
        rows, names = box_rows([it.box for it in scene.objects]), [it.label for it in scene.objects]
        classes = np.array([class_number(name) for name in names], int)
        structure = np.array([is_structure(name or "") for name in names], bool)
        return cls(rows, classes, structure).subset(usable(rows))

    def subset(self, kept: Bools) -> "DrawnBoxes":
        return DrawnBoxes(self.rows[kept], self.classes[kept], self.structure[kept])


def class_number(name: str | None) -> int:
    known = builtin_class(name or "")
    return NO_BUILTIN if known is None else BUILTIN_CLASSES.index(known)


def varied_room(room: DrawnBoxes, random: Random) -> TrainingScene:
    """Some of its boxes, a little off, as another source might have given them."""
    rows, classes = room.rows.copy(), room.classes
    # Each of these chances decides one trait of that source.
    walls, coverage, tightness, sensor, mirror = random.random(5)
    kept = random.random(len(rows)) > random.uniform(0, 0.3)
    kept &= ~room.structure | (walls < 0.1)
    listed = random.random(NO_BUILTIN + 1)[classes]
    if coverage < 0.12:  # It boxes most kinds of furniture, and little else.
        large = (classes == NO_BUILTIN) & (rows[:, 3:6].prod(axis=1) > 0.2)
        kept &= (listed > 0.25) & (_FURNISHES[classes] | large & (random.random(len(rows)) < 0.3))
    elif coverage < 0.18:  # It boxes the large things of some classes.
        kept &= (listed > 0.4) & (rows[:, 3:6].max(axis=1) > random.uniform(0.2, 0.6))
    elif coverage < 0.25:
        kept &= _around_one(rows, random.uniform(0.3, 3), random)
    noise = random.uniform(0.02, 0.14)
    if tightness < (0.8 if coverage < 0.18 else 0.12):
        rows, noise = _tightened(rows, classes, random), noise / 2
    angle = random.uniform(0, 2 * math.pi)
    scene = Scene(front=(math.cos(angle), math.sin(angle)))
    if sensor < 0.08:  # From another detector on a robot.
        scene = Scene(sensor_pose=rigid(translation=(*random.normal(0, 2, 2), 1.2)))
    rows = _disturbed(rows, noise, random)
    if mirror < 0.5:
        rows[:, [0, 6]] *= -1
    return _with_boxes(scene, rows[kept], classes[kept])


def varied_desk(desk: DrawnBoxes, random: Random) -> TrainingScene:
    """Likewise: alone or on its table, and as drawn or as a depth camera would see it."""
    rows, classes = desk.rows.copy(), desk.classes
    coverage, any_front, usual_height, sensor, with_table = random.random(5)
    kept = random.random(len(rows)) > random.uniform(0, 0.5)
    if coverage < 0.12:
        kept &= _around_one(rows, random.uniform(0, 0.5), random)
    angle = random.uniform(-math.pi, math.pi) if any_front < 0.15 else random.normal(0, 0.3)
    scene = Scene(front=(math.sin(angle), -math.cos(angle)))
    top = _box([*rows[:, :2].mean(axis=0), 0, *np.ptp(rows[:, :2], axis=0) + 0.4, 0, 0])
    height = random.uniform(0.68, 0.8) if usual_height < 0.8 else random.uniform(0.4, 1.1)
    if sensor < 0.5:
        rows = _seen_from_the_front(rows, random)
    if sensor < 0.4:
        scene = replace(scene, sensor_pose=rigid(translation=(0, -1, 0.6)))
        floor = [Support(2, -height, floor=True)] if random.random() < 0.5 else []
        if sensor < 0.3:
            scene = replace(scene, supports=(Support(1, 0.0, outline=top.footprint()), *floor))
    if with_table < 0.2:
        table = [*top.center[:2], -height / 2, *top.size[:2], height, 0]
        rows, kept = np.vstack([rows, table]), np.append(kept, True)
        classes = np.append(classes, BUILTIN_CLASSES.index("Table"))
    rows = _disturbed(rows, random.uniform(0.02, 0.14), random)
    if random.random() < _ODD_SHARE:
        rows, kept = np.vstack([rows, _odd_box(rows, random)]), np.append(kept, True)
        classes = np.append(classes, NO_BUILTIN)
    return _with_boxes(scene, rows[kept], classes[kept])


def varied_scan(scan: TrainingScene, random: Random) -> TrainingScene:
    """Detected boxes are off already, so they only get a little more of it."""
    objects = scan.scene.objects
    rows = _disturbed(box_rows([found.box for found in objects]), 0.05, random)
    kept = np.flatnonzero(random.random(len(rows)) > random.uniform(0, 0.25)).tolist()
    varied = tuple(replace(objects[index], box=_box(rows[index].tolist())) for index in kept)
    return TrainingScene(replace(scan.scene, objects=varied), scan.classes[kept])


def _with_boxes(scene: Scene, rows: Floats, classes: Ints) -> TrainingScene:
    objects = tuple(SceneObject(_box(row)) for row in rows.tolist())
    return TrainingScene(replace(scene, objects=objects), classes)


def _box(row: list[float]) -> Box:
    return Box((row[0], row[1], row[2]), (row[3], row[4], row[5]), row[6])


def _odd_box(rows: Floats, random: Random) -> Floats:
    size = np.exp(random.uniform(math.log(0.002), math.log(4), 3))
    x, y, z, _, _, height, yaw = rows[random.integers(len(rows))]
    return np.array([*random.normal((x, y), 0.3), z + (size[2] - height) / 2, *size, yaw])


def _around_one(rows: Floats, radius: float, random: Random) -> Bools:
    """The boxes near a random one, as a single view shows them."""
    return np.asarray(np.hypot(*(rows[:, :2] - rows[random.integers(len(rows)), :2]).T) <= radius)


def _disturbed(rows: Floats, noise: float, random: Random) -> Floats:
    rows = rows.copy()
    rows[:, :3] += random.normal(0, noise / 3, (len(rows), 3)) * rows[:, 3:6]
    rows[:, 3:6] *= np.exp(random.normal(0, noise, (len(rows), 3)) + random.normal(0, 0.04))
    return rows


def _tightened(rows: Floats, classes: Ints, random: Random) -> Floats:
    """Boxes round a scan's points follow its axes, and take in stray points and miss legs.
    Oriented boxes that are drawn by eye are tighter, reach the floor, and may omit a backrest."""
    count, sides = len(rows), rows[:, 3:5]
    cut = random.uniform(0, 0.2, (count, 1)) * np.minimum(sides.max(axis=1, keepdims=True), 1)
    sides = np.maximum(sides - cut, np.minimum(sides, random.uniform(0.02, 0.08, (count, 1))))
    bottom = rows[:, 2] - rows[:, 5] / 2
    height_share = np.where(random.random(count) < 0.25, random.uniform(0.5, 1, count), 1)
    top = bottom + rows[:, 5] * height_share
    floor = np.percentile(bottom, 10)
    stands = (bottom - floor < np.where(_STANDS[classes], 0.55, 0.25)) & (top > floor + 0.1)
    bottom = np.where(stands, floor, bottom)
    yaw = rows[:, 6] + random.normal(0, 0.15, count)
    return np.column_stack([rows[:, :2], (top + bottom) / 2, sides, top - bottom, yaw])


def _seen_from_the_front(rows: Floats, random: Random) -> Floats:
    """Without the air that people leave round a thing, and without the far side of a tall one."""
    rows, bottom = rows.copy(), rows[:, 2] - rows[:, 5] / 2
    rows[:, 3:6] = np.maximum(rows[:, 3:6] - random.uniform(0.01, 0.025), rows[:, 3:6] / 3)
    shorter = 3 + rows[:, 3:5].argmin(axis=1)
    hidden = np.where(rows[:, 5] > 0.07, random.uniform(0.3, 1, len(rows)), 1)
    rows[np.arange(len(rows)), shorter] *= hidden
    rows[:, 2] = bottom + rows[:, 5] / 2
    return rows
