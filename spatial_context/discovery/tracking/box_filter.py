"""Blending a track's box with a new view of it. Boxes are rows: centre, size, yaw."""

import math

from spatial_context.geometry import Bools, Floats
from spatial_context.kernels import kernel

# A change below this share of the box's diagonal is taken for noise, and followed only in part.
_NOISE = 0.15
_LEAST_GAIN = 0.3
# A view of part of an object pulls on its box so little that a short occlusion leaves it whole.
_PARTIAL_GAIN = 0.05


@kernel
def steady_boxes(boxes: Floats, seen: Floats, partial: Bools) -> Floats:
    """Update each box with its new view, in place. A ``partial`` view is known to be cut off."""
    for index in range(len(boxes)):
        _steady(boxes[index], seen[index], partial[index])
    return boxes


@kernel
def _steady(box: Floats, seen: Floats, partial: bool) -> None:
    """Move ``box`` toward ``seen``, in place: a little for noise, all the way for a real change."""
    quarter_turns = math.floor((seen[6] - box[6]) / (math.pi / 2) + 0.5)
    box[6] += quarter_turns * math.pi / 2
    if quarter_turns % 2:
        box[3], box[4] = box[4], box[3]
    change = abs(seen[6] - box[6]) * abs(box[3] - box[4])
    for axis in range(6):
        change = max(change, abs(seen[axis] - box[axis]))
    noise = _NOISE * math.sqrt(box[3] ** 2 + box[4] ** 2 + box[5] ** 2)
    gain = min(max(change / noise, _LEAST_GAIN), 1.0)
    if partial and _holds(box, seen, noise / 2):
        gain = _PARTIAL_GAIN
    for axis in range(7):
        box[axis] += gain * (seen[axis] - box[axis])


@kernel
def _holds(box: Floats, inner: Floats, margin: float) -> bool:
    """Whether ``inner``, taken to have the same yaw, lies within the box."""
    cos, sin = math.cos(box[6]), math.sin(box[6])
    x, y = inner[0] - box[0], inner[1] - box[1]
    offsets = (cos * x + sin * y, cos * y - sin * x, inner[2] - box[2])
    for axis in range(3):
        if abs(offsets[axis]) + (inner[3 + axis] - box[3 + axis]) / 2 > margin:
            return False
    return True
