"""From what appearance says of parts to what it says of objects."""

import zlib
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import numpy as np

from spatial_context.common.networks import unit_rows
from spatial_context.discovery.grouping import Grouping, load_appearance_model
from spatial_context.geometry import Embedding, Floats, Parts, SceneObject
from spatial_context.geometry.arrays import Sparse, sparse_matrix
from spatial_context.geometry.embeddings import DetectionOverlaps, overlaid
from spatial_context.geometry.photos import box_iou

EMBEDDING_METRIC = Path(__file__).with_name("embedding_metric.npz")
# Between these fits, an object goes from taking none of a detection's scores to taking all.
_POOR_FIT, _GOOD_FIT = 0.25, 0.5


def with_appearance(parts: Parts, grouping: Grouping, model_file: str) -> tuple[SceneObject, ...]:
    """The objects with their embeddings, and class evidence from the image model and detector."""
    objects = list(grouping.objects)
    if not objects or not (parts.embedding or parts.overlaps):
        return grouping.objects
    cells = grouping.object_of_part, np.arange(len(parts))
    weights = sparse_matrix((parts.pixel_weights, cells), (len(objects) + 1, len(parts)))[1:]
    if parts.embedding:
        features, model = parts.embedding.features, load_appearance_model(model_file)
        means = weights @ features / (weights @ features.any(axis=1)).clip(min=1e-9)[:, None]
        scores = model.class_scores(means) if model.reads(parts.embedding) else [{} for _ in means]
        embeddings = _comparable(means, parts.embedding.model)
        for row in np.flatnonzero(means.any(axis=1)).tolist():
            objects[row] = objects[row].replaced(embedding=embeddings[row], evidence=scores[row])
    if parts.overlaps:
        for row, detected in _detected(parts.overlaps, weights):
            objects[row] = objects[row].replaced(evidence=overlaid(detected, objects[row].evidence))
    return tuple(objects)


def _comparable(means: Floats, image_model: str) -> list[Embedding]:
    """Of unit length, under the metric that was fitted for this image model if there is one."""
    fitted_for, mean, matrix, name = _embedding_metric()
    if image_model == fitted_for and means.shape[1] == len(mean):
        means, image_model = (means - mean) @ matrix, name
    return [Embedding(row, image_model) for row in unit_rows(means).astype(np.float32)]


@cache
def _embedding_metric() -> tuple[str, Floats, Floats, str]:
    with np.load(EMBEDDING_METRIC) as file:
        fitted_for, mean, matrix = str(file["image_model"]), file["mean"], file["matrix"]
    name = f"{fitted_for.partition('-')[0]}-{zlib.crc32(matrix.tobytes()):08x}"
    return fitted_for, mean.astype(np.float32), matrix.astype(np.float32), name


def _detected(
    overlaps: DetectionOverlaps, weights: Sparse
) -> Iterator[tuple[int, dict[str, float]]]:
    """Each detection speaks for the object that fits it best, and not for what is behind that.

    Yields the index and class scores of each such object.
    """
    extents = overlaps.extents[weights.indices]
    top_left = np.minimum.reduceat(extents[:, :2], weights.indptr[:-1])
    bottom_right = np.maximum.reduceat(extents[:, 2:], weights.indptr[:-1])
    fits = box_iou(np.hstack([top_left, bottom_right]), overlaps.boxes)
    fits *= np.sqrt(weights @ overlaps.shares / np.asarray(weights.sum(axis=1)))
    trust = np.interp(fits, (_POOR_FIT, _GOOD_FIT), (0, 1)) * (fits == fits.max(axis=0))
    for row in np.flatnonzero(trust.any(axis=1)).tolist():
        best = (fits[row] * trust[row]).argmax()
        scores = overlaps.scores[best]
        yield row, {name: float(trust[row, best] * score) for name, score in scores.items()}
