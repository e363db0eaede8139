"""What one scan tells the map."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from spatial_context.geometry import Bytes, Floats, Ints, Parts, Scene
from spatial_context.mapping.fusion.consensus import MOST_LABELS
from spatial_context.mapping.fusion.data_association import (
    NearestAssociation,
    ProjectiveAssociation,
)
from spatial_context.mapping.fusion.surfels import COARSEST, level_for

VIEWS_FOR_A_RECORD = 3
_PERIOD = 145_000_000  # ns. A sensor's scans in between tell nothing new.
# Surfels are never finer than would suit a thing of this many samples: the scan shows no more.
_FINEST_VIEW = 400


def is_keyframe(stamp: int | None, last: int | None) -> bool:
    """``last`` is the stamp of the same sensor's keyframe before."""
    return not (stamp and last) or abs(stamp - last) > _PERIOD


@dataclass(frozen=True, eq=False)
class Keyframe:
    """M samples of all surfaces, in the upright frame of ``scene``.

    Attributes:
        colors: (M, 3), or (0, 3) without colour.
        labels: (M,) one more than the index of each sample's object, or 0 for none.
        levels: (M,) how finely the map should keep each sample's surface.
        gaps: (M,) metres between neighbouring samples.
        fused: Made of many views, so that it has no viewpoint.
        exhaustive: All kinds of object were sought, so a sample without one is background.
    """

    points: Floats
    normals: Floats
    colors: Bytes
    labels: Ints
    levels: Ints
    gaps: Floats
    scene: Scene
    fused: bool
    exhaustive: bool = True

    @classmethod
    def of(cls, parts: Parts, object_of_part: Ints | Sequence[int], scene: Scene) -> "Keyframe":
        """``object_of_part`` counts the scene's objects from 1."""
        labels, sizes = np.asarray(object_of_part, np.int32), parts.sizes
        labels = np.where(labels <= MOST_LABELS, labels, 0).astype(np.int32)
        # A small patch of background may yet prove to be a thing.
        levels = np.minimum(level_for(parts.areas) + 2, COARSEST)
        of_objects = np.minimum(level_for(np.bincount(labels, parts.areas)), COARSEST - 1)
        levels = np.where(labels > 0, of_objects[labels], levels)
        levels = np.maximum(levels, level_for(_FINEST_VIEW * parts.cue("spacing") ** 2))
        on_the_move = parts.stamp is not None and parts.sensor_pose[:3, 3].any()
        return cls(
            parts.points,
            parts.normals,
            parts.colors,
            labels.repeat(sizes),
            levels.astype(np.int8).repeat(sizes),
            np.sqrt(parts.areas / sizes).astype(np.float32).repeat(sizes),
            scene,
            fused=bool(len(parts)) and not (parts.cue("facing").any() or on_the_move),
            exhaustive=parts.sought.exhaustive,
        )

    @property
    def sensor_pose(self) -> Floats:
        return np.eye(4) if self.scene.sensor_pose is None else self.scene.sensor_pose

    @property
    def has_pose(self) -> bool:
        """Whether its frame stays put. One such as ``base_link`` moves with the robot."""
        on_the_robot = self.scene.frame.rpartition("/")[2].startswith("base_")
        return not on_the_robot and (self.scene.anchored or self.fused)

    @property
    def weight(self) -> int:
        """How many views it counts as."""
        return VIEWS_FOR_A_RECORD if self.fused else 1

    @cached_property
    def association(self) -> NearestAssociation | ProjectiveAssociation:
        if self.fused:
            return NearestAssociation(self.points, self.normals, self.gaps)
        return ProjectiveAssociation(self.points, self.normals, self.sensor_pose)
