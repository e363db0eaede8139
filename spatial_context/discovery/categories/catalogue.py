"""All that is remembered: examples, and the lasting ids and names of their categories."""

import math
from collections.abc import Iterable

from spatial_context.discovery.categories.category import Category
from spatial_context.discovery.categories.exemplars import (
    NO_CATEGORY,
    BestView,
    Exemplar,
    Exemplars,
)
from spatial_context.errors import InputError
from spatial_context.geometry import Floats

# When the catalogue is full, this share of it goes at once.
_EVICTED_SHARE = 0.05
# An example without a category ages this much faster.
_LONE_AGEING = 4.0


class Catalogue:
    """Every change goes through here, so that the memory file can follow.

    Attributes:
        identity: Tells its memory file from any other. Empty if it has none.
        successors: For each category that has gone, the one that took it in, or `NO_CATEGORY`.
        categories_made: Ids count from 1 and are never used again.
        changed_examples: Ids of those added, changed or removed since the last save.
        changed_categories: Likewise.
    """

    def __init__(self, features: int) -> None:
        self.identity = ""
        self.examples = Exemplars(features)
        self.names: dict[int, str] = {}
        self.successors: dict[int, int] = {}
        self.categories_made = self.examples_made = self.scans = 0
        self.changed_examples: set[int] = set()
        self.changed_categories: set[int] = set()

    def forget_changes(self) -> None:
        self.changed_examples.clear()
        self.changed_categories.clear()

    def resolve(self, category: int | None) -> int | None:
        """Today's id of a category, which may have been merged. None if there is none."""
        while category in self.successors:
            category = self.successors[category]
        return category if category and 0 < category <= self.categories_made else None

    def new_category(self) -> int:
        self.categories_made += 1
        self.changed_categories.add(self.categories_made)
        return self.categories_made

    def new_example(self, shape: Floats, best_view: BestView) -> Exemplar:
        self.examples_made += 1
        example = Exemplar(self.examples_made, best_view, last_scan=self.scans)
        self.examples.add(example, shape, NO_CATEGORY)
        self.changed_examples.add(example.id)
        return example

    def assign(self, example: Exemplar, category: int) -> None:
        """Move an example. A category that it leaves empty lives on in the new one."""
        former = self.examples.category(example)
        if former != category:
            self.examples.categories[example.row] = category
            self.changed_examples.add(example.id)
            if former and former not in self.examples.categories:
                self.successors[former] = category
                self.names.pop(former, None)
                self.changed_categories.add(former)

    def remove(self, example: Exemplar, successor: int = NO_CATEGORY) -> None:
        self.assign(example, successor)
        self.examples.remove(example)
        self.changed_examples.add(example.id)

    def make_room(self, most: int) -> None:
        """Drop the examples that were least seen and longest ago, named categories' last."""
        if len(self.examples) <= most:
            return
        best_of_named = {
            _best(one for one in self.examples.members(category) if one.pinned).id
            for category in self.names
        }

        def worth(example: Exemplar) -> tuple[bool, float]:
            ageing = 1.0 if self.examples.category(example) else _LONE_AGEING
            age = ageing * (self.scans - example.last_scan)
            return example.pinned, -age / math.sqrt(example.objects)

        spare = sorted((one for one in self.examples if one.id not in best_of_named), key=worth)
        for example in spare[: len(self.examples) - int((1 - _EVICTED_SHARE) * most)]:
            self.remove(example)

    def categories(self) -> list[Category]:
        members: dict[int, list[Exemplar]] = {}
        for example, category in zip(self.examples, self.examples.categories.tolist(), strict=True):
            members.setdefault(category, []).append(example)
        members.pop(NO_CATEGORY, None)
        return [
            Category.pictured(
                category,
                self.names.get(category),
                len(examples),
                sum(example.sightings for example in examples),
                _best(examples).best_view,
            )
            for category, examples in sorted(members.items())
        ]

    def name(self, category: int, text: str) -> None:
        category, text = self._known(category), text.strip()
        if not text.isprintable():
            raise InputError(f"a category's name must be one line of text, not {text!r}")
        if text:
            self.names[category] = text
            self._pin(category)
        else:
            self.names.pop(category, None)
        self.changed_categories.add(category)

    def merge(self, first: int, second: int) -> int:
        """The first id survives, and its name too if it has one."""
        first, second = self._known(first), self._known(second)
        name = self.names.get(first) or self.names.get(second, "")
        for example in self.examples.members(second):
            self.assign(example, first)
        self._pin(first)
        self.name(first, name)
        return first

    def forget(self, category: int) -> None:
        for example in self.examples.members(self._known(category)):
            self.remove(example)

    def _known(self, category: int) -> int:
        resolved = self.resolve(category)
        if resolved is None:
            raise InputError(f"there is no category {category}")
        return resolved

    def _pin(self, category: int) -> None:
        for example in self.examples.members(category):
            example.pinned = True
            self.changed_examples.add(example.id)


def _best(examples: Iterable[Exemplar]) -> Exemplar:
    """The most typical of the well seen."""
    return max(examples, key=lambda one: (one.best_view.quality * one.weight, -one.id))
