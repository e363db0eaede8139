import shlex

import numpy as np
import pytest

from spatial_context import simulation
from spatial_context.cli.main import main
from spatial_context.evaluation.datasets import simulated
from spatial_context.formats.bags.bag import Bag
from spatial_context.formats.read_options import ReadOptions
from spatial_context.formats.scene_files import read_scenes
from spatial_context.geometry.cloud import has_return
from spatial_context.geometry.rigid import transformed
from spatial_context.streams.bag_replay import BagReplay

SMALL, SIZE = simulation.Camera(160, 120), "--size 160 120"


def simulate(options, folder):
    return main(["simulate", *options.split(), "--out", str(folder)])


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (f"drive --scans 2 {SIZE}", lambda: simulation.drive_scans(0, 2, SMALL)),
        ("offices --scans 1 --seed 4", lambda: simulation.office_scans(4, 1)),
        ("fused-room --points 5000", lambda: [simulation.fused_room(0, 5000)]),
    ],
)
def test_files_read_back_as_the_librarys_scans(options, expected, tmp_path):
    assert simulate(options, tmp_path) == 0
    for read, scan in zip(simulated(tmp_path), expected(), strict=True):
        assert np.array_equal(read.cloud.points, scan.cloud.points)
        assert np.array_equal(read.truth, scan.truth)
        assert (read.classes, read.optional) == (scan.classes, scan.optional)
        assert np.array_equal(read.cloud.pose, scan.cloud.pose)
        if scan.cloud.colors is not None:
            assert np.abs(read.cloud.colors.astype(int) - scan.cloud.colors).mean() < 4


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (f"drive {SIZE} --bag", lambda: simulation.drive_scans(0, 2, SMALL)),
        (f"desks {SIZE} --bag depth", lambda: simulation.desk_scans(0, 2, SMALL)),
        ("offices --bag points", lambda: simulation.office_scans(0, 2)),
        ("offices --bag scan", lambda: simulation.office_scans(0, 2)),
    ],
)
def test_a_bag_puts_the_same_points_in_the_map(options, expected, tmp_path):
    assert simulate(f"{options} --scans 2", tmp_path / "bag") == 0
    with Bag(tmp_path / "bag") as bag:
        replay = BagReplay(bag, ReadOptions(fixed_frame="map"))
        arrivals = [arrival for _, released in replay.played() for arrival in released]
        clouds = [arrival.decode() for arrival in [*arrivals, *replay.synchronizer.finish()]]
    for cloud, scan in zip(clouds, expected(), strict=True):
        read = transformed(cloud.pose, cloud.points[has_return(cloud.points)])
        true = transformed(scan.scene.sensor_pose, scan.cloud.points[has_return(scan.cloud.points)])
        assert np.abs(read - true).max() < 1e-3
        assert np.array_equal(cloud.colors, scan.cloud.colors)


@pytest.mark.parametrize("options", [f"drive {SIZE}", f"desks {SIZE} --bag depth", "offices"])
def test_the_suggested_run_command_reads_every_scan(options, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    simulate(f"{options} --scans 2", "my scans")
    assert main(shlex.split(capsys.readouterr().out.splitlines()[-1])[1:]) == 0
    assert len(read_scenes(tmp_path / "results" / "scans.jsonl")) == 2


def test_a_folder_with_files_is_left_alone(tmp_path, capsys):
    (tmp_path / "truth.jsonl").write_text("mine")
    assert simulate("desks", tmp_path) == 1
    assert "not an empty folder" in capsys.readouterr().err
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("desks --scans 0", "--scans"),
        ("drawn-tables --scans 0", "--scans"),
        ("desks --seed -1", "--seed"),
        ("desks --size 100000 480", "pixels"),
        ("desks --points 10", "--points does not apply"),
        ("offices --size 320 240", "--size does not apply"),
        ("desks --sensor laser --bag depth", "points or scan"),
        ("fused-room --bag", "--bag does not apply"),
        ("fused-room --points 0", "points"),
    ],
)
def test_a_bad_option_is_named_and_nothing_is_written(options, cause, tmp_path, capsys):
    assert simulate(options, tmp_path / "out") == 1
    assert cause in capsys.readouterr().err
    assert not (tmp_path / "out").exists()
