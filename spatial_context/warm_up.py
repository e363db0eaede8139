"""A made-up view of a table, run ahead of real scans so that all kernels are ready."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from spatial_context.appearance import add_appearance
from spatial_context.context import Bank, ContextParameters, Labeller
from spatial_context.context.queries import Questions
from spatial_context.discovery import Discovery, DiscoveryParameters, group_parts
from spatial_context.formats.rgbd.pinhole import Intrinsics
from spatial_context.formats.ros.compressed_depth import decompress_depth
from spatial_context.formats.ros.images import cloud_of_pixels
from spatial_context.formats.ros.lenses import Lens
from spatial_context.geometry import Box, Cloud, Scene, SceneObject
from spatial_context.geometry.rigid import rigid, rotation_from_quaternion
from spatial_context.mapping import ObjectMap
from spatial_context.mapping.approach import approach_pose
from spatial_context.pipeline import Pipeline, detect
from spatial_context.segmentation import SegmentationParameters, segment
from spatial_context.settings import Settings

_BOXES = (
    Box((0.0, 1.25, 0.2), (0.5, 0.1, 0.4)),
    Box((0.0, 0.85, 0.02), (0.44, 0.16, 0.04)),
    Box((-0.38, 0.95, 0.05), (0.1, 0.1, 0.1)),
    Box((0.38, 0.95, 0.05), (0.1, 0.1, 0.1)),
)
_CAMERA = rigid(rotation_from_quaternion((-2, 0, 0, 1)), (0, 0, 0.7))  # Looks along y, and down.
_ONE_PIXEL_IN_RVL = bytes(12) + np.array([1, 1, 0x01200000], "<u4").tobytes()
_SCANS = 4  # Enough to track, and to consolidate categories.


def sample_scene() -> Scene:
    objects = tuple(SceneObject(box, id=index + 1) for index, box in enumerate(_BOXES))
    return Scene(objects, sensor_pose=_CAMERA, anchored=True)


def sample_cloud(columns: int = 160) -> Cloud:
    """The boxes of `sample_scene` on a plane, as an organised cloud with colour.

    The simulator would add 0.14 s to each node's start.
    """
    rows = columns * 3 // 4
    across, down = np.meshgrid(np.arange(columns) - columns / 2, np.arange(rows) - rows / 2)
    rays = np.dstack([across + 0.5, down + 0.5, np.full_like(down, columns)]) / columns
    directions, eye = rays @ _CAMERA[:3, :3].T, _CAMERA[:3, 3]
    depth = -eye[2] / directions[..., 2]
    for box in _BOXES:
        near, far = ((corner - eye) / directions for corner in box.corners()[[0, 6]])
        enters, leaves = np.minimum(near, far).max(axis=2), np.maximum(near, far).min(axis=2)
        depth = np.where(enters < leaves, np.minimum(depth, enters), depth)
    points = (rays * depth[..., None]).astype(np.float32)
    return Cloud(points, np.full(points.shape, 128, np.uint8))


def sample_inputs() -> Iterator[Cloud]:
    """One of each kind that takes its own path through the kernels."""
    image = sample_cloud()
    loose = image.points.reshape(-1, 3)
    all_round = np.vstack([loose, loose * np.array([1, 1, -1], np.float32)])  # As a laser's.
    yield from (image, *map(Cloud, (loose, all_round, loose - loose.mean(axis=0))))
    yield Cloud(loose.astype(np.float64), pose=_CAMERA, up=(0, 0, 1))
    readings = partial(decompress_depth, _ONE_PIXEL_IN_RVL, "16uc1", rvl=True)
    yield cloud_of_pixels(readings, Lens(Intrinsics(1, 1, 0, 0)))


def warm_segmentation(parameters: SegmentationParameters) -> None:
    for cloud in sample_inputs():
        segment(cloud, parameters)


def warm_discovery(parameters: DiscoveryParameters) -> None:
    """On a memory of its own, so that nothing made up is remembered."""
    segmentation = segment(cloud := sample_cloud(), SegmentationParameters())
    parts = add_appearance(segmentation.parts, cloud, segmentation.sources)
    tables = tuple(replace(support, floor=False) for support in parts.supports)
    group_parts(replace(parts, supports=tables), parameters)
    grouping = group_parts(parts, parameters)
    with Discovery(None, parameters) as discovery:
        for _ in range(_SCANS):
            discovery.observe(parts, grouping)


def warm_context(labeller: Labeller) -> None:
    scene = labeller.observe(sample_scene())
    labeller.reset()
    known = replace(
        scene, objects=tuple(replace(it, label="Mug", score=None) for it in scene.objects)
    )
    questions = Questions(labeller)
    questions.describe(scene, 0)
    questions.anomalies(scene)
    Questions().search(known, "Mouse")
    with Bank() as bank:  # So that the first scene that is taught does not stall a node.
        bank.teach([known])
        Labeller(bank).label(scene)


def warm_map(labeller: Labeller) -> None:
    """Two visits, of which the second has to recognise the place."""
    detection = detect(
        replace(sample_cloud(), pose=_CAMERA, up=(0, 0, 1), frame="odom"), Settings()
    )
    parts, grouping = detection.parts, detection.grouping
    scene = Scene(
        grouping.objects, grouping.supports, sensor_pose=_CAMERA, anchored=True, frame="odom"
    )
    with ObjectMap(label=labeller.label) as object_map:
        for _ in range(2):
            object_map.begin_visit()
            for _ in range(_SCANS):
                object_map.observe(parts, grouping.object_of_part, scene)
        object_map.restart()
        approach_pose(object_map.submap, _BOXES[0])


def warm_everything() -> None:
    """All that the nodes load, and what only the commands and the library do."""
    with Pipeline() as pipeline:
        for cloud in sample_inputs():
            pipeline.process(cloud)
        warm_discovery(pipeline.settings.discovery)
        warm_map(pipeline.labeller)
    warm_naming()


def warm_naming() -> None:
    for features in ContextParameters.declarations()["features"].choices:
        warm_context(Labeller(None, ContextParameters(features=features)))
