"""The nodes, fed from a bag or from files. The arguments of perception.launch.py apply too."""

from dataclasses import asdict
from pathlib import Path

from launch.actions import IncludeLaunchDescription, OpaqueFunction, Shutdown
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch.logging import launch_config

import spatial_context.nodes  # noqa: F401 - first, since it finds the packages of a robot
from launch import LaunchDescription
from spatial_context.common.node_parameters import FrameParameters, PlayerParameters, UnitParameters
from spatial_context.formats.bags.topics import DEPTH, LASER, POINTS
from spatial_context.nodes.base.launching import arguments, given_parameters, is_true, our_node
from spatial_context.settings import Settings, read_settings
from spatial_context.streams.playlist import FILES, Playlist

PERCEPTION = PythonLaunchDescriptionSource(str(Path(__file__).with_name("perception.launch.py")))
SENSORS = {POINTS: "rgbd", FILES: "rgbd", DEPTH: "depth", LASER: "nodding_laser"}
ARGUMENTS = arguments(
    ("bag", None, "A ROS 2 or ROS 1 bag, or any file or folder that `spatial-context run` reads"),
    ("topic", "", "A bag's sensor topic. Empty: the only one that fits"),
    ("intrinsics", "", "Of depth images: FX FY CX CY"),
    ("up", "", "Against gravity, in files: X Y Z"),
    ("photo", "", "A bag's topic of a camera beside the sensor. Empty: the only one that fits"),
    ("detections", "", "A bag's Detection2DArray. Empty: the only one"),
    ("masks", "", "A bag's topic of that detector's masks"),
    ("appearance", "false", "Use an image model too"),
    ("rate", "1.0", "The speed, relative to the recording's"),
    ("loop", "false", "Start again at the end"),
    ("lockstep", "false", "Drop nothing, for the same results as `spatial-context run`"),
    ("exit", "false", "Stop the nodes when the bag ends"),
    ("memory", "temporary", "A file that keeps the categories"),
    ("bank", "temporary", "A knowledge bank"),
    ("map_file", "temporary", "A file that keeps the map of objects"),
)


def actions(context):
    asked = given_parameters(context, ("bag", "topic", "intrinsics", "up", "rate"))
    asked |= {name: is_true(context, name) for name in ("loop", "lockstep", "appearance")}
    if asked["appearance"] or context.launch_configurations.get("classes"):
        asked["photo"] = ""
    asked |= given_parameters(context, ("photo", "detections", "masks"))
    kinds = Playlist(PlayerParameters(**asked), FrameParameters(), UnitParameters()).kinds()
    # Ids begin at 1 in each replay, as in a run, and yet outlast a crash.
    passed = {"input": "", "use_sim_time": "true", "id_file": f"{launch_config.log_dir}/ids"}
    passed |= dict.fromkeys(("photo", "photo_info", "detections", "masks"), "")
    passed["sensor"] = SENSORS[min(kinds)] if len(kinds) == 1 else "any"
    if asked["lockstep"]:
        passed["max_wait"] = "60"
    if FILES in kinds:
        passed["unit"] = "m"  # The player converts them.

    files = [Path(it).expanduser() for it in given_parameters(context, ("params_file",)).values()]
    settings = read_settings(*files) if files else Settings()
    reading = asdict(settings.frames) | asdict(settings.units)
    reading |= given_parameters(context, tuple(reading))
    at_end = [Shutdown(reason="the player has ended")] if is_true(context, "exit") else []
    return [
        IncludeLaunchDescription(PERCEPTION, launch_arguments=passed.items()),
        our_node(
            context,
            "player_node",
            at_end=at_end,
            parameters=[reading | asked],
        ),
    ]


def generate_launch_description():
    return LaunchDescription([*ARGUMENTS, OpaqueFunction(function=actions)])
