"""The chain with the real image model and a detector, from a cloud to labels."""

from dataclasses import replace

import numpy as np
import pytest
from sensor_msgs.msg import PointCloud2
from spatial_context.msg import Objects
from vision_msgs.msg import Detection2DArray

from benchmarks.node_rig import STAGES, wait_for
from benchmarks.true_detections import true_detections
from spatial_context.formats.ros.image_detections import image_detections_message
from spatial_context.formats.ros.result_messages import cloud_message, header_message
from spatial_context.nodes.conversions.builders import make
from spatial_context.nodes.conversions.objects_message import scene_of
from spatial_context.pipeline import Pipeline
from spatial_context.settings import Settings
from spatial_context.simulation import Camera, desk_scans


@pytest.fixture(scope="module")
def view():
    scan = next(desk_scans(1000, 1, Camera(320, 240)))
    sizes = np.bincount(scan.truth.ravel())
    things = [it for it in np.flatnonzero(sizes > 300).tolist() if it]
    found = true_detections(scan.truth, things, {it: f"widget {it}" for it in things})
    return replace(scan.cloud, detections=found)


@pytest.fixture(scope="module")
def send(shared_rig, labels, stamps, arrival):
    """Publishes a cloud and then its detections, and gives its objects and labels."""
    rig = shared_rig
    rig.start("segmentation_node", photos=True, transform_timeout=2.0)
    rig.start("discovery_node", remaps=("parts:=parts_with_embeddings",))
    rig.start("appearance_node", "ccs_node")
    objects = rig.inbox(Objects, "objects")
    rig.wait_until_ready(*STAGES, "appearance_node")
    detector = rig.publisher(Detection2DArray, "detections_2d")
    points = rig.publisher(PointCloud2, "points")

    def send(cloud):
        header = header_message(make, "camera_optical_frame", stamp := next(stamps) * 10)
        points.publish(cloud_message(make, header, cloud.points, cloud.colors))
        if cloud.detections:
            detector.publish(image_detections_message(make, header, cloud.detections))
        return scene_of(arrival(objects, stamp)), arrival(labels, stamp)

    return send


def test_the_nodes_give_what_the_library_gives(send, view):
    scene, labels = send(view)
    with Pipeline(Settings(appearance=True)) as pipeline:
        offline = pipeline.process(view).scene
    names = [it.results[0].hypothesis.class_id for it in labels.detections]
    assert names == [found.label for found in offline.objects]
    assert sum(name.startswith("widget") for name in names) >= 4
    for live, found in zip(scene.objects, offline.objects, strict=True):
        assert live.embedding.model == found.embedding.model
        assert live.embedding.features @ found.embedding.features > 0.999
        assert live.crop.shape[2] == 3


def test_without_colour_or_detections_it_goes_on_and_says_so_once(send, view, shared_rig):
    for _ in range(2):
        scene, _ = send(replace(view, colors=None, detections=None))
        assert scene.objects and not any(found.embedding for found in scene.objects)
    node = shared_rig.processes["appearance_node"]
    assert wait_for(lambda: node.log.count("No colour"), "the note") == 1
