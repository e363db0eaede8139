"""segmentation_node with a fixed frame: transforms that are late, missing, or start again."""

import time

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from sensor_msgs.msg import Image, PointCloud2
from spatial_context.msg import Parts
from std_srvs.srv import Trigger
from tf2_msgs.msg import TFMessage

from benchmarks.node_rig import wait_for
from spatial_context.formats.ros.result_messages import cloud_message, header_message, tf_message
from spatial_context.formats.ros.sensor_messages import SECOND
from spatial_context.geometry.rigid import rigid
from spatial_context.nodes.base.subscriptions import latched
from spatial_context.nodes.conversions.builders import make
from spatial_context.nodes.conversions.parts_message import parts_of

NODE = "segmentation_node"


class Robot:
    """map > base_link moves; base_link > camera is static."""

    def __init__(self, rig, desk):
        self.rig, self.desk = rig, desk
        self.parts = rig.inbox(Parts, "parts")
        static = rig.node.create_publisher(TFMessage, "/tf_static", latched(1))
        static.publish(tf_message(make, 0, {("base_link", "camera"): desk.pose}))
        rig.start(NODE, fixed_frame="map", transform_timeout=2)
        rig.wait_until_ready(NODE)
        self._tf, self._points = (
            rig.publisher(TFMessage, "/tf"),
            rig.publisher(PointCloud2, "points"),
        )

    def stand(self, stamp, x):
        self._tf.publish(tf_message(make, stamp, {("map", "base_link"): rigid(None, (x, 0, 0))}))

    def look(self, stamp, frame="camera"):
        header = header_message(make, frame, stamp)
        self._points.publish(cloud_message(make, header, self.desk.points[::2, ::2]))


@pytest.fixture(scope="module")
def robot(shared_rig, desk):
    return Robot(shared_rig, desk)


def test_diagnostics_say_why_there_is_no_input(rig):
    rig.node.create_publisher(PointCloud2, "camera/cloud", 1)
    rig.start(NODE)
    wait_for(lambda: rig.status(NODE), "the node", 240)
    wait_for(lambda: "no input" in rig.status(NODE)["message"], "the complaint")
    assert f"{rig.namespace}/camera/cloud" in rig.status(NODE)["message"]
    assert rig.status(NODE)["level"] == DiagnosticStatus.WARN

    rig.node.create_publisher(Image, "points", 1)
    wait_for(lambda: "carries Image, not PointCloud2" in rig.status(NODE)["message"], "the type")


def test_a_transform_that_never_comes_is_named_once_with_the_known_frames(robot, stamps):
    for _ in range(3):
        robot.look(next(stamps), "stray")
    wait_for(lambda: robot.rig.status(NODE)["failed"] == "3", "the clouds to be given up")
    status = robot.rig.status(NODE)
    assert status["level"] == DiagnosticStatus.ERROR
    assert "from 'stray' to 'map'" in status["message"] and "base_link, camera" in status["message"]
    assert robot.rig.processes[NODE].log.count("'stray'") == 1


def test_a_cloud_is_held_for_its_transform_without_blocking(robot, stamps, arrival):
    stamp = next(stamps)
    robot.rig.client(Trigger, f"{NODE}/resume")
    robot.stand(stamp - SECOND // 10, 1.0)
    robot.look(stamp)
    time.sleep(0.1)
    assert robot.rig.call(Trigger, f"{NODE}/resume").success and not robot.parts
    robot.stand(stamp + SECOND // 10, 3.0)

    message = arrival(robot.parts, stamp)
    parts = parts_of(message)
    assert message.header.frame_id == "map" and parts.anchored
    assert parts.sensor_pose == pytest.approx(rigid(None, (2, 0, 0)) @ robot.desk.pose)
    assert message.viewpoint.origin.orientation.w == 1
    assert np.isclose([it.height for it in parts.supports], 0.75, atol=0.08).any()


def test_what_the_user_should_know_of_a_scan_is_logged_once_and_shown(robot, stamps):
    def shown():
        robot.stand(stamp := next(stamps), 0.0)
        robot.look(stamp, "base_link")
        time.sleep(0.2)
        return "Not an optical frame" in robot.rig.status(NODE)["message"]

    wait_for(shown, "the note")
    assert robot.rig.processes[NODE].log.count("Not an optical frame") == 1


def test_work_goes_on_when_time_jumps_back(robot, stamps, arrival):
    for stamp, x in ((next(stamps), 5.0), (7 * SECOND, -5.0)):
        robot.stand(stamp, x)
        robot.look(stamp)
        pose = parts_of(arrival(robot.parts, stamp)).sensor_pose
        assert pose[0, 3] == pytest.approx(robot.desk.pose[0, 3] + x)
