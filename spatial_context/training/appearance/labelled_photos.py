"""Labelled frames with their image features, as other sensors and detectors would give them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from spatial_context.appearance.dense_features import pooled
from spatial_context.appearance.detection_overlap import overlaps_of
from spatial_context.appearance.models.dinov2 import Dinov2
from spatial_context.appearance.photo_projection import own_pixels
from spatial_context.errors import InputError
from spatial_context.evaluation.matching import pixel_bounds
from spatial_context.evaluation.objects import FEWEST_PIXELS
from spatial_context.geometry import Bools, Embedding, Floats, Ints, LabelledScan
from spatial_context.geometry.photos import ImageDetections
from spatial_context.training.grouping.augmentation import varied
from spatial_context.training.grouping.targets import LabelledParts

# The shares of the examples that have an embedding alone, and detections alone. Others have both.
EMBEDDING_ALONE, DETECTIONS_ALONE = 0.5, 0.25
# The shares of the simulated detectors that miss most things, give imprecise boxes, give masks,
# and add wrong boxes.
SPARSE, SHAKY, MASKING, MISTAKEN = 0.25, 0.55, 0.25, 0.35
MOST_JITTER = 0.07  # Of a box's side.


@dataclass(frozen=True, eq=False)
class LabelledPhoto:
    """One variant of a frame. The variants share all but the first two fields.

    Attributes:
        pixels: (M, 2) of the parts' samples, in the frame as it was taken.
        grid: The image model's features.
        truth: The instance of each pixel.
    """

    labelled: LabelledParts
    pixels: Ints
    grid: Floats
    truth: Ints
    classes: Mapping[int, str]

    def features(self) -> Floats:
        """(P, D) as in `Parts.embedding`."""
        return pooled(self.grid, self.pixels / self.truth.shape[::-1], self.labelled.parts.starts)

    def shares(self) -> Floats:
        """(P, I) of each part that is on each instance."""
        shared = self.labelled.shared
        return shared / shared.sum(axis=1, keepdims=True).clip(min=1)

    def weights(self) -> Floats:
        """(P, I) each part's pixels, for the instance that it is mostly on."""
        return (self.shares() > 0.5) * self.labelled.parts.pixel_weights[:, None]

    def instance_means(self, features: Floats) -> Floats:
        """(I, D) means of the parts' features; 0 for an instance that has no part."""
        weights = self.weights()
        return weights.T @ features / weights.sum(axis=0).clip(min=1e-6)[:, None]

    def with_random_evidence(self, random: Generator) -> LabelledParts:
        """The parts with their embedding, a simulated detector's output, or both."""
        parts, chance = self.labelled.parts, random.random()
        if chance > EMBEDDING_ALONE:
            detections = _detected(self.truth, self.labelled.structure, random)
            overlaps = overlaps_of(detections, self.pixels, self.truth.shape, parts.starts)
            parts = replace(parts, overlaps=overlaps)
        if not parts.overlaps or chance <= 1 - DETECTIONS_ALONE:
            parts = replace(parts, embedding=Embedding(self.features(), ""))
        return replace(self.labelled, parts=parts)


def photo_variants(
    scan: LabelledScan, model: Dinov2, variants: int, random: Generator
) -> Iterator[LabelledPhoto]:
    """The frame as it was taken, and then its variants. The model runs once for all."""
    if not scan.cloud.organised or scan.cloud.colors is None:
        raise InputError(
            f"{scan.name}: appearance is fitted to frames with colour, and it has none"
        )
    grid, truth = model(scan.cloud.colors).astype(np.float16), scan.truth.astype(np.uint16)
    # With pixel numbers as its truth, a variant tells where each of its points came from.
    numbered = replace(scan, truth=np.arange(truth.size).reshape(truth.shape))
    for number in range(variants):
        variant = varied(numbered, random, backs=False) if number else numbered
        labelled = LabelledParts.of(replace(variant, truth=scan.truth.take(variant.truth)))
        if len(labelled.parts):
            pixels = own_pixels(variant.truth.take(labelled.sources), truth.shape[1])
            yield LabelledPhoto(labelled, pixels, grid, truth, scan.classes)


def _detected(truth: Ints, structure: Bools, random: Generator) -> ImageDetections:
    """What a detector of random quality would find."""
    sizes = np.bincount(truth.ravel(), minlength=len(structure))[: len(structure)]
    large = sizes >= FEWEST_PIXELS * random.choice([0.3, 1, 1])
    dropped = random.uniform(0.4, 0.85) if random.random() < SPARSE else random.uniform(0.05, 0.3)
    ids = np.flatnonzero(large & ~structure & (random.random(len(sizes)) > dropped))
    boxes, instances = pixel_bounds(truth, ids).reshape(-1, 4).astype(float), None
    if random.random() < MASKING:
        numbers = np.zeros(int(truth.max()) + 1, np.uint16)
        numbers[ids] = np.arange(1, len(ids) + 1)
        instances = np.roll(numbers[truth[::2, ::2]], random.integers(-2, 3, 2), (0, 1))
    elif random.random() < MISTAKEN:
        # A piece of a thing, a thing twice, or a box that has slipped.
        wrong = boxes[random.random(len(boxes)) < 0.15]
        boxes = np.vstack([boxes, _jittered(wrong, 0.3, random)])
    if random.random() < SHAKY:
        boxes = _jittered(boxes, random.uniform(0, MOST_JITTER), random)
    return ImageDetections(boxes, ({},) * len(boxes), instances)


def _jittered(boxes: Floats, spread: float, random: Generator) -> Floats:
    corners = boxes.reshape(-1, 2, 2)
    shifts = np.ptp(corners, axis=1, keepdims=True) * random.normal(0, spread, corners.shape)
    return np.sort(corners + shifts, axis=1).reshape(-1, 4)
