"""Each launch file under the real `ros2 launch`."""

import shutil
import time
from importlib.util import find_spec

import psutil
import pytest
from rosgraph_msgs.msg import Clock
from vision_msgs.msg import Detection3DArray

from benchmarks.node_rig import FIRST_START, STAGES, Rig, wait_for
from spatial_context.formats.ros.sensor_messages import stamp_of
from spatial_context.nodes.base.subscriptions import latched
from spatial_context.nodes.conversions.builders import make
from spatial_context.simulation import Camera, Laser, scenarios
from spatial_context.simulation.robot import Robot

pytestmark = pytest.mark.skipif(
    not (find_spec("launch_ros") and shutil.which("ros2")),
    reason="launch files need launch_ros and the ros2 command, which the ROS wheels lack",
)


@pytest.fixture
def rig(tmp_path):
    with Rig(tmp_path, own_tf=False) as rig:
        yield rig


def launch(rig, name, **arguments):
    words = [f"{key}:={value}" for key, value in arguments.items()]
    return rig.run(name, ["ros2", "launch", "spatial_context", f"{name}.launch.py", *words])


def stores(rig):
    return sorted(str(it.relative_to(rig.folder)) for it in rig.folder.rglob("*.sqlite"))


def test_the_demo_labels_a_desk_and_a_crashed_node_comes_back(rig):
    labels = rig.inbox(Detection3DArray, "labels")
    demo = launch(rig, "demo", namespace=rig.namespace, rviz="false")
    wait_for(lambda: labels, "labels", FIRST_START)
    assert labels[-1].header.frame_id == "odom"
    assert "Monitor" in [it.results[0].hypothesis.class_id for it in labels[-1].detections]

    assert "[ERROR]" not in demo.log

    children = psutil.Process(demo.popen.pid).children()
    (ccs,) = [it for it in children if "__node:=ccs_node" in it.cmdline()]
    ccs.kill()
    wait_for(lambda: "process has died" in demo.log, "the crash to be noticed")
    labels.clear()
    wait_for(lambda: len(labels) > 2, "labels again")
    assert demo.stop() == 0 and "Traceback" not in demo.log
    assert stores(rig) == []


def test_replay_misses_no_message_and_follows_the_bag_s_clock(rig, simulated_bag):
    labels, clock = rig.inbox(Detection3DArray, "labels"), rig.inbox(Clock, "/clock")
    bag = simulated_bag("drive", "depth", 8)
    replay = launch(rig, "replay", bag=bag, namespace=rig.namespace, lockstep="true", exit="true")
    assert replay.popen.wait(FIRST_START) == 0
    assert len(labels) == 8 and stores(rig) == []
    assert abs(clock[-1].clock.sec - stamp_of(labels[-1]) / 1e9) < 2


@pytest.mark.parametrize(
    ("name", "arguments", "cause"),
    [
        ("replay", {"bag": "nowhere"}, "nowhere"),
        ("perception", {"params_file": "lost.yaml"}, "there is no file lost.yaml"),
        ("perception", {"sensor": "sonar"}, "nodding_laser"),
    ],
)
def test_a_wrong_argument_stops_the_launch(rig, name, arguments, cause):
    process = launch(rig, name, **arguments)
    assert process.popen.wait(60) != 0 and cause in process.log


def test_perception_takes_depth_images_under_the_driver_s_names(rig):
    labels = rig.inbox(Detection3DArray, "labels")
    arguments = {"sensor": "depth", "input": "/depth/image", "color": "/color/image"}
    launch(rig, "perception", namespace=rig.namespace, fixed_frame="map", **arguments)
    rig.wait_until_ready("segmentation_node", "discovery_node", "ccs_node")
    drive(rig, Robot(make, Camera(320, 240), "depth"), scenarios.drive_shots(1000, 3), {})
    assert wait_for(lambda: labels, "labels")[0].header.frame_id == "map"
    assert not rig.node.count_subscribers(f"{rig.namespace}/points")  # It may be another sensor's.


def test_a_scitos_runs_both_sensors_each_with_its_own_stores(rig):
    head, laser = (rig.inbox(Detection3DArray, f"/{it}/labels") for it in ("head", "laser"))
    launch(rig, "scitos", laser="true")
    rig.wait_until_ready(
        "/laser/assembler_node", *(f"/{it}/{node}" for it in ("head", "laser") for node in STAGES)
    )
    topics = {"/points": "/head_xtion/depth_registered/points", "/scan": "/nodding_laser/scan"}
    drive(rig, Robot(make, Laser(), "scan"), scenarios.office_shots(1000, 2), topics)
    assert wait_for(lambda: laser, "the laser's labels")[0].detections
    drive(rig, Robot(make, Camera(320, 240)), scenarios.drive_shots(1000, 3), topics)
    assert wait_for(lambda: head, "the head's labels")[0].detections
    assert stores(rig) == [
        f"spatial_context/{sensor}/{store}.sqlite"
        for sensor in ("head", "laser")
        for store in ("bank", "memory")
    ]


def drive(rig, robot, shots, topics):
    """Publish what a simulated robot would."""
    published = [it for shot in shots for it in robot.take(shot)[1]]
    kinds = {topic: type(message) for topic, _, message in published}
    publishers = {
        topic: rig.publisher(kind, topics.get(topic, topic), latched(1000))
        for topic, kind in kinds.items()
    }
    for topic, _, message in published:
        publishers[topic].publish(message)
        time.sleep(0.005)
