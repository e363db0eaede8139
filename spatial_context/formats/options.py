"""What a user must tell about inputs that do not say it themselves."""

from dataclasses import dataclass, replace

import numpy as np

from spatial_context.errors import InputError
from spatial_context.formats.depth import Intrinsics
from spatial_context.geometry.arrays import Vector3
from spatial_context.geometry.cloud import Cloud

METRES_PER_UNIT = {"m": 1.0, "cm": 0.01, "mm": 0.001}


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """Options for reading files and messages.

    Attributes:
        intrinsics: Of depth images. In a bag they replace the CameraInfo.
        depth_scale: A depth image's units to the metre. None is 1000, or 1 for float images.
        unit: Of the coordinates in cloud files and PointCloud2 messages.
        up: Against gravity, in the frame that poses lead to, or else in the input's.
    """

    intrinsics: Intrinsics | None = None
    depth_scale: float | None = None
    unit: str = "m"
    up: Vector3 | None = None

    def __post_init__(self) -> None:
        if self.depth_scale is not None and not 0 < self.depth_scale < np.inf:
            raise InputError(f"the depth scale must be above 0, not {self.depth_scale:g}")
        if self.unit not in METRES_PER_UNIT:
            raise InputError(f"the unit must be m, cm or mm, not {self.unit!r}")
        if self.up is not None and not 0 < np.linalg.norm(self.up) < np.inf:
            raise InputError(f"up must be a direction, not {self.up}")

    def in_metres(self, cloud: Cloud) -> Cloud:
        if self.unit == "m":
            return cloud
        return replace(cloud, points=cloud.points * METRES_PER_UNIT[self.unit])
