"""Quick estimates of a whole cloud from a few of its points."""

from functools import lru_cache

import numpy as np

from spatial_context.geometry import Floats, Ints


def median(values: Floats) -> Floats:
    """The lower median along the first axis, at a fraction of ``np.median``'s overhead."""
    middle = (len(values) - 1) // 2
    return np.partition(values, middle, axis=0)[middle]


def scattered(count: int, size: int) -> Ints:
    """Up to ``size`` indices below ``count``. Golden-ratio steps never fall in with image rows."""
    if count <= size:
        return np.arange(count)
    return (_golden_fractions(size) * count).astype(np.intp)


@lru_cache(maxsize=8)
def _golden_fractions(size: int) -> Floats:
    return np.sort(np.arange(size) * 0.6180339887498949 % 1)
