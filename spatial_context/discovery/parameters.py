"""Parameters of the discovery stage."""

from dataclasses import dataclass

from spatial_context.discovery.grouping import GroupingParameters


@dataclass(frozen=True, kw_only=True)
class DiscoveryParameters(GroupingParameters):
    """How parts become objects, and objects categories."""
