"""A run's results as a bag, with the topics that the nodes would have published."""

import json
import tempfile
from pathlib import Path

import numpy as np

from spatial_context.formats.bags.bag_writer import BagWriter
from spatial_context.formats.ros.result_messages import Placement, labels_message
from spatial_context.formats.ros.sensor_messages import SECOND
from spatial_context.formats.scene_files import scene_from_json
from spatial_context.report.markers import scene_markers
from spatial_context.runs.output_folder import OutputFolder


def write_result_bag(folder: OutputFolder) -> None:
    """Messages keep the input bag's times, so both play side by side; files get a second each."""
    with tempfile.TemporaryDirectory(prefix=".", dir=folder.path) as scratch:
        built = Path(scratch, "results")
        with BagWriter(built) as bag, folder.scans_file.open(encoding="utf-8") as lines:
            places = map(json.loads, folder.record.places())
            for number, (line, place) in enumerate(zip(lines, places, strict=False), 1):
                frame, pose, recorded = place
                scene = scene_from_json(line)
                assert scene.sensor_pose is not None
                time = number * SECOND if recorded is None else recorded
                stamp = time if scene.stamp is None else scene.stamp
                placement = Placement.of(frame, stamp, pose and np.array(pose), scene.sensor_pose)
                bag.write("/labels", time, labels_message(bag.make, scene, placement))
                bag.write("/markers", time, scene_markers(bag.make, scene, placement))
        for path in folder.bag_files:
            with folder.replacing(path) as partial:
                (built / path.name).replace(partial)
