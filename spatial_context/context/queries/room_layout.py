"""A room as the questions see it: what carries what, and how a place lies among the furniture."""

import math
from dataclasses import dataclass, replace
from itertools import count

import numpy as np

from spatial_context.common.kernels import kernel
from spatial_context.context.labels.vocabulary import NO_BUILTIN
from spatial_context.context.layout.arrangement import Arrangement, usable
from spatial_context.context.layout.support_inference import LEVEL_STEP
from spatial_context.context.layout.surfaces import arrangement_of, on_floor
from spatial_context.geometry import Bools, Floats, Ints, Scene, Support
from spatial_context.geometry.box import box_rows

NO_CARRIER = -1
# A box can carry others if its top has this many square metres, and it is this many metres tall.
_LEAST_TOP, _LEAST_HEIGHT = 0.15, 0.12
# Metres by which a bottom may float above the top that it rests on.
_FLOATING = 0.15

# Metres. The bins of a place's level above the floor, of its distance from the room's edge,
# and of its gap to the nearest thing of a class.
_LEVELS = np.array([0.2, 0.55, 0.85, 1.1, 1.5])
_EDGES = np.array([0.15, 0.35, 0.6, 1.0])
_GAPS = np.array([1e-3, 0.15, 0.35, 0.7, 1.3, 2.5])
# A place is in one cell for its carrier's class or the floor, one for its level, one for the edge,
# and for each class, one for the nearest thing at its level and one for the nearest elsewhere.
FLOOR_CLASS = NO_BUILTIN + 1
_LEVEL_CELLS = FLOOR_CLASS + 1
_EDGE_CELLS = _LEVEL_CELLS + len(_LEVELS) + 1
_GAP_CELLS = _EDGE_CELLS + len(_EDGES) + 1
PLACE_CELLS = _GAP_CELLS + 2 * (NO_BUILTIN + 1) * len(_GAPS)


@dataclass(frozen=True, eq=False)
class RoomLayout:
    """Boxes as `box_rows`, each with its built-in class; and the z of the floor."""

    rows: Floats
    kinds: Ints
    floor: float

    def cells(self, places: Floats, carriers: Ints | int, without: int = -1) -> Ints:
        """(M, C) the cells of (M, 3) places on carriers of these classes; `PLACE_CELLS` for none.

        Args:
            without: The box that is being placed.
        """
        kept = np.arange(len(self.rows)) != without
        present, slots = np.unique(self.kinds[kept], return_inverse=True)
        cells = np.full((len(places), 3 + 2 * len(present)), PLACE_CELLS)
        low, high = self.extent()
        edge = np.minimum(places[:, :2] - low, high - places[:, :2]).min(axis=1)
        cells[:, 0] = carriers
        cells[:, 1] = _LEVEL_CELLS + np.searchsorted(_LEVELS, places[:, 2] - self.floor)
        cells[:, 2] = _EDGE_CELLS + np.searchsorted(_EDGES, edge)
        _gap_cells(self.rows[kept], slots, present, np.ascontiguousarray(places), cells)
        return cells

    def extent(self) -> tuple[Floats, Floats]:
        """The corners of the level rectangle that the boxes span."""
        radii = self.rows[:, 3:5].min(axis=1, keepdims=True) / 2
        return (
            (self.rows[:, :2] - radii).min(axis=0, initial=math.inf),
            (self.rows[:, :2] + radii).max(axis=0, initial=-math.inf),
        )

    def resting_places(self) -> tuple[Floats, Ints]:
        """(N, 3) each box's place on its carrier or the floor, and (N,) that one's class."""
        carrier = carriers_of(self.rows)
        carried, tops = carrier != NO_CARRIER, self.rows[:, 2] + self.rows[:, 5] / 2
        places = np.column_stack([self.rows[:, :2], np.where(carried, tops[carrier], self.floor)])
        return places, np.where(carried, self.kinds[carrier], FLOOR_CLASS)

    def kind_beneath(self, support: Support, default: int) -> int:
        """`FLOOR_CLASS`, or the class of the box whose top a support is, or else ``default``."""
        if support.floor:
            return FLOOR_CLASS
        if support.outline is None or not len(support.outline) or not len(self.rows):
            return default
        tops = self.rows[:, :3] + self.rows[:, 3:6] * (0, 0, 0.5)
        misses = np.linalg.norm(tops - (*support.outline.mean(axis=0), support.height), axis=1)
        nearest = misses.argmin()
        fits = misses[nearest] < self.rows[nearest, 3:5].min() / 2
        return int(self.kinds[nearest]) if fits else default


