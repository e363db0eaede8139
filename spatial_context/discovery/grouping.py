"""From parts to objects, each with an upright box."""

from dataclasses import dataclass

import numpy as np

from spatial_context.geometry.arrays import Ints
from spatial_context.geometry.box import Box
from spatial_context.geometry.parts import Parts
from spatial_context.geometry.scene import SceneObject
from spatial_context.parameters import Parameters, parameter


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
    group = np.arange(len(parts))
    for a, b in parts.contacts[parts.affinity > 2]:
        group[group == group[a]] = group[b]
    sizes = np.diff(parts.starts)
    group_of_sample = group.repeat(sizes)
    object_of_part, objects = np.zeros(len(parts), np.int32), []
    heights = {support.id: support.height for support in parts.supports}
    for number in np.flatnonzero(np.bincount(group, sizes) >= 25):
        members = group == number
        support = int(np.bincount(parts.support[members], sizes[members]).argmax())
        if not support or parts.saliency[members].mean() < parameters.min_saliency:
            continue
        points = parts.points[group_of_sample == number]
        yaws = np.radians(np.arange(0, 180, 5))
        along = np.column_stack([np.cos(yaws), np.sin(yaws)])
        reach = along @ points[:, :2].T
        low, high = reach.min(axis=1), reach.max(axis=1)
        best = ((high - low)[:18] * (high - low)[18:]).argmin()
        axes = [best, best + 18]
        x, y = (low + high)[axes] / 2 @ along[axes]
        bottom, top = points[:, 2].min(), points[:, 2].max()
        if bottom < heights[support] + 0.04:
            bottom = min(heights[support], top - 0.005)
        box = Box(
            (x, y, (top + bottom) / 2),
            (*np.maximum((high - low)[axes], 0.005), top - bottom),
            yaws[best],
        )
        objects.append(
            SceneObject(box, len(objects) + 1, support, bool(parts.truncated[members].any()))
        )
        object_of_part[members] = len(objects)
    return Grouping(object_of_part, tuple(objects))
