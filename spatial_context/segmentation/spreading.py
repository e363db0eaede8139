"""From parts back to every input point."""

from dataclasses import dataclass

import numpy as np

from spatial_context.common.kernels import kernel
from spatial_context.geometry import Floats, Ints, Parts, Vector3
from spatial_context.geometry.algorithms.vectors import at, dot, minus, squared
from spatial_context.segmentation.patches.region_growing import Patches
from spatial_context.segmentation.sampling.returns import Returns, is_return
from spatial_context.segmentation.sampling.samples import NONE, Samples, unsigned

OFF_PLANE_WEIGHT = 4.0  # Leaving a sample's plane counts for more than moving along it.
SURE = 0.7  # Spacings, so weighted. A point so near its cell's sample is compared with no other.
FARTHEST = 8.0  # Spacings, so weighted. A point that is farther from every sample is a stray.
_CONTESTED = -(2**31)


@dataclass(frozen=True, eq=False)
class Segmentation:
    """The parts of a cloud, and the way back from them to its points.

    Attributes:
        sources: (M,) the input point that each of the parts' samples stands for.
        shape: The cloud's, without the last axis.
        samples, patches: What the parts were made from; None if there are no parts.
    """

    parts: Parts
    sources: Ints
    shape: tuple[int, ...]
    returns: Returns
    samples: Samples | None = None
    patches: Patches | None = None

    def spread(self, value_of_part: Ints) -> Ints:
        """Each input point's part's value, as int32 in the cloud's shape; 0 where it has none."""
        values = np.zeros(len(self.returns.points), np.int32)
        if self.samples and self.patches:
            of_sample = np.append(value_of_part, 0).astype(np.int32).take(self.patches.of_sample)
            _spread(self.returns, self.samples, of_sample, values)
        return values.reshape(self.shape)


def renumbered(point_ids: Ints, new_ids: Ints) -> Ints:
    """``new_ids[point_ids]``, for int32 arrays. NumPy's ``take`` needs twice as long."""
    return _look_up(new_ids, point_ids.reshape(-1)).reshape(point_ids.shape)


@kernel
def _look_up(table: Ints, keys: Ints) -> Ints:
    values = np.empty(len(keys), np.int32)
    for index in range(len(keys)):
        values[index] = table[np.uint32(keys[index])]
    return values


@kernel
def _spread(returns: Returns, samples: Samples, value_of: Ints, values: Ints) -> None:
    """A point takes its cell's value; near a boundary, that of the sample that fits it best."""
    value_of_cell = _cell_values(samples.sample_of_cell, samples.neighbours, value_of)
    points, normals, neighbours = samples.points, samples.normals, samples.neighbours
    for index in range(unsigned(len(values))):
        cell = samples.cell_of_point[index]
        value = value_of_cell[cell]
        if value == 0 or not is_return(at(returns.points, index), returns.reach):
            continue
        if value == _CONTESTED:
            point, own = at(returns.points, index), unsigned(samples.sample_of_cell[cell])
            least, scale = _misfit(point, points, normals, own), samples.spacing[own] ** 2
            value = value_of[own]
            if least >= FARTHEST**2 * scale:
                least, value = FARTHEST**2 * scale, 0
            if least >= SURE**2 * scale:
                for slot in range(neighbours.shape[1]):
                    if neighbours[own, slot] == NONE:
                        continue
                    other = unsigned(neighbours[own, slot])
                    misfit = _misfit(point, points, normals, other)
                    value = value_of[other] if misfit < least else value
                    least = min(misfit, least)
        values[index] = value


@kernel
def _cell_values(sample_of_cell: Ints, neighbours: Ints, value_of: Ints) -> Ints:
    """Each cell's sample's value, or `_CONTESTED` if a neighbour has another."""
    values = np.zeros(len(sample_of_cell), np.int32)
    for cell, sample in enumerate(sample_of_cell):
        if sample != NONE:
            value, contested = value_of[sample], False
            for slot in range(neighbours.shape[1]):
                other = neighbours[sample, slot]
                contested |= value != value_of[other] * (other != NONE)
            values[cell] = _CONTESTED if contested else value
    return values


@kernel
def _misfit(point: Vector3, sample_points: Floats, normals: Floats, sample: int) -> float:
    """The square of the weighted distance from a point to a sample."""
    step = minus(point, at(sample_points, sample))
    return squared(step) + OFF_PLANE_WEIGHT * dot(step, at(normals, sample)) ** 2
