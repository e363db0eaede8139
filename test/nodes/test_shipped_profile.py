import os
import signal
import sys
from functools import partial

import pytest
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import PointCloud2

from benchmarks.node_rig import CONFIG, FIRST_START, wait_for
from spatial_context.nodes.base import middleware

DRIVER = """
import array, sys, time
import rclpy
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import PointCloud2

rclpy.init()
node = rclpy.create_node("driver", namespace=sys.argv[1])
publisher = node.create_publisher(PointCloud2, "points", qos_profile_sensor_data)
cloud = PointCloud2()
cloud.data = array.array("B", bytes(640 * 480 * 16))
while not publisher.get_subscription_count():
    time.sleep(0.05)
for _ in range(12):
    time.sleep(0.1)
    publisher.publish(cloud)
time.sleep(0.3)
node.destroy_node()
rclpy.shutdown()
"""


def test_with_the_shipped_profile_large_best_effort_clouds_arrive(rig):
    if os.environ.get("ROS_LOCALHOST_ONLY"):
        pytest.skip("Humble would not keep the profile's UDP on loopback")
    clouds = rig.inbox(PointCloud2, "points", qos_profile_sensor_data)
    profile = str(CONFIG / "fastdds_large_clouds.xml")
    command = [sys.executable, "-c", DRIVER, rig.namespace]
    driver = rig.run("driver", command, FASTRTPS_DEFAULT_PROFILES_FILE=profile)
    assert driver.popen.wait(60) == 0 and "XMLPARSER" not in driver.log
    assert len(clouds) >= 10


def test_diagnostics_tell_of_clouds_that_are_lost_on_the_way(rig, monkeypatch):
    """Stock transports, as the node has them where the kernel allows no large buffer."""
    monkeypatch.setattr(rig, "run", partial(rig.run, FASTDDS_BUILTIN_TRANSPORTS="DEFAULT"))
    rig.start("segmentation_node")
    wait_for(lambda: rig.status("segmentation_node"), "the node", FIRST_START)
    rig.run("driver", [sys.executable, "-c", DRIVER.replace("(12)", "(300)"), rig.namespace])
    wait_for(lambda: "fastdds_large" in rig.status("segmentation_node")["message"], "the remedy")
    rig.processes["driver"].stop(signal.SIGKILL)


def test_a_small_kernel_limit_is_named_with_its_remedy(tmp_path, monkeypatch):
    (tmp_path / "rmem_max").write_text("212992\n")
    monkeypatch.setattr(middleware, "_SOCKET_LIMIT", tmp_path / "rmem_max")
    assert "rmem_max is 212992" in middleware.why_clouds_are_lost()
    assert "sysctl -w net.core.rmem_max=" in middleware.why_clouds_are_lost()
