"""Where an object of a class is likely to be."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from spatial_context.context.examples import UNLABELLED
from spatial_context.context.labels.vocabulary import NO_BUILTIN
from spatial_context.context.layout.arrangement import turn_of
from spatial_context.context.layout.surfaces import Surface, surfaces_of, with_supports
from spatial_context.context.queries.grids import Grid, grid_of, has_extent, to_scene
from spatial_context.context.queries.relations import whereabouts
from spatial_context.context.queries.room_layout import RoomLayout, with_furniture_tops
from spatial_context.context.queries.spatial_priors import SpatialPriors
from spatial_context.context.queries.wording import (
    EMPTY_SCENE,
    coordinates,
    listed,
    noun,
    sentence,
    to_be,
)
from spatial_context.geometry import Box, Floats, Scene, SceneObject, Vector3
from spatial_context.geometry.algorithms.vectors import as_tuple
from spatial_context.geometry.rigid import rotation_about_z

# Metres. A place stands for all within a radius: the first of these with which the best place
# has a good chance. So a thing without a fixed place is sought in the middle of its usual area.
_RADII, _GOOD_CHANCE = (0.15, 0.2, 0.3, 0.5), 0.6
# Where it takes the widest, the model knows little, and is flattened by this power.
_FLATTENING = 0.6
# The finest cell in metres, and the most cells: among things on a surface, and among furniture.
_SURFACE_GRID, _ROOM_GRID = (0.02, 16_000), (0.04, 4_000)
# However unlike a surface is to those where the class was seen, it keeps this weight.
_LEAST_EXPECTATION = 0.02
_LEAST_PROBABILITY = 0.005
# A built-in class is sought on furniture, and off it, if these shares of it are there.
_ON_FURNITURE, _OFF_FURNITURE = 0.03, 0.15


@dataclass(frozen=True)
class Place:
    """``position`` is where the object's centre would be; ``support`` is an id.

    ``probability`` is that of its being within ``radius``, and at no better place,
    given that it is in the scene at all.
    """

    position: Vector3
    probability: float
    support: int
    text: str
    radius: float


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
    """``places`` are guesses, best first.

    Attributes:
        seen: The indices of objects that already have the label. Where there are such,
            the places are those of a further one.
        seen_positions: The centres of those.
    """

    label: str
    text: str
    places: tuple[Place, ...] = ()
    maps: tuple[HeatMap, ...] = ()
    seen: tuple[int, ...] = ()
    seen_positions: tuple[Vector3, ...] = ()


@dataclass(frozen=True, eq=False)
class _Candidate:
    """A surface that the object may be on.

    Attributes:
        log_share: Its share of the search, up to a constant.
        chances: Of the cells of its grid, given that the object is on it.
        size, rise: Of the box that is sought; and the height of its centre above the surface.
    """

    surface: Surface
    log_share: float
    grid: Grid
    chances: Floats
    size: Vector3
    rise: float

    def heat_map(self, share: float) -> HeatMap:
        support, origin = self.surface.support, to_scene(self.surface, self.grid.places[0, 0])
        yaw = turn_of(support.front)
        return HeatMap(support.id, self.chances * share, self.grid.cell, yaw, as_tuple(origin))

    def peaks(self, radius: float) -> Iterator[tuple[float, Floats]]:
        """The chance and place of each of the highest hills, a broad one before a spike."""
        grid, left, free = self.grid, self.chances.copy(), self.grid.inside.copy()
        down, across = (_window(side, radius / grid.cell) for side in left.shape)
        power = _FLATTENING if radius == _RADII[-1] else 1
        while free.any():
            hills = np.where(free, down @ left**power @ across, -1)
            peak = grid.places.reshape(-1, 2)[hills.argmax()]
            near = np.square(grid.places - peak).sum(axis=-1) <= radius**2
            yield float(left[near].sum()), peak
            left[near], free[near] = 0, False

    def place(self, scene: Scene, peak: Floats, probability: float, radius: float) -> Place:
        support, center = self.surface.support, as_tuple(to_scene(self.surface, peak, self.rise))
        supposed = SceneObject(Box(center, self.size, turn_of(support.front)), support=support.id)
        text = whereabouts(scene, supposed, len(scene.objects))
        return Place(center, probability, support.id, text, radius)


def search(priors: SpatialPriors, scene: Scene, name: str, count: int) -> Search:
    key = priors.knowledge.vocabulary.key
    seen = tuple(index for index, it in enumerate(scene.objects) if key(it.label) == key(name))
    positions = tuple(scene.objects[index].box.center for index in seen)
    room_scene = with_furniture_tops(scene)
    surfaces = surfaces_of(room_scene)
    if not any(map(has_extent, surfaces)):
        return Search(name, EMPTY_SCENE)
    room, _ = priors.room(room_scene, surfaces)
    # In a room, what is left to be inferred are levels in mid-air, as of pictures.
    real = [it for it in surfaces if has_extent(it) and (room_scene is scene or not it.inferred)]
    candidates = list(filter(None, (_candidate(priors, room_scene, room, it, name) for it in real)))
    if not candidates:
        return Search(name, _answer(name, (), positions), (), (), seen, positions)
    log_shares = np.array([it.log_share for it in candidates])
    shares = np.exp(log_shares - log_shares.max())
    shares /= shares.sum()
    maps = tuple(it.heat_map(share) for it, share in zip(candidates, shares, strict=True))
    places = _best_places(with_supports(room_scene), candidates, shares, count)
    return Search(name, _answer(name, places, positions), places, maps, seen, positions)


def _candidate(
    priors: SpatialPriors, scene: Scene, room: RoomLayout, surface: Surface, name: str
) -> _Candidate | None:
    """The room says which surface, and examples say where on it, as far as each is known."""
    label, kind, floor = priors.label_of(name), priors.kind_of(name), surface.support.floor
    labels = priors.labels_on(scene, surface)
    has_examples, log_share = priors.known_on(surface)[label], 0.0
    if kind != NO_BUILTIN:
        length, width, height, altitude, carried = priors.usual_box(kind)
        plausible = carried <= 1 - _OFF_FURNITURE if floor else carried >= _ON_FURNITURE
        if not (has_examples or plausible):
            return None
        grid, size = grid_of(surface, *_ROOM_GRID), (length, width, height)
        scores, rise = priors.odds_over(room, kind, surface, grid), height / 2 + altitude * floor
        log_share = np.logaddexp.reduce(scores) + 2 * math.log(grid.cell)
    elif not has_examples:
        return None
    if has_examples and (kind == NO_BUILTIN or (not floor and (labels != UNLABELLED).any())):
        placement, grid = priors.placement(label), grid_of(surface, *_SURFACE_GRID)
        on_it = grid.places[grid.inside]
        scores = np.add(*placement.scores(surface.layout(), labels, on_it, placement.size))
        size, rise = (placement.size[0], placement.size[1], placement.height), placement.rise
        log_share += math.log1p(priors.expectation(surface, labels, label) / _LEAST_EXPECTATION)
    chances = np.zeros(grid.inside.shape)
    chances[grid.inside] = np.exp(scores - scores.max())
    return _Candidate(surface, log_share, grid, chances / chances.sum(), size, rise)


def _best_places(
    scene: Scene, candidates: list[_Candidate], shares: Floats, count: int
) -> tuple[Place, ...]:
    likeliest = np.argsort(-shares, kind="stable")[: 2 * count].tolist()
    good = (it for it in _RADII[:-1] if next(candidates[likeliest[0]].peaks(it))[0] >= _GOOD_CHANCE)
    radius = next(good, _RADII[-1])
    peaks = [
        (float(chance * shares[index]), peak, candidates[index])
        for index in likeliest
        for chance, peak in islice(candidates[index].peaks(radius), count)
    ]
    peaks.sort(key=lambda it: -it[0])
    return tuple(
        candidate.place(scene, peak, probability, radius)
        for rank, (probability, peak, candidate) in enumerate(peaks[:count])
        if rank == 0 or probability >= _LEAST_PROBABILITY
    )


def _window(count: int, radius: float) -> Floats:
    """The matrix that sums cells within about ``radius``, the nearest counting most."""
    steps = np.arange(count)
    return np.asarray(1 / (1 + ((steps[:, None] - steps) / (0.88 * radius)) ** 6))


def _answer(name: str, places: tuple[Place, ...], seen: tuple[Vector3, ...]) -> str:
    opening = f"Where to look for the {noun(name)}"
    lines = []
    if seen:
        where = listed([*map(coordinates, seen)])
        lines.append(sentence(f"the {noun(name)} {to_be(name)} in view, at {where}"))
        opening = "Where to look for another"
    if not places:
        return "\n".join([*lines, f"No {noun(name)} was ever seen on a surface such as these."])
    lines.append(f"{opening}, within {100 * places[0].radius:.0f} cm, from the viewer's side:")
    lines += [f"{place.probability:5.0%} {place.text}" for place in places]
    return "\n".join(lines)
