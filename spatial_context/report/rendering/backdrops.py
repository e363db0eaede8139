"""What lies under a picture's boxes: the camera's image, shaded depth, or a rendered cloud."""

import math
from dataclasses import dataclass

import numpy as np
from PIL import Image

from spatial_context.geometry import Bools, Bytes, Cloud, Floats, Ints, Scene
from spatial_context.geometry.cloud import has_return
from spatial_context.report.rendering.pinhole import PinholeCamera, fitted_camera, framing_camera
from spatial_context.report.rendering.splats import BACKGROUND, UNCOLORED, render_points, shaded
from spatial_context.report.rendering.thinning import DrawnPoints, sampled, sensor_pose, tinted

_RENDERED_SIZE = (800, 600)
_RENDERED_POINTS = 200_000
_FITTED_POINTS = 1500
_GLOW = 8
# Bright pixels lose the most, so that a dark room stays visible.
_DIMMED = [round(level * (0.85 - 0.3 * level / 255)) for level in range(256)]
# A sensor faces one way if the mean of its level lines of sight is this long.
_ONE_WAY = 0.6
# Looking down this steeply, a viewer sees into a room past its near walls.
_INTO_ROOM = math.radians(52)
_OVER_THE_SHOULDER = math.radians(14)
# Metres kept above the tallest object when a room's ceiling is cut away.
_HEADROOM = 0.15
# What hangs from a ceiling does not keep it: so many metres go from any room higher than this.
_CEILING_DEPTH, _LOWEST_ROOM = 0.3, 2.0
# A wall is opened in squares of so many pixels, where it is so many metres in front of an object.
_WINDOW, _IN_FRONT = 12, 0.3
# A box is not framed if it lies this many radii from the bulk of the objects' points.
_STRAY = 2.0
# Objects with a smaller share of the points than this would not show where they are.
_TELLING = 0.01


@dataclass(frozen=True, eq=False)
class Backdrop:
    """An image with the objects tinted. It is the sensor's own, unless it is ``rendered``."""

    image: Image.Image
    camera: PinholeCamera
    rendered: bool = False


def backdrop_of(cloud: Cloud, scene: Scene, point_ids: Ints) -> Backdrop:
    """The sensor's own view where the cloud is a camera's image, else one from above."""
    camera = _sensor_camera(cloud, scene, point_ids) if cloud.organised else None
    if camera is None:
        return _rendered_view(sampled(cloud, scene, point_ids, _RENDERED_POINTS), scene)
    if cloud.colors is None:
        return Backdrop(Image.fromarray(_shaded_depth(cloud, scene, point_ids, camera)), camera)
    return Backdrop(_lit_objects(cloud.colors, point_ids), camera)


