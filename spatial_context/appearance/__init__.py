"""Evidence about parts from a colour camera: an image model's features, and 2D detections."""

from spatial_context.appearance.dense_features import (
    ImageModelParameters,
    image_model,
    photo_notes,
    with_embeddings,
)
from spatial_context.appearance.detection_overlap import with_detections
from spatial_context.appearance.models.dinov2 import Dinov2
from spatial_context.appearance.photo_projection import with_photo
from spatial_context.appearance.words import WordParameters, WordScorer
from spatial_context.geometry import Cloud, Ints, Parts

__all__ = [
    "ImageModelParameters",
    "WordParameters",
    "WordScorer",
    "add_appearance",
    "image_model",
    "photo_notes",
    "with_embeddings",
]


def add_appearance(
    parts: Parts, cloud: Cloud, sources: Ints, model: Dinov2 | None = None, photo: bool = True
) -> Parts:
    """The parts with the cloud's detections and photo, and with what a model makes of the photo.

    ``sources`` are the input points that the parts' samples stand for.
    """
    parts = with_detections(parts, cloud, sources)
    if photo:
        parts = with_photo(parts, cloud, sources)
    return with_embeddings(parts, model) if model else parts
