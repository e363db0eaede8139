"""What the scorers see of a group, and of a pair of groups.

Nothing here changes when the scene is moved or turned about the vertical.
"""

import math
from typing import TypeAlias

import numpy as np

from spatial_context.common.kernels import add_to_row, kernel
from spatial_context.discovery.grouping import group_sums as g
from spatial_context.discovery.grouping.group_sums import AREA, DOWN, UP, Groups
from spatial_context.geometry import Floats, Ints, Vector3
from spatial_context.geometry.algorithms.extents import WAYS, gap_between
from spatial_context.geometry.algorithms.vectors import dot, minus, plus, squared, times
from spatial_context.geometry.parts import (
    CONTACT_CUES,
    DIRECTED_CUES,
    OCCLUDING,
    PART_CUES,
    RESUMED,
    TOUCHING,
)

# The diagonal of a symmetric matrix, and its xy, xz and yz.
Symmetric: TypeAlias = tuple[Vector3, Vector3]

# The factor of each contact cue when the contact is seen from its second end.
SWAPPED = np.array([-1.0 if cue in DIRECTED_CUES else 1.0 for cue in CONTACT_CUES], np.float32)
_CUES = len(CONTACT_CUES)
# Contact cues are sums along a boundary. This gives, for each, the cue that is its length.
_LENGTH_OF_CUE = np.repeat([TOUCHING, OCCLUDING, RESUMED], np.diff([0, OCCLUDING, RESUMED, _CUES]))
_SALIENCY, _FLOOR = (g.CUES + PART_CUES.index(cue) for cue in ("local_saliency", "floor"))

_SHAPE, _SURROUNDINGS, _RELATIONS = 36, 7, 32
# A group's shape and colour; its parts' cues; its outer and inner boundaries; what lies around it.
_PART_CUES_AT, _OUTER_AT = _SHAPE, _SHAPE + len(PART_CUES)
_INNER_AT, _SURROUNDINGS_AT = _OUTER_AT + _CUES, _OUTER_AT + 2 * _CUES
GROUP_FEATURES = _SURROUNDINGS_AT + _SURROUNDINGS
PAIR_FEATURES = _RELATIONS + _CUES
# Columns of a group: its size, its samples' spacing, and the share of it that is floor.
LOG_SAMPLES = 1
SPACING, FLOOR_SHARE = (_PART_CUES_AT + PART_CUES.index(cue) for cue in ("spacing", "floor"))
ALIGNMENT = 21  # Of a pair: the product of its normals.
_SHORTEST_BOUNDARY = 1e-3  # m. Means along a boundary that is not there are 0.


@kernel
def describe_groups(
    groups: Groups, ends: Ints, cues: Floats, first: int, has_floor: bool, features: Floats
) -> None:
    """Fill the empty rows of ``features``, which begin at ``first``, given all edges."""
    sums, last = groups.sums, len(features)
    # Along each group's outer boundary: the sums of the contact cues, and of what lies beyond.
    around = np.zeros((last - first, _CUES + _SURROUNDINGS))
    for edge in range(len(ends)):
        for side in range(2):
            group, other = ends[edge, side], ends[edge, 1 - side]
            if group < first:
                continue
            for cue in range(_CUES):
                around[group - first, cue] += cues[edge, cue] * (SWAPPED[cue] if side else 1)
            length = cues[edge, TOUCHING] + cues[edge, OCCLUDING]
            contrast = minus(_means(sums, other, g.COLOR), _means(sums, group, g.COLOR))
            neighbour = (
                length * sums[other, AREA] / (sums[other, AREA] + sums[group, AREA]),
                length * _mean(sums, other, _SALIENCY),
                length * _mean(sums, other, _FLOOR),
                length * _mean(sums, other, g.FACING),
                length * math.sqrt(squared(contrast)),
                length * dot(_means(sums, other, g.NORMAL), _means(sums, group, g.NORMAL)),
                length * math.sqrt(min(sums[other, AREA], 4.0)),
            )
            add_to_row(around, group - first, _CUES, neighbour)

    inner = np.zeros(_CUES)
    for group in range(first, last):
        row, outer, size = features[group], around[group - first], math.sqrt(sums[group, AREA])
        add_to_row(features, group, 0, _shape(groups, group, has_floor))
        for cue in range(_OUTER_AT - _PART_CUES_AT):
            row[_PART_CUES_AT + cue] = _mean(sums, group, g.CUES + cue)
        for cue in range(_CUES):  # An inner contact was summed from both its sides.
            inner[cue] = (sums[group, g.CONTACTS + cue] - outer[cue]) / 2 if SWAPPED[cue] > 0 else 0
        for cue in range(_CUES):
            kind = _LENGTH_OF_CUE[cue]
            row[_OUTER_AT + cue] = outer[cue] / (size if cue == kind else _at_least(outer[kind]))
            row[_INNER_AT + cue] = inner[cue] / (size if cue == kind else _at_least(inner[kind]))
        length = _at_least(outer[TOUCHING] + outer[OCCLUDING])
        for place in range(_SURROUNDINGS):
            row[_SURROUNDINGS_AT + place] = outer[_CUES + place] / length


