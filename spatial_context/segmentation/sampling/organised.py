"""The grid of an organised cloud: blocks of pixels, averaged."""

import math
from functools import lru_cache

import numpy as np

from spatial_context.common.kernels import kernel
from spatial_context.geometry import Floats, Ints, Vector3
from spatial_context.geometry.algorithms.vectors import (
    ZERO,
    as_tuple,
    at,
    lengths,
    minus,
    plus,
    put,
    squared,
    times,
    unit,
)
from spatial_context.segmentation.estimates import median, scattered
from spatial_context.segmentation.sampling.range_image import (
    POOLING_DEPTH,
    RangeImage,
    finest_angle,
)
from spatial_context.segmentation.sampling.returns import Returns, are_returns, is_return
from spatial_context.segmentation.sampling.samples import NONE

CELLS = 19_200  # Every fourth pixel of 640x480: a mouse at 1.5 m is still some thirty samples.
SMALLEST_SIDE = 8  # Pixels. A thinner cloud is a list of points, whatever its shape says.
BLIND_MARGIN = 0.08  # Registration to colour leaves this share of each side without depth.
FEWEST_PAIRS = 24  # Of neighbouring pixels, from which the steps are judged.
EVEN_STEPS = 0.35  # Seen from the sensor, nine in ten steps between pixels vary less than this.


def image_grid(returns: Returns, rows: int, columns: int) -> RangeImage | None:
    """None if the rows and columns are not directions from one viewpoint."""
    if min(rows, columns) < SMALLEST_SIDE:
        return None
    viewpoint = np.zeros(3)
    steps = _pixel_steps(returns, columns, viewpoint)
    if steps is None:
        viewpoint = _meeting_of_rays(returns, columns)
        steps = _pixel_steps(returns, columns, viewpoint)
    if steps is None:
        return None
    row_angle, column_angle, image_down = steps
    rays = returns.probe - viewpoint
    wanted = max(math.sqrt(row_angle * column_angle * rows * columns / CELLS), finest_angle(rays))
    height, width = max(1, round(wanted / row_angle)), max(1, round(wanted / column_angle))
    angle = max(height * row_angle, width * column_angle)
    means, source = _pool_blocks(returns, columns, height, width, as_tuple(viewpoint), angle)
    cell_of_point = _block_of_pixel(rows, columns, height, width)
    likely_up = _likely_up(image_down, rays, tall=rows > 2 * columns)
    return RangeImage(means, source, cell_of_point, angle, BLIND_MARGIN, viewpoint, likely_up)


