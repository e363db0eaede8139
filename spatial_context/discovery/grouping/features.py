"""What the scorers see of a group, and of a pair of groups.

Nothing here changes when the scene is moved or turned about the vertical.
"""

import math
from typing import TypeAlias

import numpy as np

from spatial_context.discovery.grouping import groups as g
from spatial_context.discovery.grouping.groups import AREA, DOWN, UP, Groups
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
from spatial_context.kernels import add_to_row, kernel

# The diagonal of a symmetric matrix, and its xy, xz and yz.
Symmetric: TypeAlias = tuple[Vector3, Vector3]

# The factor of each contact cue when the contact is seen from its second end.
SWAPPED = np.array([-1.0 if cue in DIRECTED_CUES else 1.0 for cue in CONTACT_CUES], np.float32)
_CUES = len(CONTACT_CUES)
_RUN_OF_CUE = np.repeat([TOUCHING, OCCLUDING, RESUMED], np.diff([0, OCCLUDING, RESUMED, _CUES]))
_STANDING_OUT, _FLOOR = (g.CUES + PART_CUES.index(cue) for cue in ("local_saliency", "floor"))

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
    groups: Groups, ends: Ints, cues: Floats, first: int, last: int, floored: bool, features: Floats
) -> None:
    """Fill the empty rows of the groups from ``first`` up to ``last``, given the contacts."""
    sums = groups.sums
    around = np.zeros((last - first, _CUES + _SURROUNDINGS))
    for edge in range(len(ends)):
        for side in range(2):
            group, other = ends[edge, side], ends[edge, 1 - side]
            if group < first:
                continue
            for cue in range(_CUES):
                around[group - first, cue] += cues[edge, cue] * (SWAPPED[cue] if side else 1)
            length = cues[edge, TOUCHING] + cues[edge, OCCLUDING]
            contrast = minus(_means(sums, other, g.TINT), _means(sums, group, g.TINT))
            neighbour = (
                length * sums[other, AREA] / (sums[other, AREA] + sums[group, AREA]),
                length * _mean(sums, other, _STANDING_OUT),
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
        add_to_row(features, group, 0, _shape(groups, group, floored))
        for cue in range(g.RIMS - g.CUES):
            row[_PART_CUES_AT + cue] = _mean(sums, group, g.CUES + cue)
        for cue in range(_CUES):
            inner[cue] = (sums[group, g.RIMS + cue] - outer[cue]) / 2 if SWAPPED[cue] > 0 else 0
        for cue in range(_CUES):
            run = _RUN_OF_CUE[cue]
            row[_OUTER_AT + cue] = outer[cue] / (size if cue == run else _at_least(outer[run]))
            row[_INNER_AT + cue] = inner[cue] / (size if cue == run else _at_least(inner[run]))
        length = _at_least(outer[TOUCHING] + outer[OCCLUDING])
        for place in range(_SURROUNDINGS):
            row[_SURROUNDINGS_AT + place] = outer[_CUES + place] / length


@kernel
def describe_pairs(groups: Groups, described: Floats, ends: Ints, cues: Floats) -> Floats:
    """(E, PAIR_FEATURES) of pairs whose larger group comes first."""
    features = np.zeros((len(ends), PAIR_FEATURES), np.float32)
    for edge in range(len(ends)):
        large, small = ends[edge, 0], ends[edge, 1]
        add_to_row(features, edge, 0, _relations(groups, described, large, small, cues[edge]))
        size = math.sqrt(groups.sums[small, AREA])
        for cue in range(_CUES):
            run = _RUN_OF_CUE[cue]
            whole = size if cue == run else _at_least(1.0 * cues[edge, run])
            features[edge, _RELATIONS + cue] = cues[edge, cue] / whole
    return features


@kernel
def _shape(groups: Groups, group: int, floored: bool) -> tuple[float, ...]:
    sums, reaches = groups
    area, top, bottom = sums[group, AREA], reaches[group, UP], -reaches[group, DOWN]
    length, breadth = _widths(reaches, group, group)
    height = top - bottom + 1e-3
    place, normal = _means(sums, group, g.PLACE), _means(sums, group, g.NORMAL)
    scatter = _scatter(place, _moments(sums, group, g.PLACE_MOMENTS))
    largest, middle, least = _principal_deviations(scatter)
    (uu, vv, ww), (uv, uw, vw) = _moments(sums, group, g.NORMAL_MOMENTS)
    z, rise = place[2], max(scatter[0][2], 0.0)
    skew = (_mean(sums, group, g.HEIGHT_CUBED) - 3 * z * rise - z**3) / (rise + 1e-4) ** 1.5
    up, down, aside = _means(sums, group, g.FACING)
    light, red, blue = _means(sums, group, g.TINT)
    outward = _mean(sums, group, g.OUTWARD) - place[0] * normal[0] - place[1] * normal[1]
    return (
        math.sqrt(area), math.log(sums[group, g.SAMPLES] + 1), math.log(sums[group, g.PARTS]),
        length, breadth, height, bottom, top, z, (z - bottom) / height, skew,
        largest, middle, least, math.sqrt(rise), area / (length * (height + breadth) + 1e-4),
        normal[2], math.hypot(normal[0], normal[1]), ww, math.hypot(uu - vv, 2 * uv),
        math.hypot(uw, vw), outward / (length + 1e-3),
        (_mean(sums, group, g.UPWARD) - z * normal[2]) / height,
        up, down, aside, (top * up - _mean(sums, group, g.LEVEL_HEIGHT)) / (up + 0.02) / height,
        light, red, blue,
        max(_mean(sums, group, g.TINT_SQUARED) - light**2, 0.0),
        max(_mean(sums, group, g.TINT_SQUARED + 1) - red**2 - blue**2, 0.0),
        _mean(sums, group, g.PART_AREA) / area, _mean(sums, group, g.TRUNCATED),
        1.0 * (light > 0), 1.0 * floored,
    )  # fmt: skip


@kernel
def _relations(
    groups: Groups, described: Floats, large: int, small: int, cues: Floats
) -> tuple[float, ...]:
    sums, reaches = groups
    share = sums[small, AREA] / (sums[small, AREA] + sums[large, AREA])
    length, breadth = _widths(reaches, large, small)
    own_length, own_breadth = _widths(reaches, large, large)
    most, least, mean = -np.inf, np.inf, 0.0  # How far the small one sticks out of the large.
    for way in range(WAYS):
        beyond = reaches[small, way] - reaches[large, way]
        most, least, mean = max(most, beyond), min(least, beyond), mean + max(beyond, 0.0) / WAYS
    above, below = (
        -reaches[small, DOWN] - reaches[large, UP],
        -reaches[large, DOWN] - reaches[small, UP],
    )

    here, there = _means(sums, large, g.PLACE), _means(sums, small, g.PLACE)
    step = minus(there, here)
    moments, others = _moments(sums, large, g.PLACE_MOMENTS), _moments(sums, small, g.PLACE_MOMENTS)
    united = _blend(moments[0], others[0], share), _blend(moments[1], others[1], share)
    _, middle, thickness = _principal_deviations(_scatter(_blend(here, there, share), united))
    normal, other_normal = _means(sums, large, g.NORMAL), _means(sums, small, g.NORMAL)
    spread, other_spread = (
        _moments(sums, large, g.NORMAL_MOMENTS),
        _moments(sums, small, g.NORMAL_MOMENTS),
    )
    light, red, blue = minus(_means(sums, small, g.TINT), _means(sums, large, g.TINT))
    boundary = 1.0 * cues[TOUCHING] + cues[OCCLUDING]
    return (
        share, length, breadth, length - own_length, breadth - own_breadth, most, least, mean,
        gap_between(reaches, large, small), above, below,
        reaches[small, UP] - reaches[large, UP], reaches[small, DOWN] - reaches[large, DOWN],
        math.hypot(step[0], step[1]), step[2], dot(step, normal), dot(step, other_normal),
        _form(spread, step), _form(other_spread, step), middle, thickness,
        dot(normal, other_normal), normal[0] * other_normal[0] + normal[1] * other_normal[1],
        dot(spread[0], other_spread[0]) + 2 * dot(spread[1], other_spread[1]),
        light, abs(light), math.hypot(red, blue), boundary,
        _share_of_boundary(described, sums, small, TOUCHING, 1.0 * cues[TOUCHING]),
        _share_of_boundary(described, sums, large, TOUCHING, 1.0 * cues[TOUCHING]),
        _share_of_boundary(described, sums, small, OCCLUDING, 1.0 * cues[OCCLUDING]),
        _share_of_boundary(described, sums, large, OCCLUDING, 1.0 * cues[OCCLUDING]),
    )  # fmt: skip


@kernel
def _share_of_boundary(described: Floats, sums: Floats, group: int, run: int, part: float) -> float:
    return part / _at_least(described[group, _OUTER_AT + run] * math.sqrt(sums[group, AREA]))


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
def _form(matrix: Symmetric, vector: Vector3) -> float:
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
