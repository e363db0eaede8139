"""Long bags through ``run``, from the start of Python to the finished report."""

import os
import shutil
from collections.abc import Iterator, Sequence
from itertools import cycle, islice
from pathlib import Path

from benchmarks.tables import argument_parser, at_least, print_table
from benchmarks.timing import CLOCK_NAME
from benchmarks.workloads import REPORTING_SEED, command, fresh_run, scratch, typical
from spatial_context.formats.bags.bag_writer import BagWriter
from spatial_context.formats.ros.result_messages import time_message
from spatial_context.formats.ros.sensor_messages import SECOND
from spatial_context.simulation import Camera
from spatial_context.simulation.scenarios import drive_setups
from spatial_context.simulation.sensors.robot import Robot

RATE = 30
FRAMES = 900
# Ray casting is slower than the product, so the robot drives to and fro through so many views.
VIEWS = 60
NODS = 20


def write_camera_bag(folder: Path, output: str) -> None:
    with BagWriter(folder) as bag:
        robot = Robot(bag.make, Camera(), output)
        views = [robot.take(setup)[1] for setup in drive_setups(REPORTING_SEED, VIEWS)]
        static = views[0].pop(0)
        bag.write(*static)
        for frame, published in enumerate(islice(cycle(views + views[-2:0:-1]), FRAMES)):
            stamp = static[1] + frame * SECOND // RATE
            for topic, _, message in published:
                for stamped in getattr(message, "transforms", [message]):
                    stamped.header.stamp = time_message(bag.make, stamp)
                bag.write(topic, stamp, message)


def rows(folder: Path) -> Iterator[Sequence[object]]:
    bag, out = folder / "bag", folder / "out"

    def row(name: str, *options: object, target: float | None = None) -> Sequence[object]:
        usage = typical(out, bag, *options, measure=fresh_run)
        scans = len((out / "scans.jsonl").read_text("utf-8").splitlines())
        rate = scans / usage.seconds
        return name, scans, usage.seconds, rate, usage.megabytes, target and at_least(rate, target)

    for name, output in [("PointCloud2", "points"), ("depth and colour images", "depth")]:
        write_camera_bag(bag, output)
        os.sync()  # Or the run competes with the writing of its input.
        yield row(f"640×480 {name}", target=100 if output == "points" else None)
        yield row("The same, `--result-bag`", "--result-bag")
        yield row("The same, `--jobs 2`", "--jobs", 2)
        shutil.rmtree(bag)
    nods = ("offices", "--bag", "scan", "--scans", NODS, "--seed", REPORTING_SEED)
    command("simulate", *nods, "--out", bag)
    yield row("LaserScan lines, 4 s a nod", "--preset", "room")


def main() -> None:
    argument_parser(__doc__).parse_args()
    with scratch() as folder:
        header = ["Bag", "Scans", "Seconds", "Scans a second", "Peak MB", "Target"]
        print_table(f"Simulated bags with tf, in sqlite3 ({CLOCK_NAME})", header, rows(folder))


if __name__ == "__main__":
    main()
