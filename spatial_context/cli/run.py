"""``spatial-context run``: from clouds, depth images and bags to labelled objects."""

import argparse
import math
from pathlib import Path

from spatial_context.cli.finding import add_finding_arguments, settings_of
from spatial_context.cli.main import complain


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "inputs",
        nargs="+",
        type=Path,
        metavar="INPUT",
        help="a cloud, mesh, depth image, ROS 1 or ROS 2 bag, or a folder of these",
    )
    add("--out", required=True, type=Path, metavar="DIR", help="where the results go")
    add_finding_arguments(parser)
    add("--bank", type=Path, metavar="FILE", help="name objects from this knowledge bank")
    add("--memory", type=Path, metavar="FILE", help="keep categories in this file across runs")
    add("--map", type=Path, metavar="FILE", help="add this run, as one visit, to a lasting map")

    add = parser.add_argument_group("reading").add_argument
    add(
        "--intrinsics",
        nargs=4,
        type=float,
        metavar=("FX", "FY", "CX", "CY"),
        help="of depth images, in pixels, if no file beside them gives them",
    )
    add("--depth-scale", type=float, metavar="UNITS_PER_METRE", help="of depth images (1000)")
    add("--unit", choices=("m", "cm", "mm"), help="of clouds' coordinates (m)")
    add(
        "--up",
        nargs=3,
        type=float,
        metavar=("X", "Y", "Z"),
        help="against gravity; by default from tf, or else from the scene",
    )
    add("--stride", type=int, default=1, metavar="N", help="take every Nth scan")

    add = parser.add_argument_group("bags").add_argument
    add("--topic", help="PointCloud2, depth Image or LaserScan; needed if several fit")
    add("--camera-info", metavar="TOPIC", help="of the depth images, if it is not found")
    add("--color", metavar="TOPIC", help="registered colour images, or 'none'")
    add("--photo", metavar="TOPIC", help="colour images of a camera beside the sensor, or 'none'")
    add("--detections", metavar="TOPIC", help="a detector's Detection2DArray, or 'none'")
    add("--masks", metavar="TOPIC", help="that detector's images of instances")
    add("--fixed-frame", metavar="FRAME", help="an upright tf frame, or 'none' to ignore tf")
    add("--start", type=float, default=0.0, metavar="SECONDS", help="from the bag's beginning")
    add("--end", type=float, default=math.inf, metavar="SECONDS", help="from the bag's beginning")

    add = parser.add_argument_group("writing").add_argument
    add(
        "--pictures",
        choices=("some", "all", "none"),
        default="some",
        help="some (the default) thins them out in a long run",
    )
    add("--no-point-labels", action="store_true", help="write no .npy files, to save disk")
    add("--result-bag", action="store_true", help="write DIR/results, a bag for rviz or Foxglove")

    add = parser.add_argument_group("archives").add_argument
    add("--jobs", type=int, default=1, metavar="N", help="use N cores for the per-scan work")
    add("--scheduler", metavar="ADDRESS", help="use the workers of this Dask cluster")
    add("--restart", action="store_true", help="start over, though DIR holds this run unfinished")


def main(arguments: argparse.Namespace) -> int:
    from spatial_context.cli.progress import watch
    from spatial_context.formats.read_options import NO_TOPIC, ReadOptions
    from spatial_context.formats.rgbd.pinhole import Intrinsics
    from spatial_context.formats.scans import find_recordings
    from spatial_context.runs.options import RunOptions

    settings = settings_of(arguments)
    depth_scale = arguments.depth_scale
    if depth_scale is None:
        depth_scale = settings.units.depth_scale or None
    reading = ReadOptions(
        intrinsics=arguments.intrinsics and Intrinsics(*arguments.intrinsics),
        depth_scale=depth_scale,
        unit=arguments.unit or settings.units.unit,
        up=arguments.up and tuple(arguments.up),
        stride=arguments.stride,
        start=arguments.start,
        end=arguments.end,
        topic=arguments.topic,
        camera_info_topic=arguments.camera_info,
        color_topic=arguments.color,
        photo_topic=arguments.photo or (None if settings.needs_photos else NO_TOPIC),
        detections_topic=arguments.detections,
        masks_topic=arguments.masks,
        fixed_frame=arguments.fixed_frame or settings.frames.fixed_frame,
        transform_timeout=settings.frames.transform_timeout,
        distortion=settings.units.distortion,
    )
    options = RunOptions(
        settings=settings,
        bank=arguments.bank,
        memory=arguments.memory,
        map=arguments.map,
        pictures=arguments.pictures,
        point_labels=not arguments.no_point_labels,
        result_bag=arguments.result_bag,
        jobs=arguments.jobs,
        scheduler=arguments.scheduler,
        restart=arguments.restart,
    )
    return watch(find_recordings(arguments.inputs, reading, complain), arguments.out, options)
