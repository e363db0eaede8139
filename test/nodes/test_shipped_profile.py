import os
import sys

import pytest
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import PointCloud2

from benchmarks.node_rig import CONFIG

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
