"""The sections of `benchmarks.nodes` that stream scans through the nodes."""

import struct
import time
from collections.abc import Iterable, Iterator
from itertools import cycle, starmap
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import psutil
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import CameraInfo, PointCloud2
from vision_msgs.msg import Detection3DArray

from benchmarks.node_replay import agree, live_labels, offline_labels
from benchmarks.node_rig import CONFIG, FIRST_START, STAGES, Rig, wait_for
from benchmarks.tables import at_least, at_most, print_table
from benchmarks.timing import SPATIAL_CONTEXT, run_command
from benchmarks.workloads import mosd
from spatial_context.formats.ros.result_messages import cloud_message, header_message
from spatial_context.formats.ros.sensor_messages import SECOND
from spatial_context.nodes.conversions.builders import make

RATE = 30
STARTS = 12
LOOP_ROWS = 5


def cloud_messages(data: Path) -> list[PointCloud2]:
    """mOSD's cluttered tables, 4.9 MB each. Every frame is a new scene, so little is tracked."""
    header = header_message(make, "", 0)
    clouds = (scan.cloud for scan in mosd(data))
    return [
        cloud_message(
            make,
            header,
            it.points,
            np.zeros(it.points.shape, np.uint8) if it.colors is None else it.colors,
        )
        for it in clouds
    ]


def send(publisher: Any, message: PointCloud2) -> None:
    message.header = header_message(make, "camera_optical_frame", time.time_ns())
    publisher.publish(message)


def arrivals(rig: Rig, kind: type, topic: str) -> list[tuple[int, int]]:
    """A list that fills with each message's stamp and time of arrival. Nothing is decoded."""
    times: list[tuple[int, int]] = []

    def note(data: bytes) -> None:
        seconds, nanoseconds = struct.unpack_from("<iI", data, 4)
        times.append((seconds * SECOND + nanoseconds, time.time_ns()))

    rig.node.create_subscription(kind, topic, note, 100, raw=True)
    return times


def start(folder: Path, clouds: list[PointCloud2]) -> None:
    def seconds_to_labels(lead: float) -> float:
        with Rig(folder) as rig:
            labels = arrivals(rig, Detection3DArray, "labels")
            driver = rig.node.create_publisher(PointCloud2, "points", 1)
            time.sleep(lead)
            began = time.time_ns()
            rig.start(*STAGES)

            def labelled() -> bool:
                send(driver, clouds[0])
                time.sleep(1 / RATE)
                return bool(labels)

            wait_for(labelled, "labels", FIRST_START)
            return (labels[0][1] - began) / SECOND

    def row(name: str, leads: Iterable[float]) -> tuple[object, ...]:
        seconds = [seconds_to_labels(lead) for lead in leads]
        return (name, median(seconds), max(seconds), sum(it > 3 for it in seconds))

    seconds_to_labels(0)  # It may compile.
    cases = {
        "Starts with the nodes": np.zeros(STARTS),
        # Evenly over the period of its announcements.
        "Is already running": 1 + Rig.announcement_period * np.arange(STARTS) / STARTS,
    }
    print_table(
        "Start to first labels, kernels cached. Target: at most 3 s",
        ("The driver", "Median s", "Slowest s", f"Of {STARTS} starts, over the target"),
        starmap(row, cases.items()),
    )


def stream(folder: Path, clouds: list[PointCloud2], seconds: float) -> None:
    def row(driver_name: str, qos: Any) -> tuple[object, ...]:
        with Rig(folder) as rig:
            labels = arrivals(rig, Detection3DArray, "labels")
            rig.start(*STAGES)
            driver = rig.node.create_publisher(PointCloud2, "points", qos)
            rig.wait_until_ready(*STAGES)
            count, began, used = round(RATE * seconds), time.monotonic(), _cpu_seconds(rig)
            for index, cloud in zip(range(count), cycle(clouds)):
                time.sleep(max(began + index / RATE - time.monotonic(), 0))
                send(driver, cloud)
            time.sleep(0.5)
            cpu = _cpu_per_scan(rig, used, count)
        share = 100 * len(labels) / count
        delays = [(came - stamp) / 1e6 for stamp, came in labels] or [np.inf]
        usual, worst = np.percentile(delays, (50, 99)).tolist()
        judged = (share, at_least(share, 99), usual, at_most(usual, 33), worst, at_most(worst, 66))
        return (driver_name, *judged, cpu)

    print_table(
        f"640×480 clouds at {RATE} Hz for {seconds:g} s, from a driver with stock DDS transports",
        (
            "Driver",
            "% labelled",
            "Target",
            "Median ms",
            "Target",
            "99th percentile",
            "Target",
            "CPU ms a cloud, by node",
        ),
        (row(*it) for it in (("Reliable", 5), ("Best-effort", qos_profile_sensor_data))),
    )


