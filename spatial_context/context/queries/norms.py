"""What the remembered scenes say of each class: where it stands, and in whose company."""

from collections.abc import Sequence

import numpy as np

from spatial_context.context.examples import EITHER, FLOOR, UNLABELLED, Examples
from spatial_context.context.knowledge import is_furniture
from spatial_context.context.names import class_key
from spatial_context.context.queries.placement import Placement
from spatial_context.context.surfaces import Surface
from spatial_context.geometry.arrays import Bools, Floats, Ints
from spatial_context.geometry.scene import Scene

# A remembered surface votes with the share of classes that the two have in common, to this power.
_SHARPNESS = 3
# Votes that a class is not to be expected: a share of all surfaces, and at least so many.
# They decide where a scene is like few that are remembered.
_DOUBT_SHARE, _LEAST_DOUBT = 0.005, 0.5


class Norms:
    """A class's placement is fitted when it is first asked for."""

    def __init__(self, examples: Examples) -> None:
        self.examples = examples
        self.classes = examples.classes
        self._label_of_key = {class_key(name): label for label, name in enumerate(self.classes)}
        self._placements: dict[int, Placement] = {}

        _, first, surface = np.unique(examples.surface, return_index=True, return_inverse=True)
        present = np.zeros((len(first), len(self.classes) + 1), bool)
        present[surface, examples.label] = True
        self._present = present[:, :UNLABELLED]
        self._weight = np.bincount(surface, examples.weight) / np.bincount(surface)
        self._builtin = examples.builtin[first]
        self._floor = (examples.ground[first] == FLOOR) | (
            np.bincount(surface, is_furniture(examples)) > 0
        )
        self._table = examples.ground[first] != FLOOR

    def labels_on(self, scene: Scene, surface: Surface) -> Ints:
        """The class of each member; `UNLABELLED` if it has none that is known on such ground."""
        return self.labels_of([scene.objects[index].label for index in surface.members], surface)

    def labels_of(self, names: Sequence[str | None], surface: Surface) -> Ints:
        keys = (class_key(name or "") for name in names)
        labels = np.array([self._label_of_key.get(key, UNLABELLED) for key in keys], int)
        return np.where(np.append(self.known_on(surface), False)[labels], labels, UNLABELLED)

    def known_on(self, surface: Surface) -> Bools:
        """For each class, whether it was ever seen on such ground: the floor, or not."""
        return np.asarray(self._present[self._alike(surface)].any(axis=0))

    def placement(self, label: int) -> Placement:
        if label not in self._placements:
            self._placements[label] = Placement(self.examples, label)
        return self._placements[label]

    def expectations(self, surface: Surface, labels: Ints) -> Floats:
        """For each class, the chance that a surface with these other classes has one."""
        alike = self._alike(surface)
        present, builtin = self._present[alike], self._builtin[alike, None]
        seen = np.isin(np.arange(len(self.classes)), labels)
        # The class that is asked about is left out of the comparison.
        both, either = (
            has.sum(axis=1, keepdims=True) - has for has in (present & seen, present | seen)
        )
        votes = self._weight[alike, None] * (both / np.maximum(either, 1)) ** _SHARPNESS
        # Built-in desks cannot lack a class that they have never heard of.
        voters = ~builtin | (present & builtin).any(axis=0)
        doubt = np.maximum(_DOUBT_SHARE * voters.sum(axis=0), _LEAST_DOUBT)
        return np.asarray((votes * present).sum(axis=0) / ((votes * voters).sum(axis=0) + doubt))

    def _alike(self, surface: Surface) -> Bools:
        """The remembered surfaces that may be of this one's kind."""
        if surface.ground == EITHER:
            return self._floor | self._table
        return self._floor if surface.ground == FLOOR else self._table
