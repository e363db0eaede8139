"""The parameters that nodes have beside those of their stage. No ROS is needed to read them."""

from dataclasses import dataclass

from spatial_context.common.declarations import Parameters, parameter

AUTOMATIC = "auto"
TEMPORARY = "temporary"
METRES_PER_UNIT = {"m": 1.0, "cm": 0.01, "mm": 0.001}


@dataclass(frozen=True, kw_only=True)
class FrameParameters(Parameters):
    fixed_frame: str = parameter(
        "",
        "The upright tf frame of all output. Empty: the first that tf offers of `map`, `odom`,"
        " `world` and the robot's base, or else the input's own. `none`: always the input's own.",
        live=False,
    )
    transform_timeout: float = parameter(
        0.5, "How long a message is held for its transform.", unit="s", bounds=(0.0, 10.0)
    )


@dataclass(frozen=True, kw_only=True)
class UnitParameters(Parameters):
    unit: str = parameter("m", "Of a cloud's coordinates.", choices=tuple(METRES_PER_UNIT))
    depth_scale: float = parameter(
        0.0,
        "A depth image's units to the metre. 0: 1000 for integer images, and 1 for float ones.",
        bounds=(0.0, 1e6),
    )
    distortion: str = parameter(
        "auto",
        "Whether to `undo` or `ignore` the lens distortion in a depth image's CameraInfo. `auto`"
        " undoes it unless the topic's name has `rect` in it.",
        choices=("auto", "undo", "ignore"),
        live=False,
    )


@dataclass(frozen=True, kw_only=True)
class PhotoParameters(Parameters):
    photos: bool = parameter(
        False,
        "Send each scan's photo with its parts. A launch sets it where it is needed.",
    )


@dataclass(frozen=True, kw_only=True)
class MemoryParameters(Parameters):
    memory: str = parameter(
        AUTOMATIC,
        "The file of categories. `auto`: `$ROS_HOME/spatial_context/NAMESPACE/memory.sqlite`."
        " `temporary`: nothing is kept.",
        live=False,
    )
    id_file: str = parameter(
        AUTOMATIC,
        "Counts the objects' ids, so that none is used again after a restart. `auto`:"
        " `$ROS_HOME/spatial_context/NAMESPACE/ids`. `temporary`: each start begins at 1.",
        live=False,
    )


@dataclass(frozen=True, kw_only=True)
class BankParameters(Parameters):
    bank: str = parameter(
        AUTOMATIC,
        "The knowledge bank. `auto`: `$ROS_HOME/spatial_context/NAMESPACE/bank.sqlite`."
        " `temporary`: nothing is kept.",
        live=False,
    )


@dataclass(frozen=True, kw_only=True)
class MapParameters(Parameters):
    map_file: str = parameter(
        AUTOMATIC,
        "The map of objects. `auto`: `$ROS_HOME/spatial_context/NAMESPACE/map.sqlite`."
        " `temporary`: nothing is kept.",
        live=False,
    )
    sensors: str = parameter(
        "",
        "The namespaces of the sensors that feed the map, with spaces between. Empty: the node's"
        " own. An `auto` bank is the first one's.",
        live=False,
    )
    robot_radius: float = parameter(
        0.35,
        "The free floor that a pose of approach needs around it.",
        unit="m",
        bounds=(0.05, 1.5),
    )


@dataclass(frozen=True, kw_only=True)
class ObserverParameters(Parameters):
    observer_frame: str = parameter(
        "base_link",
        "Whom surfaces face, when another detector gives its boxes in a world frame.",
        live=False,
    )


@dataclass(frozen=True, kw_only=True)
class BacklogParameters(Parameters):
    max_wait: float = parameter(
        0.07,
        "Once a scan has waited this long for the node, all but the newest are dropped.",
        unit="s",
        bounds=(0.0, 60.0),
    )


@dataclass(frozen=True, kw_only=True)
class PlayerParameters(Parameters):
    bag: str = parameter("", "A bag, or any file or folder that `run` reads.", live=False)
    topic: str = parameter("", "Its sensor topic. Empty: the only one that fits.", live=False)
    photo: str = parameter(
        "none", "Its topic of photos. Empty: the only one that fits.", live=False
    )
    detections: str = parameter("", "Its detector's topic. Empty: the only one.", live=False)
    masks: str = parameter("", "Its topic of that detector's masks.", live=False)
    appearance: bool = parameter(False, "Wait for appearance_node too.", live=False)
    intrinsics: str = parameter("", "Of depth images: `FX FY CX CY`, in pixels.", live=False)
    up: str = parameter("", "Against gravity, in files: `X Y Z`.", live=False)
    rate: float = parameter(1.0, "The speed, relative to the recording's.", bounds=(0.01, 100.0))
    loop: bool = parameter(False, "Start again at the end.")
    lockstep: bool = parameter(False, "Wait for the labels of each scan before going on.")
