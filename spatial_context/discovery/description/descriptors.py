"""Descriptors of shape and colour, scaled so that a distance of 1 is a clear difference."""

import json
import math
import zlib
from functools import cache
from pathlib import Path

import numpy as np

from spatial_context.common.kernels import kernel
from spatial_context.discovery.description.shape_features import NAMES, SAMPLES
from spatial_context.geometry import Bools, Bytes, Floats

SHAPE_FEATURES = 1 + len(NAMES)
COLOR_FEATURES = 4
METRIC_FILE = Path(__file__).with_name("furniture_metric.json")

# Goes up whenever a feature changes its meaning, so that older memories are refused.
_VERSION = 1
# A feature weighs more the less it changes with the view. Height changes least: on a desk, half
# as tall again is a clear difference by itself. Furniture comes in standard heights, and is
# seldom seen whole.
_WEIGHTS = {
    "desk": {
        "height": 2.5,
        "length": 2.0,
        "width": 1.0,
        "hollow": 2.5,
        "square": 0.6,
        "level": 0.7,
        "long": 1.0,
        "wide": 0.8,
    },
    "furniture": {
        "coarse_height": 6.0,
        "coarse_length": 1.2,
        "coarse_width": 0.5,
        "flat": 0.6,
        "level_top": 1.0,
        "level": 0.6,
        "wall_area": 0.8,
    },
}
# The first feature of furniture, which keeps it apart from the things on desks.
_FURNITURE_OFFSET = 30.0


def shape_descriptors(features: Floats, is_furniture: Bools, furniture_metric: str) -> Floats:
    """(K, SHAPE_FEATURES) float32, from the `shape_features` of K objects."""
    on_desks, furniture = (features @ _metric(scale, furniture_metric) for scale in _WEIGHTS)
    shapes = np.empty((len(features), SHAPE_FEATURES), np.float32)
    shapes[:, 0] = _FURNITURE_OFFSET * is_furniture
    shapes[:, 1:] = np.where(is_furniture[:, None], furniture, on_desks)
    return shapes


def descriptor_version(furniture_metric: str) -> str:
    """Shape descriptors can be compared only if they were made under the same version."""
    metrics = np.array([_metric(scale, furniture_metric) for scale in _WEIGHTS], "<f4")
    return f"{_VERSION}-{zlib.crc32(metrics.tobytes()):08x}"


@cache
def _metric(scale: str, furniture_metric: str) -> Floats:
    """The square matrix that takes features to a space where plain distance compares them."""
    if scale == "furniture" and furniture_metric == "fitted":
        rows = json.loads(METRIC_FILE.read_text(encoding="utf-8"))
        return np.array([rows[name] for name in NAMES])
    return np.diag([_WEIGHTS[scale].get(name.rstrip("_0123"), 0.0) for name in NAMES])


@kernel
def color_descriptors(colors: Bytes) -> Floats:
    """Each object's mean lightness, two opponent colours, and spread of lightness; or else 0."""
    moments = np.zeros((len(colors), COLOR_FEATURES), np.float32)
    for index, samples in enumerate(colors):
        light = squares = red = blue = 0.0
        for sample in range(len(samples)):
            r, g, b = 1.0 * samples[sample, 0], samples[sample, 1], samples[sample, 2]
            # The addend keeps the hue of dark pixels, which is noise, near grey.
            total = 30 + r + g + b
            brightness = total / (30 + 3 * 255)
            light += math.sqrt(brightness)
            squares += brightness
            red += (r - g) / total
            blue += (b - (r + g) / 2) / total
        moments[index, 0] = 3 * light / SAMPLES
        moments[index, 1] = 4 * red / SAMPLES
        moments[index, 2] = 4 * blue / SAMPLES
        moments[index, 3] = 3 * math.sqrt(max(squares / SAMPLES - (light / SAMPLES) ** 2, 0.0))
    return moments
