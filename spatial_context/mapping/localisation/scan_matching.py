"""Following the robot's drift, by point-to-plane ICP of the surfels in view against each scan."""

import math
from typing import NamedTuple

import numpy as np

from spatial_context.common.kernels import kernel
from spatial_context.geometry import Floats, Ints
from spatial_context.geometry.rigid import inverted, rigid, rotation_from_quaternion
from spatial_context.mapping.fusion.data_association import EMPTY, OUT_OF_VIEW, PRESENT
from spatial_context.mapping.fusion.surfels import HORIZONTAL
from spatial_context.mapping.keyframe import Keyframe
from spatial_context.mapping.submap import LocalMap

_POINTS, _FEWEST_POINTS = 500, 40
# Of the upright surfels that a view can judge, the share that it finds empty: beyond the first,
# the pose may have jumped; beyond the second, it is wrong.
_DOUBTFUL, _WRONG = 0.08, 0.5
# Metres. Each step of ICP heeds residuals up to about this.
_NEAR = (0.06, 0.04)
FAR = (0.4, 0.4, 0.3, 0.3, 0.2, 0.2, 0.15, 0.1, 0.1, *_NEAR)
# The guess counts as this share of the points, so what the surfaces leave open stays put.
_DAMPING = 0.01
_LEVER = 2.0  # m at which a turn is weighed against a shift.
_ALIGNED = 0.8  # The least cosine between the normals of a pair.


class ScanMatch(NamedTuple):
    """``present`` and ``empty`` are shares of the upright surfels in view; 0 if those are few."""

    to_map: Floats
    present: float = 0.0
    empty: float = 0.0

    @property
    def wrong(self) -> bool:
        return self.empty > max(_WRONG * (self.present + self.empty), _DOUBTFUL)


def match_scan(scan: Keyframe, local_map: LocalMap, guess: Floats, *, expected: float) -> ScanMatch:
    """Small drift is undone in two steps. A jump takes more, and must pay for itself.

    Args:
        expected: The share that the view before found present. Less hints at a jump.
    """
    step = math.ceil(len(local_map.points) / (4 * _POINTS)) or 1
    points, normals = local_map.points[::step].copy(), local_map.normals[::step].copy()
    _, states = scan.association.match(points, normals, inverted(guess))
    seen = np.flatnonzero(states != OUT_OF_VIEW)
    if len(seen) < _FEWEST_POINTS:
        return ScanMatch(guess)
    seen = seen[:: math.ceil(len(seen) / _POINTS)]
    points, normals = points[seen], normals[seen]
    upright = np.abs(normals[:, 2]) < HORIZONTAL

    def fitted(scales: tuple[float, ...]) -> ScanMatch:
        to_view = icp(scan, points, normals, inverted(guess), scales)
        states = scan.association.match(points, normals, to_view)[1][upright]
        if len(states) < _FEWEST_POINTS:
            return ScanMatch(inverted(to_view))
        return ScanMatch(inverted(to_view), np.mean(states == PRESENT), np.mean(states == EMPTY))

    near = fitted(_NEAR)
    if near.empty < _DOUBTFUL and near.present >= 0.7 * expected:
        return near
    far = fitted(FAR)
    gain = (far.present - far.empty) - (near.present - near.empty)
    return far if gain > 0.1 else near


def icp(
    scan: Keyframe, points: Floats, normals: Floats, to_view: Floats, scales: tuple[float, ...]
) -> Floats:
    """The 4x4 near ``to_view`` that lays the points best on the scan's surfaces."""
    pivot = to_view[:3, :3] @ points.mean(axis=0) + to_view[:3, 3]
    to_pivot = rigid(translation=pivot)
    damping = _DAMPING * len(points) * np.diag([_LEVER**2] * 3 + [1.0] * 3)
    for scale in scales:
        nearest, _ = scan.association.match(points, normals, to_view)
        system = _normal_equations(
            points, normals, to_view, scan.points, scan.normals, nearest, pivot, scale
        )
        step = np.linalg.solve(system[:6, :6] + damping, -system[:6, 6])
        motion = rigid(rotation_from_quaternion((*step[:3] / 2, 1)), step[3:])
        to_view = to_pivot @ motion @ inverted(to_pivot) @ to_view
    return to_view


@kernel
def _normal_equations(
    points: Floats,
    normals: Floats,
    to_view: Floats,
    samples: Floats,
    sample_normals: Floats,
    nearest: Ints,
    pivot: Floats,
    scale: float,
) -> Floats:
    """(7, 7) sums of products of the turn's and the shift's derivatives, and the residual."""
    system, row, arm = np.zeros((7, 7)), np.zeros(7), np.zeros(3)
    for i in range(len(points)):
        j = nearest[i]
        if j < 0:
            continue
        cosine = residual = square = 0.0
        for axis in range(3):
            place, normal = to_view[axis, 3], 0.0
            for other in range(3):
                place += to_view[axis, other] * points[i, other]
                normal += to_view[axis, other] * normals[i, other]
            arm[axis], row[3 + axis] = place - pivot[axis], sample_normals[j, axis]
            cosine += normal * sample_normals[j, axis]
            residual += (place - samples[j, axis]) * sample_normals[j, axis]
            square += (place - samples[j, axis]) ** 2
        if abs(cosine) < _ALIGNED or math.sqrt(square) > 0.15 + 3 * scale:
            continue
        for axis in range(3):
            after, last = (axis + 1) % 3, (axis + 2) % 3
            row[axis] = arm[after] * row[3 + last] - arm[last] * row[3 + after]
        row[6], weight = residual, 1 / (1 + (residual / scale) ** 2) ** 2  # Geman-McClure
        for a in range(7):
            for b in range(7):
                system[a, b] += weight * row[a] * row[b]
    return system
