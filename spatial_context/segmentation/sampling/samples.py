"""Samples: a cloud thinned to a graph of small surface elements.

Clouds of every kind become samples, and nothing after this knows which kind it was. Like the
other tables of this stage, they are a named tuple so that a kernel can take them whole.
"""

from typing import Any, NamedTuple

import numpy as np

from spatial_context.common.kernels import kernel
from spatial_context.geometry import Bytes, Floats, Ints, Vector3
from spatial_context.geometry.algorithms.vectors import squared

NONE = -1
SIDE, TOP_OR_BOTTOM = 1, 2
TOUCHING = 3.5  # Spacings. Neighbours farther apart than this lie across a jump in depth.

# For an index in a hot loop: Numba then makes no test for counting from the end.
unsigned: Any = np.uintp


class Samples(NamedTuple):
    """N means of a few points each, in the coordinates of the `Returns`.

    Attributes:
        points: (N, 3) float32.
        normals: (N, 3) float32 unit vectors. They face the viewpoint, if there is one.
        spacing: (N,) float32 distance to the next sample on a surface that is seen head-on.
        neighbours: (N, K) int32, padded with `NONE`. They may lie across a jump in depth.
        border: (N,) uint8 edge of the view that the sample is at: `SIDE`, `TOP_OR_BOTTOM` or 0.
        source: (N,) int32 index of one input point of each sample.
        cell_of_point: int32 cell of each input point, or `NONE`.
        sample_of_cell: int32 sample of each cell, or `NONE`. It ends with an entry for cell `NONE`.
        origin: Where the coordinates have their zero, in the input's frame.
        has_viewpoint: The cloud was seen from one place, which is then ``viewpoint``.
        likely_up: Up, if the sensor was held level or the frame follows convention.
        colors: (N, 3) uint8 RGB, or (0, 3) if the cloud has no colour.
    """

    points: Floats
    normals: Floats
    spacing: Floats
    neighbours: Ints
    border: Bytes
    source: Ints
    cell_of_point: Ints
    sample_of_cell: Ints
    origin: Floats
    has_viewpoint: bool
    viewpoint: Floats
    likely_up: Floats
    colors: Bytes = np.empty((0, 3), np.uint8)

    @property
    def on_grid(self) -> bool:
        """Whether the neighbours are those to the left, right, above and below, in that order."""
        return self.neighbours.shape[1] == 4


@kernel
def touch(step: Vector3, spacing: float) -> bool:
    """Whether neighbours that are ``step`` apart lie on one unbroken surface."""
    return squared(step) < (TOUCHING * spacing) ** 2
