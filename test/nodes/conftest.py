"""These tests run the installed executables as processes, and talk to them over real DDS."""

import itertools
import os
from dataclasses import replace
from functools import cache
from importlib.util import find_spec

import numpy as np
import pytest

from spatial_context.cli.main import main
from spatial_context.formats.ros.sensor_messages import SECOND, stamp_of
from spatial_context.simulation import desk_scans

# Humble always checks the types of message fields, and Jazzy only when asked.
os.environ["ROS_PYTHON_CHECK_FIELDS"] = "1"
HAS_ROS = all(find_spec(name) for name in ("rclpy", "vision_msgs"))


class _NeedsRos(pytest.Module):
    def collect(self):
        pytest.skip("the node tests need ROS and the built package: run scripts/test")


def pytest_pycollect_makemodule(module_path, parent):
    return None if HAS_ROS else _NeedsRos.from_parent(parent, path=module_path)


if HAS_ROS:
    from vision_msgs.msg import Detection3DArray

    from benchmarks.node_rig import Rig, wait_for


def _rig(folder):
    with Rig(folder) as rig:
        yield rig
    for name, process in rig.processes.items():
        assert "Traceback" not in process.log and "  File " not in process.log, (
            f"{name}:\n{process.log}"
        )


@pytest.fixture
def rig(tmp_path):
    yield from _rig(tmp_path)


@pytest.fixture(scope="module")
def shared_rig(tmp_path_factory):
    """For nodes that a whole file of tests shares, since each takes seconds to start."""
    yield from _rig(tmp_path_factory.mktemp("ros_home"))


@pytest.fixture(scope="session")
def desk():
    """A simulated 640x480 view, as the sensor gives it, and the sensor's true pose."""
    scan = next(desk_scans(1000, 1))
    return replace(scan.cloud, pose=scan.scene.sensor_pose)


@pytest.fixture(scope="session")
def simulated_bag(tmp_path_factory):
    @cache
    def simulated_bag(scene, output, scans):
        folder = tmp_path_factory.mktemp("bags") / scene
        size = ["--size", "320", "240"] * (output != "scan")
        options = ["--bag", output, "--scans", str(scans), "--seed", "1000", *size]
        assert main(["simulate", scene, "--out", str(folder), *options]) == 0
        return folder

    return simulated_bag


@pytest.fixture(scope="session")
def stamps():
    """Ever later stamps, a second apart, which tell one scan's results from another's."""
    return itertools.count(1000 * SECOND + 123, SECOND)


@pytest.fixture(scope="module")
def labels(shared_rig):
    return shared_rig.inbox(Detection3DArray, "labels")


@pytest.fixture(scope="session")
def arrival():
    """Waits for the message with a stamp."""

    def arrival(inbox, stamp):
        def stamped():
            return [message for message in list(inbox) if stamp_of(message) == stamp]

        return wait_for(stamped, f"a message stamped {stamp}")[0]

    return arrival


@pytest.fixture(scope="session")
def table():
    """The centre and size of each box of a Detection3DArray, as rows of six."""

    def table(message):
        vectors = [it for d in message.detections for it in (d.bbox.center.position, d.bbox.size)]
        return np.array([(it.x, it.y, it.z) for it in vectors]).reshape(-1, 6)

    return table
