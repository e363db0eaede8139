"""Fitting the two networks of `BuiltinModel`, and its calibration."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize
from sklearn.neural_network import MLPClassifier

from spatial_context.common.networks import Network, signed_roots
from spatial_context.context.builtin.builtin_model import BuiltinModel, Posterior
from spatial_context.context.builtin.room_features import RoomFeatures
from spatial_context.context.knowledge import ROUNDS
from spatial_context.context.labels.evidence import NO_CATEGORY, Evidence
from spatial_context.context.labels.vocabulary import NO_BUILTIN, Vocabulary
from spatial_context.context.layout.arrangement import Arrangement, concatenated
from spatial_context.context.layout.surfaces import arrangement_of
from spatial_context.geometry import Floats, Ints
from spatial_context.training.naming.scene_variants import IGNORED, Random, TrainingScene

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
    def of(cls, samples: Sequence[TrainingScene]) -> "SceneBatch":
        parts, objects, classes = [], [], []
        for sample in samples:
            part = arrangement_of(sample.scene)
            parts.append(part)
            objects += [sample.scene.objects[index] for index in part.object_index.tolist()]
            classes.append(sample.classes[part.object_index])
        boxes = concatenated(parts)
        evidence = Evidence.of(objects, Vocabulary((), {}, builtin=True).builtin_column, NO_BUILTIN)
        # Each scene numbers its own categories.
        category = np.unique(boxes.scene * len(boxes) + evidence.category, return_inverse=True)[1]
        category[evidence.category == NO_CATEGORY] = NO_CATEGORY
        return cls(boxes, replace(evidence, category=category), np.concatenate(classes))


class AveragedPerceptron:
    """Learns from fresh examples in each pass, and gives a running mean of its weights."""

    def __init__(self, hidden: Sequence[int], decay: float, memory: float) -> None:
        self._classifier = MLPClassifier(
            hidden, alpha=decay, batch_size=256, learning_rate_init=2e-3, random_state=0
        )
        self._memory, self._passes = memory, 0
        self._layers: list[Floats] = []

    def learn(self, features: Floats, classes: Ints) -> Network:
        bounds = np.array([[-_BOUND], [_BOUND]], np.float32).repeat(features.shape[1], 1)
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
    draw: Callable[[], Sequence[TrainingScene]], passes: int, random: Random
) -> tuple[Network, Network]:
    """The unary and the contextual one learn side by side, from new scenes in each pass."""
    unary_learner = AveragedPerceptron([128], decay=0.02, memory=0.85)
    contextual_learner = AveragedPerceptron([192, 128], decay=0.04, memory=0.9)
    contextual = None
    for done in range(passes):
        batch = SceneBatch.of(draw())
        features = RoomFeatures(batch.boxes)
        posterior = Posterior(UNCALIBRATED, batch.evidence, batch.boxes.measured)
        unary = unary_learner.learn(features.own, batch.classes)
        beliefs = posterior(unary(features.own))
        if contextual and done % 2:  # As in the later rounds of inference.
            logits = contextual(np.hstack([features.own, features.context(beliefs)]))
            beliefs = (beliefs + posterior(logits)) / 2
        shown = (random.random(len(beliefs)) < _CONFIRMED) & (batch.classes != IGNORED)
        beliefs[shown] = np.eye(NO_BUILTIN + 1)[batch.classes[shown]]
        context = features.context(beliefs)
        kept = random.random(context.shape, np.float32) > _DROPPED
        context *= kept / np.float32(1 - _DROPPED) ** 2  # Squared, since the network takes roots.
        contextual = contextual_learner.learn(np.hstack([features.own, context]), batch.classes)
    assert contextual, "it takes at least one pass"
    return unary, contextual


def calibrated(model: BuiltinModel, unseen: Sequence[TrainingScene]) -> BuiltinModel:
    """With the calibration under which the truth in scenes that it has not seen is likeliest."""
    batch = SceneBatch.of(unseen)
    features = RoomFeatures(batch.boxes)
    beliefs = model.probabilities(batch.boxes, batch.evidence, ROUNDS["joint"] - 1)
    logits = model.contextual(np.hstack([features.own, features.context(beliefs)]))
    rows = np.flatnonzero(batch.classes != IGNORED)

    def loss(change: Floats) -> float:
        calibration = UNCALIBRATED + change.reshape(3, 2)
        posterior = Posterior(calibration, batch.evidence, batch.boxes.measured)
        shares = posterior(logits)[rows, batch.classes[rows]]
        # The penalty holds a weight that these scenes do not bear on.
        return float(-np.log(shares + 1e-6).sum() + change @ change)

    change = minimize(loss, np.zeros(6), method="L-BFGS-B", tol=1e-6).x
    return replace(model, calibration=UNCALIBRATED + change.reshape(3, 2))
