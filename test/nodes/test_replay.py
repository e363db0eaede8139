"""Bags played into the nodes."""

import pytest
from vision_msgs.msg import Detection3DArray

from benchmarks.node_replay import agree, live_labels, offline_labels
from benchmarks.node_rig import CONFIG, FIRST_START, STAGES, wait_for
from spatial_context.formats.ros.sensor_messages import stamp_of


@pytest.mark.parametrize(
    ("scene", "output", "scans", "params"),
    [("drive", "depth", 8, "rgbd.yaml"), ("offices", "scan", 2, "nodding_laser.yaml")],
)
def test_lockstep_gives_what_run_gives(rig, simulated_bag, scene, output, scans, params):
    bag = simulated_bag(scene, output, scans)
    offline = offline_labels(bag, CONFIG / params, rig.folder / "out")
    live = live_labels(rig, bag, CONFIG / params, len(offline), laser=output == "scan")
    assert len(live) == len(offline) == scans
    assert all(it.detections and it.header.frame_id == "map" for it in live)
    assert list(map(agree, live, offline)) == [True] * scans


def test_a_ros1_bag_without_tf_gives_what_run_gives(rig, real_data):
    (bag,) = (real_data / "bags").glob("*.bag")
    offline = offline_labels(bag, CONFIG / "rgbd.yaml", rig.folder / "out")
    live = live_labels(rig, bag, CONFIG / "rgbd.yaml", len(offline))
    assert offline and list(map(agree, live, offline)) == [True] * len(offline)


def test_a_looping_bag_starts_its_tracks_anew_and_goes_on(rig, simulated_bag):
    labels = rig.inbox(Detection3DArray, "labels")
    rig.start(*STAGES, use_sim_time=True, max_wait=60)
    rig.start("player_node", bag=simulated_bag("drive", "points", 3), loop=True, lockstep=True)
    wait_for(lambda: len(labels) >= 9, "three rounds", FIRST_START)
    assert [stamp_of(it) for it in labels[:9]] == [stamp_of(it) for it in labels[:3]] * 3
    assert all(it.detections for it in labels[:9])
    assert [rig.processes[name].stop() for name in rig.processes] == [0] * 4
    assert not any("no transform" in process.log for process in rig.processes.values())