def loop(folder: Path, minutes: float) -> None:
    bag = _simulated(folder / "bag", "drive", "depth", 60, "--rate", RATE)

    def rows(rig: Rig) -> Iterator[tuple[object, ...]]:
        # A depth image's CameraInfo is sent with it, so it tells when the scan went in.
        sent, labels = (
            arrivals(rig, CameraInfo, "camera_info"),
            arrivals(rig, Detection3DArray, "labels"),
        )
        rig.start(*STAGES, use_sim_time=True)
        rig.start("player_node", bag=bag, loop=True)
        wait_for(lambda: labels, "labels", FIRST_START)
        for period in range(1, LOOP_ROWS + 1):
            del sent[:], labels[:]
            used = _cpu_seconds(rig)
            time.sleep(60 * minutes / LOOP_ROWS)
            events = sorted(
                [(at, False, stamp) for stamp, at in sent]
                + [(at, True, stamp) for stamp, at in labels]
            )
            went_in, delays = {}, []
            for at, is_label, stamp in events:
                if not is_label:
                    went_in[stamp] = at
                elif stamp in went_in:
                    delays.append((at - went_in.pop(stamp)) / 1e6)
            megabytes = [it.memory_info().rss / 2**20 for it in _processes(rig)]
            cpu = _cpu_per_scan(rig, used, len(labels))
            latencies = np.percentile(delays, (50, 99)).tolist()
            yield (period * minutes / LOOP_ROWS, len(labels), *latencies, *megabytes, cpu)

    with Rig(folder) as rig:
        print_table(
            f"A looping simulated bag, 640×480 depth and colour at {RATE} Hz. Target: no growth",
            (
                "Minute",
                "Scans",
                "Median ms",
                "99th percentile",
                *(f"{it} MB" for it in STAGES),
                "CPU ms a scan, by node",
            ),
            rows(rig),
        )


def lockstep(folder: Path) -> None:
    def row(scene: str, output: str, scans: int, params: str) -> tuple[object, ...]:
        bag = _simulated(folder / output, scene, output, scans)
        offline = offline_labels(bag, CONFIG / params, folder / f"{output}-out")
        with Rig(folder) as rig:
            live = live_labels(rig, bag, CONFIG / params, len(offline), laser=output == "scan")
        same = sum(map(agree, live, offline))
        return (f"{scene}, as {output}", len(offline), same, at_least(same, len(offline)))

    bags = (
        ("drive", "points", 40, "rgbd.yaml"),
        ("desks", "depth", 20, "rgbd.yaml"),
        ("offices", "scan", 4, "nodding_laser.yaml"),
    )
    print_table(
        "Simulated bags, live in lockstep and offline",
        ("Bag", "Scans", "With the same ids, boxes, labels and scores", "Target"),
        (row(*it) for it in bags),
    )


def _simulated(bag: Path, scene: str, output: str, scans: int, *more: object) -> Path:
    options = ["--out", bag, "--bag", output, "--scans", scans, "--seed", 1000, *more]
    run_command([*SPATIAL_CONTEXT, "simulate", scene, *options])
    return bag


def _processes(rig: Rig) -> list[psutil.Process]:
    return [psutil.Process(rig.processes[name].popen.pid) for name in STAGES]


def _cpu_seconds(rig: Rig) -> np.ndarray:
    return np.array([sum(it.cpu_times()[:2]) for it in _processes(rig)])


def _cpu_per_scan(rig: Rig, before: np.ndarray, scans: int) -> str:
    return " + ".join(f"{it:.1f}" for it in 1000 * (_cpu_seconds(rig) - before) / scans)
