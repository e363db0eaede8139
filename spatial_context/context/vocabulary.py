"""The classes that a labeller can give, and the other words that lead to them."""

from collections.abc import Mapping, Sequence

import numpy as np

from spatial_context.context.names import (
    BUILTIN_CLASSES,
    builtin_class,
    class_key,
    is_class,
    known_class,
    unquoted,
    word_key,
)

# The column of `UNKNOWN` among the built-in networks' outputs.
NO_BUILTIN = len(BUILTIN_CLASSES)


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
