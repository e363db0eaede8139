"""All that is remembered: examples, and the lasting ids and names of their categories."""

import math
from collections import defaultdict
from collections.abc import Iterable
from operator import attrgetter
from typing import Any

from spatial_context.discovery.categories.category import BestView, Category
from spatial_context.discovery.categories.exemplars import NO_CATEGORY, Exemplar, Exemplars
from spatial_context.errors import InputError
from spatial_context.geometry import Floats

# When the catalogue is full, this share of it goes at once.
_EVICTED_SHARE = 0.05
# An example without a category ages this much faster.
_LONE_AGEING = 4.0


class Catalogue:
    """Examples in categories. It notes what changes, so that the memory file can follow.

    Attributes:
        identity: Tells its memory file from any other. Empty if it has none.
        successors: For each category that has gone, the one that took it in, or `NO_CATEGORY`.
        categories_made: Ids count from 1 and are never used again.
        changed_examples: Ids of those added, changed or removed since the last save.
        changed_categories: Likewise.
    """

    def __init__(self) -> None:
        self.identity = ""
        self.examples = Exemplars()
        self.names: dict[int, str] = {}
        self.successors: dict[int, int] = {}
        self.categories_made = self.examples_made = self.scans = 0
        self.changed_examples: set[int] = set()
        self.changed_categories: set[int] = set()
        self._members = defaultdict[int, set[Exemplar]](set)

    def categories(self) -> list[Category]:
        return [
            Category.pictured(
                category,
                self.names.get(category),
                len(examples),
                sum(example.sightings for example in examples),
                _best(examples).best_view,
            )
            for category, examples in sorted(self._members.items())
            if category and examples
        ]

    def members(self, category: int) -> list[Exemplar]:
        return sorted(self._members[category], key=attrgetter("row"))

    def resolve(self, category: int | None) -> int | None:
        """Today's id of a category that may have been merged; None if it is forgotten."""
        while category in self.successors:
            category = self.successors[category]
        return category if category and 0 < category <= self.categories_made else None

    def name(self, category: int, text: str) -> None:
        """Make ``text`` evidence for objects of this category. "" removes the name."""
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
        """Make two categories one for good, under the first's id, and its name if it has one."""
        first, second = self._known(first), self._known(second)
        name = self.names.get(first) or self.names.get(second, "")
        for example in self.members(second):
            self.assign(example, first)
        self._pin(first)
        self.name(first, name)
        return first

    def forget(self, category: int) -> None:
        """Drop a category and its examples. If seen again, it is learned under a new id."""
        for example in self.members(self._known(category)):
            self.remove(example)

    def new_category(self) -> int:
        self.categories_made += 1
        self.changed_categories.add(self.categories_made)
        return self.categories_made

    def new_example(self, shape: Floats, best_view: BestView) -> Exemplar:
        self.examples_made += 1
        example = Exemplar(self.examples_made, shape, best_view, last_scan=self.scans)
        self._add(example)
        return example

    def assign(self, example: Exemplar, category: int) -> None:
        """Move an example. A category that it leaves empty lives on in the new one."""
        former, example.category = example.category, category
        if former != category:
            self._members[former].remove(example)
            self._members[category].add(example)
            self.changed_examples.add(example.id)
            if former and not self._members[former]:
                del self._members[former]
                self.successors[former] = category
                self.names.pop(former, None)
                self.changed_categories.add(former)

    def remove(self, example: Exemplar, successor: int = NO_CATEGORY) -> None:
        self.assign(example, successor)
        self._members[successor].remove(example)
        self.examples.remove(example)
        self.changed_examples.add(example.id)

    def make_room(self, most: int) -> None:
        """Drop the examples that were least seen and longest ago, named categories' last."""
        if len(self.examples) <= most:
            return
        best_of_named = {
            _best(one for one in self._members[category] if one.pinned) for category in self.names
        }

        def worth(example: Exemplar) -> tuple[bool, float]:
            age = (1.0 if example.category else _LONE_AGEING) * (self.scans - example.last_scan)
            return example.pinned, -age / math.sqrt(example.objects)

        spare = sorted((one for one in self.examples if one not in best_of_named), key=worth)
        for example in spare[: len(self.examples) - int((1 - _EVICTED_SHARE) * most)]:
            self.remove(example)

    def forget_changes(self) -> None:
        self.changed_examples.clear()
        self.changed_categories.clear()

    def category_rows(self, ids: Iterable[int]) -> list[tuple[int, str | None, int | None]]:
        return [(id_, self.names.get(id_), self.successors.get(id_)) for id_ in ids]

    def snapshot(self) -> dict[str, Any]:
        """A copy as plain values and arrays, laid out like the tables of the memory file."""
        return {
            "counters": (self.scans, self.examples_made),
            "categories": self.category_rows(range(1, self.categories_made + 1)),
            "examples": [example.as_record() for example in self.examples],
        }

    def restore(self, snapshot: dict[str, Any]) -> None:
        """Go back to a snapshot. All that it held before and holds afterwards counts as changed."""
        self.scans, self.examples_made = snapshot["counters"]
        rows = snapshot["categories"]
        self.names = {id_: str(name) for id_, name, _ in rows if name is not None}
        self.successors = {id_: successor for id_, _, successor in rows if successor is not None}
        self.changed_categories = {id_ for id_, _, _ in rows}
        self.categories_made = max(self.changed_categories, default=0)
        self.changed_examples.update(self.examples.by_id)
        self.examples = Exemplars()
        self._members.clear()
        for record in snapshot["examples"]:
            self._add(Exemplar.from_record(record))

    def _add(self, example: Exemplar) -> None:
        self.examples.add(example)
        self._members[example.category].add(example)
        self.changed_examples.add(example.id)

    def _known(self, category: int) -> int:
        resolved = self.resolve(category)
        if resolved is None:
            raise InputError(f"there is no category {category}")
        return resolved

    def _pin(self, category: int) -> None:
        for example in self._members[category]:
            example.pinned = True
            self.changed_examples.add(example.id)


def _best(examples: Iterable[Exemplar]) -> Exemplar:
    """The one that was seen most fully and from most sides."""
    return max(examples, key=lambda one: (one.best_view.quality * one.weight, -one.id))
