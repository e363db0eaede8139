"""The nodes and rviz, on a simulated drive around a desk. It needs no robot and no bag."""

from pathlib import Path

from launch.actions import DeclareLaunchArgument, IncludeLaunchDescription
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node

from launch import LaunchDescription

PERCEPTION = PythonLaunchDescriptionSource(str(Path(__file__).with_name("perception.launch.py")))


def generate_launch_description():
    return LaunchDescription(
        [
            DeclareLaunchArgument("rviz", default_value="true", description="Also start rviz"),
            DeclareLaunchArgument("memory", default_value="temporary", description="Categories"),
            DeclareLaunchArgument("bank", default_value="temporary", description="Knowledge bank"),
            IncludeLaunchDescription(PERCEPTION),
            Node(
                package="spatial_context",
                executable="simulator_node",
                namespace=LaunchConfiguration("namespace"),
                output="screen",
            ),
        ]
    )
