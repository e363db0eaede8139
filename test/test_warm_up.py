"""Kernels are ready before the first cloud. This needs a process that has loaded none yet."""

import subprocess
import sys

import pytest

SCRIPT = """
import sys
from dataclasses import replace
from pathlib import Path
import numpy as np
from numba.core.dispatcher import Dispatcher
from spatial_context import warm_up
from spatial_context.cli.main import main
from spatial_context.context import Labeller
from spatial_context.context.queries import Questions
from spatial_context.discovery import Discovery, DiscoveryParameters, group_parts
from spatial_context.pipeline import Pipeline
from spatial_context.segmentation import SegmentationParameters, segment
from spatial_context.settings import Settings
from spatial_context.simulation import Camera, drive_scans, office_scans

def loaded():
    return {
        (kernel.py_func.__module__, name, len(kernel.signatures))
        for module in list(sys.modules)
        if module.startswith("spatial_context.")
        for name, kernel in vars(sys.modules[module]).items()
        if isinstance(kernel, Dispatcher)
    }

def as_in_a_message(cloud):
    padded = np.concatenate([cloud.points, cloud.points], axis=-1)
    padded.flags.writeable = False
    return replace(cloud, points=padded[..., :3])

clouds = [scan.cloud for scan in (*office_scans(1, 1), *drive_scans(1, 6, Camera(320, 240)))]
last = replace(clouds[-1], colors=None, pose=None, up=None)
for points in (last.points, last.points.reshape(-1, 3)):
    for kind in ("f4", "f8"):
        clouds += [plain := replace(last, points=points.astype(kind)), as_in_a_message(plain)]
clouds.append(replace(last, points=0 * last.points))

labeller, parameters = Labeller(), DiscoveryParameters()
if sys.argv[1] == "command":
    main(["compile"])
else:
    warm_up.warm_segmentation(SegmentationParameters())
    warm_up.warm_discovery(parameters)
    warm_up.warm_context(labeller)
ready = loaded()
for preset in SegmentationParameters.declarations()["preset"].choices:
    map_file = Path(sys.argv[2], f"{preset}.db") if sys.argv[1] == "command" else None
    pipeline = Pipeline(Settings(SegmentationParameters(preset=preset)), map_file=map_file)
    for cloud in clouds:
        if sys.argv[1] == "command":
            scene = pipeline.process(cloud).scene
        else:
            parts = segment(cloud, pipeline.settings.segmentation).parts
            scene = pipeline.discovery.observe(parts, group_parts(parts, parameters))
            scene = labeller.observe(scene)
        if cloud is clouds[1] and preset == "desk":
            Questions(labeller).search(scene, "Mouse")
print(sorted(loaded() - ready))
"""


@pytest.mark.parametrize("by", ["nodes", "command"])
def test_after_warming_up_no_kind_of_scan_waits_for_a_kernel(by, tmp_path):
    command = [sys.executable, "-c", SCRIPT, by, tmp_path]
    late = subprocess.run(command, capture_output=True, text=True)
    assert late.stdout.endswith("[]\n"), late.stdout + late.stderr
