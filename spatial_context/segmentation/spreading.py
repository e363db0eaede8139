"""From parts back to every input point."""

from dataclasses import dataclass, field

import numpy as np

from spatial_context.geometry.arrays import Bools, Floats, Ints, Vector3
from spatial_context.geometry.parts import Parts
from spatial_context.geometry.vectors import at, dot, minus, squared
from spatial_context.kernels import kernel
from spatial_context.segmentation.sampling.returns import Returns, is_return
from spatial_context.segmentation.sampling.samples import NONE, Samples

OFF_PLANE_WEIGHT = 4.0  # Leaving a sample's plane counts for more than moving along it.
SURE = 0.7  # Spacings, so weighted. A point so near its own sample needs no other.
FARTHEST = 8.0  # Spacings, so weighted. A point that is farther from every sample is a stray.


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
            valued = np.flatnonzero(value_of_sample)
            contested = np.zeros(len(samples), np.bool_)
            _mark_contested(samples.neighbours, value_of_sample, valued, contested)
            wanted = np.append(contested | (value_of_sample != 0), False)
            _spread(
                self.returns.points, self.returns.reach, samples.cell_of_point,
                samples.sample_of_cell, wanted.take(samples.sample_of_cell), samples.points,
                samples.normals, samples.spacing, samples.neighbours, value_of_sample, contested,
                values,
            )  # fmt: skip
        return values.reshape(self.shape)


@kernel
def _mark_contested(neighbours: Ints, value_of: Ints, valued: Ints, contested: Bools) -> None:
    for sample in valued:
        for slot in range(neighbours.shape[1]):
            other = neighbours[sample, slot]
            if other == NONE:
                contested[sample] = True
            elif value_of[other] != value_of[sample]:
                contested[sample] = contested[other] = True


@kernel
def _spread(
    points: Floats,
    reach: float,
    cell_of_point: Ints,
    sample_of_cell: Ints,
    wanted_cell: Bools,
    sample_points: Floats,
    normals: Floats,
    spacing: Floats,
    neighbours: Ints,
    value_of: Ints,
    contested: Bools,
    values: Ints,
) -> None:
    """A point takes its cell's value; near a boundary, that of the sample that fits it best."""
    for index in range(np.uintp(len(points))):
        cell = cell_of_point[index]
        if cell == NONE or not wanted_cell[np.uintp(cell)]:
            continue
        point, home = at(points, index), sample_of_cell[cell]
        if not is_return(point, reach):
            continue
        if not contested[home]:
            values[index] = value_of[home]
            continue
        best = min(_misfit(point, sample_points, normals, home), (FARTHEST * spacing[home]) ** 2)
        values[index] = value_of[home] if best < (FARTHEST * spacing[home]) ** 2 else 0
        if best < (SURE * spacing[home]) ** 2:
            continue
        for slot in range(neighbours.shape[1]):
            sample = neighbours[home, slot]
            if sample != NONE:
                misfit = _misfit(point, sample_points, normals, sample)
                if misfit < best:
                    best, values[index] = misfit, value_of[sample]


@kernel
def _misfit(point: Vector3, sample_points: Floats, normals: Floats, sample: int) -> float:
    step = minus(point, at(sample_points, sample))
    return squared(step) + OFF_PLANE_WEIGHT * dot(step, at(normals, sample)) ** 2
