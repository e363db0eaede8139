"""A made-up view of a table, which a node runs at its start so that its kernels are ready."""

from dataclasses import replace

import numpy as np

from spatial_context.context import Labeller
from spatial_context.context.queries import Questions
from spatial_context.discovery import Discovery, DiscoveryParameters, group_parts
from spatial_context.formats.files.depth import Intrinsics, back_project
from spatial_context.geometry.box import Box
from spatial_context.geometry.cloud import Cloud
from spatial_context.geometry.scene import Scene, SceneObject
from spatial_context.geometry.transforms import rigid, rotation_from_quaternion
from spatial_context.segmentation import SegmentationParameters, segment

_BOXES = (
    Box((0.0, 1.25, 0.2), (0.5, 0.1, 0.4)),
    Box((0.0, 0.85, 0.02), (0.44, 0.16, 0.04)),
    Box((-0.38, 0.95, 0.05), (0.1, 0.1, 0.1)),
    Box((0.38, 0.95, 0.05), (0.1, 0.1, 0.1)),
)
_CAMERA = rigid(rotation_from_quaternion((-2, 0, 0, 1)), (0, 0, 0.7))  # Looks along y, and down.
_SCANS = 4  # Enough to track, and to consolidate categories.


def sample_scene() -> Scene:
    objects = tuple(SceneObject(box, id=index + 1) for index, box in enumerate(_BOXES))
    return Scene(objects, sensor_pose=_CAMERA, anchored=True)


def sample_cloud(columns: int = 160) -> Cloud:
    """The boxes of `sample_scene` on a plane, as an organised cloud with colour."""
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


def warm_segmentation(parameters: SegmentationParameters) -> None:
    """An image; loose points ahead of the sensor, all round it, and with no one viewpoint."""
    cloud = sample_cloud()
    back_project(np.ones((2, 2), np.uint16), Intrinsics(1, 1, 0, 0))
    loose = cloud.points.reshape(-1, 3)
    all_round = np.vstack([loose, loose * np.array([1, 1, -1], np.float32)])
    for sample in (cloud, *map(Cloud, (loose, all_round, loose - loose.mean(axis=0)))):
        segment(sample, parameters)


def warm_discovery(parameters: DiscoveryParameters) -> None:
    """On a memory of its own, so that nothing made up is remembered. Parts bring their preset."""
    cloud = sample_cloud()
    for preset, scale in (("desk", 1), ("room", 3)):
        view = replace(cloud, points=cloud.points * scale)
        parts = segment(view, SegmentationParameters(preset=preset)).parts
        with Discovery(None, parameters) as discovery:
            for _ in range(_SCANS):
                discovery.observe(parts, group_parts(parts, parameters))


def warm_context(labeller: Labeller) -> None:
    scene = labeller.observe(sample_scene())
    labeller.reset()
    questions = Questions(labeller)
    questions.describe(scene, 0)
    questions.anomalies(scene)
