"""Following the robot's drift, by fitting each view to the surfels that it should see."""

import math
from typing import NamedTuple

import numpy as np

from spatial_context.geometry import Floats
from spatial_context.geometry.rigid import inverted
from spatial_context.mapping.fusion.sight import EMPTY, OUT_OF_VIEW, PRESENT
from spatial_context.mapping.keyframe import Keyframe
from spatial_context.mapping.localisation.icp import FAR, NEAR, refine
from spatial_context.mapping.submap import Surroundings

_POINTS, _FEWEST_POINTS = 500, 40
_UPRIGHT = 0.7
# Of the upright surfels that a view can judge, the share that it finds empty: beyond the first,
# the pose may have jumped; beyond the second, it is wrong.
_DOUBTFUL, _WRONG = 0.08, 0.5


class ViewFit(NamedTuple):
    """``present`` and ``empty`` are shares of the upright surfels in view; 0 if those are few."""

    to_map: Floats
    present: float = 0.0
    empty: float = 0.0

    @property
    def wrong(self) -> bool:
        return self.empty > max(_WRONG * (self.present + self.empty), _DOUBTFUL)


def fit_view(view: Keyframe, around: Surroundings, guess: Floats, *, expected: float) -> ViewFit:
    """Small drift is undone in two steps. A jump takes more, and must pay for itself.

    Args:
        expected: The share that the view before found present. Less hints at a jump.
    """
    step = math.ceil(len(around.points) / (4 * _POINTS)) or 1
    points, normals = around.points[::step].copy(), around.normals[::step].copy()
    seen = np.flatnonzero(view.sight.probe(points, normals, inverted(guess)).states != OUT_OF_VIEW)
    if len(seen) < _FEWEST_POINTS:
        return ViewFit(guess)
    seen = seen[:: math.ceil(len(seen) / _POINTS)]
    points, normals = points[seen], normals[seen]
    upright = np.abs(normals[:, 2]) < _UPRIGHT

    def fitted(scales: tuple[float, ...]) -> ViewFit:
        to_view = refine(view, points, normals, inverted(guess), scales)
        states = view.sight.probe(points, normals, to_view).states[upright]
        if len(states) < _FEWEST_POINTS:
            return ViewFit(inverted(to_view))
        return ViewFit(inverted(to_view), np.mean(states == PRESENT), np.mean(states == EMPTY))

    near = fitted(NEAR)
    if near.empty < _DOUBTFUL and near.present >= 0.7 * expected:
        return near
    far = fitted(FAR)
    gain = (far.present - far.empty) - (near.present - near.empty)
    return far if gain > 0.1 else near
