"""The parts of the nodes that need message classes, but no process."""

import re
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import pytest
import yaml
from rclpy.serialization import deserialize_message, serialize_message

from benchmarks.node_rig import CONFIG, EXECUTABLES
from benchmarks.timing import run_command
from spatial_context.discovery import Discovery, DiscoveryParameters, group_parts
from spatial_context.errors import InputError
from spatial_context.formats.ros.result_messages import Placement, labels_message
from spatial_context.geometry.box import Box
from spatial_context.geometry.scene import Scene, SceneObject
from spatial_context.nodes.conversions.builders import make
from spatial_context.nodes.conversions.objects_message import objects_message, scene_of
from spatial_context.nodes.conversions.parts_message import parts_message, parts_of
from spatial_context.nodes.conversions.viewpoint import placement_of
from spatial_context.report.markers import scene_markers
from spatial_context.segmentation import SegmentationParameters, segment


@pytest.fixture(scope="module")
def parts(desk):
    return segment(replace(desk, pose=None, stamp=12), SegmentationParameters()).parts


@pytest.fixture(scope="module")
def place(parts):
    return Placement.of("camera", 12, None, parts.sensor_pose)


def sent(message):
    return deserialize_message(serialize_message(message), type(message))


def test_parts_cross_a_topic_without_loss(parts, place):
    message = sent(parts_message(parts, place))
    received = parts_of(message)
    np.testing.assert_equal(asdict(received), asdict(parts))
    for name, value in vars(parts).items():
        assert getattr(getattr(received, name), "dtype", None) == getattr(value, "dtype", None)
    assert placement_of(message).origin == pytest.approx(place.origin)


def test_objects_cross_a_topic_without_loss(parts, place):
    scene = Discovery().observe(parts, group_parts(parts, DiscoveryParameters()))
    np.testing.assert_equal(asdict(scene_of(sent(objects_message(scene, place)))), asdict(scene))


@pytest.mark.parametrize("field", ["points", "normals", "starts", "areas", "contacts", "colors"])
def test_parts_that_are_cut_short_are_refused(parts, place, field):
    message = parts_message(parts, place)
    getattr(message, field).pop()
    with pytest.raises(InputError):
        parts_of(message)


def test_the_rviz_config_has_only_stock_displays_on_documented_topics():
    displays = yaml.safe_load((CONFIG / "perception.rviz").read_text())["Visualization Manager"][
        "Displays"
    ]
    pages = (Path(__file__).parents[2] / "docs" / name for name in ("interfaces.md", "map.md"))
    documented = re.findall(r"`(\w+)`", "".join(page.read_text() for page in pages))
    assert all(it["Class"].startswith("rviz_default_plugins/") for it in displays)
    assert {it["Topic"]["Value"] for it in displays if "Topic" in it} <= set(documented)


def test_colcon_installs_the_command():
    assert "COMMAND" in run_command([EXECUTABLES / "spatial-context", "--help"]).output


def test_numpy_values_are_cast_at_the_boundary(place):
    box = Box(tuple(np.float32([1, 2, 3])), tuple(np.ones(3, np.int64)), np.float32(0.5))
    found = SceneObject(box, id=np.int32(4), label=np.str_("Mug"), score=np.float32(0.5))
    scene = Scene((found,), sensor_pose=np.eye(4, dtype=np.float32), anchored=np.True_)
    assert sent(labels_message(make, scene, place)).detections[0].results[0].hypothesis.score == 0.5
    assert sent(objects_message(scene, place)).objects[0].id == 4
    assert len(sent(scene_markers(make, scene, place)).markers) == 3
