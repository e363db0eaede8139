"""What lies under a picture's boxes: the camera's image, shaded depth, or a rendered cloud."""

from dataclasses import dataclass

import numpy as np
from PIL import Image

from spatial_context.geometry import Bytes, Cloud, Ints, Scene
from spatial_context.geometry.cloud import has_return
from spatial_context.report.colors import BACKGROUND, UNCOLORED, with_object_colors
from spatial_context.report.rendering.cameras import PinholeCamera, fitted_camera, framing_camera
from spatial_context.report.rendering.drawn_points import DrawnPoints, sampled, sensor_pose
from spatial_context.report.rendering.framing import occluding, viewpoint_of
from spatial_context.report.rendering.splats import render_points, shaded

_RENDERED_SIZE = (800, 600)
_RENDERED_POINTS = 200_000
_FITTED_POINTS = 1500
_BLUR_PIXELS = 8
# Bright pixels lose the most, so that a dark room stays visible.
_DIMMED = [round(level * (0.85 - 0.3 * level / 255)) for level in range(256)]


@dataclass(frozen=True, eq=False)
class Backdrop:
    """An image with coloured objects. It is the sensor's own, unless it is ``rendered``."""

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


def _sensor_camera(cloud: Cloud, scene: Scene, point_ids: Ints) -> PinholeCamera | None:
    """Clouds do not carry their intrinsics, but the grid of their points tells them."""
    height, width = cloud.points.shape[:2]
    samples = sampled(cloud, scene, point_ids, _FITTED_POINTS)
    rows, columns = np.divmod(samples.indices, max(width, 1))
    return fitted_camera(samples.points, np.column_stack([columns, rows]) + 0.5, (width, height))


def _lit_objects(colors: Bytes, point_ids: Ints) -> Image.Image:
    """The camera's image, dimmed around the objects so that they and their boxes stand out."""
    lit = Image.fromarray(with_object_colors(colors, point_ids, 0.08))
    owned = Image.fromarray((point_ids != 0) * np.uint8(255))
    # Soft, since colour and depth never quite line up.
    mask = owned.reduce(_BLUR_PIXELS).resize(lit.size, Image.Resampling.BILINEAR)
    return Image.composite(lit, lit.point(_DIMMED * 3), mask)


def _shaded_depth(cloud: Cloud, scene: Scene, point_ids: Ints, camera: PinholeCamera) -> Bytes:
    valid = has_return(cloud.points)
    along = (camera.matrix @ sensor_pose(scene))[2].astype(np.float32)
    with np.errstate(invalid="ignore"):
        depth = cloud.points @ along[:3] + along[3]
        depth[~valid | (depth <= 0)] = np.nan
    image = np.array([BACKGROUND, UNCOLORED], np.uint8).take(valid, axis=0)
    return shaded(with_object_colors(image, point_ids, 0.85), depth, camera)


def _rendered_view(drawn: DrawnPoints, scene: Scene) -> Backdrop:
    shown, subject, heading, elevation = viewpoint_of(drawn, scene)
    camera = framing_camera(subject, heading, elevation, _RENDERED_SIZE, fill=0.88)
    shown = shown[~occluding(shown, camera)]
    image = Image.fromarray(render_points(shown.points, shown.painted(), camera))
    return Backdrop(image, camera, rendered=True)
