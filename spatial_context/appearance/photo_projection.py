"""Where the parts' samples are in a camera's image."""

import math
from dataclasses import replace

import numpy as np

from spatial_context.geometry import Cloud, Floats, Ints, Parts
from spatial_context.geometry.algorithms.crops import with_own_photo
from spatial_context.geometry.cloud import has_return
from spatial_context.geometry.photos import PhotoCamera
from spatial_context.geometry.rigid import inverted, transformed

UNSEEN = -1
_MOST_OCCLUDERS = 60_000  # Points of the cloud from which the camera's depth buffer is made.
# A cell of that buffer is so many spacings wide that surfaces have no holes; and the most across.
_CELL_SPACINGS, _MOST_CELLS = 1.5, 80
# A sample is hidden if it is this far behind the nearest in its cell: a share, and metres.
_HIDDEN_SHARE, _HIDDEN_METRES = 0.08, 0.08
_SAME_PLACE = 0.06  # m. A camera so near the sensor sees all that the sensor does.
_PROBES, _WORST_FIT = 2000, 0.02  # To fit a camera to a cloud; as a share of the image's width.


def with_photo(parts: Parts, cloud: Cloud, sources: Ints) -> Parts:
    """The parts with the cloud's photo, or else its own colours if it is organised.

    ``sources`` are the input points that the parts' samples stand for.
    """
    if cloud.photo:
        pixels = projected(parts, cloud, cloud.photo.camera)
        return replace(parts, photo=cloud.photo.image, pixels=pixels)
    return with_own_photo(parts, cloud, sources)


def projected(parts: Parts, cloud: Cloud, camera: PhotoCamera) -> Ints:
    """(M, 2) column and row of each sample; `UNSEEN` if it is out of view or behind the cloud."""
    points = cloud.points.reshape(-1, 3)
    points = points[:: len(points) // _MOST_OCCLUDERS + 1]
    offset = np.linalg.norm(camera.pose[:3, 3]) > _SAME_PLACE
    samples = transformed(inverted(parts.sensor_pose), parts.points)
    places, depths = camera.project(np.vstack([samples, points[has_return(points) & offset]]))
    places = np.rint(places)
    pixels = np.full((len(samples), 2), UNSEEN, np.int16)
    inside = np.flatnonzero(((places >= 0) & (places < camera.shape[::-1])).all(axis=1))
    if not len(inside):
        return pixels
    places, depths = places[inside], depths[inside]
    covered = np.prod(np.ptp(places, axis=0) + 1)
    side = max(_CELL_SPACINGS * math.sqrt(covered / len(inside)), camera.shape[1] / _MOST_CELLS)
    cells = (places / side).astype(np.intp)
    cells = cells[:, 1] * (cells[:, 0].max() + 1) + cells[:, 0]
    nearest = np.full(cells.max() + 1, np.inf)
    np.minimum.at(nearest, cells, depths)
    hidden = offset & (depths > nearest[cells] * (1 + _HIDDEN_SHARE) + _HIDDEN_METRES)
    seen = (inside < len(samples)) & ~hidden
    pixels[inside[seen]] = places[seen]
    return pixels


def own_camera(cloud: Cloud) -> PhotoCamera | None:
    """The pinhole that took an organised cloud, if the cloud is in its optical frame."""
    if not cloud.organised:
        return None
    rows, columns = cloud.points.shape[:2]
    step = math.isqrt(rows * columns // _PROBES) + 1
    probes = cloud.points[::step, ::step]
    down, across = np.nonzero(has_return(probes) & (probes[..., 2] > 0))
    x, y, z = probes[down, across].T
    fits = _line(x / z, step * across), _line(y / z, step * down)
    (fx, cx, x_error), (fy, cy, y_error) = fits
    if not (fx > 0 and fy > 0 and max(x_error, y_error) < _WORST_FIT * columns):
        return None
    return PhotoCamera((fx, fy, cx, cy), (rows, columns))


def _line(slopes: Floats, pixels: Ints) -> tuple[float, float, float]:
    """Focal length, principal point and root mean square error."""
    terms = np.column_stack([slopes, np.ones(len(slopes))])
    (focal, centre), squares, *_ = np.linalg.lstsq(terms, pixels, rcond=None)
    return focal, centre, math.sqrt(squares[0] / len(pixels)) if len(squares) else math.inf
