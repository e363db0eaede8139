"""The pooled evidence of the views that saw one thing as one object."""

from dataclasses import dataclass, field

import numpy as np

from spatial_context.geometry import Embedding, Floats, SceneObject
from spatial_context.geometry.algorithms.crops import crop_jpeg
from spatial_context.mapping.keyframe import Keyframe

_TRUNCATED_WEIGHT = 0.3
# Past this weight, older views fade, so that what the bank learns later gets through.
_MOST_WEIGHT = 50.0
_KEPT_CLASSES = 6
_BETTER = 1.2  # A new crop is encoded only if its quality is higher by this factor.

Scores = dict[str, float]


@dataclass(eq=False)
class PooledViews:
    """Running means, in which a view of the whole thing counts for more than one of a part.

    Attributes:
        names: The class probabilities that the labeller gave in single views.
        evidence, shape_scores: As in `SceneObject`.
        standing, floored: The shares of the views that saw it on any support, and on the floor.
        foot: The height of its bottom in those views, times ``standing``.
        features: From the image model that ``model`` names.
        crop: Its best picture, as JPEG.
        crop_features: From the image-text model ``crop_model``, once a question needed them.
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
    crop_features: Floats | None = None
    crop_model: str = ""

    @property
    def on_floor(self) -> bool:
        return bool(self.floored > 0.5 * self.standing > 0.1)

    @property
    def bottom(self) -> float | None:
        """Where its legs end, which single views can tell though they are hidden."""
        return self.foot / self.standing if self.standing > 0.4 else None

    @property
    def embedding(self) -> Embedding | None:
        if self.features is None:
            return None
        direction = self.features / np.linalg.norm(self.features)
        return Embedding(direction.astype(np.float32), self.model)

    def observe(self, keyframe: Keyframe, index: int, overlap: float, to_map: Floats) -> None:
        """Pool one object of a keyframe, which has this ``overlap`` with the thing."""
        found, count = keyframe.scene.objects[index], keyframe.weight * (2 if keyframe.fused else 1)
        whole = _TRUNCATED_WEIGHT if found.truncated else 1.0
        view = PooledViews(count, count * overlap**2 * whole, class_scores(found))
        view.evidence, view.shape_scores = dict(found.evidence), dict(found.shape_scores)
        for support in keyframe.scene.supports:
            if support.id == found.support:
                view.standing, view.floored = 1.0, float(support.floor)
                view.foot = float(to_map[2] @ (*found.box.center[:2], found.box.bottom, 1))
        if found.embedding:
            view.features, view.model = found.embedding.features, found.embedding.model
        if found.crop is not None:
            quality = overlap**2 * found.crop.size**0.5 * whole
            if quality > _BETTER * self.crop_quality:
                view.crop, view.crop_quality = crop_jpeg(found.crop), quality
        self.absorb(view)

    def absorb(self, other: "PooledViews") -> None:
        gain = other.weight / (self.weight + other.weight + 1e-9)
        self.count += other.count
        self.weight = min(self.weight + other.weight, _MOST_WEIGHT)
        self.names = blended(self.names, other.names, gain)
        self.evidence = blended(self.evidence, other.evidence, gain)
        self.shape_scores = blended(self.shape_scores, other.shape_scores, gain)
        self.standing += gain * (other.standing - self.standing)
        self.floored += gain * (other.floored - self.floored)
        self.foot += gain * (other.foot - self.foot)
        if other.features is not None:
            if self.features is None or self.model != other.model:
                self.features, self.model = other.features, other.model
            self.features = self.features + gain * (other.features - self.features)
        if other.crop_quality > self.crop_quality:
            self.crop, self.crop_quality, self.crop_features = other.crop, other.crop_quality, None


def class_scores(found: SceneObject) -> Scores:
    """Of its label and the runners-up."""
    ranking = [(found.label, found.score), *found.runners_up]
    return {name: score for name, score in ranking if name and score is not None}


def blended(scores: Scores, others: Scores, gain: float) -> Scores:
    """The weighted mean. A side without any scores has no say."""
    if not others:
        return scores
    gain = gain if scores else 1.0
    mean = {name: (1 - gain) * score for name, score in scores.items()}
    for name, score in others.items():
        mean[name] = mean.get(name, 0.0) + gain * score
    if len(mean) > 2 * _KEPT_CLASSES:
        return dict(sorted(mean.items(), key=lambda entry: -entry[1])[:_KEPT_CLASSES])
    return mean
