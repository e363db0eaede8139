import numpy as np
import pytest

from benchmarks.overlap import Overlap, overlap
from benchmarks.workloads import mosd
from spatial_context.formats.clouds import read_cloud
from spatial_context.formats.read_options import ReadOptions
from spatial_context.formats.rgbd.pinhole import Intrinsics

# Model-labelled: a pixel well inside each thing, as row and column, and its size in metres.
TUM_THINGS = {
    1: {"monitor": (170, 310), "keyboard": (285, 300), "mouse": (337, 394), "mug": (320, 463)},
    2: {"monitor": (185, 300), "keyboard": (290, 270), "mouse": (350, 354), "mug": (335, 426)},
}
TUM_SIZES = {
    "monitor": (0.47, 0.18, 0.45),
    "keyboard": (0.49, 0.17, 0.04),
    "mouse": (0.1, 0.065, 0.04),
    "mug": (0.125, 0.09, 0.1),
}


@pytest.mark.parametrize("frame", TUM_THINGS)
def test_the_things_on_a_real_desk_each_get_one_box(real_data, find, frame):
    options = ReadOptions(intrinsics=Intrinsics(521, 521, 325, 250), depth_scale=5000)
    cloud = read_cloud(real_data / "tum_desk" / f"{frame}_depth.png", options)
    found = find(cloud.points, colors=cloud.colors)
    for name, (row, column) in TUM_THINGS[frame].items():
        id_ = np.bincount(found.ids[row - 5 : row + 5, column - 5 : column + 5].ravel()).argmax()
        assert id_ > 0
        assert found.objects[id_ - 1].box.size == pytest.approx(
            TUM_SIZES[name], rel=0.25, abs=0.015
        )


def test_cluttered_tables_meet_the_target(real_data, find):
    scores = Overlap.mean(
        overlap(find(scan.cloud.points, colors=scan.cloud.colors).ids, scan)
        for scan in mosd(real_data, "test")
    )
    assert scores.f >= 0.95
    assert scores.found >= 0.93


@pytest.mark.parametrize(
    ("name", "height"),
    [
        ("pcd/office1.pcd", -1.35),
        ("pcd/capture0004.pcd", -0.83),
        ("pcd/room_scan1.pcd", -1.25),
        ("nodding_laser/corridor.xyz", -0.4),
    ],
)
def test_a_real_room_has_one_floor(real_data, find, name, height):
    supports = find(read_cloud(real_data / name, ReadOptions()).points).parts.supports
    assert [s.height for s in supports if s.floor] == pytest.approx([height], abs=0.06)
