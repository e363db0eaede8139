"""Fitting the two networks of `BuiltinModel`, and its calibration."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize
from sklearn.neural_network import MLPClassifier

from spatial_context.context.builtin.builtin_model import BuiltinModel
from spatial_context.context.builtin.room_features import RoomFeatures
from spatial_context.context.knowledge import ROUNDS
from spatial_context.context.labels.evidence import NO_KIND, Evidence
from spatial_context.context.labels.vocabulary import NO_BUILTIN, Vocabulary
from spatial_context.context.layout.arrangement import Arrangement, concatenated
from spatial_context.context.layout.surfaces import arrangement_of, surfaces_of
from spatial_context.geometry import Floats, Ints
from spatial_context.networks import Network, signed_roots
from spatial_context.training.naming.scene_variants import IGNORED, Random, Sample

# The share of the context that is hidden in each example, so that no one neighbour is relied on.
_DROPPED = 0.35
# The share of the neighbours that are shown with their true class, as confirmed ones are.
_CONFIRMED = 0.02
# The networks and the shape scores both saw the size, so together they are scaled down.
UNCALIBRATED = np.array([[1.0, 0.0], [1.0, 0.0], [0.4, 0.4]])
# Features are no larger than this, by construction.
_BOUND = 6.0


@dataclass(frozen=True, eq=False)
class SceneBatch:
    """Many samples as one arrangement."""

    boxes: Arrangement
    evidence: Evidence
    classes: Ints

    @classmethod
    def of(cls, samples: Sequence[Sample]) -> "SceneBatch":
        parts = [arrangement_of(it.scene, surfaces_of(it.scene)) for it in samples]
        pairs = list(zip(samples, parts, strict=True))
        objects = [
            it.scene.objects[index] for it, boxes in pairs for index in boxes.position.tolist()
        ]
        evidence = Evidence.of(objects, Vocabulary((), {}, builtin=True).builtin_column, NO_BUILTIN)
        boxes = concatenated(parts)
        # Each scene numbers its own kinds.
        kinds = np.unique(boxes.scene * len(boxes) + evidence.kinds, return_inverse=True)[1]
        evidence = replace(evidence, kinds=np.where(evidence.kinds == NO_KIND, NO_KIND, kinds))
        return cls(boxes, evidence, np.concatenate([it.classes[at.position] for it, at in pairs]))


class AveragedPerceptron:
    """Learns from fresh examples in each pass. Its `network` is a running mean of the weights."""

    def __init__(self, hidden: Sequence[int], decay: float, memory: float) -> None:
        self._classifier = MLPClassifier(
            hidden, alpha=decay, batch_size=256, learning_rate_init=2e-3, random_state=0
        )
        self._memory, self._passes = memory, 0
        self._layers: list[Floats] = []

    def learn(self, features: Floats, classes: Ints) -> Network:
        bounds = np.float32(_BOUND) * np.array([[-1], [1]], np.float32).repeat(features.shape[1], 1)
        known, classifier = classes != IGNORED, self._classifier
        inputs = signed_roots(features[known], *bounds)
        classifier.batch_size = min(classifier.batch_size, len(inputs))
        classifier.partial_fit(inputs, classes[known], classes=np.arange(NO_BUILTIN + 1))
        self._passes += 1
        step = max(1 - self._memory, 2 / (self._passes + 1))
        layers = [*classifier.coefs_, *classifier.intercepts_]
        for layer in layers:  # Weights that decayed to almost 0 would slow the processor.
            layer[np.abs(layer) < 1e-8] = 0
        before = self._layers or layers
        self._layers = [old + step * (new - old) for old, new in zip(before, layers, strict=True)]
        depth = len(classifier.coefs_)
        return Network(bounds, tuple(self._layers[:depth]), tuple(self._layers[depth:]))


def fit_networks(
    draw: Callable[[], Sequence[Sample]], blank: BuiltinModel, passes: int, random: Random
) -> BuiltinModel:
    """Both learn side by side, from a new variation of every scene in each pass.

    Args:
        blank: Gives the tables of the result.
    """
    unary, contextual = (
        AveragedPerceptron([128], 0.02, 0.85),
        AveragedPerceptron([192, 128], 0.04, 0.9),
    )
    model = replace(blank, calibration=UNCALIBRATED)
    for done in range(passes):
        batch = SceneBatch.of(draw())
        features = RoomFeatures(batch.boxes)
        posterior = model.posterior(batch.evidence, batch.boxes.measured)
        model = replace(model, unary=unary.learn(features.own, batch.classes))
        beliefs = posterior(model.unary(features.own))
        if done % 2:  # As in the later rounds of inference.
            logits = model.contextual(np.hstack([features.own, features.context(beliefs)]))
            beliefs = (beliefs + posterior(logits)) / 2
        shown = (random.random(len(beliefs)) < _CONFIRMED) & (batch.classes != IGNORED)
        beliefs[shown] = np.eye(NO_BUILTIN + 1)[batch.classes[shown]]
        context = features.context(beliefs)
        # Squared, since the network takes roots.
        context *= (random.random(context.shape, np.float32) > _DROPPED) / np.float32(
            1 - _DROPPED
        ) ** 2
        model = replace(
            model, contextual=contextual.learn(np.hstack([features.own, context]), batch.classes)
        )
    return model


def calibrated(model: BuiltinModel, unseen: Sequence[Sample]) -> BuiltinModel:
    """With the weights under which the truth in scenes that it has not seen is likeliest."""
    batch = SceneBatch.of(unseen)
    features, given = RoomFeatures(batch.boxes), (batch.evidence, batch.boxes.measured)
    beliefs = model.probabilities(batch.boxes, batch.evidence, ROUNDS["joint"] - 1)
    logits = model.contextual(np.hstack([features.own, features.context(beliefs)]))
    rows = np.flatnonzero(batch.classes != IGNORED)

    def with_weights(weights: Floats) -> BuiltinModel:
        return replace(model, calibration=UNCALIBRATED + weights.reshape(3, 2))

    def loss(weights: Floats) -> float:
        shares = with_weights(weights).posterior(*given)(logits)[rows, batch.classes[rows]]
        # The penalty holds a weight that these scenes do not bear on.
        return float(-np.log(shares + 1e-6).sum() + weights @ weights)

    return with_weights(minimize(loss, np.zeros(6), method="L-BFGS-B", tol=1e-6).x)
