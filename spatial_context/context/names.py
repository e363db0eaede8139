"""Class names: which are the same, and which labels may be learned."""

import difflib
import unicodedata
from collections.abc import Iterable

from spatial_context.errors import InputError
from spatial_context.geometry.scene import UNKNOWN, SceneObject


def class_key(name: str) -> str:
    """Equal for names that differ only in letter case, outer spaces or Unicode form."""
    return unicodedata.normalize("NFC", name.strip().casefold())


def is_class(name: str | None) -> bool:
    return name is not None and class_key(name) not in ("", UNKNOWN)


def taught_label(found: SceneObject) -> str | None:
    """The label if a person gave it; never one of our own guesses."""
    if found.label and is_class(found.label) and (found.confirmed or found.score is None):
        return found.label.strip()
    return None


def known_class(name: str, classes: Iterable[str]) -> str:
    """``name`` as it is spelt among ``classes``, or an error with the nearest ones."""
    by_key = {class_key(known): known for known in classes}
    if class_key(name) in by_key:
        return by_key[class_key(name)]
    nearest = difflib.get_close_matches(class_key(name), by_key, n=3, cutoff=0)
    hint = f"the nearest are {', '.join(by_key[key] for key in nearest)}"
    raise InputError(f"no class {name!r}; {hint if nearest else 'none is known'}")
