"""From where to look at a cloud that is no camera's image, and what to cut away to see into it."""

import math
from typing import NamedTuple

import numpy as np

from spatial_context.geometry import Bools, Floats, Scene
from spatial_context.report.rendering.cameras import PinholeCamera
from spatial_context.report.rendering.drawn_points import DrawnPoints, sensor_pose

# A sensor faces one way if the mean of its level lines of sight is this long.
_ONE_WAY = 0.6
# Looking down this steeply, a viewer sees into a room past its near walls.
_INTO_ROOM = math.radians(52)
_OVER_THE_SHOULDER = math.radians(14)
# Metres kept above the tallest object when a room's ceiling is cut away.
_HEADROOM = 0.15
# A room higher than so many metres loses so many at its top, even if a lamp hangs there.
_LOWEST_ROOM, _CEILING_DEPTH = 2.0, 0.3
# A wall is opened in squares of so many pixels, where it is so many metres in front of an object.
_WINDOW, _IN_FRONT = 12, 0.3
# A box is not framed if it lies this many radii from the bulk of the objects' points.
_STRAY = 2.0
# Where objects have a smaller share of the points than this, the room is framed with them.
_LEAST_OBJECT_SHARE = 0.01


class Viewpoint(NamedTuple):
    """The points to show, the (N, 3) to frame, and the heading and downward angle to look along."""

    shown: DrawnPoints
    subject: Floats
    heading: float
    elevation: float


def viewpoint_of(drawn: DrawnPoints, scene: Scene) -> Viewpoint:
    """From behind and above a sensor that faces one way; else from above, without the ceiling."""
    if not len(drawn):
        return Viewpoint(drawn, np.zeros((1, 3)), math.pi / 2, _INTO_ROOM)
    few = _few(drawn.points)
    low, high = np.percentile(few, [3, 97], axis=0)
    subject = few[((few >= low) & (few <= high)).all(axis=1)] if len(few) > 100 else few
    ceiling = low[2] + 0.7 * (high[2] - low[2])
    if scene.objects:
        boxes = _main_boxes(drawn, scene)
        headroom = boxes[:, 2].max() + _HEADROOM
        if np.mean(drawn.ids > 0) >= _LEAST_OBJECT_SHARE:
            subject, ceiling = boxes, headroom
        else:
            subject, ceiling = np.vstack([subject, boxes]), max(ceiling, headroom)
    if high[2] - low[2] > _LOWEST_ROOM:
        ceiling = min(ceiling, high[2] - _CEILING_DEPTH)

    sensor = sensor_pose(scene)[:3, 3]
    rays = few - sensor
    facing = np.exp(1j * np.arctan2(rays[:, 1], rays[:, 0])).mean()
    all_around = abs(facing) < _ONE_WAY
    if all_around or high[2] > sensor[2] + 0.5:
        drawn = drawn[drawn.points[:, 2] <= ceiling]
    if all_around:
        return Viewpoint(drawn, subject, math.radians(70), _INTO_ROOM)
    ahead = subject.mean(axis=0) - sensor
    elevation = math.atan2(-ahead[2], math.hypot(*ahead[:2])) + _OVER_THE_SHOULDER
    elevation = min(max(elevation, math.radians(30)), math.radians(70))
    return Viewpoint(drawn, subject, float(np.angle(facing)), elevation)


def occluding(drawn: DrawnPoints, camera: PinholeCamera) -> Bools:
    """The points of walls and sloping ceilings that stand between the camera and an object."""
    pixels, depths = camera.project(drawn.points)
    columns, rows = (np.clip(pixels, 0, camera.size) // _WINDOW).astype(int).T
    squares, owned = rows * (camera.size[0] // _WINDOW + 1) + columns, drawn.ids > 0
    nearest = np.full(squares.max(initial=0) + 1, np.inf)
    np.minimum.at(nearest, squares[owned], depths[owned])
    behind = nearest[squares]
    return ~owned & np.isfinite(behind) & (depths < behind - _IN_FRONT)


def _main_boxes(drawn: DrawnPoints, scene: Scene) -> Floats:
    """The corners of all boxes but stray small ones far off, which would shrink the rest."""
    corners = np.array([found.box.corners() for found in scene.objects])
    owned = drawn.points[drawn.ids > 0]
    if len(owned):
        low, high = np.percentile(_few(owned), [4, 96], axis=0)
        reach = _STRAY * np.linalg.norm(high - low) / 2
        near = np.linalg.norm(corners.mean(axis=1) - (low + high) / 2, axis=1) <= reach
        corners = corners[near] if near.any() else corners
    return corners.reshape(-1, 3)


def _few(points: Floats) -> Floats:
    return points[:: len(points) // 2000 + 1]
