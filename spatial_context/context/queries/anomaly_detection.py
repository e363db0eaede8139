"""Which object is out of place, and which expected one is absent."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from spatial_context.context.examples import UNLABELLED
from spatial_context.context.labels.class_names import is_class
from spatial_context.context.labels.vocabulary import NO_BUILTIN
from spatial_context.context.layout.arrangement import LENGTH, WIDTH, X, Y
from spatial_context.context.layout.neighbours import MOST_NEIGHBOURS
from spatial_context.context.layout.surfaces import Surface, surfaces_of, with_supports
from spatial_context.context.queries.grids import Grid, grid_of, has_extent, to_scene
from spatial_context.context.queries.place_model import PlaceModel
from spatial_context.context.queries.relations import whereabouts
from spatial_context.context.queries.room_layout import RoomLayout, with_furniture_tops
from spatial_context.context.queries.spatial_priors import SpatialPriors
from spatial_context.context.queries.wording import EMPTY_SCENE, noun, object_names, sentence, to_be
from spatial_context.geometry import Floats, Ints, Scene, SceneObject, Vector3
from spatial_context.geometry.algorithms.vectors import as_tuple

# Before it is looked at, an object has this chance of having been put down just anywhere.
_MOVED = 0.1
# A label with a lower score is blamed less: it may be the label that is wrong.
_TRUSTED = 0.7
FLAGGED = 0.5
EXPECTED = 0.7
# A pseudo-count of scenes that lack the class, added to the taught ones.
_DOUBT = 0.3
_CELL, _MOST_CELLS = 0.05, 2500
# Square metres: "anywhere" is at least a small desk, however little of it shows.
_LEAST_AREA = 1.0


@dataclass(frozen=True)
class Misplaced:
    """The object with this ``index`` would more likely have its centre at ``expected``."""

    index: int
    oddness: float
    expected: Vector3
    text: str


@dataclass(frozen=True)
class Missing:
    """``probability`` is how often this ``support`` had the class when it was taught."""

    label: str
    probability: float
    support: int
    text: str


@dataclass(frozen=True)
class Anomalies:
    """What is odd, worst first.

    Attributes:
        oddness: For each object, the chance that it was put down anywhere rather than where
            its class belongs; 0 if it is of no known class. From `FLAGGED`, it is ``misplaced``.
    """

    text: str
    oddness: tuple[float, ...] = ()
    misplaced: tuple[Misplaced, ...] = ()
    missing: tuple[Missing, ...] = ()


def anomalies(priors: SpatialPriors, scene: Scene) -> Anomalies:
    oddness, expected = np.zeros(len(scene.objects)), np.zeros((len(scene.objects), 3))
    room_scene = with_furniture_tops(scene)
    surfaces = surfaces_of(room_scene)
    occupied = [surface for surface in surfaces if surface.members]
    if not occupied:
        return Anomalies(EMPTY_SCENE, tuple(oddness.tolist()))
    missing, judged = [], False
    for surface in occupied:
        labels = priors.labels_on(room_scene, surface)
        if (labels != UNLABELLED).any():
            missing += _missing(priors, scene, surface, labels, several=len(occupied) > 1)
            # A floor has no front to measure from, and a level in mid-air is no surface.
            if not (surface.support.floor or (surface.inferred and room_scene is not scene)):
                on_it, judged = surface.members, True
                oddness[on_it], expected[on_it] = _judge_surface(priors, scene, surface, labels)
    if any(surface.support.floor for surface in surfaces):
        for index, odd, place in _judge_room(priors, room_scene, surfaces):
            judged = True
            if odd > oddness[index]:
                oddness[index], expected[index] = odd, place
    scene = with_supports(room_scene)
    misplaced = [
        _misplaced(scene, index, float(oddness[index]), expected[index])
        for index in np.flatnonzero(oddness >= FLAGGED).tolist()
    ]
    misplaced.sort(key=lambda each: -each.oddness)
    missing.sort(key=lambda each: -each.probability)
    calm = "Nothing is out of place or missing." if judged else "Nothing here is of a known class."
    text = "\n".join([each.text for each in misplaced] + [each.text for each in missing]) or calm
    return Anomalies(text, tuple(oddness.tolist()), tuple(misplaced), tuple(missing))


def _judge_surface(
    priors: SpatialPriors, scene: Scene, surface: Surface, labels: Ints
) -> tuple[Floats, Floats]:
    """(N,) oddness and (N, 3) likeliest centres.

    A keyboard in the wrong place makes the mouse look wrong too. So the oddest object is
    blamed, and is no landmark when the others that look odd are judged again.
    """
    layout, grid = surface.layout(), grid_of(surface, _CELL, _MOST_CELLS)
    oddness, expected = np.zeros(len(labels)), layout[:, [X, Y]]
    guesses = [_best_guess(scene.objects[index]) for index in surface.members]
    guessed = priors.labels_of([name for name, _ in guesses], surface)

    def judge(row: int, landmarks: Ints) -> None:
        odd, expected[row] = _judge(priors.placement(guessed[row]), layout, landmarks, row, grid)
        oddness[row] = odd * guesses[row][1]

    for row in np.flatnonzero(guessed != UNLABELLED).tolist():
        judge(row, labels)
    landmarks = labels.copy()
    for row in np.argsort(-oddness)[: np.count_nonzero(oddness >= FLAGGED)]:
        judge(row, landmarks)
        if oddness[row] >= FLAGGED:
            landmarks[row] = UNLABELLED
    return oddness, np.column_stack([to_scene(surface, expected)[:, :2], surface.rows[:, 2]])


def _judge_room(
    priors: SpatialPriors, scene: Scene, surfaces: list[Surface]
) -> Iterator[tuple[int, float, Floats]]:
    """The index, oddness and likeliest centre of each thing of a built-in class."""
    room, indices = priors.room(scene, surfaces)
    places, carriers = room.resting_places()
    for row in np.flatnonzero(room.kinds != NO_BUILTIN).tolist():
        found = scene.objects[indices[row]]
        cells = room.cells(places[row : row + 1], carriers[row], without=row)
        odds = np.exp(priors.room_odds(room.kinds[row], cells)[0])
        odd = _oddness(odds) * _best_guess(found)[1]
        # A box that the view cuts off may seem to float, and its carrier may be out of sight.
        odd *= not found.truncated
        usual = _usual_place(priors, room, surfaces, row) if odd >= FLAGGED else room.rows[row, :3]
        yield indices[row], odd, usual


def _usual_place(
    priors: SpatialPriors, room: RoomLayout, surfaces: list[Surface], row: int
) -> Floats:
    """The likeliest centre of one of the room's boxes, on any surface."""
    best, usual, kind = -np.inf, room.rows[row, :3], room.kinds[row]
    _, _, _, altitude, _ = priors.usual_box(kind)
    for surface in (it for it in surfaces if has_extent(it) and not it.inferred):
        grid = grid_of(surface, 2 * _CELL, _MOST_CELLS)
        odds = priors.odds_over(room, kind, surface, grid, without=row)
        if odds.max() > best:
            best, place = odds.max(), to_scene(surface, grid.places[grid.inside])[odds.argmax()]
            rise = altitude * surface.support.floor + room.rows[row, 5] / 2
            usual = place + np.array([0, 0, rise])
    return usual


