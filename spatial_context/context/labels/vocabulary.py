"""The classes that a labeller can give, and the other words that lead to them."""

import difflib
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np

from spatial_context.context.labels.class_names import class_key, denied_classes, is_class
from spatial_context.errors import InputError
from spatial_context.geometry import UNKNOWN, Floats

_SYNONYMS: dict[str, list[str]] = json.loads(Path(__file__).with_name("classes.json").read_bytes())
# In the order of the built-in networks' outputs, whose last is `UNKNOWN`.
BUILTIN_CLASSES = tuple(_SYNONYMS)
# The column of `UNKNOWN` among the built-in networks' outputs.
NO_BUILTIN = len(BUILTIN_CLASSES)


def unquoted(name: str) -> str:
    """In evidence, a name in double quotes stands for itself, and for no synonym."""
    return name[1:-1] if len(name) > 2 and name[0] == name[-1] == '"' else name


def word_key(name: str) -> str:
    """Equal also for "TrashCan", "trash can" and "trash_can", as detectors spell one word."""
    return re.sub(r"[\s_-]", "", class_key(name))


_CLASS_OF_WORD = {
    word_key(word) + ending: name
    for ending in ("s", "")
    for name, synonyms in _SYNONYMS.items()
    for word in (name, *synonyms)
}


@lru_cache(maxsize=4096)
def builtin_class(name: str) -> str | None:
    """The built-in class that goes by this name, as `Mug` does by "cup"."""
    return _CLASS_OF_WORD.get(word_key(name))


def known_class(name: str, classes: Iterable[str]) -> str:
    """``name`` as it is spelt among ``classes``, or an error with the nearest ones."""
    by_key = {class_key(known): known for known in classes}
    if class_key(name) in by_key:
        return by_key[class_key(name)]
    nearest = difflib.get_close_matches(class_key(name), by_key, n=3, cutoff=0)
    hint = f"the nearest are {', '.join(by_key[key] for key in nearest)}"
    raise InputError(f"no class {name!r}; {hint if nearest else 'none is known'}")


class Vocabulary:
    """K classes, each with a column in tables of probabilities.

    Args:
        taught: The bank's labels.
        synonyms: What the user calls a built-in class, or a detector's word; None if forgotten.
        builtin: Whether the built-in classes are among them.

    Attributes:
        unknown: K, the column of `UNKNOWN`.
        of_builtin: The column of each output of the built-in networks.
    """

    def __init__(
        self, taught: Sequence[str], synonyms: Mapping[str, str | None], *, builtin: bool
    ) -> None:
        self.has_builtin = builtin
        self._synonyms = {word_key(word): name for word, name in synonyms.items()}
        renamed = [self._synonyms.get(word_key(name), name) for name in BUILTIN_CLASSES]
        names = [*renamed, *taught] if builtin else taught
        spelling = {class_key(name): name for name in names if name and is_class(name)}
        self.classes = tuple(spelling[key] for key in sorted(spelling))
        self.unknown = len(self.classes)
        self._columns = {class_key(name): column for column, name in enumerate(self.classes)}
        self._builtin_columns = {class_key(it): column for column, it in enumerate(renamed) if it}
        self.of_builtin = np.array(
            [self._columns.get(class_key(name or ""), self.unknown) for name in (*renamed, None)]
        )
        # Every scan asks for the same few words again.
        self._known_columns: dict[str, int | None] = {}
        self._known_outputs: dict[str, int | None] = {}

    def column(self, name: str) -> int | None:
        """That of the class with this name, or else of the one that it is a synonym of."""
        if name not in self._known_columns:
            self._known_columns[name] = self._look_up(name, self._columns)
        return self._known_columns[name]

    def builtin_column(self, name: str) -> int | None:
        """The output of the built-in networks that stands for this name, or for its kind."""
        if name not in self._known_outputs:
            original = builtin_class(name)
            if original and not self._synonyms.get(word_key(name)):
                self._known_outputs[name] = BUILTIN_CLASSES.index(original)
            else:
                self._known_outputs[name] = self._look_up(name, self._builtin_columns)
        return self._known_outputs[name]

    @cached_property
    def from_builtin(self) -> Floats:
        """`of_builtin` as a matrix, which takes the networks' probabilities to these columns."""
        return np.equal.outer(self.of_builtin, np.arange(self.unknown + 1)).astype(float)

    def meaning(self, name: str) -> str | None:
        """The class that goes by this name, if any does."""
        column = self.column(name)
        return None if column is None else self.classes[column]

    def key(self, name: str | None) -> str:
        """Equal for the names of one class, known or not."""
        return class_key(self.meaning(name or "") or name or "")

    def known(self, name: str, others: Sequence[str] = ()) -> str:
        """The class that a user means, or one of ``others``; else an error with the nearest."""
        return self.meaning(name) or known_class(name, [*others, *self.classes])

    def kind(self, name: str) -> int:
        """The column of the built-in class that this is a kind of, or else ``unknown``."""
        output = self.builtin_column(name)
        return int(self.of_builtin[NO_BUILTIN if output is None else output])

    def denied(self, label: str) -> list[int]:
        """The columns that a label rules out: those of a denial, or all classes for `UNKNOWN`."""
        if class_key(label) == UNKNOWN:
            return list(range(self.unknown))
        return [column for column in map(self.column, denied_classes(label)) if column is not None]

    def _look_up(self, name: str, columns: Mapping[str, int]) -> int | None:
        """By the name itself, then by the user's synonyms, then by the built-in ones."""
        if unquoted(name) != name:
            return columns.get(class_key(unquoted(name)))
        original = builtin_class(name)
        renamed = self._synonyms.get(word_key(original or ""), original)
        for candidate in (name, self._synonyms.get(word_key(name)), renamed):
            if candidate and class_key(candidate) in columns:
                return columns[class_key(candidate)]
        return None
