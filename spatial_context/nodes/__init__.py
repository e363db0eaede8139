"""The ROS 2 nodes. Each converts messages, calls the library and publishes."""

from spatial_context.process import use_robot_packages

use_robot_packages()
