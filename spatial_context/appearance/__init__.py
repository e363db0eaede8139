"""Evidence about parts from a colour camera: an image model's features, and 2D detections."""

from spatial_context.appearance.dense_features import image_model, photo_notes, with_embeddings
from spatial_context.appearance.detection_overlap import with_detections
from spatial_context.appearance.parameters import ImageModelParameters, WordParameters
from spatial_context.appearance.photo_projection import with_photo
from spatial_context.appearance.words import WordScorer

__all__ = [
    "ImageModelParameters",
    "WordParameters",
    "WordScorer",
    "image_model",
    "photo_notes",
    "with_detections",
    "with_embeddings",
    "with_photo",
]
