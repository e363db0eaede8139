"""What the simulated robot would publish: its tf tree, and its sensor's messages.

The frames are map, odom, base_link, head, tilt_joint, and then camera_optical or laser.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from spatial_context.errors import InputError
from spatial_context.formats.ros.result_messages import (
    Make,
    cloud_message,
    header_message,
    image_message,
    tf_message,
)
from spatial_context.geometry import Floats, LabelledScan
from spatial_context.simulation.sensors import laser
from spatial_context.simulation.sensors.camera import OPTICAL_TO_BODY, Camera, Exposure
from spatial_context.simulation.sensors.laser import Laser, LaserSweep
from spatial_context.simulation.sensors.setups import ScanSetup, pitched, stamp_at

Publication = tuple[str, int, Any]  # A topic, the stamp at which it is received, and the message.

CAMERA_FRAME = "camera_optical"


@dataclass(frozen=True)
class Robot:
    """Publishes ``points`` (PointCloud2), a camera's ``depth`` images or a laser's ``scan``."""

    make: Make
    sensor: Camera | Laser
    output: str = "points"

    def __post_init__(self) -> None:
        check_output(self.sensor, self.output)

    def take(self, setup: ScanSetup) -> tuple[LabelledScan, list[Publication]]:
        """The scan with its truth, and its messages in order. The first also has /tf_static."""
        if isinstance(self.sensor, Camera):
            frame = self.sensor.read(setup)
            scan = self.sensor.labelled(setup, frame)
            published = list(self._of_frame(self.sensor, setup, frame, scan))
            child, mount = CAMERA_FRAME, OPTICAL_TO_BODY
        else:
            sweep = self.sensor.read(setup)
            scan = self.sensor.labelled(setup, sweep)
            published = list(self._of_sweep(setup, sweep, scan))
            child, mount = "laser", laser.LASER_TO_JOINT
        if setup.index == 0:
            _, stamp, _ = published[0]
            links = {("map", "odom"): np.eye(4), ("tilt_joint", child): mount}
            published.insert(0, ("/tf_static", stamp, tf_message(self.make, stamp, links)))
        return scan, published

    def _of_frame(
        self, camera: Camera, setup: ScanSetup, frame: Exposure, scan: LabelledScan
    ) -> Iterator[Publication]:
        stamp = stamp_at(frame.seconds)
        header = header_message(self.make, CAMERA_FRAME, stamp)
        yield self._tf(setup, frame.seconds, setup.pitch)
        if self.output == "points":
            points = np.where(frame.depth[..., None], scan.cloud.points, np.float32("nan"))
            yield "/points", stamp, cloud_message(self.make, header, points, frame.colors)
        else:
            yield "/depth/camera_info", stamp, self._camera_info(header, camera)
            yield "/color/image", stamp, image_message(self.make, header, frame.colors, "rgb8")
            yield "/depth/image", stamp, image_message(self.make, header, frame.depth, "16UC1")

    def _of_sweep(
        self, setup: ScanSetup, sweep: LaserSweep, scan: LabelledScan
    ) -> Iterator[Publication]:
        # Each line is received once it is whole, after the joint's angle at its end.
        ends = sweep.seconds + laser.BEAM_SECONDS * len(laser.BEARINGS)
        for start, end, ranges in zip(sweep.seconds, ends, sweep.ranges, strict=True):
            yield from (
                self._tf(setup, time, laser.joint_angle(setup, time)) for time in (start, end)
            )
            if self.output == "scan":
                yield "/scan", stamp_at(end), self._laser_scan(stamp_at(start), ranges)
        if self.output == "points":
            header = header_message(self.make, "head", stamp_at(sweep.seconds[-1]))
            yield "/points", stamp_at(ends[-1]), cloud_message(self.make, header, scan.cloud.points)

    def _tf(self, setup: ScanSetup, seconds: float, tilt: Floats | float) -> Publication:
        links = {
            ("odom", "base_link"): setup.motion.poses(seconds),
            ("base_link", "head"): setup.head,
            ("head", "tilt_joint"): pitched(tilt),
        }
        return "/tf", stamp_at(seconds), tf_message(self.make, stamp_at(seconds), links)

    def _camera_info(self, header: Any, camera: Camera) -> Any:
        lens = camera.intrinsics
        projection = np.array([[lens.fx, 0, lens.cx, 0], [0, lens.fy, lens.cy, 0], [0, 0, 1, 0]])
        return self.make(
            "sensor_msgs/CameraInfo",
            header=header,
            height=camera.height,
            width=camera.width,
            distortion_model="plumb_bob",
            d=np.zeros(5),
            k=projection[:, :3].ravel(),
            r=np.eye(3).ravel(),
            p=projection.ravel(),
        )

    def _laser_scan(self, stamp: int, ranges: Floats) -> Any:
        return self.make(
            "sensor_msgs/LaserScan",
            header=header_message(self.make, "laser", stamp),
            angle_min=float(laser.BEARINGS[0]),
            angle_max=float(laser.BEARINGS[-1]),
            angle_increment=laser.STEP,
            time_increment=laser.BEAM_SECONDS,
            scan_time=laser.LINE_SECONDS,
            range_min=laser.MIN_RANGE,
            range_max=laser.MAX_RANGE,
            ranges=ranges,
        )


def check_output(sensor: Camera | Laser, output: str) -> None:
    name, raw = ("camera", "depth") if isinstance(sensor, Camera) else ("laser", "scan")
    if output not in ("points", raw):
        raise InputError(f"a {name} gives points or {raw}, not {output}")
