"""A SCITOS: the head camera in the namespace head, the nodding laser in the namespace laser.

Both feed one map.
"""

from pathlib import Path

from ament_index_python import get_package_share_directory
from launch.actions import GroupAction, IncludeLaunchDescription, OpaqueFunction
from launch.conditions import IfCondition
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch.substitutions import LaunchConfiguration

from launch import LaunchDescription
from spatial_context.nodes.base.launching import (
    arguments,
    given_parameters,
    is_true,
    map_parameters,
    our_node,
)

SHARE = Path(get_package_share_directory("spatial_context"))
PERCEPTION = str(SHARE / "launch" / "perception.launch.py")


def sensor(name, kind, topic, wanted):
    """Its own arguments, and the nodes with all else passed through."""
    params_file = str(SHARE / "config" / f"scitos_{name}.yaml")
    own = arguments(
        (name, wanted, f"Run the nodes for the {name} sensor"),
        (f"{name}_input", topic, "Its topic"),
        (f"{name}_params_file", params_file, "Its parameter file"),
    )
    passed = {
        "sensor": kind,
        "namespace": name,
        "map": "false",
        "input": LaunchConfiguration(f"{name}_input"),
        "params_file": LaunchConfiguration(f"{name}_params_file"),
    }
    source = PythonLaunchDescriptionSource(PERCEPTION)
    include = IncludeLaunchDescription(source, launch_arguments=passed.items())
    return [*own, GroupAction([include], condition=IfCondition(LaunchConfiguration(name)))]


def shared_map(context):
    given = context.launch_configurations
    given["namespace"] = ""  # The sensors have their own, and the map lies above them.
    sensors = [name for name in ("head", "laser") if is_true(context, name)]
    if not (sensors and is_true(context, "map")) or given.get("fixed_frame") == "none":
        return []
    params_file = Path(given[f"{sensors[0]}_params_file"]).expanduser()
    values = map_parameters(context, params_file, sensors[0])
    values |= given_parameters(context, ("map_file", "bank", "max_wait"))
    values["sensors"] = " ".join(sensors)
    values["use_sim_time"] = "use_sim_time" in given and is_true(context, "use_sim_time")
    return [our_node(context, "map_node", parameters=[values], respawn=True, respawn_delay=2.0)]


def generate_launch_description():
    return LaunchDescription(
        [
            *sensor("head", "rgbd", "/head_xtion/depth_registered/points", wanted="true"),
            *sensor("laser", "nodding_laser", "/nodding_laser/scan", wanted="false"),
            *arguments(("map", "true", "Keep a map of objects")),
            OpaqueFunction(function=shared_map),
        ]
    )
