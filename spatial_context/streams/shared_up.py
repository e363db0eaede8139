"""One up for all posed clouds of a recording whose world is not known to be upright."""

from dataclasses import replace

from spatial_context.geometry import Cloud, Parts, Vector3
from spatial_context.segmentation import SegmentationParameters, segment
from spatial_context.segmentation.structure.upright import IN_DOUBT


class SharedUp:
    """The first cloud that clearly shows a support settles it, so that boxes stay comparable."""

    def __init__(self, parameters: SegmentationParameters) -> None:
        self.parameters = parameters
        self.up: Vector3 | None = None

    def oriented(self, cloud: Cloud) -> Cloud:
        if cloud.pose is None or cloud.up is not None:
            return cloud
        if self.up is None and _settles_up(parts := segment(cloud, self.parameters).parts):
            x, y, z = (cloud.pose[:3, :3] @ parts.sensor_pose[2, :3]).tolist()
            self.up = x, y, z
        return replace(cloud, up=self.up)


def _settles_up(parts: Parts) -> bool:
    return bool(parts.supports) and not any(note.startswith(IN_DOUBT) for note in parts.notes)
