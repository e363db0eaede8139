"""A cloud's points laid out for the kernels, and which of them are real returns."""

import math
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import as_strided

from spatial_context.common.kernels import kernel
from spatial_context.errors import InputError
from spatial_context.geometry import Bools, Floats, Vector3
from spatial_context.geometry.algorithms.vectors import at, dot, lengths, put, squared
from spatial_context.segmentation.estimates import median, scattered

MAX_SPREAD = 250.0  # m. A scan with a wider spread is not in metres.
FLAT_SPREAD, TALLEST_HALL = 50.0, 20.0  # m. Nor is one that exceeds both, in spread and height.
FAR_FROM_ORIGIN = 200.0  # m. A cloud that lies farther out is in a map's coordinates.
# So is one past this many metres whose spread is less than this share of its distance.
NEAR_ORIGIN, NARROWEST_VIEW = 10.0, 0.2
STRAY_RANGE = 1000.0  # m. No indoor scan reaches so far.
SHORTEST_MAX_RANGE = 4.0  # m. A pile of returns at a shorter range is a real surface.
PROBE_SIZE = 300
ORIGIN_STEP = 2.24  # m. A whole number of voxels of any size, so voxels do not move with it.
ORIGIN_OFFSET = 0.4321  # m. No round figure, since a point that falls on the origin is no return.


class Returns(NamedTuple):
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
    """Check a cloud's scale, and find its origin and reach. Float32 points are seldom copied."""
    unorganised = points.ndim == 2 or len(points) == 1
    points = points.reshape(-1, 3)
    probe, origin, spread = _probe(points), np.zeros(3), 0.0
    if len(probe):
        middle = median(probe)
        spread = _spread_about(middle, probe)
        _check_scale(probe, spread)
        if _in_map_coordinates(math.hypot(*middle), spread):
            origin = np.round(middle / ORIGIN_STEP) * ORIGIN_STEP + ORIGIN_OFFSET
            points, probe = _recentred(points, origin), probe - origin
    points = _packed(points)
    if unorganised and len(points) > 4 * PROBE_SIZE:
        steady = _probe_by_position(points)
        if len(probe) / 2 < len(steady) < 2 * PROBE_SIZE:
            probe, spread = steady, _spread_about(median(steady), steady)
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


@kernel
def _probe_by_position(points: Floats) -> Floats:
    """Returns picked by a hash of their position, so the same ones in any order of the cloud."""
    picked, count, share = np.empty((2 * PROBE_SIZE, 3)), 0, PROBE_SIZE / len(points)
    for index in range(len(points)):
        point = at(points, index)
        scrambled = dot(point, (73856.093, 19349.663, 83492.791))
        if scrambled - np.floor(scrambled) < share and is_return(point, np.inf):
            put(picked, min(count, len(picked) - 1), point)
            count += 1
    return picked[:count]


def _spread_about(middle: Floats, probe: Floats) -> float:
    return float(median(lengths(probe - middle)))


def _check_scale(probe: Floats, spread: float) -> None:
    if spread > MAX_SPREAD or (spread > FLAT_SPREAD and np.ptp(probe, axis=0).min() > TALLEST_HALL):
        raise InputError(
            f"the cloud is about {4 * spread:,.0f} m across, so it is probably in millimetres "
            "or centimetres: give its --unit, or a depth image's --depth-scale "
            "(in a node, the parameters unit and depth_scale)"
        )


def _in_map_coordinates(distance: float, spread: float) -> bool:
    """If so, the origin says nothing of the sensor, and float32 may be too coarse."""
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
    """A contiguous view whose rows include a message's other fields: one type for all kernels."""
    step, field_step = points.strides
    in_place = points.dtype == np.float32 and field_step == 4 and step >= 12 and step % 4 == 0
    if not (in_place and points.flags.aligned):
        with np.errstate(over="ignore"):
            points, step = np.array(points, np.float32, order="C"), 12
    return as_strided(points, (len(points), step // 4), (step, 4), writeable=False)
