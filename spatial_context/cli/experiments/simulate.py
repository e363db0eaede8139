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
from spatial_context.formats.rgbd.pinhole import Intrinsics
from spatial_context.formats.truth_folders import write_scan, write_truth
from spatial_context.geometry import LabelledScan
from spatial_context.simulation import Camera, Laser, Sensor, fused_room, scenarios
from spatial_context.simulation.sensors.robot import Robot, check_output
from spatial_context.simulation.sensors.setups import ScanSetup

# The scenes that a sensor scans, each with its default sensor and number of scans.
SCENES = {
    "desks": (scenarios.desk_setups, "camera", 10),
    "offices": (scenarios.office_setups, "laser", 60),
    "bare-rooms": (scenarios.bare_room_setups, "camera", 10),
    "drive": (scenarios.drive_setups, "camera", 60),
}
Z_UP = ["--up", "0", "0", "1"]


def main(arguments: Namespace) -> None:
    folder = arguments.out
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder}: not an empty folder; name a new one with --out")
    if arguments.seed < 0:
        raise InputError(f"--seed must not be negative, but is {arguments.seed}")
    if arguments.scans is not None and arguments.scans < 1:
        raise InputError(f"--scans must be at least 1, not {arguments.scans}")
    # Each writes its scene, and returns the options that `run` needs to read it.
    write = {"fused-room": _fused_room, "drawn-tables": _mesh_tables}.get(arguments.scene, _scans)
    options = write(arguments)
    print(f"Wrote {folder}, with the ground truth in truth.jsonl. To find its objects:")
    print(" ", shlex.join(["spatial-context", "run", str(folder), *options, "--out", "results"]))


def _fused_room(arguments: Namespace) -> list[str]:
    _refuse(arguments, "a fused room", "scans", "sensor", "size", "rate", "bag")
    points = FUSED_ROOM_POINTS if arguments.points is None else arguments.points
    _write_files(arguments.out, [fused_room(arguments.seed, points)])
    return ["--preset", "room"]


def _mesh_tables(arguments: Namespace) -> list[str]:
    from spatial_context.simulation.mesh_tables import mesh_tables  # trimesh is slow to import.

    _refuse(arguments, "drawn tables", "points", "sensor", "size", "rate", "bag")
    _write_files(arguments.out, mesh_tables(arguments.seed, arguments.scans or 10))
    return Z_UP


def _scans(arguments: Namespace) -> list[str]:
    _refuse(arguments, arguments.scene, "points")
    make_setups, usual_sensor, count = SCENES[arguments.scene]
    count = arguments.scans or count
    sensor = _sensor(arguments, usual_sensor)
    setups = tqdm(make_setups(arguments.seed, count), total=count, unit="scan", disable=None)
    options = ["--preset", "room"] if arguments.scene == "offices" else []
    if arguments.bag:
        _write_bag(arguments.out, setups, sensor, arguments.bag)
    elif isinstance(sensor, Camera):
        _write_files(arguments.out, map(sensor.scan, setups), sensor.intrinsics)
        options += ["--intrinsics", *(f"{value:.10g}" for value in astuple(sensor.intrinsics))]
        options += Z_UP if arguments.scene == "drive" else []
    else:
        _write_files(arguments.out, map(sensor.scan, setups))
    return options


def _sensor(arguments: Namespace, usual: str) -> Sensor:
    usual = {"depth": "camera", "scan": "laser"}.get(arguments.bag, usual)
    if (arguments.sensor or usual) == "laser":
        _refuse(arguments, "the laser", "size", "rate")
        return Laser()
    width, height = arguments.size or (Camera.width, Camera.height)
    return Camera(width, height, Camera.rate if arguments.rate is None else arguments.rate)


def _write_files(
    folder: Path, scans: Iterable[LabelledScan], intrinsics: Intrinsics | None = None
) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for scan in scans:
        write_scan(folder, scan, intrinsics)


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