@kernel
def describe_pairs(groups: Groups, described: Floats, ends: Ints, cues: Floats) -> Floats:
    """(E, PAIR_FEATURES) of pairs whose larger group comes first."""
    sums, features = groups.sums, np.zeros((len(ends), PAIR_FEATURES), np.float32)
    for edge in range(len(ends)):
        large, small = ends[edge, 0], ends[edge, 1]
        share = sums[small, AREA] / (sums[small, AREA] + sums[large, AREA])
        touching, occluding = 1.0 * cues[edge, TOUCHING], 1.0 * cues[edge, OCCLUDING]
        boundary = (
            touching + occluding,
            touching / _outer_boundary(described, sums, small, TOUCHING),
            touching / _outer_boundary(described, sums, large, TOUCHING),
            occluding / _outer_boundary(described, sums, small, OCCLUDING),
            occluding / _outer_boundary(described, sums, large, OCCLUDING),
        )
        layout = _layout(groups.reaches, large, small)
        surfaces = _surfaces(sums, large, small, share)
        add_to_row(features, edge, 0, (share, *layout, *surfaces, *boundary))
        size = math.sqrt(sums[small, AREA])
        for cue in range(_CUES):
            kind = _LENGTH_OF_CUE[cue]
            whole = size if cue == kind else _at_least(1.0 * cues[edge, kind])
            features[edge, _RELATIONS + cue] = cues[edge, cue] / whole
    return features


@kernel
def _shape(groups: Groups, group: int, has_floor: bool) -> tuple[float, ...]:
    sums, reaches = groups
    area, top, bottom = sums[group, AREA], reaches[group, UP], -reaches[group, DOWN]
    (length, breadth), height = _widths(reaches, group, group), top - bottom + 1e-3
    size = math.sqrt(area), math.log(sums[group, g.SAMPLES] + 1), math.log(sums[group, g.PARTS])
    extent = length, breadth, height, bottom, top

    x, y, z = _means(sums, group, g.POSITION)
    scatter = _scatter((x, y, z), _moments(sums, group, g.POSITION_MOMENTS))
    zz = max(scatter[0][2], 0.0)
    skew = (_mean(sums, group, g.HEIGHT_CUBED) - 3 * z * zz - z**3) / (zz + 1e-4) ** 1.5
    fill = area / (length * (height + breadth) + 1e-4)
    mass = (z, (z - bottom) / height, skew, *_principal_deviations(scatter), math.sqrt(zz), fill)

    u, v, w = _means(sums, group, g.NORMAL)
    (uu, vv, ww), (uv, uw, vw) = _moments(sums, group, g.NORMAL_MOMENTS)
    normals = w, math.hypot(u, v), ww, math.hypot(uu - vv, 2 * uv), math.hypot(uw, vw)
    # Normals point away from the middle of a convex thing, and toward that of a hollow one.
    outward = (_mean(sums, group, g.OUTWARD) - x * u - y * v) / (length + 1e-3)
    upward = (_mean(sums, group, g.UPWARD) - z * w) / height
    up, down, aside = _means(sums, group, g.FACING)
    level_below_top = (top * up - _mean(sums, group, g.LEVEL_HEIGHT)) / (up + 0.02) / height
    facing = outward, upward, up, down, aside, level_below_top

    light, red, blue = _means(sums, group, g.COLOR)
    light_variance = max(_mean(sums, group, g.COLOR_SQUARED) - light**2, 0.0)
    chroma_variance = max(_mean(sums, group, g.COLOR_SQUARED + 1) - red**2 - blue**2, 0.0)
    color = light, red, blue, light_variance, chroma_variance
    parts = _mean(sums, group, g.PART_AREA) / area, _mean(sums, group, g.TRUNCATED)
    scan = 1.0 * (light > 0), 1.0 * has_floor
    return size + extent + mass + normals + facing + color + parts + scan


@kernel
def _layout(reaches: Floats, large: int, small: int) -> tuple[float, ...]:
    """How the outlines and heights of two groups lie to each other."""
    length, breadth = _widths(reaches, large, small)
    own_length, own_breadth = _widths(reaches, large, large)
    united = length, breadth, length - own_length, breadth - own_breadth
    most, least, mean = -np.inf, np.inf, 0.0  # How far the small one sticks out of the large.
    for way in range(WAYS):
        beyond = reaches[small, way] - reaches[large, way]
        most, least, mean = max(most, beyond), min(least, beyond), mean + max(beyond, 0.0) / WAYS
    top, bottom = reaches[small, UP], -reaches[small, DOWN]
    large_top, large_bottom = reaches[large, UP], -reaches[large, DOWN]
    heights = bottom - large_top, large_bottom - top, top - large_top, large_bottom - bottom
    return (*united, most, least, mean, gap_between(reaches, large, small), *heights)


