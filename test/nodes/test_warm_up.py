"""Kernels are ready before the first cloud. This needs a process that has loaded none yet."""

import subprocess
import sys

SCRIPT = """
import sys
from numba.core.dispatcher import Dispatcher
from spatial_context.context import Labeller
from spatial_context.context.queries import Questions
from spatial_context.discovery import Discovery, DiscoveryParameters, group_parts
from spatial_context.nodes import warm_up
from spatial_context.segmentation import SegmentationParameters, segment
from spatial_context.simulation import Camera, drive_scans, office_scans

def loaded():
    return {
        (kernel.py_func.__module__, name, len(kernel.signatures))
        for module in list(sys.modules)
        if module.startswith("spatial_context.")
        for name, kernel in vars(sys.modules[module]).items()
        if isinstance(kernel, Dispatcher)
    }

recordings = {"room": [*office_scans(1, 1)], "desk": [*drive_scans(1, 8, Camera(320, 240))]}
labeller, parameters = Labeller(), DiscoveryParameters()
warm_up.warm_segmentation(SegmentationParameters())
warm_up.warm_discovery(parameters)
warm_up.warm_context(labeller)
ready = loaded()
for preset, scans in recordings.items():
    discovery = Discovery()
    for scan in scans:
        parts = segment(scan.cloud, SegmentationParameters(preset=preset)).parts
        scene = labeller.observe(discovery.observe(parts, group_parts(parts, parameters)))
Questions(labeller).search(scene, "Mouse")
print(sorted(loaded() - ready))
"""


def test_after_warming_up_no_scan_waits_for_a_kernel():
    late = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True)
    assert late.stdout.strip() == "[]", late.stderr
