"""Where an object of a class is likely to be."""

from dataclasses import dataclass

import numpy as np

from spatial_context.context.arrangement import turn_of
from spatial_context.context.names import class_key
from spatial_context.context.queries.grids import Grid, grid_of, has_extent, to_scene
from spatial_context.context.queries.norms import Norms
from spatial_context.context.queries.placement import Placement, gaussian
from spatial_context.context.queries.relations import whereabouts
from spatial_context.context.queries.words import (
    EMPTY_SCENE,
    coordinates,
    listed,
    noun,
    sentence,
    to_be,
)
from spatial_context.context.surfaces import Surface, surfaces_of, with_supports
from spatial_context.geometry.arrays import Floats, Vector3
from spatial_context.geometry.box import Box
from spatial_context.geometry.scene import Scene, SceneObject
from spatial_context.geometry.transforms import rotation_about_z

# Metres. A place stands for all within this radius: about what one glance takes in.
PLACE_RADIUS = 0.15
_CELL, _MOST_CELLS = 0.02, 16_000
# Metres. Places are peaks of the map blurred by this, so a broad hill beats a narrow spike.
_PEAK_WIDTH = 0.04
# However unlike a surface is to those where the class was seen, it keeps this weight.
_LEAST_EXPECTATION = 0.02
_LEAST_PROBABILITY = 0.005


@dataclass(frozen=True)
class Place:
    """``position`` is where the object's centre would be; ``support`` is an id.

    ``probability`` is that of its being within `PLACE_RADIUS`, and at no better place,
    given that it is in the scene at all.
    """

    position: Vector3
    probability: float
    support: int
    text: str


@dataclass(frozen=True, eq=False)
class HeatMap:
    """The chance of each square cell of one surface. All the maps of a search sum to 1.

    Attributes:
        probability: (rows, columns). Rows run away from the user, and columns to their right.
        cell: The side of a cell.
        yaw: The direction of that right in the scene.
        origin: The centre of the first cell.
    """

    support: int
    probability: Floats
    cell: float
    yaw: float
    origin: Vector3

    def centers(self) -> Floats:
        """(rows, columns, 3) in the scene's frame, on the surface."""
        rows, columns = np.indices(self.probability.shape)[..., None] * self.cell
        right, away, _ = rotation_about_z(self.yaw).T
        return np.asarray(self.origin + columns * right + rows * away)


@dataclass(frozen=True, eq=False)
class Search:
    """``places`` are best first. ``seen`` indexes objects that already have the label.

    Where there are such, the places are those of a further one.
    """

    label: str
    text: str
    places: tuple[Place, ...] = ()
    maps: tuple[HeatMap, ...] = ()
    seen: tuple[int, ...] = ()


def search(norms: Norms, scene: Scene, label: int, count: int) -> Search:
    name = norms.classes[label]
    surfaces = [surface for surface in surfaces_of(scene) if has_extent(surface)]
    if not surfaces:
        return Search(name, EMPTY_SCENE)
    seen = tuple(
        index
        for index, found in enumerate(scene.objects)
        if class_key(found.label or "") == class_key(name)
    )
    surfaces = [surface for surface in surfaces if norms.known_on(surface)[label]]
    placement = norms.placement(label)
    labels = [norms.labels_on(scene, surface) for surface in surfaces]
    shares = np.array(
        [norms.expectations(*each)[label] for each in zip(surfaces, labels, strict=True)]
    ).clip(_LEAST_EXPECTATION)

    maps, peaks = [], []
    for surface, known, share in zip(surfaces, labels, shares / shares.sum(), strict=True):
        grid = grid_of(surface, _CELL, _MOST_CELLS)
        on_it = grid.places[grid.inside]
        scores = np.add(*placement.scores(surface.layout(), known, on_it, placement.size))
        chances = np.zeros(grid.inside.shape)
        chances[grid.inside] = np.exp(scores - scores.max())
        chances *= share / chances.sum()
        yaw, origin = turn_of(surface.support.front), to_scene(surface, grid.places[0, 0])
        maps.append(HeatMap(surface.support.id, chances, grid.cell, yaw, tuple(origin.tolist())))
        peaks += [(*peak, surface) for peak in _peaks(chances, grid, count)]
    peaks.sort(key=lambda peak: -peak[0])
    scene = with_supports(scene)
    places = tuple(_place(scene, placement, *peak) for peak in peaks[:count])
    return Search(name, _answer(scene, name, places, seen), places, tuple(maps), seen)


def _peaks(chances: Floats, grid: Grid, count: int) -> list[tuple[float, Floats]]:
    """The probability and place of each of the highest hills."""
    down, across = (gaussian(side, _PEAK_WIDTH / grid.cell) for side in chances.shape)
    left, open_ = chances.copy(), grid.inside.copy()
    peaks: list[tuple[float, Floats]] = []
    while len(peaks) < count and left.sum() > 0:
        heights = np.where(open_, down.T @ left @ across, -1)
        place = grid.places.reshape(-1, 2)[heights.argmax()]
        near = np.square(grid.places - place).sum(axis=-1) <= PLACE_RADIUS**2
        if peaks and left[near].sum() < _LEAST_PROBABILITY:
            break
        peaks.append((float(left[near].sum()), place))
        left[near], open_[near] = 0, False
    return peaks


def _place(
    scene: Scene, placement: Placement, probability: float, place: Floats, surface: Surface
) -> Place:
    x, y, z = to_scene(surface, place, placement.rise).tolist()
    length, width = placement.size
    box = Box((x, y, z), (length, width, placement.height), turn_of(surface.support.front))
    text = whereabouts(scene, SceneObject(box, support=surface.support.id), len(scene.objects))
    return Place((x, y, z), probability, surface.support.id, text)


def _answer(scene: Scene, name: str, places: tuple[Place, ...], seen: tuple[int, ...]) -> str:
    opening = f"Where to look for the {noun(name)}"
    lines = []
    if seen:
        where = listed([coordinates(scene.objects[index].box.center) for index in seen])
        lines.append(sentence(f"the {noun(name)} {to_be(name)} in view, at {where}"))
        opening = "Where to look for another"
    if not places:
        return "\n".join([*lines, f"No {noun(name)} was ever seen on a surface such as these."])
    lines.append(f"{opening}, from the viewer's side:")
    lines += [f"{place.probability:5.0%} {place.text}" for place in places]
    return "\n".join(lines)
