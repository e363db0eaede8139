"""``spatial-context simulate``: scans with ground truth, as files or a bag."""

import shlex
from argparse import Namespace
from collections.abc import Iterable
from dataclasses import astuple
from pathlib import Path

from tqdm import tqdm

from spatial_context.cli.arguments import FUSED_ROOM_POINTS
from spatial_context.errors import InputError
from spatial_context.formats.bags.bag_writer import BagWriter
from spatial_context.formats.truth_folders import write_scan, write_truth
from spatial_context.simulation import Camera, Laser, Sensor, fused_room
from spatial_context.simulation.mesh_tables import mesh_tables
from spatial_context.simulation.scenarios import SCENARIOS
from spatial_context.simulation.sensors.robot import Robot, check_output
from spatial_context.simulation.sensors.setups import ScanSetup

# The sensor and the number of scans that each kind of scene has by default.
SCENES = {
    "desks": ("camera", 10),
    "offices": ("laser", 60),
    "bare-rooms": ("camera", 10),
    "drive": ("camera", 60),
}


def main(arguments: Namespace) -> None:
    folder = arguments.out
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder}: not an empty folder; name a new one with --out")
    if arguments.seed < 0:
        raise InputError(f"--seed must not be negative, but is {arguments.seed}")
    write = {"fused-room": _fused_room, "drawn-tables": _drawn}.get(arguments.scene, _scans)
    options = write(arguments)
    print(f"Wrote {folder}, with the ground truth in truth.jsonl. To find its objects:")
    print(" ", shlex.join(["spatial-context", "run", str(folder), *options, "--out", "results"]))


def _fused_room(arguments: Namespace) -> list[str]:
    _refuse(arguments, "a fused room", "scans", "sensor", "size", "rate", "bag")
    scan = fused_room(
        arguments.seed, FUSED_ROOM_POINTS if arguments.points is None else arguments.points
    )
    arguments.out.mkdir(parents=True, exist_ok=True)
    write_scan(arguments.out, scan, None)
    return ["--preset", "room"]


def _drawn(arguments: Namespace) -> list[str]:
    _refuse(arguments, "drawn tables", "points", "sensor", "size", "rate", "bag")
    arguments.out.mkdir(parents=True, exist_ok=True)
    for scan in mesh_tables(arguments.seed, arguments.scans or 10):
        write_scan(arguments.out, scan, None)
    return ["--up", "0", "0", "1"]


def _scans(arguments: Namespace) -> list[str]:
    """Write them, and return the options that ``run`` needs to read them."""
    _refuse(arguments, arguments.scene, "points")
    count = SCENES[arguments.scene][1] if arguments.scans is None else arguments.scans
    if count < 1:
        raise InputError(f"--scans must be at least 1, not {count}")
    sensor = _sensor(arguments)
    setups = tqdm(
        SCENARIOS[arguments.scene](arguments.seed, count), total=count, unit="scan", disable=None
    )
    options = ["--preset", "room"] if arguments.scene == "offices" else []
    if arguments.bag:
        _write_bag(arguments.out, setups, sensor, arguments.bag)
        return options
    lens = _write_files(arguments.out, setups, sensor)
    has_poses = lens and arguments.scene == "drive"
    return options + lens + (["--up", "0", "0", "1"] if has_poses else [])


def _sensor(arguments: Namespace) -> Sensor:
    usual = {"depth": "camera", "scan": "laser"}.get(arguments.bag, SCENES[arguments.scene][0])
    if (arguments.sensor or usual) == "laser":
        _refuse(arguments, "the laser", "size", "rate")
        return Laser()
    width, height = arguments.size or (Camera.width, Camera.height)
    return Camera(width, height, Camera.rate if arguments.rate is None else arguments.rate)


def _write_files(folder: Path, setups: Iterable[ScanSetup], sensor: Sensor) -> list[str]:
    intrinsics = sensor.intrinsics if isinstance(sensor, Camera) else None
    folder.mkdir(parents=True, exist_ok=True)
    for setup in setups:
        write_scan(folder, sensor.scan(setup), intrinsics)
    return (
        ["--intrinsics", *(f"{value:.10g}" for value in astuple(intrinsics))] if intrinsics else []
    )


def _write_bag(folder: Path, setups: Iterable[ScanSetup], sensor: Sensor, output: str) -> None:
    check_output(sensor, output)
    if folder.exists():
        folder.rmdir()
    with BagWriter(folder) as bag:
        robot = Robot(bag.make, sensor, output)
        for setup in setups:
            scan, published = robot.take(setup)
            for publication in published:
                bag.write(*publication)
            write_truth(folder, scan)


def _refuse(arguments: Namespace, subject: str, *options: str) -> None:
    for option in options:
        if getattr(arguments, option) is not None:
            raise InputError(f"--{option} does not apply to {subject}")
