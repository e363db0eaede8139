"""What the taught model compares boxes by."""

import numpy as np

from spatial_context.context.layout.arrangement import ELEVATION, HEIGHT, Arrangement, starts_of
from spatial_context.context.layout.neighbours import nearest_on_surface
from spatial_context.context.taught.alignment import aligned
from spatial_context.context.taught.sizes import drawn_sizes

# How many neighbours on its surface a box is compared by.
COMPARED = 12
# A box's bottom is uncertain by this share of its height.
_BOTTOM_ERROR = 0.3


class TaughtFeatures:
    """The features of the N boxes of an arrangement, be they examples or boxes to label.

    Attributes:
        layout: (N, 7) `aligned`.
        sizes: (N, 3) `drawn_sizes`.
        clearance: (N,) the height above the support that errors in the box cannot explain.
        neighbours: (N, COMPARED) the `nearest_on_surface`.
    """

    def __init__(self, boxes: Arrangement) -> None:
        starts = starts_of(boxes.surface)
        self.boxes = boxes
        self.layout = layout = aligned(boxes.layout, starts)
        self.sizes = drawn_sizes(boxes)
        self.clearance = np.maximum(layout[:, ELEVATION] - _BOTTOM_ERROR * layout[:, HEIGHT], 0)
        self.neighbours = nearest_on_surface(layout, starts, COMPARED)
