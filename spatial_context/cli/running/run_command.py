"""``spatial-context run``: from clouds, depth images and bags to labelled objects."""

from argparse import Namespace

from spatial_context.cli.finding import given, intrinsics_of, settings_of
from spatial_context.cli.running.progress import watch
from spatial_context.cli.terminal import complain
from spatial_context.formats.read_options import NO_TOPIC, ReadOptions
from spatial_context.formats.scans import find_recordings
from spatial_context.runs.options import RunOptions


def main(arguments: Namespace) -> int:
    settings = settings_of(arguments)
    reading = ReadOptions.of(
        settings.frames,
        settings.units,
        **given(arguments, "depth_scale", "unit"),
        intrinsics=intrinsics_of(arguments),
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
