"""What each clump stands on: a support, or another clump."""

from dataclasses import dataclass

import numpy as np

from spatial_context.discovery.grouping.clumps import Clumps, Pairs
from spatial_context.geometry.arrays import Bools, Floats, Ints
from spatial_context.geometry.polygons import distance_outside

RESTING = 0.03  # m between a thing and what it rests on.
BESIDE = 0.1  # m between a thing and one that it may lean on or hide behind.
HIDDEN_FOOT = 0.3  # m. A thin stand, or whatever is in front, hides at most so much.
BULKY = 0.03  # m^2
ASIDE_WEIGHT = 3.0  # Being off a support's outline counts for more than being above it.


@dataclass(frozen=True, eq=False)
class Stance:
    """For each of K clumps:

    Attributes:
        support: The id of the support beneath it, or 0.
        ground: That support's height; without one, the clump's own bottom.
        bottom: Where its box begins: on the ground, unless it rests on another clump.
        held: Whether it stands on the support or on something that does, and is not in the air.
    """

    support: Ints
    ground: Floats
    bottom: Floats
    held: Bools


def stance_of(clumps: Clumps) -> Stance:
    bottoms = clumps.extents.bottoms
    support, ground, aside = _nearest_supports(clumps)
    pairs = clumps.pairs(BESIDE)
    stacked = _rests_on_another(clumps, pairs) & (clumps.parts.preset == "desk")
    held = (aside < RESTING) & (bottoms < ground + HIDDEN_FOOT)
    whole = ~clumps.truncated
    if all(surface.floor for surface in clumps.parts.supports):
        # On the floor, what is cut off or hangs is a piece of furniture, and so is what it touches.
        held &= whole & (bottoms < ground + BESIDE)
        bulky = ~held & (clumps.areas > BULKY)
        return Stance(support, ground, ground, held & ~_beside(bulky, pairs))
    # Up a pile, and outward to where things hide the edge of the table.
    leaning = (
        (support > 0) & (whole | (aside < RESTING)) & (stacked | (bottoms < ground + HIDDEN_FOOT))
    )
    while (reached := _beside(held, pairs) & leaning & ~held).any():
        held |= reached
    return Stance(support, ground, np.where(stacked, bottoms, ground), held)


def _beside(chosen: Bools, pairs: Pairs) -> Bools:
    """Which clumps are paired with a chosen one."""
    beside = np.zeros_like(chosen)
    beside[pairs.small[chosen[pairs.large]]] = beside[pairs.large[chosen[pairs.small]]] = True
    return beside


def _nearest_supports(clumps: Clumps) -> tuple[Ints, Floats, Floats]:
    """Each clump's support, that support's height, and how far the clump is off its outline."""
    parts, bottoms = clumps.parts, clumps.extents.bottoms
    support, ground = np.zeros(len(clumps), np.int32), bottoms.copy()
    aside, least = np.full((2, len(clumps)), np.inf)
    sought = [surface for surface in parts.supports if surface.floor == (parts.preset == "room")]
    for surface in sought or parts.supports:
        outside = np.zeros(len(clumps))
        if not surface.floor and surface.outline is not None:
            outside = np.maximum(distance_outside(surface.outline, clumps.middles), 0)
        way = np.abs(bottoms - surface.height) + ASIDE_WEIGHT * outside
        nearer = (way < least) & ((bottoms > surface.height - RESTING) | surface.floor)
        support[nearer], ground[nearer] = surface.id, surface.height
        aside[nearer], least[nearer] = outside[nearer], way[nearer]
    return support, ground, aside


def _rests_on_another(clumps: Clumps, pairs: Pairs) -> Bools:
    """Whether each clump begins where one beneath it ends."""
    bottoms, tops = clumps.extents.bottoms, clumps.extents.tops
    upper = np.where(bottoms[pairs.small] > bottoms[pairs.large], pairs.small, pairs.large)
    lower = pairs.small + pairs.large - upper
    resting = (pairs.aside < 0) & (tops[lower] < bottoms[upper] + RESTING)
    resting &= bottoms[lower] < bottoms[upper] - RESTING / 3
    return np.bincount(upper[resting], minlength=len(clumps)) > 0
