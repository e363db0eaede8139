"""One labelled scan as other sensors would have given it."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.random import Generator
from PIL import Image
from scipy import ndimage

from spatial_context.geometry import Cloud, Floats, LabelledScan
from spatial_context.geometry.cloud import has_return
from spatial_context.geometry.rigid import rotation_about_z
from spatial_context.segmentation import SegmentationParameters, segment

# The shares of the variants that are made by each of the functions below.
COLOURLESS, CLOSE_UP, RAW, COARSE, FUSED, UNORGANISED = 0.2, 0.25, 0.7, 0.15, 0.25, 0.15
ALL_ROUND = 0.4  # Likewise, of the fused ones.
FEWEST_UNORGANISED = 4000  # Points.
LARGEST_SYMMETRIC = 0.5  # m
FUSED_DENSITIES = (400, 60_000)  # Points to the square metre.


def varied(scan: LabelledScan, random: Generator, *, backs: bool = True) -> LabelledScan:
    """A random variant. Without ``backs`` it has no made-up points, and only copies the truth."""
    scan = _recoloured(_stretched(scan, random), random)
    if not scan.cloud.organised:
        return _thinned(_turned(scan, random), random, random.uniform(0.5, 1.3))
    if random.random() < CLOSE_UP:
        scan = _close_up(scan, random)
    kind = random.random()
    if kind < FUSED:
        scan = _as_fused(as_raw_depth(scan, random) if random.random() < RAW / 2 else scan, random)
        return _all_round(scan, random) if random.random() < ALL_ROUND and backs else scan
    if kind < FUSED + COARSE:
        step = int(random.integers(2, 6))
        scan = _taken(scan, np.s_[::step, ::step])
    if random.random() < RAW:
        scan = as_raw_depth(scan, random)
    if random.random() < UNORGANISED / (1 - FUSED):
        scan = _thinned(scan, random, (FEWEST_UNORGANISED / scan.truth.size) ** random.random())
    return scan


def _with_cloud(scan: LabelledScan, **changes: Any) -> LabelledScan:
    return replace(scan, cloud=replace(scan.cloud, **changes))


def _taken(scan: LabelledScan, index: Any) -> LabelledScan:
    cloud = scan.cloud
    colors = None if cloud.colors is None else np.ascontiguousarray(cloud.colors[index])
    scan = _with_cloud(scan, points=cloud.points[index], colors=colors)
    return replace(scan, truth=scan.truth[index])


def _stretched(scan: LabelledScan, random: Generator) -> LabelledScan:
    """A little larger or smaller, and half of the time mirrored."""
    factors = np.full(3, random.uniform(0.9, 1.1), np.float32)
    if scan.cloud.organised and random.random() < 0.5:
        scan, factors[0] = _taken(scan, np.s_[:, ::-1]), -factors[0]
    return replace(scan, cloud=Cloud(scan.cloud.points * factors, scan.cloud.colors))


def _close_up(scan: LabelledScan, random: Generator) -> LabelledScan:
    """A part of the view, often without the floor; and nearer, if it is of a room."""
    shape = np.array(scan.truth.shape)
    rows, columns = (shape * random.uniform(0.5, 0.75)).astype(int)
    top, left = random.integers(0, shape - (rows, columns) + 1)
    scan = _taken(scan, np.s_[top : top + rows, left : left + columns])
    nearer = random.uniform(0.45, 1) if scan.partial else 1
    return _with_cloud(scan, points=scan.cloud.points * np.float32(nearer))


def _turned(scan: LabelledScan, random: Generator) -> LabelledScan:
    """About z, unless that is where a camera looks."""
    points = scan.cloud.points
    if np.nanmin(points[:, 2]) > 0.2:
        return scan
    turn = rotation_about_z(random.uniform(0, 7)) * (1, random.choice([-1, 1]), 1)
    return _with_cloud(scan, points=points @ turn.astype(np.float32))


def _recoloured(scan: LabelledScan, random: Generator) -> LabelledScan:
    """Under another light and exposure, or by a sensor that has no colour."""
    colors = scan.cloud.colors
    if colors is None or random.random() < COLOURLESS:
        return _with_cloud(scan, colors=None)
    gains = random.uniform(0.7, 1.25) * random.uniform(0.92, 1.08, 3)
    levels = np.linspace(0, 1, 256) ** random.uniform(0.75, 1.3)
    tables = (255 * gains[:, None] * levels).clip(0, 255).astype(np.uint8)
    channels = [table.take(colors[..., channel]) for channel, table in enumerate(tables)]
    return _with_cloud(scan, colors=np.stack(channels, axis=-1))


def _thinned(scan: LabelledScan, random: Generator, share: Floats | float) -> LabelledScan:
    """As an unorganised cloud, in which each return is kept with the chance ``share``."""
    return _taken(scan, has_return(scan.cloud.points) & (random.random(scan.truth.shape) < share))


def _as_fused(scan: LabelledScan, random: Generator) -> LabelledScan:
    """With z up, no viewpoint, and about evenly many points to the square metre."""
    points = scan.cloud.points
    upright = segment(Cloud(points[::3, ::3]), SegmentationParameters()).parts.sensor_pose[:3, :3]
    steps = [np.diff(points, axis=axis, append=np.float32(np.nan)) for axis in (0, 1)]
    down, across = (np.einsum("ijk,ijk->ij", step, step) for step in steps)
    # Pixels strung out across a jump in depth are no surface, and would not survive fusion.
    areas = np.sqrt(down * across) * (np.maximum(down, across) < (0.02 * points[..., 2]) ** 2)
    scan = _thinned(scan, random, areas * np.exp(random.uniform(*np.log(FUSED_DENSITIES))))
    points = scan.cloud.points @ (rotation_about_z(random.uniform(0, 7)) @ upright).T
    points += random.normal(0, random.uniform(0, 0.003), points.shape) + np.array([30, 0, 1.3])
    return _with_cloud(scan, points=points, up=(0.0, 0.0, 1.0))


def _all_round(scan: LabelledScan, random: Generator) -> LabelledScan:
    """As in a mesh: small things get backs like their fronts, and large ones get undersides."""
    things = np.flatnonzero(~np.isin(scan.truth, [0, *scan.structure]))
    scan = _taken(scan, np.append(np.arange(len(scan.truth)), things))
    copies = slice(len(scan.truth) - len(things), None)  # They are moved in place.
    points, truth = scan.cloud.points[copies], scan.truth[copies]
    for thing in np.unique(truth):
        own = truth == thing
        low, high = np.quantile(points[own, :2], [0.01, 0.99], axis=0)
        if (high - low).max() < LARGEST_SYMMETRIC:
            points[own, :2] = low + high - points[own, :2]
        else:
            points[own, 2] -= random.uniform(0, 0.04)
    return scan


def as_raw_depth(scan: LabelledScan, random: Generator) -> LabelledScan:
    """With noise that grows with range, and holes at edges, far away, and on dark things."""
    points, shape = scan.cloud.points, scan.truth.shape
    depth = np.nan_to_num(points[..., 2])
    slope = np.hypot(*np.gradient(depth)) / np.maximum(depth, 0.1) * shape[1] / 640
    lost = ndimage.maximum_filter(slope > random.uniform(0.008, 0.04), random.integers(1, 4))
    lost |= depth > random.uniform(4, 10)
    dark = scan.cloud.colors is not None and scan.cloud.colors[..., 1] < 30
    lost |= _blotches(random, shape, 24) + dark > random.uniform(1.2, 3)
    noise = _blotches(random, shape, int(random.integers(1, 5))) * random.uniform(0, 0.001)
    factors = np.where(lost, np.float32(np.nan), 1 + noise * depth)
    return _with_cloud(scan, points=points * factors[..., None])


def _blotches(random: Generator, shape: tuple[int, ...], pixels: int) -> Floats:
    """Noise of about unit spread, alike over so many pixels."""
    coarse = random.standard_normal((shape[0] // pixels + 2, shape[1] // pixels + 2), np.float32)
    smooth = Image.fromarray(coarse).resize((shape[1], shape[0]), Image.Resampling.BICUBIC)
    return np.asarray(smooth)
