"""From parts to objects: learned merges, a cut at whole things, and upright boxes."""

from spatial_context.discovery.grouping.by_appearance.appearance_model import load_appearance_model
from spatial_context.discovery.grouping.model import load_model
from spatial_context.discovery.grouping.placement import Grouping, place_objects
from spatial_context.discovery.grouping.steps import (
    GroupingParameters,
    group_by_scorers,
    grouping_notes,
)

__all__ = [
    "Grouping",
    "GroupingParameters",
    "group_by_scorers",
    "grouping_notes",
    "load_appearance_model",
    "load_model",
    "place_objects",
]
