"""Each launch file under the real `ros2 launch`."""

import io
import shutil
import time
from importlib.util import find_spec

import numpy as np
import psutil
import pytest
from PIL import Image
from rosgraph_msgs.msg import Clock
from spatial_context.msg import Objects
from vision_msgs.msg import Detection3DArray

from benchmarks.node_replay import agree, offline_labels
from benchmarks.node_rig import CONFIG, FIRST_START, STAGES, Rig, wait_for
from spatial_context.cli.main import main
from spatial_context.formats.ros.sensor_messages import stamp_of
from spatial_context.nodes.base.subscriptions import latched
from spatial_context.nodes.conversions.builders import make
from spatial_context.simulation import Camera, Laser, scenarios
from spatial_context.simulation.sensors.robot import Robot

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
        ("perception", {"max_wait": "-1"}, "max_wait must be from 0"),
        ("replay", {"bag": ".", "intrinsics": "1 2"}, "intrinsics must be 4 numbers"),
    ],
)
def test_a_wrong_argument_stops_the_launch(rig, name, arguments, cause):
    process = launch(rig, name, **arguments)
    assert process.popen.wait(60) != 0 and cause in process.log
    assert process.log.count("process started") <= 4


def test_the_map_has_the_bank_that_a_parameter_file_gives_ccs_node(rig):
    bank, params = rig.folder / "mine.sqlite", rig.folder / "mine.yaml"
    params.write_text(f"/**/ccs_node: {{ros__parameters: {{bank: {bank}, fixed_frame: odom}}}}")
    nodes = launch(rig, "perception", namespace=rig.namespace, params_file=params, granularity=1)
    wait_for(lambda: nodes.log.count("ready") == 4, "the nodes", FIRST_START)
    wait_for(lambda: nodes.log.count(f"keeping {bank}") == 2, "both nodes to open the bank")
    assert "fixed_frame is a parameter of" not in nodes.log


def test_perception_takes_depth_images_under_the_driver_s_names(rig):
    labels = rig.inbox(Detection3DArray, "labels")
    arguments = {"sensor": "depth", "input": "/depth/image", "color": "/color/image"}
    launch(rig, "perception", namespace=rig.namespace, fixed_frame="map", **arguments)
    rig.wait_until_ready("segmentation_node", "discovery_node", "ccs_node")
    drive(rig, Robot(make, Camera(320, 240), "depth"), scenarios.drive_setups(1000, 3), {})
    assert wait_for(lambda: labels, "labels")[0].header.frame_id == "map"
    assert not rig.node.count_subscribers(f"{rig.namespace}/points")  # It may be another sensor's.


PUSHING = """<launch><arg name="namespace" default="{}"/><group>
<push_ros_namespace namespace="robot1"/>
<include file="$(find-pkg-share spatial_context)/launch/perception.launch.py">
<arg name="input" value="depth/image/compressedDepth"/>
</include></group></launch>"""


@pytest.mark.parametrize(("argument", "namespace"), [("robot1", "/robot1"), ("a", "/robot1/a")])
def test_a_pushed_namespace_holds_the_nodes_their_tf_and_compressed_depth(rig, argument, namespace):
    def compressed(message):
        if getattr(message, "encoding", "") != "16UC1":
            return message
        file = io.BytesIO()
        Image.fromarray(np.frombuffer(message.data, "u2").reshape(240, 320)).save(file, "PNG")
        data, kind = np.frombuffer(bytes(12) + file.getvalue(), "u1"), "16UC1; compressedDepth png"
        return make("sensor_msgs/CompressedImage", header=message.header, format=kind, data=data)

    labels = rig.inbox(Detection3DArray, f"{namespace}/labels")
    (rig.folder / "robot.launch.xml").write_text(PUSHING.format(argument))
    rig.run("robot", ["ros2", "launch", "robot.launch.xml"])
    rig.wait_until_ready(*(f"{namespace}/{node}" for node in STAGES))
    topics = {
        "/tf": "/robot1/tf",
        "/tf_static": "/robot1/tf_static",
        "/depth/image": f"{namespace}/depth/image/compressedDepth",
        "/depth/camera_info": f"{namespace}/depth/camera_info",
        "/color/image": f"{namespace}/color",
    }
    robot = Robot(make, Camera(320, 240), "depth")
    drive(rig, robot, scenarios.drive_setups(1000, 3), topics, compressed)
    first = wait_for(lambda: labels, "labels")[0]
    assert first.detections and first.header.frame_id == "map"


def test_replay_plays_a_folder_of_frames_as_run_reads_it(rig):
    frames, labels = rig.folder / "frames", rig.inbox(Detection3DArray, "labels")
    assert main(["simulate", "drive", "--out", str(frames), "--scans", "3"]) == 0
    lens = [str(value) for value in vars(Camera().intrinsics).values()]
    offline = offline_labels(
        frames, CONFIG / "rgbd.yaml", rig.folder / "out", "--up", *"001", "--intrinsics", *lens
    )
    options = {"intrinsics": " ".join(lens), "up": "0 0 1", "lockstep": "true", "exit": "true"}
    replay = launch(rig, "replay", bag=frames, namespace=rig.namespace, **options)
    assert replay.popen.wait(FIRST_START) == 0 and len(labels) == len(offline) == 3
    for live, read in zip(labels, offline, strict=True):
        assert live.header.frame_id == "world" and live.detections
        live.header.stamp = read.header.stamp
        assert agree(live, read)


def test_the_published_method_gives_categories_through_a_launch(rig):
    objects = rig.inbox(Objects, "objects")
    launch(rig, "demo", namespace=rig.namespace, rviz="false", method="published", memory="auto")
    wait_for(lambda: len(objects) > 2, "objects", FIRST_START)
    assert any(it.category != it.NONE for it in objects[-1].objects) and stores(rig) == []


def test_a_scitos_runs_both_sensors_each_with_its_own_stores(rig):
    head, laser = (rig.inbox(Detection3DArray, f"/{it}/labels") for it in ("head", "laser"))
    launch(rig, "scitos", laser="true")
    rig.wait_until_ready(
        "/laser/assembler_node", *(f"/{it}/{node}" for it in ("head", "laser") for node in STAGES)
    )
    topics = {"/points": "/head_xtion/depth_registered/points", "/scan": "/nodding_laser/scan"}
    drive(rig, Robot(make, Laser(), "scan"), scenarios.office_setups(1000, 2), topics)
    assert wait_for(lambda: laser, "the laser's labels")[0].detections
    drive(rig, Robot(make, Camera(320, 240)), scenarios.drive_setups(1000, 3), topics)
    assert wait_for(lambda: head, "the head's labels")[0].detections
    wait_for(lambda: rig.status("/map_node"), "the map's node")
    assert stores(rig) == [
        f"spatial_context/{store}.sqlite"
        for store in ("head/bank", "head/memory", "laser/bank", "laser/memory", "map")
    ]


def drive(rig, robot, setups, topics, change=lambda message: message):
    """Publish what a simulated robot would."""
    published = [(*it[:2], change(it[2])) for setup in setups for it in robot.take(setup)[1]]
    kinds = {topic: type(message) for topic, _, message in published}
    publishers = {
        topic: rig.publisher(kind, topics.get(topic, topic), latched(1000))
        for topic, kind in kinds.items()
    }
    for topic, _, message in published:
        publishers[topic].publish(message)
        time.sleep(0.005)
