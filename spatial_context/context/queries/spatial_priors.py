"""What is known of each class: where it stands on a surface and in a room, and beside what."""

from collections.abc import Sequence

import numpy as np

from spatial_context.context.examples import UNLABELLED
from spatial_context.context.knowledge import Knowledge
from spatial_context.context.labels.vocabulary import NO_BUILTIN
from spatial_context.context.layout.arrangement import (
    ELEVATION,
    HEIGHT,
    LENGTH,
    WIDTH,
    X,
    Y,
    starts_of,
)
from spatial_context.context.layout.surfaces import Surface, arrangement_of, on_floor
from spatial_context.context.queries.grids import Grid, to_scene
from spatial_context.context.queries.place_model import PlaceModel
from spatial_context.context.queries.room_layout import RoomLayout, floor_of
from spatial_context.geometry import Bools, Floats, Ints, Scene

# A remembered surface votes with the share of classes that the two have in common, to this power.
_SHARPNESS = 3
# Votes that a class is not to be expected: a share of all surfaces, and at least so many.
# They decide where a scene is like few that are remembered.
_DOUBT_SHARE, _LEAST_DOUBT = 0.005, 0.5
# A taught surface is this very one if this share of the boxes, and three at least, are there
# under their labels, within this much log size and these many metres.
_SAME_SHARE, _FEWEST_SAME, _SAME_SIZE, _SAME_PLACE = 0.6, 3, 0.25, 0.12
_MOST_COMPARED = 24