def _oddness(odds: float) -> float:
    """Bayes' rule, from how much likelier its place is for its class than for just anything."""
    return _MOVED / (_MOVED + (1 - _MOVED) * odds)


def _best_guess(found: SceneObject) -> tuple[str | None, float]:
    """Its class, and how far to trust that. A thing may be unknown just for its odd place."""
    if found.runners_up and not is_class(found.label):
        return found.runners_up[0]
    return found.label, 1.0 if found.score is None else min(found.score / _TRUSTED, 1.0)


def _judge(
    placement: PlaceModel, layout: Floats, labels: Ints, row: int, grid: Grid
) -> tuple[float, Floats]:
    """The oddness and likeliest place of one box of a layout, among its nearest neighbours."""
    distances = np.hypot(*(layout[:, [X, Y]] - layout[row, [X, Y]]).T)
    distances[row] = -1
    others = np.argsort(distances)[1 : MOST_NEIGHBOURS + 1]
    places = np.vstack([layout[row, [X, Y]], grid.places[grid.inside]])
    size = layout[row, [LENGTH, WIDTH]]
    suits, free_space = placement.scores(layout[others], labels[others], places, size)
    scores = suits + free_space
    # A thing that was put down anywhere is on a free spot too, so only ``suits`` tells of it.
    density = np.exp(suits[0] - scores.max()) / (np.exp(scores - scores.max()).sum() * grid.cell**2)
    return _oddness(density * _LEAST_AREA), places[scores.argmax()]


def _misplaced(scene: Scene, index: int, oddness: float, spot: Floats) -> Misplaced:
    found, expected = scene.objects[index], as_tuple(spot)
    support = found.support if expected[2] == found.box.center[2] else None
    there = replace(found, box=replace(found.box, center=expected), support=support)
    where = whereabouts(scene, there, index)
    claim = f"{object_names(scene)[index]} {to_be(found.label)} out of place ({oddness:.0%})"
    return Misplaced(index, oddness, expected, sentence(f"{claim}; the usual place is {where}"))


def _missing(
    priors: SpatialPriors, scene: Scene, surface: Surface, labels: Ints, *, several: bool
) -> list[Missing]:
    """Only what this very surface had before. Other desks say nothing of what this one owns."""
    where = f" from surface {surface.support.id}" if several else ""
    unsure = ", or went unrecognised" if UNLABELLED in labels else ""
    history, missing = priors.history(scene, surface, labels), []
    for label, chance in enumerate((history.sum(axis=0) / (len(history) + _DOUBT)).tolist()):
        name = priors.classes[label]
        if chance >= EXPECTED and label not in labels:
            text = f"the {noun(name)} {to_be(name)} missing{where} ({chance:.0%} expected){unsure}"
            missing.append(Missing(name, chance, surface.support.id, sentence(text)))
    return missing
