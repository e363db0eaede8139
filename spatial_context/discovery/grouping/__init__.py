"""From parts to objects: learned merges, a cut at whole things, and upright boxes."""

from spatial_context.discovery.grouping.objects import (
    Grouping,
    GroupingParameters,
    boxed,
    group_parts,
)

__all__ = ["Grouping", "GroupingParameters", "boxed", "group_parts"]
