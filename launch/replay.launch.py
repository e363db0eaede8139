"""The nodes, fed from a bag. The arguments of perception.launch.py apply too."""

from pathlib import Path

from launch.actions import (
    DeclareLaunchArgument,
    IncludeLaunchDescription,
    OpaqueFunction,
    Shutdown,
)
from launch.conditions import evaluate_condition_expression
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node

from launch import LaunchDescription
from spatial_context.formats.bags.bag import Bag
from spatial_context.formats.bags.topics import DEPTH, LASER, POINTS, choose_inputs
from spatial_context.formats.files.paths import naming
from spatial_context.formats.read_options import ReadOptions

PERCEPTION = PythonLaunchDescriptionSource(str(Path(__file__).with_name("perception.launch.py")))
SENSORS = {POINTS: "rgbd", DEPTH: "depth", LASER: "nodding_laser"}
ARGUMENTS = [
    DeclareLaunchArgument(name, default_value=default, description=description)
    for name, default, description in (
        ("bag", None, "A ROS 2 bag's folder or file, or a ROS 1 bag"),
        ("topic", "", "Its sensor topic. Empty: the only one that fits"),
        ("rate", "1.0", "The speed, relative to the recording's"),
        ("loop", "false", "Start again at the end"),
        ("lockstep", "false", "Drop nothing, for the same results as `spatial-context run`"),
        ("exit", "false", "Stop the nodes when the bag ends"),
        ("memory", "temporary", "A file that keeps the categories"),
        ("bank", "temporary", "A knowledge bank"),
    )
]


def actions(context):
    given = context.launch_configurations
    loop, lockstep, stop_at_end = (
        evaluate_condition_expression(context, [LaunchConfiguration(name)])
        for name in ("loop", "lockstep", "exit")
    )
    with Bag(Path(given["bag"]).expanduser()) as bag, naming(bag.path):
        inputs = choose_inputs(bag, ReadOptions(topic=given["topic"] or None))
    arguments = {"sensor": SENSORS[inputs.kind], "input": "", "use_sim_time": "true"}
    if lockstep:
        arguments["max_wait"] = "60"
    settings = {
        "bag": given["bag"],
        "topic": inputs.scans,
        "rate": float(given["rate"]),
        "loop": loop,
        "lockstep": lockstep,
    }
    if given.get("fixed_frame"):
        settings["fixed_frame"] = given["fixed_frame"]
    files = [str(Path(given["params_file"]).expanduser())] if given.get("params_file") else []

    def at_end(event, _context):
        return [Shutdown(reason="the player has ended")] if stop_at_end or event.returncode else []

    return [
        IncludeLaunchDescription(PERCEPTION, launch_arguments=arguments.items()),
        Node(
            package="spatial_context",
            executable="player_node",
            namespace="/" + given.get("namespace", "").strip("/"),
            parameters=[*files, settings],
            output="screen",
            on_exit=at_end,
        ),
    ]


def generate_launch_description():
    return LaunchDescription([*ARGUMENTS, OpaqueFunction(function=actions)])
