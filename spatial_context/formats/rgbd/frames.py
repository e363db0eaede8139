"""From depth images to frames that any process can load: camera, then poses, then colour."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from spatial_context.errors import InputError, naming
from spatial_context.formats.read_options import ReadOptions
from spatial_context.formats.rgbd.calibration import with_camera
from spatial_context.formats.rgbd.detection_files import read_detections
from spatial_context.formats.rgbd.image_files import (
    decode_color_image,
    image_shape,
    read_depth_image,
    registered_colors,
    same_view,
)
from spatial_context.formats.rgbd.layout import RgbdLayout
from spatial_context.formats.rgbd.pinhole import back_project
from spatial_context.formats.rgbd.pose_conventions import camera_to_world
from spatial_context.formats.rgbd.poses import Pose, poses_of
from spatial_context.geometry import Cloud, Floats

_NO_POSE = "No pose: other frames have a pose file, and this one has none."


@dataclass(frozen=True, eq=False)
class DepthFrame:
    """``options`` hold the camera that was settled on. ``notes`` are for the user."""

    depth: Path
    options: ReadOptions
    color: Path | None
    detections: Path | None
    pose: Pose
    stamp: int | None
    notes: tuple[str, ...]

    def load(self) -> Cloud:
        if isinstance(self.pose, InputError):
            raise self.pose
        points, colors, scale = _points(self.depth, self.options), None, 1.0
        rows, columns, _ = points.shape
        if self.color:
            with naming(self.color.name):
                image = decode_color_image(self.color.read_bytes(), (rows, columns))
            colors = registered_colors(image, rows, columns)
            if self.detections and colors is not None:
                # They are in the pixels of the colour image, which may be larger.
                scale = columns / image_shape(self.color)[1]
        detections = read_detections(self.detections, scale) if self.detections else None
        return Cloud(points, colors, self.pose, self.options.up, self.stamp, detections=detections)


def depth_frames(depths: Sequence[Path], options: ReadOptions) -> Iterator[DepthFrame]:
    """One for each depth image of a folder. A fault that they all share is raised."""
    layout = RgbdLayout(depths)
    options, camera_notes = with_camera(layout, options)
    assert options.intrinsics
    poses, pose_notes = camera_to_world(
        poses_of(layout), lambda row: _points(depths[row], options), options.intrinsics
    )
    notes = camera_notes + pose_notes + _color_notes(layout)
    for depth, pose in zip(depths, poses, strict=True):
        yield DepthFrame(
            depth.absolute(),
            options,
            layout.colors.get(depth),
            layout.detections.get(depth),
            pose,
            layout.time_of(depth),
            (*notes, _NO_POSE) if pose is None and layout.poses else notes,
        )


def _points(path: Path, options: ReadOptions) -> Floats:
    depth = read_depth_image(path)
    assert options.intrinsics
    options.intrinsics.check(*depth.shape)
    return back_project(depth, options.intrinsics, options.depth_scale)


def _color_notes(layout: RgbdLayout) -> tuple[str, ...]:
    for depth, color in layout.colors.items():
        with suppress(InputError, OSError):
            wanted, given = image_shape(depth), image_shape(color)
            note = (
                f"Colour not used: {color.name} is {given[1]}x{given[0]} and the depth"
                f" {wanted[1]}x{wanted[0]}, so they show other views. Register it to the depth."
            )
            return () if same_view(wanted, given) else (note,)
    return ()
