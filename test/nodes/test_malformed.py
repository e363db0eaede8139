"""No message ends a node: each input gets empty, cut-short and garbled ones."""

import random
import time

import pytest
from rclpy.serialization import serialize_message
from vision_msgs.msg import Detection3DArray

from benchmarks.node_rig import STAGES, Rig, wait_for
from spatial_context.discovery import Discovery, DiscoveryParameters, group_parts
from spatial_context.formats.ros.result_messages import (
    Placement,
    boxes_message,
    cloud_message,
    header_message,
)
from spatial_context.formats.ros.sensor_messages import stamp_of
from spatial_context.nodes.conversions.builders import make
from spatial_context.nodes.conversions.objects_message import objects_message
from spatial_context.nodes.conversions.parts_message import parts_message
from spatial_context.segmentation import SegmentationParameters, segment
from spatial_context.simulation import Camera, Laser, scenarios
from spatial_context.simulation.sensors.robot import Robot
from spatial_context.warm_up import sample_cloud

NODES = (*STAGES, "assembler_node")
TOPICS = {"/depth/image": "depth", "/depth/camera_info": "camera_info", "/color/image": "color"}
GARBLINGS = 15


def sound_messages():
    """One for each input topic."""
    setup = next(scenarios.drive_setups(1000, 1))
    robots = (Robot(make, Camera(160, 120), "depth"), Robot(make, Laser(), "scan"))
    messages = {
        TOPICS.get(topic, topic[1:]): message
        for robot in robots
        for topic, _, message in robot.take(setup)[1]
        if topic != "/tf_static"
    }
    cloud = sample_cloud()
    parts = segment(cloud, SegmentationParameters()).parts
    scene = Discovery().observe(parts, group_parts(parts, DiscoveryParameters()))
    place = Placement.of("eye", 5, None, parts.sensor_pose)
    return messages | {
        "points": cloud_message(make, header_message(make, "eye", 5), cloud.points),
        "parts": parts_message(parts, place),
        "objects": objects_message(scene, place),
        "boxes": boxes_message(make, scene, place),
    }


def spoiled(message, chance):
    yield type(message)()
    data = serialize_message(message)
    yield data[: len(data) // 2]
    for _ in range(GARBLINGS):
        garbled = bytearray(data)
        for reach in (min(len(data), 120), len(data), len(data)):
            garbled[chance.randrange(4, reach)] = chance.choice([0, 0x7F, 0xFF, 0x60])
        yield bytes(garbled)


@pytest.fixture
def rig(tmp_path):
    """Unlike the usual one, it lets a node log where an unforeseen error arose."""
    with Rig(tmp_path) as rig:
        yield rig


def test_the_nodes_outlive_malformed_messages_on_every_input(rig, stamps):
    labels = rig.inbox(Detection3DArray, "labels")
    rig.start(*NODES, fixed_frame="none", transform_timeout=0)
    messages, chance = sound_messages(), random.Random(0)
    rig.wait_until_ready(*NODES)
    publishers = {topic: rig.publisher(type(it), topic) for topic, it in messages.items()}
    for topic, message in messages.items():
        for bad in spoiled(message, chance):
            publishers[topic].publish(bad)
            time.sleep(0.01)

    def answered():
        messages["points"].header = header_message(make, "eye", next(stamps))
        publishers["points"].publish(messages["points"])
        time.sleep(0.1)
        return any(it.detections and stamp_of(it) > first for it in list(labels[-1:]))

    first = next(stamps)
    labels.clear()
    wait_for(answered, "labels")
    assert {name: it.stop() for name, it in rig.processes.items()} == dict.fromkeys(NODES, 0)