def viewpoint(samples: DrawnPoints, scene: Scene) -> tuple[DrawnPoints, Floats, float, float]:
    """How to look at a cloud: the points to show, (N, 3) to frame, a heading and an elevation."""
    if not len(samples):
        return samples, np.zeros((1, 3)), math.pi / 2, _INTO_ROOM
    few = samples.points[:: len(samples) // 2000 + 1]
    low, high = np.percentile(few, [3, 97], axis=0)
    subject = few[((few >= low) & (few <= high)).all(axis=1)] if len(few) > 100 else few
    ceiling = low[2] + 0.7 * (high[2] - low[2])
    if scene.objects:
        boxes = _main_boxes(samples, scene)
        headroom = boxes[:, 2].max() + _HEADROOM
        if np.mean(samples.ids > 0) >= _TELLING:
            subject, ceiling = boxes, headroom
        else:
            subject, ceiling = np.vstack([subject, boxes]), max(ceiling, headroom)
    sensor = sensor_pose(scene)[:3, 3]
    sight = few - sensor
    facing = np.exp(1j * np.arctan2(sight[:, 1], sight[:, 0])).mean()
    if abs(facing) < _ONE_WAY:
        heading, elevation = math.radians(70), _INTO_ROOM
    else:
        ahead = subject.mean(axis=0) - sensor
        heading = float(np.angle(facing))
        elevation = math.atan2(-ahead[2], math.hypot(*ahead[:2])) + _OVER_THE_SHOULDER
        elevation = min(max(elevation, math.radians(30)), math.radians(70))
    under_roof = high[2] > sensor[2] + 0.5 or abs(facing) < _ONE_WAY
    if under_roof:
        if high[2] - low[2] > _LOWEST_ROOM:
            ceiling = min(ceiling, high[2] - _CEILING_DEPTH)
        samples = samples[samples.points[:, 2] <= ceiling]
    return samples, subject, heading, elevation


def _main_boxes(samples: DrawnPoints, scene: Scene) -> Floats:
    """The corners of all boxes but stray small ones far off, which would shrink the rest."""
    corners = np.array([found.box.corners() for found in scene.objects])
    owned = samples.points[samples.ids > 0]
    if len(owned):
        low, high = np.percentile(owned[:: len(owned) // 2000 + 1], [4, 96], axis=0)
        reach = _STRAY * np.linalg.norm(high - low) / 2
        near = np.linalg.norm(corners.mean(axis=1) - (low + high) / 2, axis=1) <= reach
        corners = corners[near] if near.any() else corners
    return corners.reshape(-1, 3)


def _sensor_camera(cloud: Cloud, scene: Scene, point_ids: Ints) -> PinholeCamera | None:
    """Clouds do not carry their intrinsics, but the grid of their points tells them."""
    height, width = cloud.points.shape[:2]
    samples = sampled(cloud, scene, point_ids, _FITTED_POINTS)
    rows, columns = np.divmod(samples.indices, max(width, 1))
    return fitted_camera(samples.points, np.column_stack([columns, rows]) + 0.5, (width, height))


def _lit_objects(colors: Bytes, point_ids: Ints) -> Image.Image:
    """The camera's image, dimmed around the objects so that they and their boxes stand out."""
    lit = Image.fromarray(tinted(colors, point_ids, 0.08))
    owned = Image.fromarray((point_ids != 0) * np.uint8(255))
    # Soft, since colour and depth never quite line up.
    glow = owned.reduce(_GLOW).resize(lit.size, Image.Resampling.BILINEAR)
    return Image.composite(lit, lit.point(_DIMMED * 3), glow)


def _shaded_depth(cloud: Cloud, scene: Scene, point_ids: Ints, camera: PinholeCamera) -> Bytes:
    valid = has_return(cloud.points)
    along = (camera.matrix @ sensor_pose(scene))[2].astype(np.float32)
    with np.errstate(invalid="ignore"):
        depth = cloud.points @ along[:3] + along[3]
        depth[~valid | (depth <= 0)] = np.nan
    image = np.array([BACKGROUND, UNCOLORED], np.uint8).take(valid, axis=0)
    return shaded(tinted(image, point_ids, 0.85), depth, camera)


def _rendered_view(samples: DrawnPoints, scene: Scene) -> Backdrop:
    samples, subject, heading, elevation = viewpoint(samples, scene)
    camera = framing_camera(subject, heading, elevation, _RENDERED_SIZE, fill=0.88)
    samples = samples[~_hiding(samples, camera)]
    image = Image.fromarray(render_points(samples.points, samples.painted(), camera))
    return Backdrop(image, camera, rendered=True)


def _hiding(samples: DrawnPoints, camera: PinholeCamera) -> Bools:
    """The points of walls and sloping ceilings that stand between the camera and an object."""
    pixels, depths = camera.project(samples.points)
    columns, rows = (np.clip(pixels, 0, camera.size) // _WINDOW).astype(int).T
    squares, owned = rows * (camera.size[0] // _WINDOW + 1) + columns, samples.ids > 0
    nearest = np.full(squares.max(initial=0) + 1, np.inf)
    np.minimum.at(nearest, squares[owned], depths[owned])
    behind = nearest[squares]
    return ~owned & np.isfinite(behind) & (depths < behind - _IN_FRONT)
