"""The steps of grouping, in order."""

from dataclasses import dataclass

import numpy as np

from spatial_context.discovery.grouping.boxes import fit_box
from spatial_context.discovery.grouping.clumps import Clumps
from spatial_context.discovery.grouping.desk import desk_things
from spatial_context.discovery.grouping.room import furniture
from spatial_context.discovery.grouping.stance import Stance, stance_of
from spatial_context.geometry.arrays import Bools, Ints
from spatial_context.geometry.parts import Parts
from spatial_context.geometry.scene import SceneObject
from spatial_context.parameters import Parameters, parameter

# What `desk` takes for a thing.
FEWEST_SAMPLES = 14
LEAST_AREA = 0.0012  # m^2 in view: half of a mouse.
EDGE_BREADTH, EDGE_HEIGHT = 0.02, 0.035  # m. A strip so slight is the edge of a table.
LONGEST = 1.3  # m
LOWEST, TALLEST = 0.012, 0.9  # m from its support to its top.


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
    if parts.preset == "room":
        clumps, plausible = furniture(parts)
        stance = stance_of(clumps)
    else:
        clumps = desk_things(parts)
        stance = stance_of(clumps)
        plausible = stance.held & _has_size_of_desk_thing(clumps, stance)
    salient = clumps.mean(parts.saliency) >= parameters.min_saliency
    return _objects(clumps, stance, np.flatnonzero(plausible & salient))


def boxed(parts: Parts, object_of_part: Ints) -> Grouping:
    """Boxes for parts that were grouped some other way. Ids keep their order; 0 is for none."""
    if not len(parts):
        return Grouping(np.zeros(0, np.int32), ())
    ids, clump_of_part = np.unique(object_of_part, return_inverse=True)
    clumps = Clumps.of(parts, clump_of_part)
    return _objects(clumps, stance_of(clumps), np.flatnonzero(ids))


def _has_size_of_desk_thing(clumps: Clumps, stance: Stance) -> Bools:
    stature = clumps.extents.tops - stance.ground
    edge = (clumps.breadths < EDGE_BREADTH) & (clumps.heights < EDGE_HEIGHT)
    return (
        ~edge
        & (clumps.sizes >= FEWEST_SAMPLES)
        & (clumps.areas > LEAST_AREA)
        & (clumps.lengths < LONGEST)
        & (stature > np.maximum(LOWEST, stance.ground - clumps.extents.bottoms))
        & (stature < TALLEST)
    )


def _objects(clumps: Clumps, stance: Stance, accepted: Ints) -> Grouping:
    parts = clumps.parts
    truncated = clumps.truncated
    clump_of_sample = clumps.of_part.repeat(parts.sizes)
    objects = []
    for number, clump in enumerate(accepted.tolist(), 1):
        points = parts.points.compress(clump_of_sample == clump, axis=0)
        box = fit_box(points, float(stance.bottom[clump]), float(clumps.extents.tops[clump]))
        objects.append(
            SceneObject(box, number, int(stance.support[clump]) or None, bool(truncated[clump]))
        )
    object_of_clump = np.zeros(len(clumps), np.int32)
    object_of_clump[accepted] = np.arange(1, len(accepted) + 1)
    return Grouping(object_of_clump[clumps.of_part], tuple(objects))
