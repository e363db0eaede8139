"""What appearance says of parts and objects."""

import base64
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from spatial_context.geometry.arrays import Floats

EMBEDDING_TEXT = re.compile(r"\w+-[0-9a-f]{8}:")  # How `Embedding.as_text` begins.


@dataclass(frozen=True, eq=False)
class Embedding:
    """Features from an image model. Things look alike if theirs have a high cosine.

    Attributes:
        features: float32: (D,) of unit length for an object, (P, D) for parts. A part has the
            mean of its pixels' unit features, or zeros if the camera did not see it.
        model: Features can be compared only if they agree in this.
    """

    features: Floats
    model: str

    def compares_with(self, other: "Embedding | None") -> bool:
        return other is not None and (self.model, self.features.shape) == (
            other.model,
            other.features.shape,
        )

    def blended(self, earlier: "Embedding | None", gain: float) -> "Embedding":
        """A running mean of one object's embeddings, in which this one has the share ``gain``."""
        if earlier is None or not self.compares_with(earlier):
            return self
        features = gain * self.features + (1 - gain) * earlier.features
        return Embedding(features / max(float(np.linalg.norm(features)), 1e-9), self.model)

    def as_text(self) -> str:
        """An object's, with a signed byte for each feature. That keeps cosines to about 0.001."""
        levels = np.rint(self.features * (127 / np.abs(self.features).max())).astype(np.int8)
        return f"{self.model}:{base64.b64encode(levels.tobytes()).decode()}"

    @classmethod
    def from_text(cls, text: str) -> "Embedding":
        model, _, levels = text.rpartition(":")
        features = np.frombuffer(base64.b64decode(levels, validate=True), np.int8)
        if not features.any():
            raise ValueError("an embedding cannot be empty")
        return cls((features / np.linalg.norm(features)).astype(np.float32), model)


@dataclass(frozen=True, eq=False)
class DetectionOverlaps:
    """How N image detections lie over P parts. Boxes are left, top, right and bottom.

    Attributes:
        shares: (P, N) float32 share of each part that is in each detection's mask, or else box.
        extents: (P, 4) float32 box of each part in that image.
        boxes: (N, 4) float32, cut down to where the scan has points.
        scores: The detector's class scores for each.
    """

    shares: Floats
    extents: Floats
    boxes: Floats
    scores: tuple[Mapping[str, float], ...]


def cosines(first: Sequence[Embedding | None], second: Sequence[Embedding | None]) -> Floats:
    """(N, M) between objects' embeddings; NaN for those that do not compare with the first ones."""
    table = np.full((len(first), len(second)), np.nan, np.float32)
    if sample := next(filter(None, first), None):
        rows, columns = (
            {place: it.features for place, it in enumerate(side) if it and sample.compares_with(it)}
            for side in (first, second)
        )
        if columns:
            products = np.array([*rows.values()]) @ np.array([*columns.values()]).T
            table[np.ix_([*rows], [*columns])] = products.clip(-1, 1)
    return table


def overlaid(scores: Mapping[str, float], beneath: Mapping[str, float]) -> Mapping[str, float]:
    """Two sources of class evidence as one: the second shares out what the first leaves."""
    if not scores:
        return beneath
    total = sum(scores.values())
    joined = {name: score / max(total, 1) for name, score in scores.items()}
    for name, score in beneath.items():
        joined[name] = joined.get(name, 0.0) + max(1 - total, 0) * score
    return joined
