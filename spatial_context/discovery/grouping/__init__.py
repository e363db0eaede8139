"""From parts to objects: learned merges, a cut at whole things, and upright boxes."""

from spatial_context.discovery.grouping.by_appearance.appearance_model import load_appearance_model
from spatial_context.discovery.grouping.model import load_model
from spatial_context.discovery.grouping.steps import (
    Grouping,
    GroupingParameters,
    boxed,
    group_parts,
    grouping_notes,
)

__all__ = [
    "Grouping",
    "GroupingParameters",
    "boxed",
    "group_parts",
    "grouping_notes",
    "load_appearance_model",
    "load_model",
]
