"""The installed nodes as processes, and a real rclpy node that talks to them.

The node tests use it too. DDS stays on this machine, in a domain of its own.
"""

import itertools
import os
import pkgutil
import posixpath
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any
from unittest.mock import patch

import rclpy
from ament_index_python import get_package_prefix, get_package_share_directory
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.exceptions import InvalidHandle
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import QoSProfile
from rclpy.signals import SignalHandlerOptions

import spatial_context

# Run from the checkout, the source folder hides the generated spatial_context.msg.
spatial_context.__path__ = pkgutil.extend_path(spatial_context.__path__, "spatial_context")

CONFIG = Path(get_package_share_directory("spatial_context"), "config")
EXECUTABLES = Path(get_package_prefix("spatial_context"), "lib", "spatial_context")
STAGES = ("segmentation_node", "discovery_node", "ccs_node")
STOCK_ANNOUNCEMENT_PERIOD = 3.0
PATIENCE = 30.0  # Seconds
FIRST_START = 240.0  # Kernels may have to be compiled, on a busy machine.

# It changes how often a process announces itself, and nothing about how messages travel.
_PROFILE = """<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
<participant profile_name="probe" is_default_profile="true"><rtps><builtin><discovery_config>
<leaseAnnouncement><sec>{}</sec><nanosec>{}</nanosec></leaseAnnouncement>
</discovery_config></builtin></rtps></participant></profiles>"""
_DOMAINS = range(30, 100)
_numbers = itertools.count(1)


def _isolate() -> None:
    """Confine this process and its children to loopback, with stock DDS settings."""
    for name in [name for name in os.environ if name.startswith(("FASTRTPS_", "FASTDDS_"))]:
        del os.environ[name]
    for name in ("ROS_STATIC_PEERS", "ROS_DISCOVERY_SERVER", "CYCLONEDDS_URI", "ROS_LOG_DIR"):
        os.environ.pop(name, None)
    if os.environ.get("ROS_DISTRO") == "humble":
        os.environ["ROS_LOCALHOST_ONLY"] = "1"
    else:
        os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"


def wait_for(condition: Callable[[], Any], what: str, patience: float = PATIENCE) -> Any:
    """The first true value of ``condition``."""
    deadline = time.monotonic() + patience
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {patience:g} s for {what}")
        time.sleep(0.005)
    return value


class Process:
    """A command in a process group of its own, with its output in a file."""

    def __init__(self, command: list[Any], log: Path, environment: Mapping[str, str]) -> None:
        self._log = log
        with log.open("w") as output:
            self.popen = subprocess.Popen(
                [*map(str, command)],
                stdout=output,
                stderr=subprocess.STDOUT,
                env={**os.environ, **environment},
                cwd=log.parent,
                start_new_session=True,
            )

    @property
    def log(self) -> str:
        return self._log.read_text(errors="replace")

    def stop(self, number: int = signal.SIGINT) -> int:
        """Signal it as a terminal would, and give its exit status."""
        if self.popen.poll() is None:
            os.killpg(self.popen.pid, number)
        try:
            return self.popen.wait(PATIENCE)
        except subprocess.TimeoutExpired:
            os.killpg(self.popen.pid, signal.SIGKILL)
            raise


