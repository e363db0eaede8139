"""Samples of any cloud, with no grid to go by: voxels that grow where the points are sparse."""

import math

import numpy as np

from spatial_context.geometry import Floats, Ints
from spatial_context.geometry.algorithms.vectors import at, minus, plus, put, squared, times, unit
from spatial_context.kernels import kernel
from spatial_context.segmentation.sampling.conventions import camera_up
from spatial_context.segmentation.sampling.plane_fit import NO_MOMENTS, fitted_normal, with_point
from spatial_context.segmentation.sampling.returns import Returns, is_return
from spatial_context.segmentation.sampling.samples import NONE, Samples
from spatial_context.segmentation.sampling.spatial_hash import Cells, X, Y, Z, cell_mask, key_of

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
    keys = np.empty(len(returns.points), np.int64)
    _key_points(returns.points, returns.reach, 2**FINE_STEPS / side, keys)
    finest = Cells.of(keys, FINE_STEPS)
    sums, source = np.zeros((len(finest.keys), 5)), np.empty(len(finest.keys), np.int32)
    _sum_cells(returns.points, keys, finest.of_item, np.zeros(len(sums), np.int64), sums, source)

    sample_of_cell, first_cell, levels = _merge_sparse(finest.keys, sums[:, 4])
    totals = np.column_stack([np.bincount(sample_of_cell, column) for column in sums.T[:4]])
    points = (totals[:, :3] / totals[:, 3:]).astype(np.float32)
    neighbours, normals, spacing = _neighbourhoods(points, finest.keys[first_cell], levels, side)

    up = camera_up(returns.probe)
    return Samples(
        points=points,
        normals=normals,
        spacing=spacing,
        neighbours=neighbours,
        border=np.zeros(len(points), np.uint8),
        source=source[first_cell],
        cell_of_point=finest.of_item,
        sample_of_cell=np.append(sample_of_cell, NONE).astype(np.int32),
        viewpoint=None if up is None else np.zeros(3),
        likely_up=np.eye(3)[2] if up is None else up,
    )


def _merge_sparse(keys: Ints, distinct: Floats) -> tuple[Ints, Ints, Ints]:
    """Each finest voxel's sample; and one finest voxel of each sample, with its doublings."""
    leader, levels = np.arange(len(keys)), np.zeros(len(keys), np.int64)
    for level in range(1, COARSEST + 1):
        larger = Cells.of(keys, FINE_STEPS + level).of_item
        sparse = np.flatnonzero(np.bincount(larger, distinct)[larger] < SPARSE)
        if not len(sparse):
            break
        one_within = np.empty_like(leader)
        one_within[larger[sparse]] = sparse
        leader[sparse], levels[sparse] = one_within[larger[sparse]], level
    leads = np.flatnonzero(leader == np.arange(len(keys)))
    leads = leads[keys[leads].argsort()]  # So that the order of the input does not matter.
    rank = np.empty_like(leader)
    rank[leads] = np.arange(len(leads))
    return rank[leader], leads, levels[leads]


def _neighbourhoods(
    points: Floats, keys: Ints, levels: Ints, side: float
) -> tuple[Ints, Floats, Floats]:
    """Each sample's neighbours, normal and spacing, from the voxels of its own size around it."""
    neighbours = np.full((len(points), NEIGHBOURS), NONE, np.int32)
    normals, spacing = np.empty_like(points), np.empty(len(points), np.float32)
    for level in np.flatnonzero(np.bincount(levels)).tolist():
        doublings = FINE_STEPS + level
        voxels = keys & cell_mask(doublings)
        order = voxels.argsort(kind="stable")
        ascending = np.append(voxels[order], np.iinfo(np.int64).max)
        places = np.flatnonzero(levels[order] == level)
        _link(
            points, order, ascending, places, _COLUMNS << doublings, Z << doublings,
            side * 2**level, np.zeros(len(_COLUMNS), np.int64), neighbours, normals, spacing,
        )  # fmt: skip
    return neighbours, normals, spacing


@kernel
def _key_points(points: Floats, reach: float, steps_per_metre: float, keys: Ints) -> None:
    for index in range(len(points)):
        point = at(points, index)
        keys[index] = key_of(point, steps_per_metre) if is_return(point, reach) else NONE


@kernel
def _sum_cells(
    points: Floats, keys: Ints, cell_of: Ints, occupied: Ints, sums: Floats, source: Ints
) -> None:
    """Sum the points of each voxel, and count them, and count its 64 steps that have any."""
    for index in range(len(points)):
        cell, key = cell_of[index], keys[index]
        if cell == NONE:
            continue
        put(sums, cell, plus(at(sums, cell), at(points, index)))
        step = 1 << (key // X & 3) * 16 + (key // Y & 3) * 4 + (key // Z & 3)
        sums[cell, 3] += 1
        sums[cell, 4] += occupied[cell] & step == 0
        occupied[cell], source[cell] = occupied[cell] | step, index


@kernel
def _link(
    points: Floats,
    order: Ints,
    keys: Ints,
    places: Ints,
    columns: Ints,
    step_up: int,
    side: float,
    cursors: Ints,
    neighbours: Ints,
    normals: Floats,
    spacing: Floats,
) -> None:
    """Link samples to those within reach, and fit each a plane that faces the origin.

    In the order of the keys, the voxels around a sample are nine runs, and each run only moves
    forward from one sample to the next.
    """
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
                    neighbours[sample, linked % NEIGHBOURS] = order[cursor]
                    linked, distances = linked + 1, distances + math.sqrt(squared(step))
                cursor += 1
        to_origin = unit(times(point, -1.0))
        put(normals, sample, fitted_normal(moments, around, to_origin))
        spacing[sample] = distances / linked / MEAN_STEP if linked > 2 else side
