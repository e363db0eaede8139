"""The nodes for one sensor."""

from pathlib import Path

from ament_index_python import get_package_share_directory
from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch_ros.actions import Node

import spatial_context.nodes  # noqa: F401 - first, since it finds the packages of a robot
from launch import LaunchDescription
from spatial_context.formats.files.parameter_files import read_sections
from spatial_context.nodes.base.launching import (
    arguments,
    given_parameters,
    is_true,
    map_parameters,
    namespace,
    our_node,
)

CONFIG = Path(get_package_share_directory("spatial_context"), "config")

# The topics that each kind of sensor is read from, and its parameter file.
SENSORS = {
    "rgbd": (["points"], "rgbd.yaml"),
    "depth": (["depth"], "rgbd.yaml"),
    "nodding_laser": (["scan", "points"], "nodding_laser.yaml"),
    "any": (["points", "depth", "scan"], "rgbd.yaml"),
}
# Each node, with the launch arguments that, when given, replace its parameter file's values.
NODES = {
    "assembler_node": ("fixed_frame",),
    "segmentation_node": ("fixed_frame", "preset", "unit", "depth_scale", "distortion", "max_wait"),
    "appearance_node": ("image_model", "max_wait"),
    "discovery_node": (
        "method",
        "model",
        "appearance_model",
        "granularity",
        "classes",
        "words_model",
        "memory",
        "id_file",
        "max_wait",
    ),
    "ccs_node": ("fixed_frame", "bank", "max_wait"),
    "map_node": ("map_file", "bank", "max_wait"),
}
# How image_transport's topics end.
COMPRESSED = ("/compressedDepth", "/compressed")
ARGUMENTS = [
    DeclareLaunchArgument(
        "sensor",
        default_value="rgbd",
        choices=list(SENSORS),
        description="rgbd: PointCloud2. depth: Image with CameraInfo. nodding_laser: LaserScan",
    ),
    *arguments(
        ("input", "", "The sensor's topic. Empty: points, depth or scan, in the namespace"),
        ("camera_info", "", "For depth. Empty: camera_info beside the input"),
        ("color", "color", "For depth: a colour image registered to it, if there is one"),
        ("appearance", "false", "Use an image model too; needs the extra of that name"),
        ("photo", "", "The Image topic of a colour camera beside the sensor"),
        ("photo_info", "", "That camera's, or the detector's. Empty: camera_info beside photo"),
        ("detections", "", "The Detection2DArray of a detector of yours"),
        ("masks", "", "That detector's images of instances"),
        ("map", "true", "Keep a map of objects, once tf gives a fixed frame"),
        ("tf", "", "The topic of tf. Empty: the nearest to the namespace or the input"),
        ("namespace", "", "Give each sensor its own"),
        ("params_file", "", "Empty: the shipped file for the sensor"),
        *((it, "", f"Sets the parameter {it}") for it in sorted(set().union(*NODES.values()))),
        ("use_sim_time", "false", "Follow /clock"),
        ("rviz", "false", "Also start rviz"),
        ("rviz_frame", "", "rviz's fixed frame. Empty: fixed_frame, or else odom"),
    ),
]


def remappings(given):
    wanted, _ = SENSORS[given["sensor"]]
    topic = wanted[0]
    source = given["input"] or topic
    if source.endswith(COMPRESSED):
        topic, wanted = "depth_compressed", []
    yield topic, source
    yield "camera_info", given["camera_info"] or camera_info_beside(source)
    # The other kinds of input are not read, even if another sensor publishes under their names.
    yield from ((other, f"~/{other}") for other in ("points", "depth") if other not in wanted)
    for name, topic in (("color", "color"), ("photo", "photo"), ("masks", "detection_masks")):
        if image := given[name]:
            yield f"{topic}_compressed" if image.endswith(COMPRESSED) else topic, image
    if given["photo"] or given["photo_info"]:
        yield "photo_info", given["photo_info"] or camera_info_beside(given["photo"])
    if given["detections"]:
        yield "detections_2d", given["detections"]
    if given["tf"]:
        yield from (("/tf", given["tf"]), ("/tf_static", f"{given['tf']}_static"))


def camera_info_beside(image):
    raw = Path(image).parent if image.endswith(COMPRESSED) else Path(image)
    return str(raw.with_name("camera_info"))


def nodes(context):
    given = context.launch_configurations
    topics, shipped_file = SENSORS[given["sensor"]]
    params_file = Path(given["params_file"] or CONFIG / shipped_file).expanduser()
    if not params_file.is_file():  # launch_ros would only warn, and start with defaults.
        raise RuntimeError(f"params_file: there is no file {params_file}")
    clock = {"use_sim_time": is_true(context, "use_sim_time")}
    appearance = is_true(context, "appearance")
    wanted = {"assembler_node": "scan" in topics, "appearance_node": appearance}
    wanted["map_node"] = is_true(context, "map") and given["fixed_frame"] != "none"
    words = given["classes"] or any(it.values.get("classes") for it in read_sections(params_file))
    extras = {"segmentation_node": {"photos": True}} if appearance or words else {}
    inherited = {"map_node": map_parameters(context, params_file)}
    rerouted = {"discovery_node": [("parts", "parts_with_embeddings")]} if appearance else {}
    for executable, names in NODES.items():
        if wanted.get(executable, True):
            values = given_parameters(context, names) | extras.get(executable, {}) | clock
            yield our_node(
                context,
                executable,
                parameters=[str(params_file), inherited.get(executable, {}) | values],
                remappings=[*remappings(given), *rerouted.get(executable, ())],
                respawn=True,
                respawn_delay=2.0,
            )
    if is_true(context, "rviz"):
        fixed_frame = "" if given["fixed_frame"] == "none" else given["fixed_frame"]
        frame = given["rviz_frame"] or fixed_frame or "odom"
        yield Node(
            package="rviz2",
            executable="rviz2",
            namespace=namespace(context),
            arguments=["-d", str(CONFIG / "perception.rviz"), "-f", frame],
            parameters=[clock],
            remappings=list(remappings(given)),
        )


def generate_launch_description():
    return LaunchDescription([*ARGUMENTS, OpaqueFunction(function=lambda it: list(nodes(it)))])
