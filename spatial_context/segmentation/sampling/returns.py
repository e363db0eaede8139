"""A cloud's points, checked and laid out for the kernels."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import as_strided

from spatial_context.errors import InputError
from spatial_context.geometry import Bools, Floats, Ints, Vector3
from spatial_context.geometry.algorithms.vectors import at, dot, lengths, squared
from spatial_context.geometry.cloud import MAX_POINTS
from spatial_context.kernels import kernel
from spatial_context.segmentation.estimates import median, scattered

# Half the points of a scan in metres lie within so many of its middle: of a hall; of anything.
FLAT_SPREAD, MAX_SPREAD = 50.0, 250.0
TALLEST_HALL = 20.0  # m
FAR_FROM_ORIGIN = 200.0  # m. Past this, coordinates are a map's, and float32 is too coarse.
NEAR_ORIGIN = 10.0  # m. Past this they are too, if the cloud is too small to be a sensor's view:
NARROWEST_VIEW = 0.2  # its spread is less than this share of its distance.
STRAY_RANGE = 1000.0  # m. No indoor scan reaches so far.
SHORTEST_MAX_RANGE = 4.0  # m. A pile of returns at a shorter range is a real surface.
PROBE_SIZE = 300
ORIGIN_STEP = 2.24  # m


@dataclass(frozen=True, eq=False)
class Returns:
    """The input's points in input order, about an origin that is near them.

    Attributes:
        points: (N, 3 or more) read-only float32. Only the first three columns may be read.
        origin: Where these coordinates have their zero, in the input's frame.
        reach: Points at this range or beyond are no returns.
        spread: Half of the returns lie within this distance of their middle.
        probe: (n, 3) a few hundred of the returns, for estimates. Empty if there are none.
    """

    points: Floats
    origin: Floats
    reach: float
    spread: float
    probe: Floats


@kernel
def is_return(point: Vector3, reach: float) -> bool:
    return 0 < squared(point) < reach * reach


def are_returns(points: Floats, reach: float) -> Bools:
    ranges = lengths(points)
    return (ranges > 0) & (ranges < reach)


def read_returns(points: Floats) -> Returns:
    """Check a cloud's size and scale. Packed float32 points are not copied."""
    if points.ndim not in (2, 3) or points.shape[-1] != 3:
        raise InputError(f"points must have shape (N, 3) or (rows, columns, 3), not {points.shape}")
    if points.size > 3 * MAX_POINTS:
        raise InputError(
            f"the cloud has {points.size // 3:,} points, and the limit is {MAX_POINTS:,}: "
            "thin it or split it"
        )
    listed, points = points.ndim == 2 or len(points) == 1, points.reshape(-1, 3)
    probe, origin, spread = _probe(points), np.zeros(3), 0.0
    if len(probe):
        middle = median(probe)
        spread = float(median(lengths(probe - middle)))
        _check_scale(probe, spread)
        if _in_map_coordinates(math.hypot(*middle), spread):
            origin = _round_origin(middle)
            points, probe = _recentred(points, origin), probe - origin
    points = _packed(points)
    if listed and len(points) > 4 * PROBE_SIZE:
        steady = _probe_by_position(points)
        if len(steady) > len(probe) / 2:
            probe, spread = steady, float(median(lengths(steady - median(steady))))
    ranges = lengths(probe)
    reach = _reach(ranges)
    return Returns(points, origin, reach, spread, probe.compress(ranges < reach, axis=0))


def _probe(points: Floats) -> Floats:
    """Returns from all over the cloud. Looks harder where nearly every point is missing."""
    size = PROBE_SIZE
    while True:
        picked = points[scattered(len(points), size)].astype(np.float64)
        picked = picked.compress(are_returns(picked, np.inf), axis=0)
        if len(picked) >= PROBE_SIZE // 8 or size >= len(points):
            return picked
        size *= 16


def _probe_by_position(points: Floats) -> Floats:
    """The same returns, in whatever order they come and whichever others are missing."""
    chosen = np.empty(2 * PROBE_SIZE, np.int32)
    count = _choose_by_position(points, PROBE_SIZE / len(points), chosen)
    return points[chosen[: count * (count < len(chosen))], :3].astype(np.float64)


@kernel
def _choose_by_position(points: Floats, share: float, chosen: Ints) -> int:
    count = 0
    for index in range(len(points)):
        scrambled = dot(at(points, index), (73856.093, 19349.663, 83492.791))
        if scrambled - np.floor(scrambled) < share and is_return(at(points, index), np.inf):
            chosen[min(count, len(chosen) - 1)], count = index, count + 1
    return count


def _round_origin(middle: Floats) -> Floats:
    """Near the middle, at no round figure, as a point at zero would be no return.

    Its steps are a whole number of voxels of any size, so a voxel has the same points from all.
    """
    return np.round(middle / ORIGIN_STEP) * ORIGIN_STEP + 0.4321


def _check_scale(probe: Floats, spread: float) -> None:
    if spread > MAX_SPREAD or (spread > FLAT_SPREAD and np.ptp(probe, axis=0).min() > TALLEST_HALL):
        raise InputError(
            f"the cloud is about {4 * spread:,.0f} m across, so it is probably in millimetres "
            "or centimetres: give its --unit, or a depth image's --depth-scale "
            "(in a node, the parameters unit and depth_scale)"
        )


def _in_map_coordinates(distance: float, spread: float) -> bool:
    """If so, ranges and directions from the origin say nothing of the sensor."""
    return distance > min(max(NEAR_ORIGIN, spread / NARROWEST_VIEW), FAR_FROM_ORIGIN)


def _recentred(points: Floats, origin: Floats) -> Floats:
    moved = np.empty(points.shape, np.float32)
    with np.errstate(over="ignore"):
        np.subtract(points, origin, out=moved, casting="same_kind")
    moved[~points.any(axis=1)] = np.nan
    return moved


def _reach(ranges: Floats) -> float:
    """Just short of the sensor's maximum range, if beams that hit nothing pile up there."""
    farthest = ranges[ranges < STRAY_RANGE].max(initial=0.0)
    piled = np.count_nonzero(np.abs(ranges - farthest) < 2e-4 * farthest)
    if farthest > SHORTEST_MAX_RANGE and piled >= 5:
        return 0.995 * float(farthest)
    return STRAY_RANGE


def _packed(points: Floats) -> Floats:
    """A view whose rows take in a message's other fields, so all layouts are one to Numba."""
    step, field_step = points.strides
    in_place = points.dtype == np.float32 and field_step == 4 and step >= 12 and step % 4 == 0
    if not (in_place and points.flags.aligned):
        with np.errstate(over="ignore"):
            points, step = np.array(points, np.float32, order="C"), 12
    return as_strided(points, (len(points), step // 4), (step, 4), writeable=False)
