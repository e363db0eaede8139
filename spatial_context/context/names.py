"""Class names: which are the same, and which labels may be learned."""

import difflib
import json
import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

from spatial_context.errors import InputError
from spatial_context.geometry import UNKNOWN, SceneObject

_SYNONYMS: dict[str, list[str]] = json.loads(Path(__file__).with_name("classes.json").read_bytes())
# In the order of the built-in networks' outputs, whose last is `UNKNOWN`.
BUILTIN_CLASSES = tuple(_SYNONYMS)
_NOT = re.compile(r"(?:^|,)\s*not\s+", re.IGNORECASE)


def class_key(name: str) -> str:
    """Equal for names that differ only in letter case, outer spaces or Unicode form."""
    return unicodedata.normalize("NFC", name.strip().casefold())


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


def denied_classes(label: str | None) -> list[str]:
    """The classes in a label such as "not Mouse", or "not Mouse, not Mug"."""
    return [name.strip() for name in _NOT.split(label)[1:]] if label and _NOT.match(label) else []


def denial(names: Iterable[str]) -> str:
    """The label that denies these classes."""
    return ", ".join(f"not {name}" for name in {class_key(it): it for it in names}.values())


def is_class(name: str | None) -> bool:
    return name is not None and class_key(name) not in ("", UNKNOWN) and not _NOT.match(name)


def is_confirmed(found: SceneObject) -> bool:
    return found.confirmed and bool(found.label and found.label.strip())


def is_retracted(found: SceneObject) -> bool:
    """A person takes back what was taught of this box."""
    return found.extra.get("forget") is True


def taught_label(found: SceneObject) -> str | None:
    """The label if a person gave it; never one of our own guesses.

    Data sets write `UNKNOWN` where nobody looked, so that counts only if it is confirmed.
    """
    label = "" if is_retracted(found) else (found.label or "").strip()
    if class_key(label) == UNKNOWN:
        return UNKNOWN if found.confirmed else None
    return label if label and (found.confirmed or found.score is None) else None


def known_class(name: str, classes: Iterable[str]) -> str:
    """``name`` as it is spelt among ``classes``, or an error with the nearest ones."""
    by_key = {class_key(known): known for known in classes}
    if class_key(name) in by_key:
        return by_key[class_key(name)]
    nearest = difflib.get_close_matches(class_key(name), by_key, n=3, cutoff=0)
    hint = f"the nearest are {', '.join(by_key[key] for key in nearest)}"
    raise InputError(f"no class {name!r}; {hint if nearest else 'none is known'}")
