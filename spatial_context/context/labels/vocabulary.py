"""The classes that a labeller can give, and the other words that lead to them."""

import difflib
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np

from spatial_context.context.labels.class_names import class_key, is_class
from spatial_context.errors import InputError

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
    """K classes, each with a column; column K is for `UNKNOWN`.

    Args:
        taught: The bank's labels.
        synonyms: What the user calls a built-in class, or a detector's word; None if forgotten.
        builtin: Whether the built-in classes are among them.

    Attributes:
        of_builtin: The column of each output of the built-in networks.
    """

    def __init__(
        self, taught: Sequence[str], synonyms: Mapping[str, str | None], *, builtin: bool
    ) -> None:
        self._synonyms = {word_key(word): name for word, name in synonyms.items()}
        renamed = [self._synonyms.get(word_key(name), name) for name in BUILTIN_CLASSES]
        names = [name for name in [*(renamed if builtin else ()), *taught] if name]
        spelling = {class_key(name): name for name in names if is_class(name)}
        self.classes = tuple(spelling[key] for key in sorted(spelling))
        self._columns = {class_key(name): column for column, name in enumerate(self.classes)}
        unknown = len(self.classes)
        self.of_builtin = np.array(
            [self._columns.get(class_key(name or ""), unknown) for name in (*renamed, None)]
        )
        self._builtin_columns = {class_key(it): column for column, it in enumerate(renamed) if it}
        self._meanings: dict[str, tuple[int | None, int | None]] = {}

    def column(self, name: str) -> int | None:
        """That of the class with this name, or else of the one that it is a synonym of."""
        return self._columns_of(name)[0]

    def builtin_column(self, name: str) -> int | None:
        """The output of the built-in networks that stands for this name, or for its kind."""
        return self._columns_of(name)[1]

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

    def _columns_of(self, name: str) -> tuple[int | None, int | None]:
        if (literal := unquoted(name)) != name:
            return self._columns.get(class_key(literal)), self._builtin_columns.get(
                class_key(literal)
            )
        if name not in self._meanings:
            original = builtin_class(name)
            ours = self._synonyms.get(word_key(original or ""), original)
            keys = [class_key(it) for it in (name, self._synonyms.get(word_key(name)), ours) if it]
            known = [self._columns[key] for key in keys if key in self._columns]
            builtin = [self._builtin_columns[key] for key in keys if key in self._builtin_columns]
            if original and not self._synonyms.get(word_key(name)):
                builtin.insert(0, BUILTIN_CLASSES.index(original))
            self._meanings[name] = next(iter(known), None), next(iter(builtin), None)
        return self._meanings[name]
