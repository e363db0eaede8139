"""The section of `benchmarks.nodes` that streams a real walk through the nodes and the map."""

import time
from itertools import chain, cycle
from pathlib import Path

import numpy as np
from sensor_msgs.msg import PointCloud2
from spatial_context.msg import MapChange
from tf2_msgs.msg import TFMessage
from vision_msgs.msg import Detection3DArray

from benchmarks.maps import walk_clouds
from benchmarks.node_rig import STAGES, Rig
from benchmarks.node_streams import RATE, _cpu_per_scan, _cpu_seconds, arrivals
from benchmarks.tables import at_least, print_table
from spatial_context.formats.ros.result_messages import cloud_message, header_message, tf_message
from spatial_context.geometry.rigid import rigid, rotation_to_upright
from spatial_context.nodes.base.subscriptions import latched
from spatial_context.nodes.conversions.builders import make

CAMERA = "camera_optical_frame"


def mapped_stream(folder: Path, data: Path, seconds: float) -> None:
    frames = [
        (
            cloud_message(make, header_message(make, CAMERA, 0), it.points, it.colors),
            rigid(rotation_to_upright(it.up)) @ it.pose,
        )
        for _, it in walk_clouds(data)
    ]

    def row(*nodes: str) -> tuple[object, ...]:
        with Rig(folder) as rig:
            labels = arrivals(rig, Detection3DArray, "labels")
            maps = rig.inbox(Detection3DArray, "object_map", latched(1))
            rig.inbox(MapChange, "map_changes")
            rig.start(*nodes)
            driver = rig.node.create_publisher(PointCloud2, "points", 5)
            tf = rig.node.create_publisher(TFMessage, "tf", 100)
            rig.wait_until_ready(*nodes)
            count, began, used = round(RATE * seconds), time.monotonic(), _cpu_seconds(rig)
            to_and_fro = cycle(chain(frames, frames[::-1]))
            for index, (cloud, pose) in zip(range(count), to_and_fro, strict=False):
                time.sleep(max(began + index / RATE - time.monotonic(), 0))
                cloud.header = header_message(make, CAMERA, stamp := time.time_ns())
                tf.publish(tf_message(make, stamp, {("map", CAMERA): pose}))
                driver.publish(cloud)
            time.sleep(0.5)
            cpu = _cpu_per_scan(rig, used, count)
        share, delays = 100 * len(labels) / count, [(b - a) / 1e6 for a, b in labels] or [np.inf]
        things = len(maps[-1].detections) if maps else None
        return len(nodes), share, at_least(share, 99), float(np.median(delays)), things, cpu

    print_table(
        f"walk/ with its poses at {RATE} Hz for {seconds:g} s, without and with the map",
        ("Nodes", "% labelled", "Target", "Median ms", "Things", "CPU ms a cloud, by node"),
        (row(*it) for it in (STAGES, (*STAGES, "map_node"))),
    )
