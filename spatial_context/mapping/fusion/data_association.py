"""What a scan says of given points: a surface is there, nothing is, or it cannot tell.

``match`` takes points, their normals, and the 4x4 from their frame to the scan's. It returns
each point's nearest sample or `NO_SAMPLE`, and its state.
"""

import math

import numpy as np

from spatial_context.common.kernels import kernel
from spatial_context.geometry import Floats, Index, Ints
from spatial_context.geometry.rigid import transformed

# The states. A point is `TOUCHING` if a surface is there, but turned another way.
OUT_OF_VIEW, HIDDEN, TOUCHING, PRESENT, EMPTY = range(5)
NO_SAMPLE = -1

FARTHEST = 6.0  # m. Beyond it, depth is too coarse to map.
_SIDE = 60  # Cells along each face of a cube around the sensor: about 2° each.
_CELL = 2 / _SIDE
# How far a point may be from a sample's plane, and be on it: metres, and more for each of range.
_NOISE, _NOISE_PER_METRE = 0.012, 0.008
_FUSED_NOISE = 0.035
_ALIGNED = 0.5  # The least cosine between the normals of one surface.


class ProjectiveAssociation:
    """Samples sorted by their direction from the sensor, so that lines of sight can be followed.

    A point is `EMPTY` only if returns on all four sides of it came from behind it. A dark thing
    leaves a hole in the returns, and so is never empty.
    """

    def __init__(self, points: Floats, normals: Floats, sensor_pose: Floats) -> None:
        self._pose = np.ascontiguousarray(sensor_pose, float)
        self._sorted = _sort_by_direction(points, normals, self._pose)

    def match(self, points: Floats, normals: Floats, to_view: Floats) -> tuple[Ints, Ints]:
        to_sensor = np.linalg.solve(self._pose, to_view)
        return _cast_rays(*self._sorted, points, normals, to_sensor)


class NearestAssociation:
    """A scan without a viewpoint. `EMPTY` only means that it has no sample nearby."""

    def __init__(self, points: Floats, normals: Floats, gaps: Floats) -> None:
        from scipy.spatial import cKDTree

        self._points, self._normals, self._gaps = points, normals, gaps
        self._tree = cKDTree(points, balanced_tree=False)

    def match(self, points: Floats, normals: Floats, to_view: Floats) -> tuple[Ints, Ints]:
        points = transformed(to_view, points)
        distances, nearest = self._tree.query(points)
        theirs = self._normals[nearest]
        near = distances < self._gaps[nearest] + _FUSED_NOISE
        near &= np.abs(((points - self._points[nearest]) * theirs).sum(axis=1)) < _FUSED_NOISE
        aligned = np.abs((normals @ to_view[:3, :3].T * theirs).sum(axis=1)) > _ALIGNED
        states = np.where(near, np.where(aligned, PRESENT, TOUCHING), EMPTY)
        return nearest.astype(np.int32), states.astype(np.int8)


@kernel
def _on_cube(x: float, y: float, z: float) -> tuple[int, float, float]:
    """The face that a direction meets, and where on it, in cells."""
    if abs(z) >= abs(x) and abs(z) >= abs(y):
        face, ahead, across, down = 0, z, x, y
    elif abs(x) >= abs(y):
        face, ahead, across, down = 2, x, y, z
    else:
        face, ahead, across, down = 4, y, x, z
    scale = 0.4999 * _SIDE / (abs(ahead) + 1e-9)
    return face + (ahead < 0), across * scale + _SIDE / 2, down * scale + _SIDE / 2


@kernel
def _turned(matrix: Floats, x: float, y: float, z: float) -> tuple[float, float, float]:
    return (
        matrix[0, 0] * x + matrix[0, 1] * y + matrix[0, 2] * z,
        matrix[1, 0] * x + matrix[1, 1] * y + matrix[1, 2] * z,
        matrix[2, 0] * x + matrix[2, 1] * y + matrix[2, 2] * z,
    )


