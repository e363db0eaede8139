"""What the heading of a text cloud says of its columns."""

import re
from dataclasses import dataclass

from spatial_context.errors import InputError

_UNIT = re.compile(r"\s*[(\[]\s*(mm|cm|m)\s*[)\]]|[_/](mm|cm|m)$")
# As ParaView, rostopic, surveyors and others name the coordinates.
_AXIS = re.compile(
    r"(?:(?:points?|pos|position|coords?|coordinates?|field|vertex|p)[\W_]*)?([xyz])(?:[\W_]*(?:coord\w*|pos\w*))?"
    r"|(?:points?|pos|position|coords?|xyz)[\W_]*([012])\W*"
)
_ALIASES = {"easting": "x", "northing": "y", "rf": "r", "gf": "g", "bf": "b"}
_HEIGHTS = ("elevation", "height", "altitude")
_CHANNEL = re.compile(r"(?:rgba?|colou?rs?)[\W_]*([012rgb])\W*")
# Names that mean nothing, as pandas, R and spreadsheets make them up.
_NUMBERED = re.compile(r"(?:v|x|var|col|column|field)?[\W_]*\d+")
_NOT_COORDINATES = re.compile(
    r"intensity|id|index|time(stamp)?|range|azimuth|angle|distance|lat(itude)?|lon(gitude)?|depth"
    r"|n[xyz]|red|label"
)


@dataclass(frozen=True)
class Heading:
    """``names`` has x, y and z among them. ``unit`` is that of x, if it is given."""

    names: list[str]
    unit: str | None = None

    @classmethod
    def of(cls, line: str) -> "Heading | None":
        """None unless the line names the coordinates. A name may have spaces, or be blank."""
        text = re.sub(r'"|^\s*[/#%]+\s*', "", line.lower()).rstrip()
        words = re.sub(r"\s+(?=[(\[])", "", re.sub(r"[,;|]", " ", text)).split()
        for cells in (re.split(r"[,;|]|\t+", text), words):
            names = [_name(cell) for cell in cells]
            if {"x", "y"} <= set(names) and "z" not in names:
                names = ["z" if name in _HEIGHTS else name for name in names]
            if {"x", "y", "z"} <= set(names):
                unit = _UNIT.search(cells[names.index("x")].strip())
                return cls(names, unit and (unit[1] or unit[2]))
        return None

    def fitted(self, columns: int) -> list[str]:
        """The names from the first column on, for points with so many columns."""
        leading = min(map(self.names.index, "xyz"))
        if columns == len(self.names) or leading == 0:
            return self.names
        if columns in (3, len(self.names) - leading):
            return self.names[leading:]  # After a title, such as "Columns:".
        raise InputError(
            f"its heading has {len(self.names)} names, but its points have {columns} columns"
        )


def first_coordinate(line: str, cells: list[str], spaced: bool) -> int:
    """Where x is, under a line that has a cell for each column but does not name x, y and z.

    Words with spaces between them may be a title, so they need not make sense.
    """
    names = [_name(cell.lower()) for cell in cells]
    first = int(names[0] in ("", "unnamed: 0", "index", "id") and len(names) > 3)
    if all(map(_NUMBERED.fullmatch, names[first:])):
        return first
    if any(map(_NOT_COORDINATES.fullmatch, names[:3])) or not (spaced or len(names) == 3):
        raise InputError(f"its heading {line.strip()[:80]!r} does not say which are x, y and z")
    return 0


def _name(cell: str) -> str:
    name = _UNIT.sub("", cell.strip())
    name = re.sub(r"\s*(\(.*?\)|\[\D.*?\])", "", name)
    if axis := _AXIS.fullmatch(name):
        return axis[1] or "xyz"[int(axis[2])]
    if channel := _CHANNEL.fullmatch(name):
        return "rgb"[int(channel[1])] if channel[1].isdecimal() else channel[1]
    return _ALIASES.get(name, name)
