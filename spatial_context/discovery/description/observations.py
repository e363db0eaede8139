"""The objects of one scan as arrays: boxes, and an even sample of each one's surface."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from spatial_context.discovery.grouping import Grouping
from spatial_context.geometry import Bools, Bytes, Embedding, Floats, Ints, Parts
from spatial_context.geometry.algorithms.vectors import at, minus, put
from spatial_context.geometry.box import box_rows
from spatial_context.kernels import kernel

SAMPLES = 256
SMALLEST_FURNITURE, LARGEST_DESK_THING = 0.3, 0.9  # m


@dataclass(frozen=True, eq=False)
class Observations:
    """K objects, each with `SAMPLES` samples; a small object repeats some.

    Attributes:
        boxes: (K, 7) centre, size and yaw.
        elevations: (K,) how far each bottom is above its support.
        furniture: (K,) whether it is compared as furniture, and not as a thing on a desk.
        counts: (K,) how many samples there were to choose from.
        areas: (K,) square metres in view.
        points: (K, SAMPLES, 3) float32, from the middle of the box's bottom.
        normals: Likewise.
        colors: (K, SAMPLES, 3) uint8, or (K, 0, 3) if the scan has no colour.
        sensor: (3,) where the sensor is.
        crops: Each one's part of the photo, or none at all.
        looks: Likewise, from an image model.
    """

    boxes: Floats
    elevations: Floats
    furniture: Bools
    truncated: Bools
    counts: Floats
    areas: Floats
    points: Floats
    normals: Floats
    colors: Bytes
    sensor: Floats
    crops: tuple[Bytes | None, ...] = ()
    embedding: tuple[Embedding | None, ...] = ()

    def __len__(self) -> int:
        return len(self.boxes)

    @cached_property
    def views(self) -> Floats:
        """(K, 3) where the sensor is, from each object's centre."""
        return self.sensor - self.boxes[:, :3]

    @cached_property
    def qualities(self) -> list[float]:
        """How good a picture each would make: a whole view beats any that is cut off."""
        return (np.log1p(self.counts) * np.where(self.truncated, 0.1, 1.0)).round(1).tolist()

    @classmethod
    def of(cls, parts: Parts, grouping: Grouping) -> "Observations":
        objects = grouping.objects
        boxes = box_rows([found.box for found in objects])
        heights = {support.id: support.height for support in grouping.supports}
        raised = {support.id for support in grouping.supports if not support.floor}
        largest = [
            LARGEST_DESK_THING if o.support in raised else SMALLEST_FURNITURE for o in objects
        ]
        chosen = np.zeros((len(objects), SAMPLES), np.int64)
        owners = grouping.object_of_part.astype(np.int64)
        areas = (parts.areas * (parts.cue("veil") == 0)).astype(np.float64) + 1e-9
        _choose(parts.starts.astype(np.int64), areas, owners, chosen)
        points = np.empty((len(objects), SAMPLES, 3), np.float32)
        _from_bottoms(parts.points.take(chosen, axis=0), boxes, points)
        return cls(
            boxes=boxes,
            elevations=np.array(
                [o.box.bottom - heights.get(o.support or 0, o.box.bottom) for o in objects]
            ),
            furniture=boxes[:, 3:6].max(axis=1) > largest,
            truncated=np.array([o.truncated for o in objects], bool),
            counts=np.bincount(owners, parts.sizes, len(objects) + 1)[1:],
            areas=np.bincount(owners, areas, len(objects) + 1)[1:].astype(float),  # Even if empty.
            points=points,
            normals=parts.normals.take(chosen, axis=0).astype(np.float32, copy=False),
            colors=parts.colors.take(chosen if len(parts.colors) else chosen[:, :0], axis=0),
            sensor=parts.sensor_pose[:3, 3],
            crops=tuple(o.crop for o in objects),
            embedding=tuple(o.embedding for o in objects) if parts.embedding else (),
        )


@kernel
def _choose(starts: Ints, areas: Floats, object_of_part: Ints, chosen: Ints) -> None:
    """Fill each row of ``chosen`` with samples of that object, spread evenly over its area."""
    totals, passed = np.zeros((2, len(chosen) + 1))
    filled = np.zeros(len(chosen) + 1, np.int64)
    for part in range(len(areas)):
        totals[object_of_part[part]] += areas[part]
    for part in range(len(areas)):
        owner, size = object_of_part[part], starts[part + 1] - starts[part]
        while owner and filled[owner] < SAMPLES:
            # An irrational offset keeps the stride out of step with the image's rows.
            count = filled[owner]
            place = (count + count * 0.618034 % 1) / SAMPLES * totals[owner] - passed[owner]
            if place >= areas[part]:
                break
            chosen[owner - 1, count] = starts[part] + int(place / areas[part] * size)
            filled[owner] += 1
        passed[owner] += areas[part]


@kernel
def _from_bottoms(samples: Floats, boxes: Floats, points: Floats) -> None:
    for index, box in enumerate(boxes):
        given, moved, bottom = samples[index], points[index], (box[0], box[1], box[2] - box[5] / 2)
        for sample in range(SAMPLES):
            put(moved, sample, minus(at(given, sample), bottom))
