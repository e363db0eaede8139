"""Salient parts: all that segmentation tells discovery about a scan."""

from dataclasses import dataclass

import numpy as np

from spatial_context.geometry.arrays import Bools, Bytes, Floats, Ints
from spatial_context.geometry.scene import Support


@dataclass(frozen=True, eq=False)
class Parts:
    """P nearly flat surface patches, thinned to M samples in all, in an upright frame.

    Attributes:
        points: (M, 3) float64 samples, part after part.
        normals: (M, 3) float32 unit vectors, facing the sensor where there is one.
        colors: (M, 3) uint8 RGB, or (0, 3) if the scan has no colour.
        starts: (P + 1,) int32. Part p has the samples ``starts[p]:starts[p + 1]``.
        areas: (P,) float32 square metres.
        saliency: (P,) float32, from 0 to 1.
        support: (P,) int32 id of the surface beneath each part, 0 for none.
        truncated: (P,) whether the part reaches the edge of the view.
        contacts: (C, 2) int32 pairs of parts that touch, or that continue one plane.
        affinity: (C,) float32. Above 0, the contact looks like the inside of one object.
        supports: The level surfaces of the scan, lowest first.
        preset: "desk" or "room": the scale of the objects sought.
        sensor_pose: 4x4 matrix from the input's frame to the upright one.
        anchored: The upright frame stays put from scan to scan.
        stamp: The cloud's.
        notes: What the user should know of this scan, such as why it is empty, in sentences.
            The words before a sentence's first colon name its kind, and hold no figures.
        frame: The cloud's.
    """

    points: Floats
    normals: Floats
    colors: Bytes
    starts: Ints
    areas: Floats
    saliency: Floats
    support: Ints
    truncated: Bools
    contacts: Ints
    affinity: Floats
    supports: tuple[Support, ...]
    preset: str
    sensor_pose: Floats
    anchored: bool
    stamp: int | None
    notes: tuple[str, ...] = ()
    frame: str = ""

    @classmethod
    def empty(cls, preset: str, sensor_pose: Floats, anchored: bool, stamp: int | None) -> "Parts":
        return cls(
            points=np.empty((0, 3)),
            normals=np.empty((0, 3), np.float32),
            colors=np.empty((0, 3), np.uint8),
            starts=np.zeros(1, np.int32),
            areas=np.empty(0, np.float32),
            saliency=np.empty(0, np.float32),
            support=np.empty(0, np.int32),
            truncated=np.empty(0, np.bool_),
            contacts=np.empty((0, 2), np.int32),
            affinity=np.empty(0, np.float32),
            supports=(),
            preset=preset,
            sensor_pose=sensor_pose,
            anchored=anchored,
            stamp=stamp,
        )

    @property
    def sizes(self) -> Ints:
        """(P,) the number of samples in each part."""
        return self.starts[1:] - self.starts[:-1]

    def means(self, values_of_sample: Floats) -> Floats:
        """(P, D) means of (M, D) values."""
        sums = np.add.reduceat(values_of_sample, self.starts[:-1], dtype=np.float64)
        return sums / self.sizes[:, None]

    def __len__(self) -> int:
        return len(self.starts) - 1