@kernel
def _surfaces(sums: Floats, large: int, small: int, share: float) -> tuple[float, ...]:
    """How well the small group, with its ``share`` of the area, continues the large one."""
    here, there = _means(sums, large, g.POSITION), _means(sums, small, g.POSITION)
    normal, other_normal = _means(sums, large, g.NORMAL), _means(sums, small, g.NORMAL)
    spread = _moments(sums, large, g.NORMAL_MOMENTS)
    other_spread = _moments(sums, small, g.NORMAL_MOMENTS)
    step = minus(there, here)
    offset = math.hypot(step[0], step[1]), step[2], dot(step, normal), dot(step, other_normal)
    out_of_plane = _rms_along(spread, step), _rms_along(other_spread, step)

    own, other = (
        _moments(sums, large, g.POSITION_MOMENTS),
        _moments(sums, small, g.POSITION_MOMENTS),
    )
    united = _blend(own[0], other[0], share), _blend(own[1], other[1], share)
    _, middle, thickness = _principal_deviations(_scatter(_blend(here, there, share), united))
    alignment = (
        dot(normal, other_normal),
        normal[0] * other_normal[0] + normal[1] * other_normal[1],
        dot(spread[0], other_spread[0]) + 2 * dot(spread[1], other_spread[1]),
    )
    light, red, blue = minus(_means(sums, small, g.COLOR), _means(sums, large, g.COLOR))
    contrast = light, abs(light), math.hypot(red, blue)
    return offset + out_of_plane + (middle, thickness) + alignment + contrast


@kernel
def _outer_boundary(described: Floats, sums: Floats, group: int, kind: int) -> float:
    """The metres of a group's outer boundary that are of one kind."""
    return _at_least(described[group, _OUTER_AT + kind] * math.sqrt(sums[group, AREA]))


@kernel
def _at_least(boundary: float) -> float:
    return max(boundary, _SHORTEST_BOUNDARY)


@kernel
def _widths(reaches: Floats, a: int, b: int) -> tuple[float, float]:
    """The greatest and the least width of two groups together, seen from above."""
    length, breadth = 0.0, np.inf
    for way in range(WAYS // 2):
        back = way + WAYS // 2
        width = max(reaches[a, way], reaches[b, way]) + max(reaches[a, back], reaches[b, back])
        length, breadth = max(length, width), min(breadth, width)
    return length, breadth


@kernel
def _mean(sums: Floats, group: int, column: int) -> float:
    return sums[group, column] / sums[group, AREA]


@kernel
def _means(sums: Floats, group: int, column: int) -> Vector3:
    total = sums[group, column], sums[group, column + 1], sums[group, column + 2]
    return times(total, 1 / sums[group, AREA])


@kernel
def _moments(sums: Floats, group: int, column: int) -> Symmetric:
    return _means(sums, group, column), _means(sums, group, column + 3)


@kernel
def _blend(a: Vector3, b: Vector3, share: float) -> Vector3:
    return plus(a, times(minus(b, a), share))


@kernel
def _scatter(mean: Vector3, moments: Symmetric) -> Symmetric:
    x, y, z = mean
    return minus(moments[0], (x * x, y * y, z * z)), minus(moments[1], (x * y, x * z, y * z))


@kernel
def _rms_along(matrix: Symmetric, vector: Vector3) -> float:
    """The root mean square of a vector along the directions whose moments are given."""
    x, y, z = vector
    square = dot(matrix[0], (x * x, y * y, z * z)) + 2 * dot(matrix[1], (x * y, x * z, y * z))
    return math.sqrt(max(square, 0.0))


@kernel
def _principal_deviations(scatter: Symmetric) -> Vector3:
    """Ratios of the matrix's invariants, which are its eigenvalues where those differ much."""
    (xx, yy, zz), (xy, xz, yz) = scatter
    trace = max(xx + yy + zz, 1e-8)
    minors = max(xx * yy + xx * zz + yy * zz - xy * xy - xz * xz - yz * yz, 1e-16)
    determinant = xx * yy * zz + 2 * xy * xz * yz - xx * yz * yz - yy * xz * xz - zz * xy * xy
    middle = minors / trace
    return (
        math.sqrt(trace),
        math.sqrt(middle),
        math.sqrt(min(max(determinant / minors, 0.0), middle)),
    )
