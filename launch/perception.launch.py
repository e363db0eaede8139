"""The nodes for one sensor."""

from pathlib import Path

from ament_index_python import get_package_share_directory
from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch.conditions import evaluate_condition_expression
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node

from launch import LaunchDescription

CONFIG = Path(get_package_share_directory("spatial_context"), "config")

# The topic that each kind of sensor is read from, and its parameter file.
SENSORS = {
    "rgbd": ("points", "rgbd.yaml"),
    "depth": ("depth", "rgbd.yaml"),
    "nodding_laser": ("scan", "nodding_laser.yaml"),
}
# Launch arguments that, when given, replace the parameter file's value.
OVERRIDES = {
    "assembler_node": ("fixed_frame",),
    "segmentation_node": ("fixed_frame", "preset", "max_wait"),
    "discovery_node": ("memory", "max_wait"),
    "ccs_node": ("fixed_frame", "bank", "max_wait"),
}
ARGUMENTS = [
    DeclareLaunchArgument(
        "sensor",
        default_value="rgbd",
        choices=list(SENSORS),
        description="rgbd: PointCloud2. depth: Image with CameraInfo. nodding_laser: LaserScan",
    ),
    *(
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, default, description in (
            ("input", "", "The sensor's topic. Empty: points, depth or scan, in the namespace"),
            ("camera_info", "", "For depth. Empty: camera_info beside the input"),
            ("color", "color", "For depth: a colour image registered to it, if there is one"),
            ("namespace", "", "Give each sensor its own"),
            ("params_file", "", "Empty: the shipped file for the sensor"),
            *(
                (name, "", f"Sets the parameter {name}")
                for name in sorted(set().union(*OVERRIDES.values()))
            ),
            ("use_sim_time", "false", "Follow /clock"),
            ("rviz", "false", "Also start rviz"),
            ("rviz_frame", "", "rviz's fixed frame. Empty: fixed_frame, or else odom"),
        )
    ),
]


def nodes(context):
    given = context.launch_configurations
    topic, shipped_file = SENSORS[given["sensor"]]
    params_file = Path(given["params_file"] or CONFIG / shipped_file).expanduser()
    if not params_file.is_file():  # launch_ros would only warn, and start with defaults.
        raise RuntimeError(f"params_file: there is no file {params_file}")
    namespace = "/" + given["namespace"].strip("/")
    clock = {"use_sim_time": is_true("use_sim_time", context)}

    source = given["input"] or topic
    camera_info = given["camera_info"] or str(Path(source).with_name("camera_info"))
    remappings = [(topic, source), ("camera_info", camera_info), ("color", given["color"])]
    # The other kind of input stays unheard, even if another sensor publishes under its name.
    unused = "points" if topic == "depth" else "depth"
    remappings.append((unused, f"~/{unused}"))
    for executable, names in OVERRIDES.items():
        if executable == "assembler_node" and topic != "scan":
            continue
        overrides = {name: given[name] for name in names if given[name]}
        if "max_wait" in overrides:
            overrides["max_wait"] = float(overrides["max_wait"])
        yield Node(
            package="spatial_context",
            executable=executable,
            name=executable,
            namespace=namespace,
            parameters=[str(params_file), overrides | clock],
            remappings=remappings,
            output="screen",
            respawn=True,
            respawn_delay=2.0,
        )
    if is_true("rviz", context):
        fixed_frame = "" if given["fixed_frame"] == "none" else given["fixed_frame"]
        frame = given["rviz_frame"] or fixed_frame or "odom"
        yield Node(
            package="rviz2",
            executable="rviz2",
            namespace=namespace,
            arguments=["-d", str(CONFIG / "perception.rviz"), "-f", frame],
            parameters=[clock],
            remappings=remappings,
        )


def is_true(name, context):
    return evaluate_condition_expression(context, [LaunchConfiguration(name)])


def generate_launch_description():
    return LaunchDescription([*ARGUMENTS, OpaqueFunction(function=lambda it: list(nodes(it)))])
