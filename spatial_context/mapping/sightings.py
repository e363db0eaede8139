"""The pooled evidence of the views that saw one thing as one object."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from spatial_context.geometry import Embedding, Floats, SceneObject, Support
from spatial_context.geometry.algorithms.crops import crop_jpeg

_TRUNCATED_WEIGHT = 0.3
# Past this weight, older views fade, so that what the bank learns later gets through.
_MOST_WEIGHT = 50.0
_LISTED = 6
_BETTER = 1.2  # Times as good, that a crop must be to be worth encoding.

Scores = dict[str, float]


@dataclass(eq=False)
class Sightings:
    """Running means, in which a whole view counts for more than a part.

    Attributes:
        names: The class probabilities that the labeller gave in single views.
        evidence, shape_scores: As in `SceneObject`.
        standing, floored: The shares of the views that saw it on any support, and on the floor.
        foot: The height of its bottom in those views, times ``standing``.
        features: From the image model that ``model`` names.
        caption: The crop's vector from the image-text model ``captioner``, once it was asked for.
    """

    count: int = 0
    weight: float = 0.0
    names: Scores = field(default_factory=dict)
    evidence: Scores = field(default_factory=dict)
    shape_scores: Scores = field(default_factory=dict)
    standing: float = 0.0
    floored: float = 0.0
    foot: float = 0.0
    features: Floats | None = None
    model: str = ""
    crop: bytes = b""
    crop_quality: float = 0.0
    caption: Floats | None = None
    captioner: str = ""

    @classmethod
    def of(
        cls, found: SceneObject, support: Support | None, bottom: float, overlap: float, count: int
    ) -> "Sightings":
        """From a view that counts ``count`` times. ``bottom`` is in the map's frame."""
        ranking = [(found.label, found.score), *found.runners_up]
        return cls(
            count,
            count * overlap**2 * (_TRUNCATED_WEIGHT if found.truncated else 1.0),
            {name: score for name, score in ranking if name and score is not None},
            dict(found.evidence),
            dict(found.shape_scores),
            standing=float(support is not None),
            floored=float(support is not None and support.floor),
            foot=bottom if support else 0.0,
            features=found.embedding.features if found.embedding else None,
            model=found.embedding.model if found.embedding else "",
        )

    @property
    def on_floor(self) -> bool:
        return bool(self.floored > 0.5 * self.standing > 0.1)

    @property
    def embedding(self) -> Embedding | None:
        if self.features is None:
            return None
        return Embedding(
            (self.features / np.linalg.norm(self.features)).astype(np.float32), self.model
        )

    @property
    def bottom(self) -> float | None:
        """Where its legs end, which single views can tell though they are hidden."""
        return self.foot / self.standing if self.standing > 0.4 else None

    def absorb(self, other: "Sightings") -> None:
        gain = other.weight / (self.weight + other.weight + 1e-9)
        self.count += other.count
        self.weight = min(self.weight + other.weight, _MOST_WEIGHT)
        self.names = blended(self.names, other.names.items(), gain)
        self.evidence = blended(self.evidence, other.evidence.items(), gain)
        self.shape_scores = blended(self.shape_scores, other.shape_scores.items(), gain)
        self.standing += gain * (other.standing - self.standing)
        self.floored += gain * (other.floored - self.floored)
        self.foot += gain * (other.foot - self.foot)
        if other.features is not None:
            known = self.features if self.model == other.model else None
            known = other.features if known is None else known
            self.features, self.model = known + gain * (other.features - known), other.model
        if other.crop_quality > self.crop_quality:
            self.crop, self.crop_quality, self.caption = other.crop, other.crop_quality, None

    def consider_crop(self, found: SceneObject, overlap: float) -> None:
        if found.crop is None:
            return
        quality = overlap**2 * found.crop.size**0.5 * (_TRUNCATED_WEIGHT if found.truncated else 1)
        if quality > _BETTER * self.crop_quality:
            self.crop, self.crop_quality, self.caption = crop_jpeg(found.crop), quality, None


def blended(scores: Scores, others: Iterable[tuple[str, float]], gain: float) -> Scores:
    """The weighted mean. A side without any scores has no say."""
    if not (others := list(others)):
        return scores
    gain = gain if scores else 1.0
    mean = {name: (1 - gain) * score for name, score in scores.items()}
    for name, score in others:
        mean[name] = mean.get(name, 0.0) + gain * score
    if len(mean) > 2 * _LISTED:
        return dict(sorted(mean.items(), key=lambda entry: -entry[1])[:_LISTED])
    return mean
