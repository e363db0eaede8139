"""Loose points as a solid-looking image: a depth buffer, closed holes, and shading from depth."""

import math
from collections.abc import Callable

import numpy as np
from PIL import Image

from spatial_context.geometry import Bools, Bytes, Floats, Ints
from spatial_context.report.colors import BACKGROUND
from spatial_context.report.rendering.cameras import PinholeCamera, framing_camera

# A pixel's key is its depth above its point's index, so that the least key is the nearest point.
_INDEX_BITS = 19
_DEPTH_LEVELS = 4000
_EMPTY = np.iinfo(np.int32).max
# A point this many depth levels behind its neighbours is seen through a hole between them.
_SAME_SURFACE = 60
_WIDEST_HOLE = 12


def render_points(points: Floats, colors: Bytes, camera: PinholeCamera) -> Bytes:
    """(height, width, 3) RGB of at most 2 ** `_INDEX_BITS` points."""
    pixels, depths = camera.project(points)
    inside = (depths > 0) & ((pixels >= 0) & (pixels < camera.size)).all(axis=1)
    depths = depths[inside]
    nearest = _nearest_points(pixels[inside].astype(np.int32), depths, camera.size)
    depth = np.append(depths, np.nan).astype(np.float32)[nearest]
    image = np.vstack([colors[inside], BACKGROUND]).astype(np.uint8).take(nearest, axis=0)
    return shaded(image, depth, camera)


def render_object(points: Floats, colors: Bytes, heading: float, side: int) -> Image.Image:
    """A square picture of one object's points, seen along ``heading`` and from a little above."""
    subject = points if len(points) else np.zeros((1, 3))
    camera = framing_camera(subject, heading, math.radians(32), (side, side), fill=0.8)
    return Image.fromarray(render_points(points, colors, camera))


def shaded(image: Bytes, depth: Floats, camera: PinholeCamera) -> Bytes:
    """Darken what lies just behind its neighbours (eye-dome lighting). NaN depth is left as is."""
    along, down = camera.matrix[2, :3], camera.matrix[1, :3]
    focal = max(float(np.linalg.norm(np.cross(along, down))), 1.0)
    far = np.pad(np.log(depth) * np.float32(focal), 2, mode="edge")
    here = far[2:-2, 2:-2]
    hidden = np.zeros_like(here)
    for neighbour in (far[:-4, 2:-2], far[4:, 2:-2], far[2:-2, :-4], far[2:-2, 4:]):
        hidden += np.fmax(here - neighbour, 0)
    light = 0.3 + 0.7 / (1 + hidden / 12)
    return (image * light[..., None]).astype(np.uint8)


def _nearest_points(pixels: Ints, depths: Floats, size: tuple[int, int]) -> Ints:
    """The index of the point that each pixel shows, -1 for none."""
    keys = np.full(size[::-1], _EMPTY, np.int32)
    if len(depths):
        levels = (depths - depths.min()) * (_DEPTH_LEVELS / max(np.ptp(depths), 0.5))
        own = levels.astype(np.int32) << _INDEX_BITS | np.arange(len(depths), dtype=np.int32)
        np.minimum.at(keys.reshape(-1), pixels[:, 1] * size[0] + pixels[:, 0], own)
        reach = _hole_reach(keys != _EMPTY)
        closed = _spread(_spread(keys, reach, np.minimum), reach // 2, np.maximum)
        keys = np.where(keys - closed > _SAME_SURFACE << _INDEX_BITS, closed, keys)
    return np.where(keys == _EMPTY, -1, keys & ((1 << _INDEX_BITS) - 1))


def _hole_reach(hit: Bools) -> int:
    """Pixels by which to grow the points so that they meet, from how sparse they lie."""
    rows, columns = np.nonzero(hit)
    block = 2 * _WIDEST_HOLE
    counts = np.bincount(rows // block * hit.shape[1] + columns // block)
    spacing = block / math.sqrt(np.median(counts[counts > 0]))
    return min(math.ceil(1.3 * spacing), _WIDEST_HOLE)


def _spread(keys: Ints, reach: int, pick: Callable[..., Ints]) -> Ints:
    """The least or greatest key within ``reach`` pixels, in an octagon. SciPy takes 4x as long."""
    for step in range(reach):
        before, keys = keys, keys.copy()
        pick(keys[1:], before[:-1], out=keys[1:])
        pick(keys[:-1], before[1:], out=keys[:-1])
        if step % 2 == 0:
            before = keys.copy()
        pick(keys[:, 1:], before[:, :-1], out=keys[:, 1:])
        pick(keys[:, :-1], before[:, 1:], out=keys[:, :-1])
    return keys