@kernel
def _sort_by_direction(points: Floats, normals: Floats, pose: Floats) -> tuple[Ints, Ints, Floats]:
    """A counting sort of the samples by their cell of the cube.

    Returns where each cell's samples begin; their indices; and (M, 8) their points and normals
    in the sensor's frame, and their places on the cube's face.
    """
    back, rows = pose.T, np.empty((len(points), 8), np.float32)
    cells, starts = np.empty(len(points), np.int32), np.zeros(6 * _SIDE**2 + 2, np.int32)
    for i in range(len(points)):
        x, y, z = _turned(
            back, points[i, 0] - pose[0, 3], points[i, 1] - pose[1, 3], points[i, 2] - pose[2, 3]
        )
        face, u, v = _on_cube(x, y, z)
        rows[i, 0], rows[i, 1], rows[i, 2], rows[i, 6], rows[i, 7] = x, y, z, u, v
        rows[i, 3], rows[i, 4], rows[i, 5] = _turned(
            back, normals[i, 0], normals[i, 1], normals[i, 2]
        )
        cells[i] = (face * _SIDE + int(v)) * _SIDE + int(u)
        starts[cells[i] + 2] += 1
    for cell in range(1, len(starts)):
        starts[cell] += starts[cell - 1]
    order, samples = np.empty(len(points), np.int32), np.empty((len(points), 8), np.float32)
    for i in range(len(points)):
        place = starts[cells[i] + 1]
        starts[cells[i] + 1] += 1
        order[place] = i
        for column in range(8):
            samples[place, column] = rows[i, column]
    return starts, order, samples


@kernel
def _cast_rays(
    starts: Ints, order: Ints, samples: Floats, points: Floats, normals: Floats, to_sensor: Floats
) -> tuple[Ints, Ints]:
    nearest, states = np.full(len(points), NO_SAMPLE, np.int32), np.zeros(len(points), np.int8)
    for i in range(len(points)):
        x, y, z = _turned(to_sensor, points[i, 0], points[i, 1], points[i, 2])
        x, y, z = x + to_sensor[0, 3], y + to_sensor[1, 3], z + to_sensor[2, 3]
        distance = math.sqrt(x * x + y * y + z * z)
        if distance > FARTHEST + 0.5:
            continue
        face, u, v = _on_cube(x, y, z)
        # The four cells around the point are two runs of samples.
        left, top = min(max(int(u - 0.5), 0), _SIDE - 2), min(max(int(v - 0.5), 0), _SIDE - 2)
        first = (face * _SIDE + top) * _SIDE + left
        runs = (
            (starts[first], starts[first + 2]),
            (starts[first + _SIDE], starts[first + _SIDE + 2]),
        )
        best, least = np.int64(NO_SAMPLE), np.float32(np.inf)
        fx, fy, fz = np.float32(x), np.float32(y), np.float32(z)
        for start, stop in runs:
            for j in range(np.uint32(start), np.uint32(stop)):
                dx, dy, dz = fx - samples[j, 0], fy - samples[j, 1], fz - samples[j, 2]
                square = dx * dx + dy * dy + dz * dz
                if square < least:
                    best, least = np.int64(j), square
        if best == NO_SAMPLE:
            continue
        nearest[i], noise = order[best], _NOISE + _NOISE_PER_METRE * distance
        if abs(_height(samples, best, x, y, z)) < noise and least < (noise + _CELL * distance) ** 2:
            a, b, c = _turned(to_sensor, normals[i, 0], normals[i, 1], normals[i, 2])
            cosine = a * samples[best, 3] + b * samples[best, 4] + c * samples[best, 5]
            states[i] = PRESENT if abs(cosine) > _ALIGNED else TOUCHING
        else:
            states[i] = EMPTY if _seen_through(samples, runs, (x, y, z, u, v), noise) else HIDDEN
    return nearest, states


@kernel
def _height(samples: Floats, j: Index, x: float, y: float, z: float) -> float:
    """How far a point is in front of a sample's plane."""
    return (
        (x - samples[j, 0]) * samples[j, 3]
        + (y - samples[j, 1]) * samples[j, 4]
        + (z - samples[j, 2]) * samples[j, 5]
    )


@kernel
def _seen_through(samples: Floats, runs: tuple, point: tuple, noise: float) -> bool:
    """Whether all samples around a point's direction lie beyond it, some in each quadrant."""
    x, y, z, u, v = point
    distance, quadrants = math.sqrt(x * x + y * y + z * z), 0
    for start, stop in runs:
        for j in range(start, stop):
            behind = (samples[j, 0] * x + samples[j, 1] * y + samples[j, 2] * z) / distance
            behind -= distance
            clear = _height(samples, j, x, y, z) > noise and behind > -4 * noise
            if not (clear or behind > 4 * noise):
                return False
            quadrants |= 1 << (2 * (samples[j, 6] > u) + (samples[j, 7] > v))
    return quadrants == 0b1111
