"""Samples of any cloud, with no grid to go by: voxels that grow where the points are sparse."""

import math

import numpy as np

from spatial_context.common.kernels import kernel
from spatial_context.geometry import Floats, Ints
from spatial_context.geometry.algorithms.vectors import at, minus, plus, put, squared, times, unit
from spatial_context.segmentation.sampling.conventions import camera_up
from spatial_context.segmentation.sampling.plane_fit import NO_MOMENTS, fitted_normal, with_point
from spatial_context.segmentation.sampling.returns import Returns, is_return
from spatial_context.segmentation.sampling.samples import NONE, Samples
from spatial_context.segmentation.sampling.spatial_hash import (
    X,
    Y,
    Z,
    cell_mask,
    key_of,
    number_cells,
)

SIDES = (0.007, 0.01, 0.014, 0.02)  # m. From a desk to a room; a larger scan has more voxels.
VOXELS_PER_SPREAD = 100
FINE_STEPS = 2  # Doublings from a key's step to the finest voxel. Repeated points share a step.
COARSEST = 4  # Doublings of the finest voxel.
SPARSE = 6  # Distinct points. A voxel with fewer is not split into the eight within it.
NEIGHBOURS = 10
REACH = 1.6  # Sides of its voxel, within which a sample's neighbours lie.
MEAN_STEP = 1.15  # Spacings to a sample's neighbours, straight and diagonal.
_COLUMNS = np.array([x * X + y * Y for x in (-1, 0, 1) for y in (-1, 0, 1)])


def sample_voxels(returns: Returns) -> Samples:
    side = max(it for it in SIDES if it <= max(returns.spread / VOXELS_PER_SPREAD, SIDES[0]))
    keys = _point_keys(returns, 2**FINE_STEPS / side)
    voxel_of_point, voxel_keys = number_cells(keys, FINE_STEPS)
    sums, source = _sum_voxels(returns.points, keys, voxel_of_point, len(voxel_keys))

    sample_of_voxel, leaders, levels = _merge_sparse(voxel_keys, distinct=sums[:, 4])
    totals = np.column_stack([np.bincount(sample_of_voxel, column) for column in sums.T[:4]])
    points = (totals[:, :3] / totals[:, 3:]).astype(np.float32)

    up = camera_up(returns.probe)
    samples = Samples(
        points=points,
        normals=np.empty_like(points),
        spacing=np.empty(len(points), np.float32),
        neighbours=np.full((len(points), NEIGHBOURS), NONE, np.int32),
        border=np.zeros(len(points), np.uint8),
        source=source[leaders],
        cell_of_point=voxel_of_point,
        sample_of_cell=np.append(sample_of_voxel, NONE).astype(np.int32),
        origin=returns.origin,
        has_viewpoint=up is not None,
        viewpoint=np.zeros(3),
        likely_up=np.eye(3)[2] if up is None else up,
    )
    # A sample's neighbours, normal and spacing come from the voxels of its own size around it.
    for level in np.flatnonzero(np.bincount(levels)).tolist():
        keys = voxel_keys[leaders] & cell_mask(FINE_STEPS + level)
        order = keys.argsort(kind="stable")
        ascending = np.append(keys[order], np.iinfo(np.int64).max)
        _link(samples, order, ascending, np.flatnonzero(levels[order] == level), side, level)
    return samples


def _merge_sparse(keys: Ints, distinct: Floats) -> tuple[Ints, Ints, Ints]:
    """Merge the finest voxels into ever larger ones, for as long as those are sparse.

    Returns:
        Each finest voxel's sample; one finest voxel of each sample; and each sample's doublings.
    """
    leader, levels = np.arange(len(keys)), np.zeros(len(keys), np.int64)
    for level in range(1, COARSEST + 1):
        larger, _ = number_cells(keys, FINE_STEPS + level)
        sparse = np.flatnonzero(np.bincount(larger, distinct)[larger] < SPARSE)
        if not len(sparse):
            break
        one_within = np.empty_like(leader)
        one_within[larger[sparse]] = sparse
        leader[sparse], levels[sparse] = one_within[larger[sparse]], level
    leaders = np.flatnonzero(leader == np.arange(len(keys)))
    leaders = leaders[keys[leaders].argsort()]  # So that the order of the input does not matter.
    rank = np.empty_like(leader)
    rank[leaders] = np.arange(len(leaders))
    return rank[leader], leaders, levels[leaders]


@kernel
def _point_keys(returns: Returns, steps_per_metre: float) -> Ints:
    keys = np.empty(len(returns.points), np.int64)
    for index in range(len(keys)):
        point = at(returns.points, index)
        keys[index] = key_of(point, steps_per_metre) if is_return(point, returns.reach) else NONE
    return keys


@kernel
def _sum_voxels(points: Floats, keys: Ints, voxel_of: Ints, count: int) -> tuple[Floats, Ints]:
    """Each voxel's sums of x, y, z, points and distinct points; and one of its points.

    Points are distinct if they lie in different ones of the voxel's 4 x 4 x 4 steps.
    """
    sums, source = np.zeros((count, 5)), np.empty(count, np.int32)
    occupied = np.zeros(count, np.int64)  # A bit for each step.
    for index in range(len(points)):
        voxel, key = voxel_of[index], keys[index]
        if voxel == NONE:
            continue
        put(sums, voxel, plus(at(sums, voxel), at(points, index)))
        step = 1 << ((key // X & 3) * 16 + (key // Y & 3) * 4 + (key // Z & 3))
        sums[voxel, 3] += 1
        sums[voxel, 4] += (occupied[voxel] & step) == 0
        occupied[voxel] |= step
        source[voxel] = index
    return sums, source


@kernel
def _link(samples: Samples, order: Ints, keys: Ints, places: Ints, side: float, level: int) -> None:
    """Link the samples of one level to those within reach, and fit each a plane.

    ``order`` sorts all samples by ``keys``, and ``places`` are this level's in that order. So
    sorted, the voxels around a sample are nine runs, and each run only ever moves forward.
    """
    points, side = samples.points, side * 2**level
    columns, step_up = _COLUMNS << (FINE_STEPS + level), Z << (FINE_STEPS + level)
    cursors = np.zeros(len(columns), np.int64)
    for place in places:
        sample = order[place]
        point, moments, around = at(points, sample), NO_MOMENTS, 0
        linked, distances = 0, 0.0
        for column in range(len(columns)):
            middle, cursor = keys[place] + columns[column], cursors[column]
            while keys[cursor] < middle - step_up:
                cursor += 1
            cursors[column] = cursor
            while keys[cursor] <= middle + step_up:
                step = minus(at(points, order[cursor]), point)
                moments, around = with_point(moments, step), around + 1
                if 0 < squared(step) < (REACH * side) ** 2:
                    samples.neighbours[sample, linked % NEIGHBOURS] = order[cursor]
                    linked, distances = linked + 1, distances + math.sqrt(squared(step))
                cursor += 1
        to_origin = unit(times(point, -1.0))
        put(samples.normals, sample, fitted_normal(moments, around, to_origin))
        samples.spacing[sample] = distances / linked / MEAN_STEP if linked > 2 else side
