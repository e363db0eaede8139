"""As many of a cloud's points as a picture needs, in the frame of the boxes."""

from dataclasses import dataclass

import numpy as np

from spatial_context.geometry import Bools, Bytes, Cloud, Floats, Ints, Scene
from spatial_context.geometry.cloud import has_return
from spatial_context.geometry.rigid import transformed
from spatial_context.report.colors import GOLDEN, UNCOLORED, brightened, with_object_colors


@dataclass(frozen=True, eq=False)
class DrawnPoints:
    """(N, 3) upright points, with their flat indices in the cloud, object ids and colours."""

    points: Floats
    indices: Ints
    ids: Ints
    colors: Bytes | None

    def __len__(self) -> int:
        return len(self.points)

    def __getitem__(self, chosen: Bools | Ints) -> "DrawnPoints":
        colors = None if self.colors is None else self.colors[chosen]
        return DrawnPoints(self.points[chosen], self.indices[chosen], self.ids[chosen], colors)

    def painted(self) -> Bytes:
        """(N, 3) RGB: the scan's own colours or grey, with the objects' mixed in."""
        if self.colors is None:
            return with_object_colors(np.full((len(self), 3), UNCOLORED, np.uint8), self.ids, 0.85)
        surroundings_dimmed = np.where(self.ids > 0, np.float32(0.83), np.float32(0.5))[:, None]
        return with_object_colors(brightened(self.colors, surroundings_dimmed), self.ids, 0.25)


def sampled(cloud: Cloud, scene: Scene, point_ids: Ints, most: int) -> DrawnPoints:
    """The valid ones of at most ``most`` points, spread evenly over the cloud."""
    indices = evenly(point_ids.size, most)
    where = np.unravel_index(indices, cloud.points.shape[:-1]) if len(indices) else indices
    points = cloud.points[where].reshape(-1, 3)
    valid = has_return(points)
    colors = None if cloud.colors is None else cloud.colors[where].reshape(-1, 3)[valid]
    points = transformed(sensor_pose(scene), points[valid])
    return DrawnPoints(points, indices[valid], point_ids.reshape(-1)[indices[valid]], colors)


def evenly(total: int, most: int) -> Ints:
    """At most ``most`` rising indices below ``total``, one from each of equal stretches."""
    if total <= most:
        return np.arange(total)
    steps = np.arange(most)
    return ((steps + steps * GOLDEN % 1) * (total / most)).astype(np.intp)


def sensor_pose(scene: Scene) -> Floats:
    return np.eye(4) if scene.sensor_pose is None else scene.sensor_pose
