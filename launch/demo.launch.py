"""The nodes and rviz, on a simulated drive around a desk. It needs no robot and no bag."""

from pathlib import Path

from launch.actions import IncludeLaunchDescription, OpaqueFunction
from launch.launch_description_sources import PythonLaunchDescriptionSource

from launch import LaunchDescription
from spatial_context.nodes.base.launching import arguments, our_node

PERCEPTION = PythonLaunchDescriptionSource(str(Path(__file__).with_name("perception.launch.py")))
ARGUMENTS = arguments(
    ("rviz", "true", "Also start rviz"),
    ("memory", "temporary", "Categories"),
    ("bank", "temporary", "Knowledge bank"),
    ("map_file", "temporary", "A file that keeps the map of objects"),
)


def generate_launch_description():
    simulator = OpaqueFunction(function=lambda context: [our_node(context, "simulator_node")])
    return LaunchDescription([*ARGUMENTS, IncludeLaunchDescription(PERCEPTION), simulator])
