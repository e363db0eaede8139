"""The grid of an organised cloud: blocks of pixels, averaged."""

import math
from functools import lru_cache

import numpy as np

from spatial_context.geometry.arrays import Floats, Ints, Vector3
from spatial_context.geometry.vectors import ZERO, at, minus, plus, put, squared, times
from spatial_context.kernels import kernel
from spatial_context.segmentation.grid import CELLS, FINEST_SPACING, POOLING_DEPTH, Grid
from spatial_context.segmentation.returns import Returns, is_return, lengths, median, scattered
from spatial_context.segmentation.samples import NONE

SMALLEST_SIDE = 8  # Pixels. A thinner cloud is a list of points, whatever its shape says.
FEWEST_PAIRS = 16
EVEN_STEPS = 0.35  # Seen from the sensor, nine in ten steps between pixels vary less than this.


def image_grid(returns: Returns, rows: int, columns: int) -> Grid | None:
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
    wanted = math.sqrt(row_angle * column_angle * rows * columns / CELLS)
    wanted = max(wanted, FINEST_SPACING / float(median(lengths(returns.probe - viewpoint))))
    height, width = (max(1, round(wanted / step)) for step in (row_angle, column_angle))
    angle = max(height * row_angle, width * column_angle)

    source = np.full((-(-rows // height), -(-columns // width)), NONE, np.int32)
    means = np.empty((source.size, 3), np.float32)
    _pool_blocks(
        returns.points, returns.reach, columns, height, width, tuple(viewpoint), angle,
        means, source,
    )  # fmt: skip
    likely_up = _likely_up(image_down, returns.probe - viewpoint)
    return Grid(means, source, _blocks(rows, columns, height, width), angle, viewpoint, likely_up)


def _pixel_pairs(returns: Returns, offset: int, count: int) -> tuple[Floats, Floats]:
    """Returns from all over the image, and those ``offset`` pixels after them."""
    first = scattered(len(returns.points) - offset, count)
    pairs = returns.points[:, :3][np.concatenate([first, first + offset])].astype(np.float64)
    ranges = lengths(pairs)
    valid = ((ranges > 0) & (ranges < returns.reach)).reshape(2, -1).all(axis=0)
    return pairs[: len(first)][valid], pairs[len(first) :][valid]


def _pixel_steps(
    returns: Returns, columns: int, viewpoint: Floats
) -> tuple[float, float, Floats] | None:
    """The angles between rows and between columns, and which way the rows count.

    None unless the steps are even, as they are only when seen from the sensor.
    """
    angles = []
    for offset in (1, columns):
        first, second = (pixels - viewpoint for pixels in _pixel_pairs(returns, offset, 192))
        if len(first) < FEWEST_PAIRS:
            return None
        steps = second / lengths(second)[:, None] - first / lengths(first)[:, None]
        sizes = np.sort(lengths(steps))
        low, typical, high = sizes[[len(sizes) // 10, len(sizes) // 2, -len(sizes) // 10]]
        if not high - low < 2 * EVEN_STEPS * typical:
            return None
        angles.append(float(typical))
    return angles[1], angles[0], steps.sum(axis=0)


def _meeting_of_rays(returns: Returns, columns: int) -> Floats:
    """The viewpoint: the pixels on either side of a jump in depth lie on a ray from it."""
    pairs = [_pixel_pairs(returns, offset, 20_000) for offset in (1, columns)]
    starts, ends = (np.concatenate(side) for side in zip(*pairs, strict=True))
    jumps = lengths(ends - starts)
    longest = np.argsort(jumps)[-100:]
    longest = longest[jumps[longest] > 0]
    if not len(longest):
        return np.zeros(3)
    starts, rays = starts[longest], (ends - starts)[longest] / jumps[longest, None]
    across = np.eye(3) - rays[:, :, None] * rays[:, None, :]
    weights = np.ones(len(rays))
    for _ in range(20):
        weighted = across * weights[:, None, None]
        target = np.einsum("nij,nj->i", weighted, starts)
        viewpoint = np.linalg.lstsq(weighted.sum(axis=0), target, rcond=None)[0]
        misses = lengths(np.einsum("nij,nj->ni", across, starts - viewpoint))
        weights = 1 / (misses**2 + (0.5 * median(misses)) ** 2 + 1e-9)
    return viewpoint


def _likely_up(image_down: Floats, sights: Floats) -> Floats:
    """The top of the image; but z in a frame that looks along its own horizon, as a laser's does.

    A laser's rows count upward in every other nod.
    """
    down, ahead = image_down / math.hypot(*image_down), sights.sum(axis=0)
    if down[2] > 0.7 and abs(ahead[2]) < math.hypot(*ahead[:2]):
        return down
    return -down


@lru_cache(maxsize=4)
def _blocks(rows: int, columns: int, height: int, width: int) -> Ints:
    """The block of each pixel."""
    down, across = np.arange(rows) // height, np.arange(columns) // width
    return (down[:, None] * (across[-1] + 1) + across).astype(np.int32).ravel()


@kernel
def _pool_blocks(
    points: Floats,
    reach: float,
    columns: int,
    height: int,
    width: int,
    viewpoint: Vector3,
    angle: float,
    means: Floats,
    source: Ints,
) -> None:
    """Average the pixels of each block that lie on the same surface as its middle one."""
    rows = len(points) // columns
    for block_row in range(source.shape[0]):
        top, bottom = block_row * height, min((block_row + 1) * height, rows)
        for block_column in range(source.shape[1]):
            left, right = block_column * width, min((block_column + 1) * width, columns)
            chosen = (top + bottom) // 2 * columns + (left + right) // 2
            if not is_return(at(points, chosen), reach):
                chosen = top * columns + left
                if not is_return(at(points, chosen), reach):
                    continue
            middle = at(points, chosen)
            limit = (POOLING_DEPTH * angle) ** 2 * squared(minus(middle, viewpoint))
            total, count = ZERO, 0
            for row in range(top, bottom):
                for pixel in range(row * columns + left, row * columns + right):
                    step = minus(at(points, pixel), middle)
                    if squared(step) <= limit:
                        total, count = plus(total, step), count + 1
            source[block_row, block_column] = chosen
            cell = block_row * source.shape[1] + block_column
            put(means, cell, plus(middle, times(total, 1 / count)))
