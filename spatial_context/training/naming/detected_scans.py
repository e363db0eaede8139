"""The objects that the product itself finds in labelled scans, and a classifier of their shapes."""

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from spatial_context.context.labels.vocabulary import BUILTIN_CLASSES, NO_BUILTIN
from spatial_context.discovery.description.observations import describe
from spatial_context.discovery.description.shape_classifier import (
    ShapeClassifier,
    classifier_inputs,
)
from spatial_context.evaluation.matching import contingency, match_image_boxes
from spatial_context.geometry import UNKNOWN, Floats, Ints, LabelledScan, Scene
from spatial_context.geometry.truth import BoxedScan
from spatial_context.pipeline import detect
from spatial_context.settings import Settings
from spatial_context.training.grouping.augmentation import varied
from spatial_context.training.naming.scene_variants import (
    IGNORED,
    Random,
    TrainingScene,
    class_number,
)
from spatial_context.training.perceptron import fit_network

# An object teaches nothing unless this share of its points is labelled. With less than the
# second share of the thing that it lies on, it is a fragment, and so `UNKNOWN`.
_LEAST_LABELLED, _FRAGMENT = 0.25, 0.1
LAYERS, EPOCHS, DECAY = (256, 128), 8, 1.0
# The labeller knows how common each class is, so this power of its share is divided out.
_FREQUENCY_POWER = 0.5
_CROSS_FITS = 4


@dataclass(frozen=True, eq=False)
class DetectedScan:
    """One scan's objects with their true classes, and what a `ShapeClassifier` reads."""

    room: str
    sample: TrainingScene
    features: Floats


def detected(
    scan: LabelledScan, room: str, variants: int, random: Random
) -> Iterator[DetectedScan]:
    """In the scan as it is, and then as other sensors would have given it."""
    for variant in range(variants):
        seen = varied(scan, random) if variant else scan
        found = detect(seen.cloud, Settings())
        if objects := found.grouping.objects:
            scene = Scene(objects, found.grouping.supports, sensor_pose=found.parts.sensor_pose)
            classes = true_classes(found.point_ids, seen, len(objects))
            features = classifier_inputs(found.grouping, describe(found.parts, found.grouping))
            yield DetectedScan(room, TrainingScene(scene, classes), features)


def with_point_labels(frame: BoxedScan) -> LabelledScan:
    """The points of the object that fits each image box take its class."""
    point_ids = detect(frame.cloud, Settings()).point_ids
    matches = zip(match_image_boxes(point_ids, frame.boxes), frame.boxes, strict=True)
    classes = {key: box.category for key, box in matches if key}
    truth = point_ids * np.isin(point_ids, [*classes])
    return LabelledScan(frame.name, frame.cloud, truth, classes, partial=True)


def true_classes(point_ids: Ints, scan: LabelledScan, count: int) -> Ints:
    """For the ids from 1 to ``count``, the class of the instance that has most of their points."""
    table = contingency(point_ids, scan)
    shared = np.zeros((count, table.shape[1]))
    shared[: len(table) - 1] = table[1:]
    sizes = shared.sum(axis=1)
    shared[:, 0] *= not scan.partial
    instances = shared.argmax(axis=1)
    classes = np.array([class_number(scan.classes.get(it)) for it in instances.tolist()])
    classes[shared.max(axis=1) < _FRAGMENT * table.sum(axis=0)[instances]] = NO_BUILTIN
    return np.where(shared.sum(axis=1) > _LEAST_LABELLED * sizes, classes, IGNORED)


def fit_shape_classifier(scans: Sequence[DetectedScan]) -> ShapeClassifier:
    classes = np.concatenate([it.sample.classes for it in scans])
    features, known = np.concatenate([it.features for it in scans]), classes != IGNORED
    network = fit_network(features[known], classes[known], LAYERS, EPOCHS, decay=DECAY)
    present, counts = np.unique(classes[known], return_counts=True)
    evened = network.biases[-1] - _FREQUENCY_POWER * np.log(counts, dtype=np.float32)
    names = tuple((*BUILTIN_CLASSES, UNKNOWN)[number] for number in present)
    return ShapeClassifier(replace(network, biases=(*network.biases[:-1], evened)), names)


def cross_scored(scans: Sequence[DetectedScan]) -> list[tuple[str, TrainingScene]]:
    """Each with shape scores from a classifier that has not seen its room, as in use."""
    folds = [zlib.crc32(f"shapes {it.room}".encode()) % _CROSS_FITS for it in scans]
    scored = []
    for held in sorted(set(folds)):
        others = [scan for scan, fold in zip(scans, folds, strict=True) if fold != held]
        classifier = fit_shape_classifier(others)
        for scan, fold in zip(scans, folds, strict=True):
            if fold == held:
                scored.append((scan.room, _with_shape_scores(scan, classifier)))
    return scored


def _with_shape_scores(scan: DetectedScan, classifier: ShapeClassifier) -> TrainingScene:
    scene, scores = scan.sample.scene, classifier.scores(scan.features)
    objects = (replace(it, shape_scores=own) for it, own in zip(scene.objects, scores, strict=True))
    return replace(scan.sample, scene=replace(scene, objects=tuple(objects)))
