import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation, Slerp

from spatial_context.errors import InputError
from spatial_context.formats.ros.sensor_messages import SECOND
from spatial_context.formats.transforms import HISTORY, TransformBuffer, TransformError
from spatial_context.geometry.rigid import rigid

STILL = (0, 0, 0, 1)


@given(st.integers(0, 10**6), st.integers(0, 100))
def test_lookups_across_a_tree_agree_with_scipy(seed, percent):
    random = np.random.default_rng(seed)
    buffer, poses = TransformBuffer(), {"f0": np.eye(4)}
    for number in range(1, 7):
        parent, child, static = f"f{random.integers(number)}", f"f{number}", number % 3 == 0
        quaternions, shifts = random.normal(size=(2, 4)), random.normal(size=(2, 3))
        for end in (1, 0):
            buffer.add(parent, child, 100 + 100 * end, shifts[end], quaternions[end], static=static)
        share = 0 if static else percent / 100
        turn = Slerp([0, 1], Rotation.from_quat(quaternions))([share]).as_matrix()[0]
        poses[child] = poses[parent] @ rigid(turn, shifts[0] + share * (shifts[1] - shifts[0]))
    target, source = random.choice(list(poses), 2)

    found = buffer.lookup_many(target, source, [100, 100 + percent])[1]

    assert np.allclose(found, np.linalg.inv(poses[target]) @ poses[source])


def driving(seconds):
    buffer = TransformBuffer()
    buffer.add("base", "camera", 0, (0, 0, 1), STILL, static=True)
    for second in seconds:
        buffer.add("odom", "base", second * SECOND, (second, 0, 0), STILL)
    return buffer


def test_a_missing_transform_names_both_frames_and_the_known_ones():
    with pytest.raises(TransformError, match="'camera' to 'map'; known frames: base, camera, odom"):
        driving([1]).lookup("map", "camera", SECOND)


@pytest.mark.parametrize("second", [4, 7])
def test_nothing_is_extrapolated(second):
    with pytest.raises(TransformError, match=r"'base' in 'odom' is known from 5\.0+ to 6\.0+"):
        driving([5, 6]).lookup("odom", "camera", second * SECOND)


def test_stamp_zero_is_the_latest():
    assert driving([5, 6]).lookup("odom", "camera", 0)[:3, 3].tolist() == [6, 0, 1]


def test_history_is_bounded():
    buffer = driving(range(1, 101))
    assert buffer.lookup("odom", "base", 100 * SECOND - HISTORY)[0, 3] == 80
    with pytest.raises(TransformError):
        buffer.lookup("odom", "base", 70 * SECOND)


def test_a_jump_back_forgets_the_future_and_keeps_static_links():
    buffer = driving([8, 9, 10, 1, 2])
    assert buffer.lookup("odom", "camera", 2 * SECOND)[:3, 3].tolist() == [2, 0, 1]
    with pytest.raises(TransformError):
        buffer.lookup("odom", "camera", 9 * SECOND)


@pytest.mark.parametrize(
    ("parent", "child", "shift", "turn"),
    [
        ("odom", "base", (np.nan, 0, 0), STILL),
        ("odom", "base", (0, 0, 0), (0, 0, 0, 0)),
        ("camera", "odom", (0, 0, 0), STILL),
        ("base", "base", (0, 0, 0), STILL),
        ("", "base", (0, 0, 0), STILL),
    ],
)
def test_a_bad_transform_is_refused_and_harms_nothing(parent, child, shift, turn):
    buffer = driving([1])
    with pytest.raises(InputError, match=f"'{parent}' to '{child}'"):
        buffer.add(parent, child, SECOND, shift, turn)
    assert buffer.lookup("odom", "camera", SECOND)[:3, 3].tolist() == [1, 0, 1]


@pytest.mark.parametrize("stale", [0, 50, 95.5])
def test_a_stale_transform_costs_no_history(stale):
    buffer = driving([98, 99, 100, stale])
    assert buffer.lookup("odom", "base", 99 * SECOND)[0, 3] == 99
    buffer.add("odom", "base", 101 * SECOND, (101, 0, 0), STILL)
    assert [it / SECOND for it in buffer.stamps("base")] == [95.5] * (stale > 90) + [
        98,
        99,
        100,
        101,
    ]


def test_a_transform_from_the_far_future_is_soon_forgotten():
    assert driving([1, 9999, 2, 3]).lookup("odom", "base", 5 * SECOND // 2)[0, 3] == 2.5


def test_a_message_from_the_time_of_a_new_run_gets_that_run_s_poses():
    buffer = driving([1, 2, 9])
    buffer.add("odom", "base", SECOND, (-5, 0, 0), STILL)
    assert buffer.lookup("odom", "base", SECOND)[0, 3] == -5
