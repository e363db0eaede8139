import math
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spatial_context.errors import InputError
from spatial_context.formats.bags.message_types import make_message
from spatial_context.formats.sweeps import SweepAssembler
from spatial_context.formats.transforms import TransformBuffer, TransformError
from spatial_context.geometry.rigid import transformed
from spatial_context.simulation import Laser
from spatial_context.simulation.scenarios import drive_setups
from spatial_context.simulation.sensors.robot import Robot

START, LINE = 50 * 10**9, 10**8


def laser_scan(stamp, **fields):
    time = SimpleNamespace(sec=stamp // 10**9, nanosec=stamp % 10**9)
    usual = {
        "angle_min": -0.5,
        "angle_increment": 0.5,
        "time_increment": 0.0,
        "range_min": 0.1,
        "range_max": 30.0,
        "ranges": [2.0, 2.0, 2.0],
    }
    return SimpleNamespace(header=SimpleNamespace(stamp=time, frame_id="laser"), **usual | fields)


def turn(axis, degrees):
    half = math.radians(degrees) / 2
    return (*(math.sin(half) * np.eye(3)[axis]), math.cos(half))


class Rig:
    """A laser on a joint, which takes ten lines of three beams a second."""

    def __init__(self, axis=1):
        self.transforms, self.axis, self.stamp = TransformBuffer(), axis, START
        self.assembler = SweepAssembler(self.transforms, "odom")

    def tilt(self, degrees):
        self.stamp += LINE
        self.transforms.add("odom", "laser", self.stamp, (0, 0, 1), turn(self.axis, degrees))

    def lines_of_sweeps(self, tilts, **fields):
        sweeps = []
        for degrees in tilts:
            self.tilt(degrees)
            sweeps.append(self.assembler.add(laser_scan(self.stamp, **fields)))
        return [len(sweep.cloud.points) // 3 for sweep in sweeps if sweep]


def test_nods_on_a_moving_base_match_the_simulated_truth():
    robot = Robot(make_message, Laser(), "scan")
    transforms = TransformBuffer()
    assembler = SweepAssembler(transforms, "map")
    scans, sweeps = [], []
    for setup in drive_setups(0, 2):
        scan, published = robot.take(setup)
        scans.append(scan)
        for topic, _, message in published:
            if topic == "/scan":
                sweeps.append(assembler.add(message))
            else:
                transforms.add_message(message, static=topic == "/tf_static")
    sweeps = list(filter(None, [*sweeps, assembler.flush()]))

    for sweep, scan in zip(sweeps, scans, strict=True):
        assembled = transformed(sweep.cloud.pose, sweep.cloud.points)
        true = transformed(scan.cloud.pose, scan.cloud.points)
        # One pose for a whole line would be off by several millimetres.
        assert np.abs(assembled - true).max() < 1e-4
        assert (sweep.frame, sweep.cloud.stamp) == ("laser", scan.cloud.stamp)
        assert np.allclose(sweep.cloud.pose, transforms.lookup("map", "laser", sweep.cloud.stamp))


@pytest.mark.parametrize("direction", [1, -1])
def test_each_beam_is_placed_at_its_own_time(direction):
    rig = Rig()
    for step in range(-2, 14):
        rig.transforms.add("odom", "laser", START + step * LINE, (0, 0, 0), turn(1, 4 * step))
    ahead = {"angle_min": 0.0, "angle_increment": 0.0, "time_increment": 0.04 * direction}
    for step in range(5):
        rig.assembler.add(laser_scan(START + step * LINE, **ahead))
    cloud = rig.assembler.flush().cloud
    x, _, z = transformed(cloud.pose, cloud.points).T
    expected = 4 * np.arange(5)[:, None] + direction * 1.6 * np.arange(3)
    assert np.degrees(np.arctan2(-z, x)) == pytest.approx(expected.ravel(), abs=0.01)


@settings(max_examples=15)
@given(st.integers(0, 1000), st.integers(15, 40), st.sampled_from([0, 1]))
def test_a_noisy_sine_gives_one_sweep_for_each_half_period(seed, half_period, axis):
    steps = np.arange(4.5 * half_period)
    jitter = np.random.default_rng(seed).uniform(-0.2, 0.2, len(steps))
    lines = Rig(axis).lines_of_sweeps(30 * np.cos(np.pi * steps / half_period) + jitter)
    assert lines == pytest.approx([half_period] * 4, abs=4)


def test_a_nod_ends_when_the_joint_stops_and_resting_gives_nothing():
    assert Rig().lines_of_sweeps([*range(20), *[19] * 200]) == [20]


def test_a_stub_before_the_first_turn_is_dropped():
    assert Rig().lines_of_sweeps([28, 29, *range(30, 0, -1), 2, 3]) == [29]


def test_a_spinning_laser_gives_half_turns():
    assert Rig(axis=0).lines_of_sweeps(range(0, 400, 10)) == [19, 19]


def test_a_gap_in_the_scans_ends_the_nod():
    rig = Rig()
    rig.lines_of_sweeps(range(10))
    rig.stamp += 30 * LINE
    assert rig.lines_of_sweeps(range(10, 15)) == [10]


def test_time_jumping_back_drops_the_nod_in_progress():
    rig = Rig()
    rig.lines_of_sweeps(range(20))
    rig.stamp = START
    assert rig.lines_of_sweeps([*range(10), 7]) == [10]


def test_only_echoes_are_kept():
    ranges = [np.nan, np.inf, -np.inf, 0.0, 0.05, 29.99, 30.0, 81.9, 2.0, 3.0, 4.0]
    assert Rig().lines_of_sweeps([*range(10), 7], ranges=ranges) == [10]
    assert Rig().lines_of_sweeps([*range(10), 7], ranges=[]) == [0]


def test_a_scan_ahead_of_tf_can_be_offered_again():
    rig = Rig()
    rig.lines_of_sweeps(range(10))
    early = laser_scan(rig.stamp + LINE)
    with pytest.raises(TransformError):
        rig.assembler.add(early)
    rig.tilt(10)
    rig.assembler.add(early)
    assert len(rig.assembler.flush().cloud.points) == 33


def test_a_laser_that_never_tilts_is_reported_once():
    rig = Rig()
    with pytest.raises(InputError, match="has not nodded"):
        rig.lines_of_sweeps([0] * 120)
    assert rig.lines_of_sweeps([*[0] * 120, *range(20), 10]) != []


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("angle_increment", np.nan),
        ("time_increment", np.nan),
        ("time_increment", 9),
        ("range_max", 0),
    ],
)
def test_a_malformed_scan_is_refused_and_the_nod_goes_on(field, value):
    rig = Rig()
    rig.lines_of_sweeps(range(10))
    with pytest.raises(InputError, match=field):
        rig.assembler.add(laser_scan(rig.stamp, **{field: value}))
    assert rig.lines_of_sweeps([7]) == [10]
