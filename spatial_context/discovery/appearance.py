"""What an object looks like, whatever its place and yaw."""

import math
from dataclasses import dataclass

import numpy as np

from spatial_context.discovery.sightings import SAMPLES, Sightings
from spatial_context.geometry.arrays import Bytes, Floats
from spatial_context.kernels import kernel

# Goes up whenever a feature changes its meaning, so that older memories are refused.
VERSION = 1
TINT_FEATURES = 4

# A feature weighs more the less it changes with the view. Height changes least: half as tall
# again is a clear difference by itself.
_SIZE_WEIGHTS = np.array([2.5, 2.0, 1.0])
_SURFACE_WEIGHTS = np.array([2.5, 0.6])
_BAND_WEIGHTS = np.array([1.4, 2.0, 1.6])
_SIZE_NOISE = 0.02
# So many samples of nothing, which keep the features of a nearly empty band near 0.
_BAND_PRIOR = 2.0


@dataclass(frozen=True, eq=False)
class Appearance:
    """A row for each object, float32, scaled so that a distance of 1 is a clear difference.

    Attributes:
        shapes: What decides the category.
        tints: Colour, which only tells one object from another. All 0 without colour.
    """

    shapes: Floats
    tints: Floats


def shape_features(bands: int) -> int:
    return len(_SIZE_WEIGHTS) + len(_SURFACE_WEIGHTS) + len(_BAND_WEIGHTS) * bands


def describe(seen: Sightings, bands: int) -> Appearance:
    """Size, surface, and the profile over ``bands`` levels from bottom to top."""
    count = len(seen)
    surfaces = np.zeros((count, len(_SURFACE_WEIGHTS)))
    _surfaces(seen.points, seen.normals, seen.boxes, surfaces)
    moments = np.zeros((count, bands, 7))
    _band_moments(seen.points, seen.normals, seen.boxes, moments)
    profiles = _profiles(moments) * (_BAND_WEIGHTS / math.sqrt(bands))
    shapes = np.concatenate(
        [
            np.log(ordered_sizes(seen.boxes) + _SIZE_NOISE) * _SIZE_WEIGHTS,
            surfaces * _SURFACE_WEIGHTS,
            profiles.reshape(count, bands * len(_BAND_WEIGHTS)),
        ],
        axis=1,
        dtype=np.float32,
    )
    tints = np.zeros((count, TINT_FEATURES), np.float32)
    _tints(seen.colors, tints)
    return Appearance(shapes, tints)


def ordered_sizes(boxes: Floats) -> Floats:
    """(K, 3) height, length and width."""
    sizes = np.empty((len(boxes), 3))
    sizes[:, 0] = boxes[:, 5]
    sizes[:, 1] = np.maximum(boxes[:, 3], boxes[:, 4])
    # Of a thin thing, how much width is seen depends on the view.
    sizes[:, 2] = np.minimum(boxes[:, 3], boxes[:, 4]) + sizes[:, 1] / 4
    return sizes


def _profiles(moments: Floats) -> Floats:
    """(K, bands, 3): how level each band's surface is, and its widest and narrowest spread."""
    means = moments[..., 1:] / (moments[..., :1] + _BAND_PRIOR)
    level, x, y, xx, yy, xy = means.transpose(2, 0, 1)
    xx, yy, xy = xx - x * x, yy - y * y, xy - x * y
    middle, reach = (xx + yy) / 2, np.hypot((xx - yy) / 2, xy)
    return np.stack([level, np.sqrt(middle + reach), np.sqrt(np.abs(middle - reach))], axis=2)


@kernel
def _surfaces(points: Floats, normals: Floats, boxes: Floats, surfaces: Floats) -> None:
    """How hollow each object is, as a mug is, and how square its sides stand to each other."""
    for index in range(len(points)):
        # Near the axis, which way is inward is unsure.
        core = max(boxes[index, 3], boxes[index, 4]) / 6 + 1e-6
        inward = upright = cos = sin = 0.0
        for sample in range(SAMPLES):
            x, y = points[index, sample, 0], points[index, sample, 1]
            nx, ny = normals[index, sample, 0], normals[index, sample, 1]
            inward += max(-(nx * x + ny * y), 0.0) / math.sqrt(x * x + y * y + core * core)
            # At four times their bearing, all sides of a box point one way.
            side, cos2, sin2 = nx * nx + ny * ny + 1e-9, nx * nx - ny * ny, 2 * nx * ny
            cos += (cos2 * cos2 - sin2 * sin2) / side
            sin += 2 * cos2 * sin2 / side
            upright += side
        surfaces[index, 0] = inward / SAMPLES
        surfaces[index, 1] = math.sqrt(cos * cos + sin * sin) / (upright + _BAND_PRIOR)


@kernel
def _band_moments(points: Floats, normals: Floats, boxes: Floats, moments: Floats) -> None:
    """Sums of 1, |nz|, x, y, xx, yy and xy, each sample shared between its two nearest bands."""
    top = moments.shape[1] - 1
    for index in range(len(points)):
        scale = 2 / (max(boxes[index, 3], boxes[index, 4]) + 1e-6)
        for sample in range(SAMPLES):
            x, y = scale * points[index, sample, 0], scale * points[index, sample, 1]
            place = points[index, sample, 2] / (boxes[index, 5] + 1e-6) * (top + 1) - 0.5
            place = min(max(place, 0.0), top)
            for band in range(int(place), min(int(place) + 1, top) + 1):
                share = 1 - abs(place - band)
                moments[index, band, 0] += share
                moments[index, band, 1] += share * abs(normals[index, sample, 2])
                moments[index, band, 2] += share * x
                moments[index, band, 3] += share * y
                moments[index, band, 4] += share * x * x
                moments[index, band, 5] += share * y * y
                moments[index, band, 6] += share * x * y


@kernel
def _tints(colors: Bytes, tints: Floats) -> None:
    """Mean lightness, two opponent colours, and the spread of lightness."""
    for index in range(len(colors)):
        light = squares = red = blue = 0.0
        for sample in range(colors.shape[1]):
            r, g, b = colors[index, sample, 0], colors[index, sample, 1], colors[index, sample, 2]
            total = 30.0 + r + g + b
            light += math.sqrt(total / 795)
            squares += total / 795
            red += (float(r) - g) / total
            blue += (b - (float(r) + g) / 2) / total
        tints[index, 0] = 3 * light / SAMPLES
        tints[index, 1] = 4 * red / SAMPLES
        tints[index, 2] = 4 * blue / SAMPLES
        tints[index, 3] = 3 * math.sqrt(max(squares / SAMPLES - (light / SAMPLES) ** 2, 0.0))
