"""What a user must tell about inputs that do not say it themselves."""

from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from spatial_context.common.node_parameters import METRES_PER_UNIT, FrameParameters, UnitParameters
from spatial_context.errors import InputError
from spatial_context.formats.files.point_records import check_precision
from spatial_context.formats.rgbd.pinhole import Intrinsics
from spatial_context.geometry import Cloud, Vector3

NO_TOPIC = "none"
_COARSEST_DEPTH_UNIT = 0.01


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """Options for reading files and messages.

    Attributes:
        intrinsics: Of depth images. In a bag they replace the CameraInfo.
        depth_scale: A depth image's units to the metre. None is 1000, or 1 for float images.
            A figure such as RealSense's 0.001 is taken as metres to the unit.
        unit: Of the coordinates in cloud files and PointCloud2 messages.
        up: Against gravity, in the frame that poses lead to, or else in the input's.
        stride: Take every nth scan of each recording.
        start, end: The part of each bag to read, in seconds from its first message.
        topic, camera_info_topic, color_topic: Of a bag. None takes the only one that fits.
        detections_topic, photo_topic: Likewise, and `NO_TOPIC` takes none. A photo is from a
            camera beside the sensor, and is not sought for scans that have colour.
        masks_topic: The detector's images of instances.
        fixed_frame, transform_timeout, distortion: For a bag, as the nodes' parameters.
    """

    intrinsics: Intrinsics | None = None
    depth_scale: float | None = None
    unit: str = UnitParameters.unit
    up: Vector3 | None = None
    stride: int = 1
    start: float = 0.0
    end: float = np.inf
    topic: str | None = None
    camera_info_topic: str | None = None
    color_topic: str | None = None
    detections_topic: str | None = None
    masks_topic: str | None = None
    photo_topic: str | None = NO_TOPIC
    fixed_frame: str = FrameParameters.fixed_frame
    transform_timeout: float = FrameParameters.transform_timeout
    distortion: str = UnitParameters.distortion

    @classmethod
    def of(cls, frames: FrameParameters, units: UnitParameters, **others: Any) -> "ReadOptions":
        """What the nodes' parameters say of reading, and ``others`` on top."""
        parameters = asdict(frames) | asdict(units)
        parameters["depth_scale"] = units.depth_scale or None
        return cls(**parameters | others)

    def __post_init__(self) -> None:
        if self.depth_scale is not None and not 0 < self.depth_scale < np.inf:
            raise InputError(f"the depth scale must be above 0, not {self.depth_scale:g}")
        if self.depth_scale is not None and self.depth_scale < 1:
            if self.depth_scale > _COARSEST_DEPTH_UNIT:
                raise InputError(
                    f"the depth scale is in units to the metre, not {self.depth_scale:g}:"
                    f" for so many millimetres to the unit, give {1000 / self.depth_scale:g}"
                )
            object.__setattr__(self, "depth_scale", round(1 / self.depth_scale, 3))
        if self.unit not in METRES_PER_UNIT:
            raise InputError(f"the unit must be m, cm or mm, not {self.unit!r}")
        if self.up is not None and not 0 < np.linalg.norm(self.up) < np.inf:
            raise InputError(f"up must be a direction, not {self.up}")
        if self.stride < 1:
            raise InputError(f"the stride must be 1 or more, not {self.stride}")
        if not 0 <= self.start < self.end:
            raise InputError(f"{self.start:g} s to {self.end:g} s is not a time range")

    def in_metres(self, cloud: Cloud) -> Cloud:
        """Also refuses a cloud whose coordinates have lost their precision."""
        if self.unit != "m":
            cloud = replace(cloud, points=cloud.points * METRES_PER_UNIT[self.unit])
        check_precision(cloud.points)
        return cloud
