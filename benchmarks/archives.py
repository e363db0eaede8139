"""Whole `run` commands on long recordings: the gain from a second core, memory, and resuming.

The recordings play the 125 Washington frames (640x480, with colour) forth and back. They
take up to 5 GB of temporary disk. Every time includes start-up, reading, and writing the
point labels, pictures and report.
"""

import json
import os
import shutil
import subprocess
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import astuple
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.tables import at_least, print_table, run_sections
from benchmarks.timing import CLOCK_NAME, SPATIAL_CONTEXT, run_command
from benchmarks.workloads import fresh_run, scratch
from spatial_context.evaluation.datasets import WASHINGTON, washington
from spatial_context.formats.bags.bag_writer import BagWriter
from spatial_context.formats.files.paths import listing
from spatial_context.formats.rgbd.layout import is_depth_frame
from spatial_context.formats.ros.result_messages import cloud_message, header_message
from spatial_context.formats.ros.sensor_messages import SECOND

FRAMES, LONG_FRAMES = 1000, 1500
ROUNDS = 3
INTRINSICS = ("--intrinsics", *astuple(WASHINGTON.intrinsics))


def forth_and_back(items: list[Any], count: int) -> Iterator[Any]:
    return islice(cycle(items + items[-2:0:-1]), count)


def write_folder(data: Path, folder: Path, count: int) -> list[object]:
    """Links to the depth PNGs and their JPEGs. Returns the arguments that read them."""
    folder.mkdir()
    frames = list(filter(is_depth_frame, listing(data / "washington")))
    for number, depth in enumerate(forth_and_back(frames, count)):
        for part in ("depth.png", "color.jpg"):
            original = depth.with_name(depth.name.replace("depth.png", part))
            (folder / f"{number}_{part}").symlink_to(original)
    return [folder, *INTRINSICS]


def write_bag(data: Path, folder: Path, count: int, *, points: bool) -> list[object]:
    """PointCloud2 messages, or depth and colour images, at 30 Hz."""
    clouds = [scan.cloud for scan in islice(washington(data), count)]
    with BagWriter(folder) as bag:
        for number, cloud in enumerate(forth_and_back(clouds, count)):
            stamp = SECOND + number * SECOND // 30
            header = header_message(bag.make, "camera", stamp)
            if points:
                message = cloud_message(bag.make, header, cloud.points, cloud.colors)
                bag.write("/points", stamp, message)
                continue
            depth = np.rint(1000 * cloud.points[..., 2]).astype(np.uint16)
            for topic, pixels, kind in (
                ("/color", cloud.colors, "rgb8"),
                ("/depth", depth, "16UC1"),
            ):
                size = {"height": 480, "width": 640, "step": pixels[0].nbytes}
                bytes_ = pixels.ravel().view(np.uint8)
                image = bag.make(
                    "sensor_msgs/Image", header=header, encoding=kind, data=bytes_, **size
                )
                bag.write(topic, stamp, image)
    return [folder] if points else [folder, *INTRINSICS, "--color", "/color"]


def side_by_side(out: Path, arguments: list[object]) -> float:
    """Seconds for two serial runs at once: what this machine's second core is worth."""
    with ThreadPoolExecutor(2) as threads:
        usages = threads.map(lambda name: fresh_run(out / name, *arguments), "ab")
        return max(usage.seconds for usage in usages)


def results(out: Path) -> list[dict[str, Any]]:
    with (out / "scans.jsonl").open(encoding="utf-8") as lines:
        return [{**json.loads(line), "ms": None} for line in lines]


@contextmanager
def warm_scratch(data: Path) -> Iterator[Path]:
    """A temporary folder, after a short run that makes sure the kernels are cached."""
    with scratch() as folder:
        fresh_run(folder / "out", *write_folder(data, folder / "warm", 40))
        yield folder


def speed(data: Path) -> None:
    writers = {
        "Depth PNG and JPEG files": write_folder,
        "Bag of depth and colour": partial(write_bag, points=False),
        "Bag of PointCloud2": partial(write_bag, points=True),
    }

    def row(name: str, given: Path, out: Path) -> list[object]:
        arguments = writers[name](data, given, FRAMES)
        os.sync()
        gains, equal = [], True
        for _ in range(ROUNDS):
            one, serial = fresh_run(out, *arguments), results(out)
            two = fresh_run(out, *arguments, "--jobs", 2)
            gains.append((one.seconds / two.seconds, one.seconds, two.seconds))
            equal &= results(out) == serial
        gain, alone, together = np.median(gains, axis=0).tolist()
        ceiling = 2 * alone / side_by_side(out, arguments)
        shutil.rmtree(given)
        return [name, FRAMES / alone, FRAMES / together, gain, at_least(gain, 1.6), ceiling, equal]

    header = ["Input", "Frames/s", "With `--jobs 2`", "Gain", "Target", "Two runs at once", "Equal"]
    with warm_scratch(data) as folder:
        rows = (row(name, folder / "input", folder / "out") for name in writers)
        print_table(f"{FRAMES} frames on one core and two ({CLOCK_NAME})", header, rows)


def growth(data: Path) -> None:
    def rows(folder: Path) -> Iterator[list[object]]:
        for count in (LONG_FRAMES // 10, LONG_FRAMES):
            usage = fresh_run(folder / "out", *write_folder(data, folder / str(count), count))
            disk = sum(path.stat().st_size for path in (folder / "out").rglob("*")) / 1e6
            yield [count, usage.megabytes, disk / count]

    with warm_scratch(data) as folder:
        print_table("Growth", ["Frames", "Peak memory, MB", "Disk, MB a frame"], rows(folder))


def resume(data: Path) -> None:
    with warm_scratch(data) as folder:
        arguments, out = write_folder(data, folder / "input", FRAMES), folder / "killed"
        whole = fresh_run(folder / "out", *arguments)
        command = [str(word) for word in (*SPATIAL_CONTEXT, "run", *arguments, "--out", out)]
        with subprocess.Popen(command) as process:
            while process.poll() is None and not (out / f"labels/{FRAMES // 2:06}.npy").exists():
                time.sleep(0.01)
            process.kill()
        rest = run_command(command)
        row = [FRAMES, whole.seconds, rest.seconds, results(out) == results(folder / "out")]
    header = ["Frames", "Unbroken, s", "Resumed, s", "Equal"]
    print_table(f"After a kill halfway ({CLOCK_NAME})", header, [row])


if __name__ == "__main__":
    sections = {"speed": speed, "growth": growth, "resume": resume}
    run_sections(__doc__, sections)
