"""What labels come from: a user's bank, and built-in desks for as long as it needs them."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from spatial_context.context.arrangement import HEIGHT, LENGTH, WIDTH
from spatial_context.context.examples import EITHER, FLOOR, Examples
from spatial_context.context.models.builtin import builtin_classes
from spatial_context.context.models.combined import STRANGE, CombinedModel
from spatial_context.context.models.sizes import DRAWN, SizeModel, drawn_sizes
from spatial_context.context.names import class_key
from spatial_context.context.published.voting import VotingModel
from spatial_context.geometry.arrays import Bools

# Only a fully labelled surface shows which names a user does not want. After this many,
# the bank stands alone; far sooner if none of its names is a built-in one.
SURFACES_TO_STAND_ALONE = 50
SURFACES_IN_OWN_WORDS = 3
# A built-in class that the user never names goes once this many of its kind have other names.
CONTRADICTIONS = 3
# Within a class, a taught example outweighs this many generated ones.
_TAUGHT_WEIGHT = 10.0
# Metres, as the side of a cube of that volume. Things this large on average are furniture.
_FURNITURE = 0.45


class Knowledge:
    """Examples, and the models made from them when first asked for."""

    def __init__(self, examples: Examples) -> None:
        self.examples = examples
        self._has_floor = bool((examples.ground == FLOOR).any())
        self._combined: dict[int, CombinedModel | None] = {}
        self._voting: dict[int, VotingModel | None] = {}

    def combined(self, ground: int) -> CombinedModel | None:
        """None if nothing is known of things on that ground."""
        ground = self._distinct(ground)
        if ground not in self._combined:
            examples = self._on(ground)
            self._combined[ground] = CombinedModel(examples) if examples.classes else None
        return self._combined[ground]

    def voting(self, ground: int) -> VotingModel | None:
        ground = self._distinct(ground)
        if ground not in self._voting:
            examples = self._on(ground)
            self._voting[ground] = VotingModel(examples) if examples.classes else None
        return self._voting[ground]

    def _distinct(self, ground: int) -> int:
        """Without floor examples, tables have them all, and share the model of `EITHER`."""
        return ground if self._has_floor or ground == FLOOR else EITHER

    def _on(self, ground: int) -> Examples:
        examples = self.examples
        if ground == EITHER:
            return examples
        if ground == FLOOR:
            return examples.subset((examples.ground == FLOOR) | is_furniture(examples))
        return examples.subset(examples.ground != FLOOR)


def beside_builtin(taught: Examples, builtin: Examples, *, always: bool) -> Examples:
    """The taught examples, and the built-in ones that they leave room for."""
    complete = _on_complete_surfaces(taught)
    surfaces = len(np.unique(taught.surface[complete]))
    used = _keys(taught.classes)
    own_words = used.isdisjoint(_keys(builtin.classes))
    if not always and surfaces >= (SURFACES_IN_OWN_WORDS if own_words else SURFACES_TO_STAND_ALONE):
        return taught

    wanted: list[str | None] = list(builtin.classes)
    if not always and complete.any() and wanted:
        foreign = np.array(
            [class_key(name) not in _keys(builtin.classes) for name in taught.classes]
        )
        sizes = drawn_sizes(taught)[complete & foreign[taught.label]]
        fits = SizeModel(builtin).log_density(sizes, DRAWN)
        likened = fits.argmax(axis=1)[fits.max(axis=1) > STRANGE / 2]
        for index in np.flatnonzero(np.bincount(likened) >= (1 if own_words else CONTRADICTIONS)):
            if class_key(builtin.classes[index]) not in used:
                wanted[index] = None
    return replace(taught, weight=taught.weight * _TAUGHT_WEIGHT).joined(builtin.renamed(wanted))


def _keys(names: Iterable[str]) -> set[str]:
    return set(map(class_key, names))


def _on_complete_surfaces(examples: Examples) -> Bools:
    boxes = np.bincount(examples.surface)[examples.surface]
    labelled = np.bincount(examples.surface, examples.label >= 0)[examples.surface]
    return (labelled == boxes) & (boxes >= 2) & (examples.ground != FLOOR)


def is_furniture(examples: Examples) -> Bools:
    """A file of boxes need not say that they stood on the floor; their size does."""
    log_sides = np.log(examples.layout[:, [LENGTH, WIDTH, HEIGHT]]).mean(axis=1)
    large = np.bincount(examples.surface, log_sides - np.log(_FURNITURE))[examples.surface] > 0
    desk_keys = _keys(builtin_classes())
    of_desks = np.array([*(class_key(name) in desk_keys for name in examples.classes), False])
    return large & ~of_desks[examples.label] & ~examples.builtin
