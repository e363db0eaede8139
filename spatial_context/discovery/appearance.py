"""What an object looks like, whatever its place and yaw."""

import math
from dataclasses import dataclass

import numpy as np

from spatial_context.discovery.sightings import SAMPLES, Sightings
from spatial_context.geometry.arrays import Bytes, Floats
from spatial_context.kernels import kernel

# Goes up whenever a feature changes its meaning, so that older memories are refused.
VERSION = 1
TINT_FEATURES = 4


@dataclass(frozen=True, eq=False)
class Appearance:
    """A row for each object, float32, scaled so that a distance of 1 is a clear difference.

    Attributes:
        shapes: What decides the category.
        tints: Colour, which only tells one object from another. All 0 without colour.
    """

    shapes: Floats
    tints: Floats


def shape_features(bands: int) -> int:
    return 6 + 4 * bands


def describe(seen: Sightings, bands: int) -> Appearance:
    shapes = np.zeros((len(seen), shape_features(bands)), np.float32)
    shapes[:, :3] = size_features(seen.boxes)
    tints = np.zeros((len(seen), TINT_FEATURES), np.float32)
    _tints(seen.colors, tints)
    return Appearance(shapes, tints)


def size_features(boxes: Floats) -> Floats:
    """(K, 3) logarithms of height, length and width."""
    length, width = np.maximum(boxes[:, 3], boxes[:, 4]), np.minimum(boxes[:, 3], boxes[:, 4])
    sizes = np.column_stack([boxes[:, 5], length, width + length / 4])
    return np.log(sizes + 0.02) * (2.5, 2.0, 1.0)


@kernel
def _tints(colors: Bytes, tints: Floats) -> None:
    """Mean lightness, two opponent colours, and the spread of lightness."""
    for index in range(len(colors)):
        light = squares = red = blue = 0.0
        for sample in range(colors.shape[1]):
            r, g, b = colors[index, sample, 0], colors[index, sample, 1], colors[index, sample, 2]
            total = 30.0 + r + g + b
            light += math.sqrt(total / 795)
            squares += total / 795
            red += (float(r) - g) / total
            blue += (b - (float(r) + g) / 2) / total
        tints[index, 0] = 3 * light / SAMPLES
        tints[index, 1] = 4 * red / SAMPLES
        tints[index, 2] = 4 * blue / SAMPLES
        tints[index, 3] = 3 * math.sqrt(max(squares / SAMPLES - (light / SAMPLES) ** 2, 0.0))
