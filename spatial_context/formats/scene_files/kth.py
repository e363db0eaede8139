"""The XML annotations of KTH-3D-Total (Thippur et al., ICARCV 2014), a scene to a file."""

import cmath
import codecs
import math
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from spatial_context.errors import InputError
from spatial_context.geometry import Box, Scene, SceneObject


def read_kth(path: Path) -> Scene:
    """The scene is named after the file, and its group is that name up to the first ``_``."""
    # The parser knows every encoding, but refuses blank lines above the declaration.
    content = path.read_bytes().removeprefix(codecs.BOM_UTF8).lstrip()
    if not content:
        raise InputError("the file is empty")
    try:
        root = ElementTree.fromstring(content)
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise InputError(f"malformed XML: {error}") from error
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2].lower()
    if root.find("allobjects") is None:
        raise InputError("not a KTH annotation: it has no <allObjects>")
    objects = []
    for index, element in enumerate(root.iterfind("allobjects/object")):
        try:
            objects.append(SceneObject(_box(element), label=_class_name(element)))
        except InputError as error:
            raise InputError(f"object {index}: {error}") from error
    return Scene(tuple(objects), name=path.stem, group=path.stem.partition("_")[0])


def _class_name(element: Element) -> str | None:
    """``Mouse``, ``Mouse_1`` and ``mouse1`` are one class."""
    name = element.findtext("name", "").partition("_")[0].strip().rstrip("0123456789")
    return name[:1].upper() + name[1:] or None


def _box(element: Element) -> Box:
    """The annotated position is the front-left-bottom corner. A tilted box is set upright."""
    corner = [_number(element, f"pose/{axis}") for axis in "xyz"]
    roll, pitch, yaw = (_number(element, f"pose/{angle}") for angle in ("roll", "pitch", "yaw"))
    length, width, height = (
        _number(element, f"dimensions/{extent}") for extent in ("length", "width", "height")
    )
    x, y, z = length / 2, width / 2, height / 2
    y, z = _turned(y, z, roll)
    z, x = _turned(z, x, pitch)
    x, y = _turned(x, y, yaw)
    return Box((corner[0] + x, corner[1] + y, corner[2] + z), (length, width, height), yaw)


def _turned(first: float, second: float, angle: float) -> tuple[float, float]:
    turned = complex(first, second) * cmath.rect(1, angle if math.isfinite(angle) else math.nan)
    return turned.real, turned.imag


def _number(element: Element, tag: str) -> float:
    text = element.findtext(tag)
    if text is None:
        raise InputError(f"{tag} is missing")
    try:
        return float(text)
    except ValueError:
        raise InputError(f"{tag} must be a number such as 0.25, not {text.strip()!r}") from None
