"""Which objects each preset reports. No other step of grouping depends on the preset."""

import numpy as np

from spatial_context.discovery.grouping.support_relations import SupportRelations
from spatial_context.geometry import Bools, Floats, Parts
from spatial_context.geometry.algorithms.extents import Extents
from spatial_context.geometry.parts import Preset

LONGEST_DESK_THING, TALLEST_DESK_THING = 1.3, 0.9  # m
LARGEST_LOOSE_THING = 0.6  # m, of what `desk` reports from a floor with no table in view.
SMALLEST_FURNITURE = 0.05  # m^2 in view.
LOWEST_FURNITURE, THINNEST_TABLE = 0.2, 0.05  # m


def is_reported(
    sought: Preset, extents: Extents, relations: SupportRelations, truncated: Bools, areas: Floats
) -> Bools:
    heights, supports = extents.tops - relations.bottoms, relations.supports
    if sought.exhaustive:
        # Where no floor is seen, a bare level plane that runs out of the view may well be it.
        lowest = (supports[0].object or 0) if supports else 0
        is_lowest = np.arange(1, len(heights) + 1) == lowest
        return ~(is_lowest & truncated & (heights < THINNEST_TABLE))
    if sought.furniture:
        large = (heights > LOWEST_FURNITURE) & (areas > SMALLEST_FURNITURE)
        return large & ~relations.raised & ~relations.hanging
    if all(support.floor for support in supports):
        loose = np.maximum(extents.lengths, heights) < LARGEST_LOOSE_THING
        return loose & (relations.support > 0) & ~truncated
    small = (extents.lengths < LONGEST_DESK_THING) & (heights < TALLEST_DESK_THING)
    return small & relations.raised


def why_empty(parts: Parts) -> str:
    """Why a scan that has parts gave no object, and what to try."""
    if not parts.supports:
        return (
            "No objects, and no level surface: neither a floor nor a table is in view. If one is,"
            " up is wrong: check tf, the poses or --up."
        )
    if not parts.sought.furniture and all(support.floor for support in parts.supports):
        return (
            "No objects, and no table: only the floor is in view, and the preset desk reports"
            " things on tables. Try the preset all."
        )
    wider = "" if parts.sought.exhaustive else "the preset all, "
    return (
        f"No objects: none of the scan's {len(parts)} surface patches belongs to a likely thing."
        f" If things are in view, try {wider}a nearer or denser scan, or a lower min_objectness."
    )
