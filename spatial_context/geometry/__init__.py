"""The types that the stages pass on. Metres and radians; upright frames have z up."""

from spatial_context.geometry.arrays import Bools, Bytes, Floats, Index, Ints, Vector2, Vector3
from spatial_context.geometry.box import Box
from spatial_context.geometry.cloud import Cloud
from spatial_context.geometry.embeddings import Embedding
from spatial_context.geometry.parts import Parts
from spatial_context.geometry.scene import UNKNOWN, Scene, SceneObject, Support
from spatial_context.geometry.truth import LabelledScan

__all__ = [
    "UNKNOWN",
    "Bools",
    "Box",
    "Bytes",
    "Cloud",
    "Embedding",
    "Floats",
    "Index",
    "Ints",
    "LabelledScan",
    "Parts",
    "Scene",
    "SceneObject",
    "Support",
    "Vector2",
    "Vector3",
]
