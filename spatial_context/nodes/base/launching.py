"""What the launch files share."""

from pathlib import Path, PurePosixPath
from typing import Any

from launch.actions import DeclareLaunchArgument
from launch.conditions import evaluate_condition_expression
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node

from spatial_context.common.node_parameters import FrameParameters, ObserverParameters
from spatial_context.formats.files.parameter_files import read_sections, values_for

_NUMBERS = ("max_wait", "depth_scale", "granularity", "rate")
_CANNOT_START = 1  # See `entry.main`.


def arguments(*rows: tuple[str, str | None, str]) -> list[Any]:
    """From each one's name, default and description."""
    return [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, default, description in rows
    ]


def is_true(context: Any, name: str) -> bool:
    return bool(evaluate_condition_expression(context, [LaunchConfiguration(name)]))


def given_parameters(context: Any, names: tuple[str, ...]) -> dict[str, Any]:
    """Those of these launch arguments that are not empty, as parameters."""
    values = {name: value for name in names if (value := context.launch_configurations.get(name))}
    for name in values.keys() & _NUMBERS:
        try:
            values[name] = float(values[name])
        except ValueError:
            raise RuntimeError(f"{name} must be a number, not {values[name]!r}") from None
    return values


def namespace(context: Any) -> str | None:
    """Relative to what PushRosNamespace has pushed, which is often this very argument."""
    given = context.launch_configurations
    own = given.get("namespace", "").rstrip("/")
    pushed = "/" + given.get("ros_namespace", "")
    return own if own and not pushed.endswith(f"/{own}") else None


def map_parameters(context: Any, params_file: Path, sensor: str = "") -> dict[str, Any]:
    """The map has the bank and the naming of its sensor's ccs_node, unless the file has others."""
    pushed = context.launch_configurations.get("ros_namespace", "")
    here = PurePosixPath("/", pushed, namespace(context) or "")
    sections = read_sections(params_file)
    values = values_for(sections, str(here / sensor / "ccs_node"))
    values |= values_for(sections, str(here / "map_node"))
    of_frames = FrameParameters.declarations() | ObserverParameters.declarations()
    return {name: value for name, value in values.items() if name not in of_frames}


def our_node(context: Any, executable: str, at_end: tuple[Any, ...] = (), **options: Any) -> Any:
    """If it cannot start, the launch ends. ``at_end`` are the actions for a clean exit."""

    def on_exit(event: Any, context: Any) -> list[Any]:
        if event.returncode == _CANNOT_START and not context.is_shutdown:
            raise RuntimeError(f"{executable} cannot run; it has logged the cause above")
        return [*at_end]

    return Node(
        package="spatial_context",
        executable=executable,
        name=executable,
        namespace=namespace(context),
        output="screen",
        on_exit=on_exit,
        **options,
    )
