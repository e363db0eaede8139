import json
import subprocess
import sys
import time

import numpy as np
import pytest

from spatial_context.cli.main import main
from spatial_context.common.kernels import COMPILING
from spatial_context.formats.bags.bag_writer import BagWriter
from spatial_context.formats.truth_folders import write_scan
from spatial_context.simulation import Camera
from spatial_context.simulation.scenarios import drive_setups
from spatial_context.simulation.sensors.robot import Robot

CAMERA = Camera(240, 180)
FRAMES = 12


@pytest.fixture(scope="session")
def drive(tmp_path_factory):
    """One simulated drive past a desk, as a bag and as depth images with poses."""
    folder = tmp_path_factory.mktemp("drive")
    (folder / "frames").mkdir()
    with BagWriter(folder / "bag") as bag:
        robot = Robot(bag.make, CAMERA, "depth")
        for setup in drive_setups(0, FRAMES):
            scan, published = robot.take(setup)
            write_scan(folder / "frames", scan, CAMERA.intrinsics)
            for publication in published:
                bag.write(*publication)
    return folder


@pytest.fixture(scope="session")
def intrinsics():
    return ["--intrinsics", *vars(CAMERA.intrinsics).values()]


@pytest.fixture
def frame(drive):
    return min((drive / "frames").glob("*_depth.png"))


@pytest.fixture
def run(capsys, intrinsics):
    """The command, in this process. Gives its status and its complaints, but of unused truth."""

    def command(*arguments, out):
        words = ["run", "--pictures", "none", *intrinsics, *arguments, "--out", out]
        status = main([str(word) for word in words])
        lines = capsys.readouterr().err.splitlines()
        return status, [line for line in lines if line != COMPILING and "truth" not in line]

    return command


@pytest.fixture
def started(intrinsics):
    """The command in a process of its own, once it has written ``after`` scans."""
    processes = []

    def start(*arguments, out, after):
        words = ["-m", "spatial_context", "run", "--pictures", "none", *intrinsics, *arguments]
        command = [sys.executable, *map(str, words), "--out", str(out)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        processes.append(subprocess.Popen(command, start_new_session=True, **pipes))
        while not (out / f"labels/{after:06}.npy").exists():
            assert processes[-1].poll() is None, processes[-1].communicate()
            time.sleep(0.002)
        return processes[-1]

    yield start
    for process in processes:
        process.kill()
        process.communicate()


@pytest.fixture(scope="session")
def results():
    """All that a run wrote about its scans, but for timings and the memory's identity."""

    def read(out):
        lines = map(json.loads, (out / "scans.jsonl").read_text("utf-8").splitlines())
        return [
            {
                **line,
                "ms": None,
                "memory": None,
                "point_ids": np.load(out / line["labels"]).tobytes(),
            }
            for line in lines
        ]

    return read
