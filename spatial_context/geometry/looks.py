"""What appearance says of parts and objects."""

from collections.abc import Mapping
from dataclasses import dataclass

from spatial_context.geometry.arrays import Floats


@dataclass(frozen=True, eq=False)
class Looks:
    """Features from an image model. Things look alike if theirs have a high cosine.

    Attributes:
        features: float32: (D,) of unit length for an object, (P, D) for parts. A part has the
            mean of its pixels' unit features, or zeros if the camera did not see it.
        model: Features can be compared only if they agree in this.
    """

    features: Floats
    model: str


@dataclass(frozen=True, eq=False)
class Marks:
    """How N image detections lie over P parts. Boxes are left, top, right and bottom.

    Attributes:
        shares: (P, N) float32 share of each part that is in each detection's mask, or else box.
        extents: (P, 4) float32 box of each part in that image; all 0 if it is not in it.
        boxes: (N, 4) float32, cut down to where the scan has points.
        scores: The detector's class scores for each.
    """

    shares: Floats
    extents: Floats
    boxes: Floats
    scores: tuple[Mapping[str, float], ...]
