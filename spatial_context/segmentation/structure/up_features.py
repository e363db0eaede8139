"""How a scan looks if a given direction is up: what is level or plumb, and at which heights.

Nothing here depends on the frame, so a camera on its side gives the same figures.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from spatial_context.common.kernels import kernel
from spatial_context.geometry import Floats, Ints, Vector3
from spatial_context.geometry.algorithms.vectors import ZERO, at, dot, minus, plus, put, unit
from spatial_context.segmentation.estimates import scattered
from spatial_context.segmentation.patches.region_growing import Patches
from spatial_context.segmentation.sampling.samples import Samples
from spatial_context.segmentation.structure.vertical_axes import agreement, perpendiculars

SUBSET_SIZE = 320  # Samples.
# Metres above the main level plane, and above the lowest point, at which bands of height end.
ABOVE_PLANE = (-0.9, -0.5, -0.1, -0.025, 0.025, 0.08, 0.2, 0.5, 1.0, 1.8)
ABOVE_BOTTOM = (0.12, 0.35, 0.6, 0.85, 1.2, 1.7, 2.2, 3.0)
LEVEL, PLUMB, OTHER = range(3)  # Level surfaces face up. Those that face down are among the other.
MAIN_PLANE = 3  # The feature that is the main level plane's height, from the viewpoint.
_SLOPES, _OUTLINES, _BY_PLANE = 7, 16, 27  # Where each run of features begins.
_BY_BOTTOM = _BY_PLANE + 3 * (len(ABOVE_PLANE) + 1)
UP_FEATURES = _BY_BOTTOM + 3 * (len(ABOVE_BOTTOM) + 1)
_ALIGNED = math.sin(math.radians(10))
_LAYER, _LAYERS = 0.04, 256  # m, and how many are searched for the main level plane.
_HEIGHTS = np.arange(-1.0025, 3.005, 0.005)  # Looking a band up is faster than searching for it.
_PLANE_BAND, _BOTTOM_BAND = (np.searchsorted(it, _HEIGHTS) for it in (ABOVE_PLANE, ABOVE_BOTTOM))


@dataclass(frozen=True, eq=False)
class SampleSubset:
    """A few samples from all over a scan.

    Attributes:
        points: (N, 3) from the viewpoint, if there is one.
        normals: (N, 3) those of their patches; zero for a patch without a plane.
        oriented: There is a viewpoint, and the normals face it.
    """

    points: Floats
    normals: Floats
    oriented: bool

    @classmethod
    def of(cls, samples: Samples, patches: Patches) -> "SampleSubset":
        picked = scattered(len(samples.points), SUBSET_SIZE)
        points, owners = samples.points.take(picked, axis=0), patches.of_sample.take(picked)
        flat = (owners >= 0) & (owners < patches.flat)
        origin = samples.viewpoint if samples.has_viewpoint else points[0].astype(float)
        normals = patches.normals.take(owners, axis=0) * flat[:, None]
        return cls(points - origin, normals, samples.has_viewpoint)

    @cached_property
    def ahead(self) -> Vector3:
        """The middle of the view."""
        return _mean_direction(self.points)

    def features(self, ups: Floats) -> Floats:
        """(len(ups), `UP_FEATURES`)."""
        return _describe(self.points, self.normals, self.oriented, self.ahead, ups)


@kernel
def _mean_direction(points: Floats) -> Vector3:
    total = ZERO
    for index in range(len(points)):
        total = plus(total, unit(at(points, index)))
    return unit(total)


@kernel
def _describe(
    points: Floats, normals: Floats, oriented: bool, ahead: Vector3, ups: Floats
) -> Floats:
    """For each up: seven overall heights, the slopes, the outlines, and two height histograms."""
    rows = np.zeros((len(ups), UP_FEATURES))
    places, facings = np.empty((len(points), 3)), np.empty((len(points), 3))
    kinds = np.empty(len(points), np.int64)
    for number in range(len(ups)):
        up, row = at(ups, number), rows[number]
        east, north = perpendiculars(up)
        bottom, lowest, top = np.inf, np.inf, -np.inf
        for index in range(len(points)):
            point, normal = at(points, index), at(normals, index)
            height = dot(point, up)
            rise = dot(normal, up) if oriented else abs(dot(normal, up))
            put(places, index, (dot(point, east), dot(point, north), height))
            put(facings, index, (dot(normal, east), dot(normal, north), rise))
            # The second lowest point is the bottom, so that one stray does not count.
            bottom, lowest = min(bottom, max(height, lowest)), min(lowest, height)
            top = max(top, height)
        _count_slopes(facings, kinds, row[_SLOPES:])
        plane = _main_level(places[:, 2], kinds, bottom)
        for index in range(len(points)):
            over_plane = _PLANE_BAND[_height_index(places[index, 2] - plane)]
            over_bottom = _BOTTOM_BAND[_height_index(places[index, 2] - bottom)]
            row[_BY_PLANE + 3 * over_plane + kinds[index]] += 1 / len(points)
            row[_BY_BOTTOM + 3 * over_bottom + kinds[index]] += 1 / len(points)
        _compare_outlines(places, kinds, plane, row[_OUTLINES:])
        row[0], row[1] = plane - bottom, top - bottom
        if oriented:
            row[2], row[3], row[4], row[5], row[6] = 1.0, plane, bottom, top, dot(ahead, up)
    return rows


@kernel
def _height_index(height: float) -> int:
    """Into `_HEIGHTS`."""
    return int(min(max(200 * height + 201, 0.0), len(_HEIGHTS) - 1))


@kernel
def _count_slopes(normals: Floats, kinds: Ints, shares: Floats) -> None:
    """Sort the samples into ``kinds``, and add up nine shares of them.

    These are: 0 without a plane; 1 closely and 2 roughly plumb; 3 and 4 level, facing up and down;
    5 and 6 sloping, likewise; and the plumb ones that are 7 not parallel and 8 not square to the
    others, since only about the true up do things stand turned any way.
    """
    share, twice, fourfold = 1 / len(normals), 0j, 0j
    for index in range(len(normals)):
        x, y, rise = at(normals, index)
        kinds[index] = OTHER
        if x == y == rise == 0:
            shares[0] += share
        elif abs(rise) < _ALIGNED:
            kinds[index], heading = PLUMB, complex(x, y) * complex(x, y)
            twice, fourfold = twice + heading, fourfold + heading * heading
            shares[1] += share * agreement(rise * rise)
            shares[2] += share
        elif 1 - rise * rise < _ALIGNED**2:
            kinds[index] = LEVEL if rise > 0 else OTHER
            shares[3 if rise > 0 else 4] += share * agreement(1 - rise * rise)
        else:
            shares[5 if rise > 0 else 6] += share
    shares[7], shares[8] = shares[2] - share * abs(twice), shares[2] - share * abs(fourfold)


@kernel
def _compare_outlines(places: Floats, kinds: Ints, plane: float, figures: Floats) -> None:
    """How the samples above the main plane lie to the ellipse that the plane itself covers.

    A table lies all round the things on it, whereas a wall does not surround the things before it.
    """
    sums = np.zeros((2, 6))  # Moments, seen from above, of the plane and of what is above it.
    for index in range(len(places)):
        x, y, height = at(places, index)
        if height > plane + _LAYER or (kinds[index] == LEVEL and height > plane - _LAYER):
            for column, term in enumerate((1.0, x, y, x * x, x * y, y * y)):
                sums[int(height > plane + _LAYER), column] += term
    if sums[0, 0] < 3:
        return
    _, x, y, xx, xy, yy = sums[0] / sums[0, 0]
    xx, xy, yy = xx - x * x + _LAYER**2, xy - x * y, yy - y * y + _LAYER**2
    area = xx * yy - xy * xy
    figures[0], figures[1] = math.sqrt(xx + yy), area**0.25
    for index in range(len(places)):
        east, north, height = minus(at(places, index), (x, y, plane))
        if height > _LAYER:
            deviations = (yy * east * east - 2 * xy * east * north + xx * north * north) / area
            band = int(deviations > 1.5) + int(deviations > 4) + int(deviations > 10)
            figures[2 + band + 4 * (height > 0.3)] += 1 / len(places)
    if sums[1, 0]:
        east, north = sums[1, 1] / sums[1, 0] - x, sums[1, 2] / sums[1, 0] - y
        figures[10] = math.hypot(east, north) / figures[0]


@kernel
def _main_level(heights: Floats, kinds: Ints, bottom: float) -> float:
    """The height at which most is level; ``bottom`` if nothing is."""
    layers = np.zeros(_LAYERS + 1)
    for index in range(len(heights)):
        if kinds[index] == LEVEL:
            layers[min(max(int((heights[index] - bottom) / _LAYER), 0), _LAYERS - 1)] += 1
    fullest = 0
    for layer in range(_LAYERS):
        if layers[layer] + layers[layer + 1] > layers[fullest] + layers[fullest + 1]:
            fullest = layer
    middle, total, count = bottom + (fullest + 1) * _LAYER, 0.0, 0
    for index in range(len(heights)):
        if kinds[index] == LEVEL and abs(heights[index] - middle) <= _LAYER:
            total, count = total + heights[index], count + 1
    return total / count if count else bottom
