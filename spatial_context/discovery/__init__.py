"""From parts to objects, their lasting identities, and categories learned without labels."""

from spatial_context.discovery.categories.category import Category
from spatial_context.discovery.categories.memory import edit_memory, read_memory
from spatial_context.discovery.discovery import Discovery, group_parts
from spatial_context.discovery.grouping import Grouping
from spatial_context.discovery.parameters import DiscoveryParameters

__all__ = [
    "Category",
    "Discovery",
    "DiscoveryParameters",
    "Grouping",
    "edit_memory",
    "group_parts",
    "read_memory",
]
