"""Where the parts' samples are in a camera's image."""

import math
from dataclasses import replace

import numpy as np

from spatial_context.geometry import Bools, Cloud, Floats, Ints, Parts
from spatial_context.geometry.cloud import has_return
from spatial_context.geometry.photos import PhotoCamera
from spatial_context.geometry.rigid import inverted, transformed

UNSEEN = -1
_MOST_OCCLUDERS = 60_000  # Points of the cloud from which the camera's depth buffer is made.
_CELL_SPACINGS = 1.5  # A cell of that buffer is so many points wide, so that it has no holes.
_MOST_CELLS = 80  # Across the image.
# A sample is hidden if it is this far behind the nearest in its cell: a share, plus metres.
_HIDDEN_SHARE, _HIDDEN_METRES = 0.08, 0.08
_SAME_PLACE = 0.06  # m. A camera so near the sensor sees all that the sensor does.
_FITTED_POINTS, _WORST_FIT = 2000, 0.02  # To fit a camera to a cloud; a share of the image's width.


def with_photo(parts: Parts, cloud: Cloud, sources: Ints) -> Parts:
    """The parts with the cloud's photo, or else its own colours if it is organised."""
    if cloud.photo:
        pixels = projected(parts, cloud, cloud.photo.camera)
        return replace(parts, photo=cloud.photo.image, pixels=pixels)
    if cloud.colors is None or not cloud.organised or min(cloud.points.shape[:2]) < 2:
        return parts
    pixels = own_pixels(sources, cloud.points.shape[1])
    return replace(parts, photo=cloud.colors.reshape(cloud.points.shape), pixels=pixels)


def own_pixels(sources: Ints, columns: int) -> Ints:
    """(M, 2) column and row of points in their organised cloud."""
    return np.column_stack(np.divmod(sources, columns)[::-1]).astype(np.int16)


def projected(parts: Parts, cloud: Cloud, camera: PhotoCamera) -> Ints:
    """(M, 2) column and row of each sample; `UNSEEN` if it is out of view or behind the cloud."""
    samples = transformed(inverted(parts.sensor_pose), parts.points)
    occluders = cloud.points.reshape(-1, 3)
    occluders = occluders[:: len(occluders) // _MOST_OCCLUDERS + 1]
    has_parallax = np.linalg.norm(camera.pose[:3, 3]) > _SAME_PLACE
    points = np.vstack([samples, occluders[has_return(occluders) & has_parallax]])
    places, depths = camera.project(points)
    places = np.rint(places)
    seen = np.asarray(((places >= 0) & (places < camera.shape[::-1])).all(axis=1))
    if has_parallax and seen.any():
        seen[seen] = ~_is_hidden(places[seen], depths[seen], camera.shape[1])
    return np.where(seen[:, None], places, UNSEEN)[: len(samples)].astype(np.int16)


def _is_hidden(places: Floats, depths: Floats, columns: int) -> Bools:
    """Whether each point of an image lies behind others, by a coarse depth buffer."""
    spacing = math.sqrt(np.prod(np.ptp(places, axis=0) + 1) / len(places))
    across, down = (places / max(_CELL_SPACINGS * spacing, columns / _MOST_CELLS)).astype(np.intp).T
    cells = down * (across.max() + 1) + across
    nearest = np.full(cells.max() + 1, np.inf)
    np.minimum.at(nearest, cells, depths)
    return depths > nearest[cells] * (1 + _HIDDEN_SHARE) + _HIDDEN_METRES


def own_camera(cloud: Cloud) -> PhotoCamera | None:
    """The pinhole that took an organised cloud, if the cloud is in its optical frame."""
    if not cloud.organised:
        return None
    rows, columns = cloud.points.shape[:2]
    step = math.isqrt(rows * columns // _FITTED_POINTS) + 1
    points = cloud.points[::step, ::step]
    down, across = np.nonzero(has_return(points) & (points[..., 2] > 0))
    x, y, z = points[down, across].T
    fx, cx, x_error = _fit_axis(x / z, step * across)
    fy, cy, y_error = _fit_axis(y / z, step * down)
    if not (fx > 0 and fy > 0 and max(x_error, y_error) < _WORST_FIT * columns):
        return None
    return PhotoCamera((fx, fy, cx, cy), (rows, columns))


def _fit_axis(slopes: Floats, pixels: Ints) -> tuple[float, float, float]:
    """Focal length, principal point and root mean square error."""
    terms = np.column_stack([slopes, np.ones(len(slopes))])
    (focal, centre), squares, *_ = np.linalg.lstsq(terms, pixels, rcond=None)
    return focal, centre, math.sqrt(squares[0] / len(pixels)) if len(squares) else math.inf
