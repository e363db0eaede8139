"""Point-to-plane ICP of surfels against a scan."""

import math

import numpy as np

from spatial_context.geometry import Floats, Ints
from spatial_context.geometry.rigid import inverted, rigid, rotation_from_quaternion
from spatial_context.kernels import kernel
from spatial_context.mapping.keyframe import Keyframe

# Metres. Each step heeds residuals up to about this.
NEAR = (0.06, 0.04)
FAR = (0.4, 0.4, 0.3, 0.3, 0.2, 0.2, 0.15, 0.1, 0.1, *NEAR)
# The guess counts as this share of the points, so what the surfaces leave open stays put.
_DAMPING = 0.01
_LEVER = 2.0  # m at which a turn is weighed against a shift.
_ALIGNED = 0.8


def refine(
    view: Keyframe, points: Floats, normals: Floats, to_view: Floats, scales: tuple[float, ...]
) -> Floats:
    """The 4x4 near ``to_view`` that lays the points best on the view's surfaces."""
    pivot = to_view[:3, :3] @ points.mean(axis=0) + to_view[:3, 3]
    to_pivot = rigid(translation=pivot)
    damping = _DAMPING * len(points) * np.diag([_LEVER**2] * 3 + [1.0] * 3)
    for scale in scales:
        nearest = view.sight.probe(points, normals, to_view).nearest
        system = _normal_equations(
            points, normals, to_view, view.points, view.normals, nearest, pivot, scale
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
        row[6], weight = residual, 1 / (1 + (residual / scale) ** 2) ** 2
        for a in range(7):
            for b in range(7):
                system[a, b] += weight * row[a] * row[b]
    return system
