"""From what appearance says of parts to what it says of objects."""

import zlib
from collections.abc import Mapping
from functools import cache
from pathlib import Path

import numpy as np

from spatial_context.discovery.grouping import Grouping, load_appearance_model
from spatial_context.geometry import Embedding, Floats, Parts, SceneObject
from spatial_context.geometry.arrays import Sparse, sparse_matrix
from spatial_context.geometry.embeddings import DetectionOverlaps, overlaid

EMBEDDING_METRIC = Path(__file__).with_name("embedding_metric.npz")
# Between these fits, an object goes from taking none of a detection's scores to taking all.
POOR_FIT, GOOD_FIT = 0.25, 0.5


def with_appearance(parts: Parts, grouping: Grouping, model_file: str) -> tuple[SceneObject, ...]:
    """The objects with their looks, and the class evidence of the image model and the detector."""
    objects = grouping.objects
    if not objects or not (parts.embedding or parts.overlaps):
        return objects
    cells = grouping.object_of_part, np.arange(len(parts))
    weights = sparse_matrix((parts.pixel_weights, cells), (len(objects) + 1, len(parts)))[1:]
    if parts.embedding:
        features = parts.embedding.features
        means = weights @ features / (weights @ features.any(axis=1)).clip(min=1e-9)[:, None]
        compared, model = _comparable(means, parts.embedding.model)
        fitted = load_appearance_model(model_file)
        scores = (
            fitted.class_scores(means) if fitted.reads(parts.embedding) else [{} for _ in means]
        )
        objects = tuple(
            found.replaced(embedding=Embedding(features, model), evidence=evidence)
            if mean.any()
            else found
            for found, mean, features, evidence in zip(
                objects, means, compared, scores, strict=True
            )
        )
    if parts.overlaps:
        objects = tuple(
            found.replaced(evidence=overlaid(scores, found.evidence))
            for found, scores in zip(objects, _detected(parts.overlaps, weights), strict=True)
        )
    return objects


def _comparable(means: Floats, image_model: str) -> tuple[Floats, str]:
    """Unit vectors, under the metric that was fitted for this model if there is one; its name."""
    fitted_for, mean, matrix, name = _embedding_metric()
    if image_model == fitted_for and means.shape[1] == len(mean):
        means, image_model = (means - mean) @ matrix, name
    lengths = np.linalg.norm(means, axis=1, keepdims=True).clip(min=1e-9)
    return (means / lengths).astype(np.float32), image_model


@cache
def _embedding_metric() -> tuple[str, Floats, Floats, str]:
    with np.load(EMBEDDING_METRIC) as file:
        fitted_for, mean, matrix = str(file["image_model"]), file["mean"], file["matrix"]
    name = f"{fitted_for.partition('-')[0]}-{zlib.crc32(matrix.tobytes()):08x}"
    return fitted_for, mean.astype(np.float32), matrix.astype(np.float32), name


def _detected(overlaps: DetectionOverlaps, weights: Sparse) -> list[Mapping[str, float]]:
    """Each detection speaks for the object that fits it best, and not for what is behind that."""
    extents = overlaps.extents[weights.indices]
    first = np.minimum.reduceat(extents[:, :2], weights.indptr[:-1])[:, None]
    last = np.maximum.reduceat(extents[:, 2:], weights.indptr[:-1])[:, None]
    begins, ends = overlaps.boxes[:, :2], overlaps.boxes[:, 2:]
    shared = _area(np.maximum(first, begins), np.minimum(last, ends))
    fits = shared / (_area(first, last) + _area(begins, ends) - shared).clip(min=1)
    fits *= np.sqrt(weights @ overlaps.shares / np.asarray(weights.sum(axis=1)))
    trust = np.interp(fits, (POOR_FIT, GOOD_FIT), (0, 1)) * (fits == fits.max(axis=0))
    scores: list[Mapping[str, float]] = [{}] * len(fits)
    for row in np.flatnonzero(trust.any(axis=1)):
        best = (fits[row] * trust[row]).argmax()
        scores[row] = {
            name: float(trust[row, best] * it) for name, it in overlaps.scores[best].items()
        }
    return scores


def _area(begins: Floats, ends: Floats) -> Floats:
    return (ends - begins).clip(min=0).prod(axis=-1)
