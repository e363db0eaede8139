"""How objects and classes are called in a sentence."""

import re
from collections import Counter
from collections.abc import Sequence

from spatial_context.context.labels.class_names import class_key, is_class
from spatial_context.context.labels.vocabulary import BUILTIN_CLASSES
from spatial_context.geometry import Scene

EMPTY_SCENE = "There is nothing in this scene."


def noun(label: str) -> str:
    """ "Mug" becomes "mug"; a name with capitals of its own, such as "USB hub", keeps them."""
    label = " ".join(label.split())
    if label in BUILTIN_CLASSES:
        return re.sub(r"\B([A-Z])", r" \1", label).lower()
    return label.lower() if label[1:].islower() else label


def is_plural(label: str | None) -> bool:
    """As "Papers" and "Headphones" are, and "Glass" and "Cactus" are not."""
    key = class_key(label or "")
    return key.endswith("s") and not key.endswith(("ss", "us"))


def to_be(label: str | None) -> str:
    return "are" if is_plural(label) else "is"


def object_numbers(scene: Scene) -> list[int]:
    """What a person calls each object by: its id, or without ids its index."""
    ids = [found.id for found in scene.objects if found.id is not None]
    return ids if len(ids) == len(scene.objects) else list(range(len(scene.objects)))


def object_names(scene: Scene) -> list[str]:
    """ "the mouse" where there is one, else "monitor #3", or "object #7" without a label."""
    counts = Counter(class_key(found.label or "") for found in scene.objects)
    names = []
    for found, number in zip(scene.objects, object_numbers(scene), strict=True):
        if found.label is None or not is_class(found.label):
            names.append(f"object #{number}")
        elif counts[class_key(found.label)] > 1:
            names.append(f"{noun(found.label)} #{number}")
        else:
            names.append(f"the {noun(found.label)}")
    return names


def listed(items: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def sentence(text: str) -> str:
    return f"{text[:1].upper()}{text[1:]}."


def coordinates(position: Sequence[float]) -> str:
    return "(" + ", ".join(f"{round(value, 2) + 0.0:.2f}" for value in position) + ")"
