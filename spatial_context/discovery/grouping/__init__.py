"""From parts to objects: convex clumps, joined as the preset says, each with an upright box."""

from spatial_context.discovery.grouping.objects import (
    Grouping,
    GroupingParameters,
    boxed,
    group_parts,
)

__all__ = ["Grouping", "GroupingParameters", "boxed", "group_parts"]
