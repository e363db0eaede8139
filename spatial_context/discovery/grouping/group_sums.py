"""Groups of parts, each as running sums, so that a merge costs the same however large they are."""

from typing import NamedTuple

import numpy as np

from spatial_context.common.kernels import add_to_row, kernel
from spatial_context.geometry import Bools, Bytes, Floats, Ints, Parts, Vector3
from spatial_context.geometry.algorithms.extents import COMPASS, WAYS
from spatial_context.geometry.algorithms.opponent_colors import opponent_color
from spatial_context.geometry.algorithms.vectors import at, minus
from spatial_context.geometry.parts import CONTACT_CUES, PART_CUES

# The columns of `Groups.sums`. From `POSITION` up to `CONTACTS`, they are weighted by area.
AREA, SAMPLES, PARTS = 0, 1, 2
POSITION, POSITION_MOMENTS = 3, 6  # x, y and z; then xx, yy, zz, xy, xz and yz.
NORMAL, NORMAL_MOMENTS = 12, 15  # Likewise, of the normal's u, v and w.
OUTWARD, UPWARD, HEIGHT_CUBED = 21, 22, 23  # xu + yv, zw and zzz.
FACING, LEVEL_HEIGHT = 24, 27  # Whether it faces up, down or aside; z where it faces up.
COLOR, COLOR_SQUARED = 28, 31  # Lightness, red and blue; the squares of lightness and chroma.
PART_AREA, TRUNCATED, CUES = 33, 34, 35  # Of the part that the area lies in.
CONTACTS = CUES + len(PART_CUES)  # The cues of all its parts' contacts, those within it too.
SUMS = CONTACTS + len(CONTACT_CUES)
# The columns of `Groups.reaches` that follow the ways of the compass.
UP, DOWN = WAYS, WAYS + 1

_SPACING = PART_CUES.index("spacing")
LEVEL, PLUMB = 0.8, 0.3  # A surface is level if |w| is above the one, and plumb below the other.


class Groups(NamedTuple):
    """The P parts, and room for the groups that merging can make of them.

    Lengths count from a place on the floor, or level with the lowest part where none is seen.

    Attributes:
        sums: (2 P, SUMS).
        reaches: (2 P, 18) how far each goes in each direction of the compass, up and down.
    """

    sums: Floats
    reaches: Floats

    @classmethod
    def of(cls, parts: Parts) -> "Groups":
        floor, count = parts.floor, len(parts)
        x, y, _ = parts.points[0].tolist()
        origin = x, y, float(floor.height if floor else parts.spans[:, 0].min())
        sums, reaches = np.zeros((2 * count, SUMS)), np.full((2 * count, WAYS + 2), -np.inf)
        _add_parts(parts.areas, parts.cues, parts.truncated, sums)
        _add_samples(parts.points, parts.normals, parts.colors, parts.starts, origin, sums)
        _add_contacts(parts.contacts, parts.contact_cues, sums)
        _set_reaches(parts.outlines, parts.spans, parts.cue("veil") > 0, origin, sums, reaches)
        return cls(sums, reaches)


@kernel
def absorb(groups: Groups, whole: int, member: int) -> None:
    for column in range(SUMS):
        groups.sums[whole, column] += groups.sums[member, column]
    for way in range(WAYS + 2):
        groups.reaches[whole, way] = max(groups.reaches[whole, way], groups.reaches[member, way])


@kernel
def _add_parts(areas: Floats, cues: Floats, truncated: Bools, sums: Floats) -> None:
    for part in range(len(areas)):
        area = areas[part] + 1e-9
        add_to_row(sums, part, AREA, (area, area / max(cues[part, _SPACING], 1e-4) ** 2, 1.0))
        sums[part, PART_AREA], sums[part, TRUNCATED] = area**2, area * truncated[part]
        for cue in range(cues.shape[1]):
            sums[part, CUES + cue] = area * cues[part, cue]


@kernel
def _add_samples(
    points: Floats, normals: Floats, colors: Bytes, starts: Ints, origin: Vector3, sums: Floats
) -> None:
    for part in range(len(starts) - 1):
        weight = sums[part, AREA] / (starts[part + 1] - starts[part])
        for sample in range(starts[part], starts[part + 1]):
            x, y, z = minus(at(points, sample), origin)
            u, v, w = at(normals, sample)
            light, red, blue = opponent_color(colors, sample)
            up, down, aside = 1.0 * (w > LEVEL), 1.0 * (w < -LEVEL), 1.0 * (abs(w) < PLUMB)
            add_to_row(sums, part, POSITION, (x, y, z, x * x, y * y, z * z, x * y, x * z, y * z))
            add_to_row(sums, part, NORMAL, (u, v, w, u * u, v * v, w * w, u * v, u * w, v * w))
            add_to_row(sums, part, OUTWARD, (x * u + y * v, z * w, z * z * z))
            add_to_row(sums, part, FACING, (up, down, aside, up * z))
            add_to_row(sums, part, COLOR, (light, red, blue))
            add_to_row(sums, part, COLOR_SQUARED, (light * light, red * red + blue * blue))
        for column in range(POSITION, PART_AREA):
            sums[part, column] *= weight


@kernel
def _add_contacts(contacts: Ints, cues: Floats, sums: Floats) -> None:
    for contact in range(len(contacts)):
        for cue in range(cues.shape[1]):
            sums[contacts[contact, 0], CONTACTS + cue] += cues[contact, cue]
            sums[contacts[contact, 1], CONTACTS + cue] += cues[contact, cue]


@kernel
def _set_reaches(
    outlines: Floats, spans: Floats, veils: Bools, origin: Vector3, sums: Floats, reaches: Floats
) -> None:
    """A veil counts as its middle alone, or it would stretch its group to what lies behind."""
    for part in range(len(spans)):
        x, y = sums[part, POSITION] / sums[part, AREA], sums[part, POSITION + 1] / sums[part, AREA]
        for way in range(WAYS):
            if not veils[part]:
                x, y = outlines[part, way, 0] - origin[0], outlines[part, way, 1] - origin[1]
            reaches[part, way] = x * COMPASS[way, 0] + y * COMPASS[way, 1]
        reaches[part, UP] = spans[part, 1] - origin[2]
        reaches[part, DOWN] = origin[2] - spans[part, 0]
