"""A dense image model runs once on a photo, and each part takes the mean of its pixels."""

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from spatial_context.appearance.models.checkpoints import DINOV2
from spatial_context.appearance.models.dinov2 import Dinov2
from spatial_context.common.declarations import Parameters, parameter
from spatial_context.common.networks import unit_rows
from spatial_context.geometry import Embedding, Floats, Ints, Parts
from spatial_context.geometry.arrays import sparse_matrix

NO_COLOUR = (
    "No colour: appearance needs an organised cloud with colours, or a photo with its CameraInfo"
    " and tf. Results are from geometry alone."
)
OUT_OF_VIEW = "Photo not used: its camera sees nothing of the scan. Check the camera's transform."
_LEAST_SEEN = 0.25  # Of a part's samples, for the photo to speak for the part.


@dataclass(frozen=True, kw_only=True)
class ImageModelParameters(Parameters):
    image_model: str = parameter(
        DINOV2, "A DINOv2 model: its folder, or its name on the Hugging Face hub.", live=False
    )
    threads: int = parameter(
        0, "For the image model. 0: one for each core, up to four.", bounds=(0, 256), live=False
    )


@lru_cache(maxsize=1)
def image_model(parameters: ImageModelParameters) -> Dinov2:
    """Loaded once in each process, and downloaded once."""
    return Dinov2(parameters.image_model, parameters.threads)


def photo_notes(parts: Parts) -> tuple[str, ...]:
    """Why no image model can speak of these parts, if that is so."""
    if not len(parts):
        return ()
    if parts.pixels is None:
        return (NO_COLOUR,)
    return (OUT_OF_VIEW,) if parts.pixels.max() < 0 else ()


def with_embeddings(parts: Parts, model: Dinov2) -> Parts:
    """Parts that no photo shows stay as they are."""
    if parts.photo is None or parts.pixels is None or not (parts.pixels >= 0).any():
        return parts
    grid = model(np.ascontiguousarray(parts.photo, np.uint8))
    features = pooled(grid, parts.pixels / parts.photo.shape[1::-1], parts.starts)
    return replace(parts, embedding=Embedding(features, model.signature))


def pooled(grid: Floats, places: Floats, starts: Ints) -> Floats:
    """(P, D) means of the unit features, interpolated bilinearly at the samples.

    ``places`` are (M, 2) shares of the image's width and height; negative for an unseen sample.
    """
    rows, columns, _ = grid.shape
    features = unit_rows(grid.reshape(rows * columns, -1).astype(np.float32))
    last = np.array([columns - 1, rows - 1])
    between = (places * (columns, rows) - 0.5).clip(0, last)
    corners = between.astype(np.intp)[:, None] + [(0, 0), (0, 1), (1, 0), (1, 1)]
    weights = (1 - np.abs(between[:, None] - corners)).prod(axis=2)

    seen, sizes = places[:, 0] >= 0, np.diff(starts)
    counts = np.add.reduceat(seen, starts[:-1], dtype=np.float64)
    share_of_each = (counts >= _LEAST_SEEN * sizes) / counts.clip(min=1)
    weights *= (seen * np.repeat(share_of_each, sizes))[:, None]
    cells = np.minimum(corners, last) @ (1, columns)
    means = sparse_matrix(
        (weights.ravel().astype(np.float32), cells.ravel(), 4 * starts), (len(sizes), len(features))
    )
    means.sum_duplicates()
    return np.asarray(means @ features)