class SpatialPriors:
    """A class's placement is fitted when it is first asked for.

    Attributes:
        classes: Those that have examples. A *label* is an index into them, and a *kind* is
            one into the built-in classes.
    """

    def __init__(self, knowledge: Knowledge) -> None:
        self.knowledge, self.examples = knowledge, knowledge.examples
        self.classes = self.examples.classes
        columns = map(knowledge.vocabulary.column, self.classes)
        self._label_of_column = {column: label for label, column in enumerate(columns)}
        self._placements: dict[int, PlaceModel] = {}

        examples, starts = self.examples, starts_of(self.examples.surface)
        self._surface = np.repeat(np.arange(len(starts) - 1), np.diff(starts))
        present = np.zeros((len(starts) - 1, len(self.classes) + 1), bool)
        present[self._surface, examples.label] = True
        self._present = present[:, :UNLABELLED]
        self._weight = np.bincount(self._surface, examples.weight) / np.diff(starts)
        self._builtin, self._floor = examples.builtin[starts[:-1]], on_floor(examples)[starts[:-1]]
        self._groups = np.array(examples.groups, object)[examples.scene[starts[:-1]]]

    def label_of(self, name: str | None) -> int:
        return self._label_of_column.get(self.knowledge.vocabulary.column(name or ""), UNLABELLED)

    def kind_of(self, name: str | None) -> int:
        """Its built-in class, or `NO_BUILTIN`."""
        kind = self.knowledge.vocabulary.builtin_column(name or "")
        return NO_BUILTIN if kind is None or self.knowledge.builtin is None else kind

    def labels_on(self, scene: Scene, surface: Surface) -> Ints:
        """The class of each member; `UNLABELLED` if it has none that is known on such ground."""
        return self.labels_of([scene.objects[index].label for index in surface.members], surface)

    def labels_of(self, names: Sequence[str | None], surface: Surface) -> Ints:
        labels = np.array([*map(self.label_of, names)], int)
        return np.where(self.known_on(surface)[labels], labels, UNLABELLED)

    def known_on(self, surface: Surface) -> Bools:
        """For each class and `UNLABELLED`, whether it has examples on such ground: floor or not."""
        return np.append(self._present[self._floor == surface.support.floor].any(axis=0), False)

    def placement(self, label: int) -> PlaceModel:
        if label not in self._placements:
            self._placements[label] = PlaceModel(self.examples, label)
        return self._placements[label]

    def room(self, scene: Scene, surfaces: Sequence[Surface]) -> tuple[RoomLayout, Ints]:
        """The scene's usable boxes, and their indices in it."""
        boxes = arrangement_of(scene, surfaces)
        kinds = [self.kind_of(scene.objects[index].label) for index in boxes.object_index]
        floor = floor_of(boxes) if len(boxes) else min(it.support.height for it in surfaces)
        return RoomLayout(boxes.rows, np.array(kinds, int), floor), boxes.object_index

    def room_odds(self, kind: int, cells: Ints) -> Floats:
        """(M,) log odds that a thing of a built-in class is at places, against anywhere."""
        assert self.knowledge.builtin is not None
        weights = self.knowledge.builtin.places[kind]
        return np.asarray(np.append(weights[:-1], 0)[cells].sum(axis=1) + weights[-1])

    def odds_over(
        self, room: RoomLayout, kind: int, surface: Surface, grid: Grid, without: int = -1
    ) -> Floats:
        """`room_odds` of the places of a grid that are on its surface."""
        carrier = room.kind_beneath(surface.support, default=self.kind_of("Table"))
        places = to_scene(surface, grid.places[grid.inside])
        return self.room_odds(kind, room.cells(places, carrier, without))

    def usual_box(self, kind: int) -> list[float]:
        """Length, width, height, altitude if not on furniture, and the share that is on some."""
        assert self.knowledge.builtin is not None
        return list(self.knowledge.builtin.usual_boxes[kind].tolist())

    def expectation(self, surface: Surface, labels: Ints, label: int) -> float:
        """The chance that a surface with these other classes has one of that class."""
        alike = self._floor == surface.support.floor
        others = np.arange(len(self.classes)) != label
        present, has = self._present[alike][:, others], self._present[alike, label]
        seen = np.isin(np.flatnonzero(others), labels)
        both, either = (present & seen).sum(axis=1), (present | seen).sum(axis=1)
        votes = self._weight[alike] * (both / np.maximum(either, 1)) ** _SHARPNESS
        # Built-in desks cannot lack a class that they have never heard of.
        voters = ~self._builtin[alike] | (has & self._builtin[alike]).any()
        doubt = max(_DOUBT_SHARE * voters.sum(), _LEAST_DOUBT)
        return float(votes @ has / (votes @ voters + doubt))

    def history(self, scene: Scene, surface: Surface, labels: Ints) -> Bools:
        """(S, K) the classes on each taught surface that is this very one, seen at another time.

        Such a one has the same things in the same places. Within a scene's `group`, the
        same classes are enough; in another group, nothing is.
        """
        taught = ~self._builtin & (self._floor == surface.support.floor)
        rows = np.flatnonzero(labels != UNLABELLED)[:_MOST_COMPARED]
        needed = max(_SAME_SHARE * len(rows), _FEWEST_SAME)
        same = self._matches(surface.layout()[rows], labels[rows], taught) >= needed
        if scene.group is not None:
            known = np.unique(labels[rows])
            shared = self._present[:, known].sum(axis=1) >= _SAME_SHARE * len(known)
            grouped = np.array([group is not None for group in self._groups], bool)
            same = np.where(grouped, (self._groups == scene.group) & shared, same)
        return self._present[same & taught]

    def _matches(self, layout: Floats, labels: Ints, surfaces: Bools) -> Ints:
        """For each remembered surface, the most of these boxes that one shift lays onto it."""
        examples, sides = self.examples, [LENGTH, WIDTH, HEIGHT]
        rows = np.flatnonzero(surfaces[self._surface] & np.isin(examples.label, labels))
        box, row = np.nonzero(labels[:, None] == examples.label[rows])
        own, theirs = layout[box], examples.layout[rows[row]]
        ratios = np.log((own[:, sides] + 0.05) / (theirs[:, sides] + 0.05))
        alike = np.abs(ratios).max(axis=1, initial=0) < _SAME_SIZE
        surface = self._surface[rows[row]][alike]
        box, shifts = box[alike], (theirs - own)[alike][:, [X, Y, ELEVATION]]
        matches = np.zeros(len(surfaces), int)
        for number in np.flatnonzero(np.bincount(surface) >= _FEWEST_SAME):
            here = surface == number
            agree = np.linalg.norm(shifts[here, None] - shifts[here], axis=2) < _SAME_PLACE
            explained = agree @ (box[here, None] == np.arange(len(layout)))
            matches[number] = explained.sum(axis=1).max()
        return matches
