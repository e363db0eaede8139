"""A SCITOS: the head camera in the namespace head, the nodding laser in the namespace laser."""

from pathlib import Path

from ament_index_python import get_package_share_directory
from launch.actions import DeclareLaunchArgument, GroupAction, IncludeLaunchDescription
from launch.conditions import IfCondition
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch.substitutions import LaunchConfiguration

from launch import LaunchDescription

SHARE = Path(get_package_share_directory("spatial_context"))
PERCEPTION = str(SHARE / "launch" / "perception.launch.py")


def sensor(name, kind, topic, wanted):
    """Its own arguments, and the nodes with all else passed through."""
    params_file = str(SHARE / "config" / f"scitos_{name}.yaml")
    own = {
        name: (wanted, f"Run the nodes for the {name} sensor"),
        f"{name}_input": (topic, "Its topic"),
        f"{name}_params_file": (params_file, "Its parameter file"),
    }
    arguments = {
        "sensor": kind,
        "namespace": name,
        "input": LaunchConfiguration(f"{name}_input"),
        "params_file": LaunchConfiguration(f"{name}_params_file"),
    }
    source = PythonLaunchDescriptionSource(PERCEPTION)
    return [
        *(
            DeclareLaunchArgument(key, default_value=default, description=description)
            for key, (default, description) in own.items()
        ),
        GroupAction(
            [IncludeLaunchDescription(source, launch_arguments=arguments.items())],
            condition=IfCondition(LaunchConfiguration(name)),
        ),
    ]


def generate_launch_description():
    return LaunchDescription(
        [
            *sensor("head", "rgbd", "/head_xtion/depth_registered/points", wanted="true"),
            *sensor("laser", "nodding_laser", "/nodding_laser/scan", wanted="false"),
        ]
    )
