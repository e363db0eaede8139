"""Evidence about parts from a colour camera: an image model's features, and a detector's marks."""

from spatial_context.appearance.looking import image_model, photo_notes, with_looks
from spatial_context.appearance.marking import with_marks
from spatial_context.appearance.parameters import ImageModelParameters, WordParameters
from spatial_context.appearance.photo_projection import with_photo
from spatial_context.appearance.words import WordScorer

__all__ = [
    "ImageModelParameters",
    "WordParameters",
    "WordScorer",
    "image_model",
    "photo_notes",
    "with_looks",
    "with_marks",
    "with_photo",
]