class Rig:
    """One DDS domain and namespace, with a tf tree of its own. ``folder`` is its ``ROS_HOME``."""

    # Seconds; the first rig of a process settles it. A new process often sees an older one
    # only when that next announces itself, so the stock period would slow the tests.
    announcement_period = 0.2

    def __init__(self, folder: Path, *, own_tf: bool = True) -> None:
        _isolate()
        self.folder = folder
        number = next(_numbers)
        self.namespace = f"/rig{os.getpid()}_{number}"
        self._domain = _DOMAINS[(os.getpid() + number) % len(_DOMAINS)]
        self._context = rclpy.Context()
        rclpy.init(
            args=["--ros-args", "--disable-external-lib-logs"],
            context=self._context,
            domain_id=self._domain,
            signal_handler_options=SignalHandlerOptions.NO,
        )
        self.processes: dict[str, Process] = {}
        self._remaps = ["-r", f"__ns:={self.namespace}"]
        if own_tf:
            self._remaps += ["-r", "/tf:=tf", "-r", "/tf_static:=tf_static"]
        profile = folder / "probe.xml"
        profile.write_text(_PROFILE.format(*divmod(round(self.announcement_period * 1e9), 10**9)))
        with patch.dict(os.environ, FASTRTPS_DEFAULT_PROFILES_FILE=str(profile)):
            self.node = rclpy.create_node(
                "probe",
                context=self._context,
                cli_args=["--ros-args", *self._remaps],
                start_parameter_services=False,
            )
        self._statuses: dict[str, dict[str, Any]] = {}
        self._clients: dict[str, Any] = {}
        self.node.create_subscription(DiagnosticArray, "/diagnostics", self._on_diagnostics, 50)
        self._executor = SingleThreadedExecutor(context=self._context)
        self._executor.add_node(self.node)
        self._closing = False
        self._thread = threading.Thread(target=self._spin, daemon=True)
        self._thread.start()

    def run(self, name: str, command: list[Any], **environment: str) -> Process:
        self._statuses.pop(f"{self.namespace}/{name}", None)
        environment = {
            "ROS_HOME": str(self.folder),
            "ROS_DOMAIN_ID": str(self._domain),
            **environment,
        }
        self.processes[name] = Process(command, self.folder / f"{name}.log", environment)
        return self.processes[name]

    def start(
        self,
        *names: str,
        params_file: Path = CONFIG / "rgbd.yaml",
        remaps: tuple[str, ...] = (),
        **values: Any,
    ) -> None:
        """Start executables with the shipped parameters, and ``values`` on top."""
        arguments = ["--ros-args", *self._remaps, "--params-file", params_file]
        arguments += [word for remap in remaps for word in ("-r", remap)]
        for name, value in values.items():
            arguments += ["-p", f"{name}:={value}"]
        for name in names:
            self.run(name, [EXECUTABLES / name, *arguments])

    def wait_until_ready(self, *names: str) -> None:
        """Until each of these nodes has reported that its output has a subscriber."""

        def ready(name: str) -> bool:
            if ended := [it for it in self.processes.values() if it.popen.poll()]:
                raise RuntimeError(f"a process has ended:\n{ended[0].log}")
            return self.status(name).get("subscribers", "0") != "0"

        wait_for(lambda: all(map(ready, names)), f"{names} to be ready", FIRST_START)

    def status(self, name: str) -> dict[str, Any]:
        """A node's latest diagnostics: ``level``, ``message`` and its values."""
        return self._statuses.get(posixpath.join(self.namespace, name), {})

    def publisher(
        self, kind: type, topic: str, qos: QoSProfile | int = 10, readers: int = 1
    ) -> Any:
        publisher = self.node.create_publisher(kind, topic, qos)
        wait_for(lambda: publisher.get_subscription_count() >= readers, f"a reader of {topic}")
        return publisher

    def inbox(self, kind: type, topic: str, qos: QoSProfile | int = 100) -> list[Any]:
        """A list that fills with the topic's messages."""
        messages: list[Any] = []
        self.node.create_subscription(kind, topic, lambda message: messages.append(message), qos)
        return messages

    def client(self, kind: Any, name: str) -> Any:
        if name not in self._clients:
            self._clients[name] = self.node.create_client(kind, name)
        wait_for(self._clients[name].service_is_ready, f"the service {name}", FIRST_START)
        return self._clients[name]

    def call(self, kind: Any, service: str, /, **fields: Any) -> Any:
        answered = threading.Event()
        future = self.client(kind, service).call_async(kind.Request(**fields))
        future.add_done_callback(lambda _: answered.set())
        if not answered.wait(PATIENCE):
            raise TimeoutError(f"{service} gave no answer")
        return future.result()

    def close(self) -> None:
        for process in self.processes.values():
            process.stop()
        self._closing = True
        self._executor.wake()
        self._thread.join()
        self._executor.shutdown()
        self.node.destroy_node()
        self._context.shutdown()

    def __enter__(self) -> "Rig":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _spin(self) -> None:
        while not self._closing:
            with suppress(InvalidHandle):  # Another thread has destroyed a publisher.
                self._executor.spin_once(timeout_sec=0.1)

    def _on_diagnostics(self, message: DiagnosticArray) -> None:
        for status in message.status:
            values = {pair.key: pair.value for pair in status.values}
            self._statuses[status.name] = {
                "level": status.level,
                "message": status.message,
                **values,
            }
