"""From parts to objects, each with an upright box."""

from dataclasses import dataclass

import numpy as np

from spatial_context.discovery.grouping_boxes import fit_box
from spatial_context.discovery.grouping_clumps import Clumps
from spatial_context.discovery.grouping_desk import desk_things
from spatial_context.geometry.arrays import Bools, Floats, Ints
from spatial_context.geometry.parts import Parts
from spatial_context.geometry.polygons import distance_outside
from spatial_context.geometry.scene import SceneObject
from spatial_context.parameters import Parameters, parameter


@dataclass(frozen=True)
class Scale:
    """What a preset takes for an object, in metres and square metres.

    Attributes:
        least_area: In view.
        longest: Seen from above.
        tallest: From its support to its top.
        hidden_foot: The most of its height that can go unseen between it and its support.
    """

    least_area: float
    lowest: float
    longest: float
    tallest: float
    hidden_foot: float


SCALES = {"desk": Scale(0.0012, 0.012, 1.3, 0.9, 0.3), "room": Scale(0.04, 0.2, 4.0, 2.2, 1.2)}
FEWEST_SAMPLES = 14
SUPPORTED_SHARE = 0.3  # Of an object's area that must lie above its support.
RESTING = 0.03  # m between a thing and what it rests on.


@dataclass(frozen=True, kw_only=True)
class GroupingParameters(Parameters):
    min_saliency: float = parameter(
        0.5, "The least mean saliency of an object's parts.", bounds=(0.0, 1.0)
    )


@dataclass(frozen=True, eq=False)
class Grouping:
    """K objects. ``object_of_part`` is (P,) int32: an object's id, from 1 to K, or 0 for none."""

    object_of_part: Ints
    objects: tuple[SceneObject, ...]


def group_parts(parts: Parts, parameters: GroupingParameters) -> Grouping:
    """Join parts into objects, leave out what cannot be one, and fit the boxes."""
    if not len(parts):
        return Grouping(np.zeros(0, np.int32), ())
    scale = SCALES[parts.preset]
    clumps = desk_things(parts)
    support, ground = _supports(clumps)
    stacked = _rests_on_another(clumps)
    accepted = np.flatnonzero(
        (clumps.mean(parts.saliency) >= parameters.min_saliency)
        & (_stands_on_support(clumps, support, ground) | (not parts.supports))
        & _has_size(clumps, ground, scale)
        & (stacked | (clumps.extents.bottoms < ground + scale.hidden_foot))
    )
    bottoms = np.where(stacked, clumps.extents.bottoms, ground).tolist()
    truncated = np.bincount(clumps.of_part, parts.truncated) > 0
    clump_of_sample = clumps.of_part.repeat(parts.sizes)
    objects = tuple(
        SceneObject(
            fit_box(
                parts.points.compress(clump_of_sample == clump, axis=0),
                bottoms[clump],
                float(clumps.extents.tops[clump]),
            ),
            id=number,
            support=int(support[clump]) or None,
            truncated=bool(truncated[clump]),
        )
        for number, clump in enumerate(accepted.tolist(), 1)
    )
    object_of_clump = np.zeros(len(clumps), np.int32)
    object_of_clump[accepted] = np.arange(1, len(accepted) + 1)
    return Grouping(object_of_clump[clumps.of_part], objects)


def _supports(clumps: Clumps) -> tuple[Ints, Floats]:
    """The id and height of the lowest support that a fair share of each clump lies above.

    Without one, 0 and the clump's own bottom.
    """
    support, ground = np.zeros(len(clumps), np.int32), clumps.extents.bottoms.copy()
    for surface in sorted(clumps.parts.supports, key=lambda surface: -surface.height):
        above = clumps.mean(clumps.parts.support == surface.id) > SUPPORTED_SHARE
        support[above], ground[above] = surface.id, surface.height
    return support, ground


def _stands_on_support(clumps: Clumps, support: Ints, ground: Floats) -> Bools:
    """Whether each clump is above its support's outline, or leans or hides behind one that is."""
    above = (support > 0) & (clumps.extents.bottoms > ground - RESTING)
    middles, within = clumps.extents.corners.mean(axis=1), np.zeros_like(above)
    for surface in clumps.parts.supports:
        inside = surface.floor or distance_outside(surface.outline, middles) < RESTING
        within |= above & (support == surface.id) & inside
    if (above & ~within).any():
        pairs = clumps.pairs(0.1)
        within[pairs.small[within[pairs.large]]] = True
        within[pairs.large[within[pairs.small]]] = True
    return above & within


def _rests_on_another(clumps: Clumps) -> Bools:
    """Whether each clump begins where one beneath it ends."""
    pairs, extents = clumps.pairs(2 * RESTING), clumps.extents
    upper, lower = np.append(pairs.small, pairs.large), np.append(pairs.large, pairs.small)
    beneath = extents.bottoms[lower] < extents.bottoms[upper] - 0.01
    beneath &= extents.tops[lower] < extents.bottoms[upper] + RESTING
    beneath &= np.tile(pairs.aside < 0, 2)
    return np.bincount(upper[beneath], minlength=len(clumps)) > 0


def _has_size(clumps: Clumps, ground: Floats, scale: Scale) -> Bools:
    stature = clumps.extents.tops - ground
    return (
        (np.bincount(clumps.of_part, clumps.parts.sizes) >= FEWEST_SAMPLES)
        & (clumps.areas > scale.least_area)
        & (clumps.lengths < scale.longest)
        & (stature > scale.lowest)
        & (stature < scale.tallest)
    )