def _pixel_steps(
    returns: Returns, columns: int, viewpoint: Floats
) -> tuple[float, float, Vector3] | None:
    """The angles between rows and between columns, and which way the rows count.

    None unless the steps are even, as they are only when seen from the sensor.
    """
    for count in (100, 5000):
        pixels = scattered(len(returns.points) - columns, count)
        angles, down = _measure_steps(returns, pixels, columns, as_tuple(viewpoint))
        found = len(angles)
        if found >= FEWEST_PAIRS:
            low, typical, high = np.sort(angles, axis=0)[[found // 10, found // 2, -found // 10]]
            even = (high - low < 2 * EVEN_STEPS * typical).all()
            return (float(typical[0]), float(typical[1]), down) if even else None
    return None


@kernel
def _measure_steps(
    returns: Returns, pixels: Ints, columns: int, viewpoint: Vector3
) -> tuple[Floats, Vector3]:
    """(n, 2) angles to the next row and column, where all three pixels are returns.

    Also gives the sum of the steps to the next row.
    """
    points, reach = returns.points, returns.reach
    angles, found, down = np.empty((len(pixels), 2)), 0, ZERO
    for pixel in pixels:
        if (pixel + 1) % columns == 0:
            continue
        here, below, right = at(points, pixel), at(points, pixel + columns), at(points, pixel + 1)
        if is_return(here, reach) and is_return(below, reach) and is_return(right, reach):
            ray = unit(minus(here, viewpoint))
            step = minus(unit(minus(below, viewpoint)), ray)
            angles[found, 0] = math.sqrt(squared(step))
            angles[found, 1] = math.sqrt(squared(minus(unit(minus(right, viewpoint)), ray)))
            found, down = found + 1, plus(down, step)
    return angles[:found], down


def _meeting_of_rays(returns: Returns, columns: int) -> Floats:
    """The viewpoint: the pixels on either side of a jump in depth lie on a ray from it."""
    pixels = np.tile(scattered(len(returns.points) - columns, 20_000), 2)
    next_pixels = pixels + np.repeat([1, columns], len(pixels) // 2)
    starts, ends = returns.points[[pixels, next_pixels], :3].astype(np.float64)
    valid = are_returns(starts, returns.reach) & are_returns(ends, returns.reach)
    starts, ends = starts[valid], ends[valid]
    jumps = lengths(ends - starts)
    longest = np.argsort(jumps)[-100:]
    longest = longest[jumps[longest] > 0]
    if not len(longest):
        return np.zeros(3)
    starts, rays = starts[longest], (ends - starts)[longest] / jumps[longest, None]
    # The point nearest to the rays, by least squares that are reweighted against outliers.
    across = np.eye(3) - rays[:, :, None] * rays[:, None, :]
    weights = np.ones(len(rays))
    for _ in range(20):
        weighted = across * weights[:, None, None]
        target = np.einsum("nij,nj->i", weighted, starts)
        viewpoint = np.linalg.lstsq(weighted.sum(axis=0), target, rcond=None)[0]
        misses = lengths(np.einsum("nij,nj->ni", across, starts - viewpoint))
        weights = 1 / (misses**2 + (0.5 * median(misses)) ** 2 + 1e-9)
    return viewpoint


def _likely_up(image_down: Vector3, rays: Floats, tall: bool) -> Floats:
    """Toward the top of the image, except for two kinds of laser, whose frames have z up.

    A spinning one may have a row for each bearing, as Velodyne's driver has, and then the cloud
    is ``tall``. A nodding one's rows count upward in every other nod.
    """
    if tall and np.abs(rays[:, 2]).sum() < 0.5 * lengths(rays).sum():
        return np.eye(3)[2]
    down, ahead = np.array(unit(image_down)), rays.sum(axis=0)
    if down[2] > 0.7 and abs(ahead[2]) < math.hypot(*ahead[:2]):
        return down
    return -down


@lru_cache(maxsize=4)
def _block_of_pixel(rows: int, columns: int, height: int, width: int) -> Ints:
    down, across = np.arange(rows) // height, np.arange(columns) // width
    return (down[:, None] * (across[-1] + 1) + across).astype(np.int32).ravel()


@kernel
def _pool_blocks(
    returns: Returns, columns: int, height: int, width: int, viewpoint: Vector3, angle: float
) -> tuple[Floats, Ints]:
    """Average each block's middle pixel with those of four around it that are on its surface."""
    points, reach, rows = returns.points, returns.reach, len(returns.points) // columns
    source = np.full((math.ceil(rows / height), math.ceil(columns / width)), NONE, np.int32)
    means = np.empty((source.size, 3), np.float32)
    for block_row in range(source.shape[0]):
        upper, middle_row, lower = _three_within(block_row, height, rows)
        above, below = upper * columns, lower * columns
        for block_column in range(source.shape[1]):
            left, middle_column, right = _three_within(block_column, width, columns)
            around = above + left, above + right, below + left, below + right
            chosen = middle_row * columns + middle_column  # Or if it has no return, another.
            for pixel in around:
                if is_return(at(points, chosen), reach):
                    break
                chosen = pixel
            middle = at(points, chosen)
            if not is_return(middle, reach):
                continue
            limit = (POOLING_DEPTH * angle) ** 2 * squared(minus(middle, viewpoint))
            total, count = ZERO, 1
            for pixel in around:
                step = minus(at(points, pixel), middle)
                if squared(step) <= limit:
                    total, count = plus(total, step), count + 1
            source[block_row, block_column] = chosen
            cell = block_row * source.shape[1] + block_column
            put(means, cell, plus(middle, times(total, 1 / count)))
    return means, source


@kernel
def _three_within(block: int, size: int, length: int) -> tuple[int, int, int]:
    """A block's middle row or column, with one on either side where the block has room."""
    first, last = block * size, min((block + 1) * size, length) - 1
    middle, spread = (first + last + 1) // 2, max(size // 3, 1)
    return max(middle - spread, first), middle, min(middle + spread, last)
