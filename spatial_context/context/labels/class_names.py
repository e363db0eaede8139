"""What a person's label can say: a class, `UNKNOWN`, or a denial such as "not Mouse"."""

import re
import unicodedata
from collections.abc import Iterable

from spatial_context.geometry import UNKNOWN, SceneObject

_NOT = re.compile(r"(?:^|,)\s*not\s+", re.IGNORECASE)


def class_key(name: str) -> str:
    """Equal for names that differ only in letter case, outer spaces or Unicode form."""
    return unicodedata.normalize("NFC", name.strip().casefold())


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