def floor_of(boxes: Arrangement) -> float:
    """Its z, in the scene of the first box."""
    return float(boxes.rows[0, 2] - boxes.rows[0, 5] / 2 - boxes.altitude[0])


def can_carry(rows: Floats) -> Bools:
    with np.errstate(all="ignore"):
        large = (rows[:, 3] * rows[:, 4] >= _LEAST_TOP) & (rows[:, 5] >= _LEAST_HEIGHT)
    return usable(rows) & large


def carriers_of(rows: Floats) -> Ints:
    """For each of the `box_rows`, the one that it is on or in; else `NO_CARRIER`."""
    carriers = np.full(len(rows), NO_CARRIER)
    _find_carriers(rows, np.flatnonzero(can_carry(rows)), carriers)
    return carriers


def carriers_in(scene: Scene) -> list[int]:
    """`carriers_of` a scene's objects, but as its supports say where they name an object."""
    index_of = {found.id: index for index, found in enumerate(scene.objects) if found.id}
    owners = {it.id: index_of[it.object] for it in scene.supports if it.object in index_of}
    guessed = carriers_of(box_rows([found.box for found in scene.objects])).tolist()
    said = (
        owners.get(found.support or 0, guess)
        for found, guess in zip(scene.objects, guessed, strict=True)
    )
    return [NO_CARRIER if carrier == index else carrier for index, carrier in enumerate(said)]


def with_furniture_tops(scene: Scene) -> Scene:
    """A room with supports for its floor and the tops of its furniture. A desk stays as it is."""
    boxes = arrangement_of(scene)
    tops = can_carry(boxes.rows)
    if not (on_floor(boxes) & tops).any():
        return scene
    supports = [it for it in scene.supports if it.outline is not None]
    ids = count(max((it.id for it in scene.supports), default=0) + 1)
    if not any(it.floor for it in supports):
        floor = floor_of(boxes)
        (left, near), (right, far) = RoomLayout(boxes.rows, boxes.object_index, floor).extent()
        outline = np.array([(left, near), (right, near), (right, far), (left, far)])
        supports.append(Support(next(ids), floor, outline=outline, floor=True))
    seen = {it.object for it in supports if it.object}
    for found in (scene.objects[index] for index in boxes.object_index[tops]):
        if found.id not in seen:
            supports.append(Support(next(ids), found.box.top, outline=found.box.footprint()))
    return replace(scene, supports=tuple(supports))


@kernel
def _gap(box: Floats, cos: float, sin: float, x: float, y: float) -> float:
    dx, dy = x - box[0], y - box[1]
    along = max(abs(cos * dx + sin * dy) - box[3] / 2, 0.0)
    across = max(abs(cos * dy - sin * dx) - box[4] / 2, 0.0)
    return math.sqrt(along * along + across * across)


@kernel
def _find_carriers(rows: Floats, able: Ints, carriers: Ints) -> None:
    misses = np.full(len(rows), math.inf)
    for other in able:
        carrier = rows[other]
        cos, sin, top = math.cos(carrier[6]), math.sin(carrier[6]), carrier[2] + carrier[5] / 2
        lowest = min(top - carrier[5] + LEVEL_STEP, top - carrier[5] / 2)
        for index in range(len(rows)):
            box = rows[index]
            bottom = box[2] - box[5] / 2
            # What is well below a top is in that box only if it is small: a chair is not.
            share = 0.7 if bottom > top - _FLOATING else 0.15
            small = box[3] * box[4] < share * carrier[3] * carrier[4]
            level = lowest <= bottom <= top + _FLOATING and abs(bottom - top) < misses[index]
            if small and level and _gap(carrier, cos, sin, box[0], box[1]) == 0:
                carriers[index], misses[index] = other, abs(bottom - top)


@kernel
def _gap_cells(rows: Floats, slots: Ints, classes: Ints, places: Floats, cells: Ints) -> None:
    for index in range(len(rows)):
        box = rows[index]
        cos, sin, bottom = math.cos(box[6]), math.sin(box[6]), box[2] - box[5] / 2
        for place in range(len(places)):
            gap = _gap(box, cos, sin, places[place, 0], places[place, 1])
            if gap < _GAPS[-1]:
                elsewhere = int(abs(bottom - places[place, 2]) > LEVEL_STEP)
                cell = _GAP_CELLS + (2 * classes[slots[index]] + elsewhere) * len(_GAPS)
                for bound in _GAPS:
                    cell += gap >= bound
                column = 3 + 2 * slots[index] + elsewhere
                cells[place, column] = min(cells[place, column], cell)
