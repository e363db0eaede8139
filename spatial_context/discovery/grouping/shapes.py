"""What the rules of the `desk` preset know of each clump, as one record for kernels to read."""

from typing import Any, TypeAlias

import numpy as np

from spatial_context.discovery.grouping.clumps import Clumps
from spatial_context.geometry.arrays import Floats
from spatial_context.geometry.parts import Parts

Shape: TypeAlias = Any

_MEANS = [
    "x", "y", "z",  # Its middle.
    "facing_x", "facing_y",  # Its normal.
    "outward",  # How much its normals diverge, seen from above. Negative if it is hollow.
    "red", "green", "blue",  # All 0 without colour.
    "part_area", "part_samples",  # Of its typical part.
    "ground",  # The height of the support beneath it.
]  # fmt: skip
_EXTENTS = ["area", "samples", "bottom", "top", "height", "length", "breadth"]
SHAPE = np.dtype([(name, np.float64) for name in _MEANS + _EXTENTS])


def describe_parts(parts: Parts) -> Floats:
    """(P, 12) the values whose means over a clump are the first fields of `SHAPE`."""
    table = np.zeros((len(parts), len(_MEANS)))
    table[:, :3] = parts.means(parts.points)
    table[:, 3:5] = parts.means(parts.normals)[:, :2]
    table[:, 5] = table[:, 0] * table[:, 3] + table[:, 1] * table[:, 4]
    if len(parts.colors):
        table[:, 6:9] = parts.means(parts.colors)
    table[:, 9], table[:, 10], table[:, 11] = parts.areas, parts.sizes, table[:, 2].min()
    for support in parts.supports:
        table[parts.support == support.id, 11] = support.height
    return table


def shapes_of(clumps: Clumps, described_parts: Floats) -> Any:
    """(K,) records of `SHAPE`."""
    means, extents = clumps.means(described_parts), clumps.extents
    means[:, 5] -= means[:, 0] * means[:, 3] + means[:, 1] * means[:, 4]
    sizes = [clumps.areas, clumps.sizes, extents.bottoms, extents.tops, clumps.heights]
    table = np.vstack([means.T, [*sizes, clumps.lengths, clumps.breadths]])
    return np.ascontiguousarray(table.T).view(SHAPE).ravel()
