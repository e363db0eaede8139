"""Measures of an object's shape that do not depend on its place, yaw or point density."""

import math

import numpy as np

from spatial_context.common.kernels import add_to_row, kernel
from spatial_context.geometry import Floats, Vector3
from spatial_context.geometry.algorithms.vectors import at, put

SAMPLES = 256  # Of each object's surface.
BANDS = 4  # Of height, in its profile.
_SIZES = ("height", "length", "width")
# How far the surface faces inward, four ways like a box, two ways like a board, or aslant; and
# whether its top is level.
_SURFACE = ("hollow", "square", "flat", "sloping", "level_top")
# For each band: how level it is; its two spreads against the box's length; its share of samples;
# how far it faces outward; its upright and its level area; and the two spreads in metres.
_PROFILE = ("level", "long", "wide", "share", "outward", "wall_area", "level_area", "span", "depth")
NAMES = (
    *_SIZES,
    *(f"coarse_{name}" for name in _SIZES),
    *_SURFACE,
    *(f"{name}_{band}" for name in _PROFILE for band in range(BANDS)),
)

# Sizes are logarithms, with so many metres added, so that smaller differences count for little.
_FINE, _COARSE = 0.02, 0.5
# Added to the count under each mean, so that the means of a nearly empty band stay near 0.
_PRIOR = 2.0


def shape_features(points: Floats, normals: Floats, boxes: Floats, areas: Floats) -> Floats:
    """(K, len(NAMES)): sizes, the surface as a whole, and its profile from bottom to top.

    The arguments are as in `Observations`, with a normal for each point.
    """
    count, sizes = len(boxes), ordered_sizes(boxes)
    surfaces, moments = np.zeros((count, len(_SURFACE))), np.zeros((count * BANDS, 9))
    profiles = np.zeros((count * BANDS, len(_PROFILE)))
    _surfaces(points, normals, sizes, surfaces)
    _band_moments(points, normals, sizes, moments)
    _profiles(moments, areas / SAMPLES, sizes, profiles)
    by_band = profiles.reshape(count, BANDS, len(_PROFILE))
    by_name = by_band.transpose(0, 2, 1).reshape(count, BANDS * len(_PROFILE))
    return np.concatenate([np.log(sizes + _FINE), np.log(sizes + _COARSE), surfaces, by_name], 1)


@kernel
def ordered_sizes(boxes: Floats) -> Floats:
    """(K, 3) height, length and width."""
    sizes = np.empty((len(boxes), 3))
    for index, box in enumerate(boxes):
        length, width = max(box[3], box[4]), min(box[3], box[4])
        # Of a thin thing, how much width is seen depends on the view.
        put(sizes, index, (box[5], length, width + length / 4))
    return sizes


@kernel
def _profiles(moments: Floats, sample_areas: Floats, sizes: Floats, profiles: Floats) -> None:
    """Fill in a row of `_PROFILE` for each band of each object."""
    for row in range(len(moments)):
        count, level_count, level, outward, x, y, xx, yy, xy = moments[row]
        weight = 1 / (count + _PRIOR)
        x, y = weight * x, weight * y
        xx, yy, xy = weight * xx - x * x, weight * yy - y * y, weight * xy - x * y
        # The roots of the covariance's eigenvalues.
        middle, radius = (xx + yy) / 2, math.hypot((xx - yy) / 2, xy)
        long, wide = math.sqrt(abs(middle + radius)), math.sqrt(abs(middle - radius))
        area, (height, length, _) = sample_areas[row // BANDS], at(sizes, row // BANDS)
        # The same spreads in metres: a uniform bar is √12 standard deviations long.
        metres, least = 3**0.5 * length, height / 10 + 1e-3
        profile = (
            weight * level,
            long,
            wide,
            math.sqrt(count / SAMPLES),
            weight * outward,
            math.sqrt(abs(count - level_count) * area),
            math.sqrt(level_count * area),
            math.log(long * metres + least),
            math.log(wide * metres + least),
        )
        add_to_row(profiles, row, 0, profile)


@kernel
def _surfaces(points: Floats, normals: Floats, sizes: Floats, surfaces: Floats) -> None:
    """Fill in a row of `_SURFACE` for each object, each from 0 to 1."""
    for index in range(len(points)):
        inward = sides = sloping = top = level_top = 0.0
        twice = four_times = 0j
        for sample in range(SAMPLES):
            point, normal = at(points[index], sample), at(normals[index], sample)
            inward += max(-_outward(point, normal, sizes[index, 1]), 0.0)
            # At twice their bearing, both sides of a board point one way; at four times, a box's.
            side = normal[0] ** 2 + normal[1] ** 2 + 1e-9
            doubled = complex(normal[0] ** 2 - normal[1] ** 2, 2.0 * normal[0] * normal[1])
            twice += doubled
            four_times += doubled * doubled * (1 / side)
            sides += side
            sloping += 4 * side * (1 - side)
            nearness = max(4 * point[2] / (sizes[index, 0] + 1e-6) - 3, 0.0)
            top += nearness
            level_top += nearness * _levelness(normal)
        surfaces[index, 0] = inward / SAMPLES
        surfaces[index, 1] = abs(four_times) / (sides + _PRIOR)
        surfaces[index, 2] = abs(twice) / (sides + _PRIOR)
        surfaces[index, 3] = sloping / SAMPLES
        # A top is level or it is not, however much of it is in view.
        surfaces[index, 4] = min(max(2.2 * level_top / (top + _PRIOR) - 0.3, 0.0), 1.0)


@kernel
def _band_moments(points: Floats, normals: Floats, sizes: Floats, moments: Floats) -> None:
    """Sums over each band, with each sample shared between its two nearest."""
    for index in range(len(points)):
        scale, rise = 2 / (sizes[index, 1] + 1e-6), BANDS / (sizes[index, 0] + 1e-6)
        for sample in range(SAMPLES):
            point, normal = at(points[index], sample), at(normals[index], sample)
            x, y = scale * point[0], scale * point[1]
            outward, level = _outward(point, normal, sizes[index, 1]), 1.0 * abs(normal[2])
            place = min(max(rise * point[2] - 0.5, 0.0), BANDS - 1.0)
            lower = min(int(place), BANDS - 2)
            for band, w in ((lower, lower + 1 - place), (lower + 1, place - lower)):
                facing = w, w * _levelness(normal), w * level, w * outward
                add_to_row(moments, index * BANDS + band, 0, facing)
                spread = w * x, w * y, w * x * x, w * y * y, w * x * y
                add_to_row(moments, index * BANDS + band, len(facing), spread)


@kernel
def _outward(point: Vector3, normal: Vector3, length: float) -> float:
    """1 where the surface faces away from the object's axis, -1 toward it, 0 close to it."""
    away = normal[0] * point[0] + normal[1] * point[1]
    return away / math.sqrt(point[0] ** 2 + point[1] ** 2 + (length / 6) ** 2 + 1e-12)


@kernel
def _levelness(normal: Vector3) -> float:
    """1 within 25° of level, and 0 past 60°."""
    return min(max((abs(normal[2]) - 0.5) / 0.4, 0.0), 1.0)
