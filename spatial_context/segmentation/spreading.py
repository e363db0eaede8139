"""From parts back to every input point."""

from dataclasses import dataclass, field

import numpy as np

from spatial_context.geometry import Floats, Ints, Parts, Vector3
from spatial_context.geometry.algorithms.vectors import at, dot, minus, squared
from spatial_context.kernels import kernel
from spatial_context.segmentation.sampling.returns import Returns, is_return
from spatial_context.segmentation.sampling.samples import NONE, Samples

OFF_PLANE_WEIGHT = 4.0  # Leaving a sample's plane counts for more than moving along it.
SURE = 0.7  # Spacings, so weighted. A point so near its own sample needs no other.
FARTHEST = 8.0  # Spacings, so weighted. A point that is farther from every sample is a stray.
_CONTESTED = -(2**31)


@dataclass(frozen=True, eq=False)
class Segmentation:
    """The parts of a cloud, and the way back from them to its points.

    Attributes:
        part_of_sample: int32 index into the parts, or `NONE`.
        shape: The cloud's, without the last axis.
        sources: (M,) the input point that each of the parts' samples stands for.
    """

    parts: Parts
    returns: Returns
    samples: Samples | None
    part_of_sample: Ints
    shape: tuple[int, ...]
    sources: Ints = field(default_factory=lambda: np.empty(0, np.int32))

    def spread(self, value_of_part: Ints) -> Ints:
        """Each input point's part's value, as int32 in the cloud's shape; 0 where it has none."""
        values = np.zeros(len(self.returns.points), np.int32)
        samples = self.samples
        if samples is not None and len(self.parts):
            value_of_sample = np.append(value_of_part, 0).astype(np.int32).take(self.part_of_sample)
            value_of_cell = np.zeros(len(samples.sample_of_cell), np.int32)
            _value_cells(samples.sample_of_cell, samples.neighbours, value_of_sample, value_of_cell)
            _spread(
                self.returns.points, self.returns.reach, samples.cell_of_point, value_of_cell,
                samples.sample_of_cell, samples.points, samples.normals, samples.spacing,
                samples.neighbours, value_of_sample, values,
            )  # fmt: skip
        return values.reshape(self.shape)


@kernel
def _value_cells(sample_of_cell: Ints, neighbours: Ints, value_of: Ints, of_cell: Ints) -> None:
    """Each cell's sample's value, or `_CONTESTED` at a boundary."""
    for cell, sample in enumerate(sample_of_cell):
        if sample != NONE:
            value, contested = value_of[sample], False
            for slot in range(neighbours.shape[1]):
                other = neighbours[sample, slot]
                contested |= value != value_of[other] * (other != NONE)
            of_cell[cell] = _CONTESTED if contested else value


@kernel
def _spread(
    points: Floats,
    reach: float,
    cell_of_point: Ints,
    value_of_cell: Ints,
    sample_of_cell: Ints,
    sample_points: Floats,
    normals: Floats,
    spacing: Floats,
    neighbours: Ints,
    value_of: Ints,
    values: Ints,
) -> None:
    """A point takes its cell's value; near a boundary, that of the sample that fits it best."""
    for index in range(np.uintp(len(points))):
        value = value_of_cell[cell_of_point[index]]  # The last cell is that of `NONE`.
        if value == 0 or not is_return(at(points, index), reach):
            continue
        if value == _CONTESTED:
            point, home = at(points, index), sample_of_cell[cell_of_point[index]]
            misfit, best = _misfit(point, sample_points, normals, home), spacing[home] ** 2
            sure, value = misfit < SURE**2 * best, value_of[home] * (misfit < FARTHEST**2 * best)
            best = min(misfit, FARTHEST**2 * best)
            for slot in range(0 if sure else neighbours.shape[1]):
                other = home if neighbours[home, slot] == NONE else neighbours[home, slot]
                misfit = _misfit(point, sample_points, normals, other)
                value, best = value_of[other] if misfit < best else value, min(misfit, best)
        values[index] = value


@kernel
def _misfit(point: Vector3, sample_points: Floats, normals: Floats, sample: int) -> float:
    step = minus(point, at(sample_points, sample))
    return squared(step) + OFF_PLANE_WEIGHT * dot(step, at(normals, sample)) ** 2
