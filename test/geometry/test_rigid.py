import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from spatial_context.errors import InputError
from spatial_context.geometry.rigid import (
    inverted,
    quaternion_from_rotation,
    rigid,
    rotation_from_quaternion,
    rotation_to_upright,
    transformed,
)


def vectors(length):
    return st.tuples(*[st.floats(-1, 1)] * length).filter(lambda v: np.linalg.norm(v) > 0.01)


@given(vectors(4))
@example((1, 0, 0, 0))
def test_quaternions_agree_with_scipy_both_ways(quaternion):
    rotation = rotation_from_quaternion(quaternion)
    assert np.allclose(rotation, Rotation.from_quat(quaternion).as_matrix())
    back = quaternion_from_rotation(rotation)
    assert np.allclose(Rotation.from_quat(back).as_matrix(), rotation)


@given(vectors(4), vectors(3), vectors(3))
def test_the_inverse_brings_a_point_back(quaternion, translation, point):
    there = rigid(rotation_from_quaternion(quaternion), translation)
    moved = transformed(there, np.array(point))
    assert np.allclose(transformed(inverted(there), moved), point)


@given(vectors(3))
@example((0, 0, -1))
def test_up_goes_to_z(up):
    assert np.allclose(rotation_to_upright(up) @ up, [0, 0, np.linalg.norm(up)])


def test_an_upright_frame_is_left_exactly_as_it_is():
    assert np.array_equal(rotation_to_upright((0, 0, 2)), np.eye(3))


@pytest.mark.parametrize("up", [(0, 0, 0), (np.nan, 0, 1), (np.inf, 0, 0)])
def test_a_direction_that_points_nowhere_is_refused(up):
    with pytest.raises(InputError, match="up direction"):
        rotation_to_upright(up)
