"""From parts to objects, by the chosen method."""

from spatial_context.discovery import grouping
from spatial_context.discovery.parameters import DiscoveryParameters
from spatial_context.geometry import Parts


def group_parts(parts: Parts, parameters: DiscoveryParameters) -> grouping.Grouping:
    """The objects of one scan. Depends on no other scan."""
    if parameters.method == "published":
        from spatial_context.discovery.published.local_classes import discover_objects

        return discover_objects(parts, parameters)
    return grouping.group_parts(parts, parameters)
