"""From depth images to frames that any process can load: camera, then poses, then colour."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from spatial_context.errors import InputError, naming
from spatial_context.formats.read_options import ReadOptions
from spatial_context.formats.rgbd.calibration import calibration_of
from spatial_context.formats.rgbd.detection_files import read_detections
from spatial_context.formats.rgbd.image_files import (
    decode_color_image,
    image_shape,
    read_depth_image,
    registered_colors,
    same_view,
)
from spatial_context.formats.rgbd.layout import RgbdLayout
from spatial_context.formats.rgbd.pinhole import MILLIMETRES, back_project
from spatial_context.formats.rgbd.pose_conventions import find_convention
from spatial_context.formats.rgbd.poses import Pose, poses_of
from spatial_context.geometry import Cloud, Floats


@dataclass(frozen=True, eq=False)
class DepthFrame:
    """``options`` hold the camera that was settled on. ``notes`` are for the user."""

    depth: Path
    options: ReadOptions
    color: Path | None = None
    pose: Pose = None
    stamp: int | None = None
    notes: tuple[str, ...] = ()
    detections: Path | None = None

    def load(self) -> Cloud:
        if isinstance(self.pose, InputError):
            raise self.pose
        points, colors = self.points(), None
        if self.color:
            with naming(self.color.name):
                colors = decode_color_image(self.color.read_bytes(), points.shape[:2])
            colors = registered_colors(colors, *points.shape[:2])
        detections = None
        if self.detections:  # They are in the pixels of the colour image, which may be larger.
            scale = (
                points.shape[1] / image_shape(self.color)[1]
                if colors is not None and self.color
                else 1
            )
            detections = read_detections(self.detections, scale)
        return Cloud(points, colors, self.pose, self.options.up, self.stamp, detections=detections)

    def points(self) -> Floats:
        """Integer depth is in millimetres and float depth in metres, unless a scale is given."""
        depth, camera = read_depth_image(self.depth), self.options.intrinsics
        assert camera
        camera.check(*depth.shape)
        units = self.options.depth_scale or (1.0 if depth.dtype.kind == "f" else MILLIMETRES)
        return back_project(depth, camera, units)


def depth_frames(layout: RgbdLayout, options: ReadOptions) -> list[DepthFrame]:
    """One for each depth image. A fault that they all share is raised."""
    calibration = calibration_of(layout, options, _first_sound(layout.depths))
    options = replace(
        options, intrinsics=calibration.intrinsics, depth_scale=calibration.depth_scale
    )
    bare = [DepthFrame(depth.absolute(), options) for depth in layout.depths]
    poses, pose_notes = _checked(poses_of(layout), bare)
    shared_notes = calibration.notes + pose_notes + _color_notes(layout)
    frames = []
    for depth, frame, pose in zip(layout.depths, bare, poses, strict=True):
        notes = shared_notes
        if pose is None and layout.poses:
            notes += ("No pose: other frames have a pose file, and this one has none.",)
        color, stamp = layout.colors.get(depth), layout.time_of(depth)
        frame = replace(frame, color=color, detections=layout.detections.get(depth))
        frames.append(replace(frame, pose=pose, stamp=stamp, notes=notes))
    return frames


def _first_sound(depths: Sequence[Path]) -> Path:
    for depth in depths:
        with suppress(InputError, OSError):
            image_shape(depth)
            return depth
    return depths[0]


def _checked(poses: list[Pose], frames: list[DepthFrame]) -> tuple[list[Pose], tuple[str, ...]]:
    """The poses as camera to world, whichever way they were meant."""
    usable = {row: it for row, it in enumerate(poses) if not isinstance(it, InputError | None)}
    rows, camera = list(usable), frames[0].options.intrinsics
    assert camera

    def points_of(index: int) -> Floats:
        with naming(frames[rows[index]].depth):
            return frames[rows[index]].points()

    convention, notes = find_convention(list(usable.values()), points_of, camera)
    meant = {row: convention.camera_to_world(pose) for row, pose in usable.items()}
    return [meant.get(row, pose) for row, pose in enumerate(poses)], notes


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
