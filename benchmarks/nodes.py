"""The ROS 2 nodes, each in its own process: latency, start-up, long runs, kills and services."""

import os
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

from benchmarks.tables import argument_parser

SECTIONS = ("start", "stream", "map", "loop", "kills", "lockstep", "services")


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=", ".join(SECTIONS))
    parser.add_argument("--seconds", type=float, default=15, help="of each stream; the target: 60")
    parser.add_argument("--minutes", type=float, default=0.5, help="of the loop; the target: 20")
    parser.add_argument("--kills", type=int, default=5, help="the target: 50")
    arguments = parser.parse_args()
    if unknown := set(arguments.sections) - set(SECTIONS):
        parser.error(f"no section {min(unknown)}; choose from {', '.join(SECTIONS)}")
    if not find_spec("rclpy") or not find_spec("vision_msgs"):
        with_ros = Path(__file__).parents[1] / "scripts" / "with-ros"
        os.execl(with_ros, with_ros, "python", "-m", "benchmarks.nodes", *sys.argv[1:])

    from benchmarks import node_map, node_rig, node_services, node_streams

    node_rig.Rig.announcement_period = node_rig.STOCK_ANNOUNCEMENT_PERIOD
    clouds = node_streams.cloud_messages(arguments.data)
    sections = {
        "start": lambda folder: node_streams.start(folder, clouds),
        "stream": lambda folder: node_streams.stream(folder, clouds, arguments.seconds),
        "map": lambda folder: node_map.mapped_stream(folder, arguments.data, arguments.seconds),
        "loop": lambda folder: node_streams.loop(folder, arguments.minutes),
        "kills": lambda folder: node_services.kills(folder, clouds, arguments.kills),
        "lockstep": node_streams.lockstep,
        "services": lambda folder: node_services.services(folder, clouds, arguments.data),
    }
    for name in arguments.sections or SECTIONS:
        with tempfile.TemporaryDirectory() as folder:
            sections[name](Path(folder))


if __name__ == "__main__":
    main()
