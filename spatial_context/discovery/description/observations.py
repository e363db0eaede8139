"""The objects of one scan as arrays: an even sample of each surface, and descriptors from that."""

from dataclasses import dataclass

import numpy as np

from spatial_context.common.kernels import kernel
from spatial_context.discovery.description.descriptors import color_descriptors, shape_descriptors
from spatial_context.discovery.description.shape_features import SAMPLES, shape_features
from spatial_context.discovery.grouping import Grouping
from spatial_context.geometry import Bools, Bytes, Floats, Ints, Parts, SceneObject
from spatial_context.geometry.algorithms.vectors import at, minus, put
from spatial_context.geometry.box import box_rows

# An object counts as furniture if its box has a side of more than so many metres.
_FURNITURE_SIDE, _FURNITURE_SIDE_ON_A_TABLE = 0.3, 0.9


@dataclass(frozen=True, eq=False)
class Observations:
    """K objects, each with `SAMPLES` samples; a small object repeats some.

    Attributes:
        boxes: (K, 7) centre, size and yaw.
        sensor: (3,) where the sensor is.
        viewpoints: (K, 3) where the sensor is, from each object's centre.
        counts: (K,) how many samples there were to choose from.
        areas: (K,) square metres in view.
        qualities: How good a picture each would make. A whole view beats any that is cut off.
        points: (K, SAMPLES, 3) float32, from the middle of the box's bottom.
        colors: (K, SAMPLES, 3) uint8, or (K, 0, 3) if the scan has no colour.
        features: The `shape_features` of each.
        shapes: Their `shape_descriptors`, which decide the category.
        color_moments: The `color_descriptors`, which only tell one object from another.
    """

    objects: tuple[SceneObject, ...]
    boxes: Floats
    sensor: Floats
    viewpoints: Floats
    truncated: Bools
    counts: Floats
    areas: Floats
    qualities: list[float]
    points: Floats
    colors: Bytes
    features: Floats
    shapes: Floats
    color_moments: Floats


def describe(parts: Parts, grouping: Grouping, furniture_metric: str = "fitted") -> Observations:
    objects, owners = grouping.objects, grouping.object_of_part.astype(np.int64)
    boxes = box_rows([found.box for found in objects])
    truncated = np.array([found.truncated for found in objects], bool)
    part_areas = (parts.areas * (parts.cue("veil") == 0)).astype(np.float64) + 1e-9
    areas = np.bincount(owners, part_areas, len(objects) + 1)[1:].astype(float)  # Even if empty.
    counts = np.bincount(owners, parts.sizes, len(objects) + 1)[1:]

    chosen = _spread_evenly(parts.starts.astype(np.int64), part_areas, owners, areas)
    points = _from_bottoms(parts.points.take(chosen, axis=0), boxes)
    normals = parts.normals.take(chosen, axis=0).astype(np.float32, copy=False)
    colors = parts.colors.take(chosen if len(parts.colors) else chosen[:, :0], axis=0)
    features = shape_features(points, normals, boxes, areas)

    tables = {support.id for support in grouping.supports if not support.floor}
    limits = [
        _FURNITURE_SIDE_ON_A_TABLE if it.support in tables else _FURNITURE_SIDE for it in objects
    ]
    is_furniture = boxes[:, 3:6].max(axis=1) > limits
    sensor = parts.sensor_pose[:3, 3]
    return Observations(
        objects=objects,
        boxes=boxes,
        sensor=sensor,
        viewpoints=sensor - boxes[:, :3],
        truncated=truncated,
        counts=counts,
        areas=areas,
        qualities=(np.log1p(counts) * np.where(truncated, 0.1, 1.0)).round(1).tolist(),
        points=points,
        colors=colors,
        features=features,
        shapes=shape_descriptors(features, is_furniture, furniture_metric),
        color_moments=color_descriptors(colors),
    )


@kernel
def _spread_evenly(starts: Ints, part_areas: Floats, object_of_part: Ints, areas: Floats) -> Ints:
    """(K, SAMPLES) indices of each object's samples, spread evenly over its area."""
    chosen = np.zeros((len(areas), SAMPLES), np.int64)
    filled, passed = np.zeros(len(areas), np.int64), np.zeros(len(areas))
    for part, part_area in enumerate(part_areas):
        owner, size = object_of_part[part] - 1, starts[part + 1] - starts[part]
        if owner < 0:
            continue
        for count in range(filled[owner], SAMPLES):
            # An irrational offset keeps the stride out of step with the image's rows.
            place = (count + count * 0.618034 % 1) / SAMPLES * areas[owner] - passed[owner]
            if place >= part_area:
                break
            chosen[owner, count] = starts[part] + int(place / part_area * size)
            filled[owner] += 1
        passed[owner] += part_area
    return chosen


@kernel
def _from_bottoms(samples: Floats, boxes: Floats) -> Floats:
    points = np.empty(samples.shape, np.float32)
    for index, box in enumerate(boxes):
        given, moved, bottom = samples[index], points[index], (box[0], box[1], box[2] - box[5] / 2)
        for sample in range(SAMPLES):
            put(moved, sample, minus(at(given, sample), bottom))
    return points
