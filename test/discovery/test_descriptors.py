import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spatial_context.discovery.description.descriptors import shape_descriptors
from spatial_context.discovery.description.observations import describe
from spatial_context.discovery.published.part_features import part_features

KINDS = ("mug", "can", "book", "carton", "screen")
places = st.floats(-5e6, 5e6)


def shapes(parts, grouping):
    return describe(parts, grouping).shapes


def room_shapes(parts, grouping):
    features = describe(parts, grouping).features
    return shape_descriptors(features, np.ones(len(features), bool), "fitted")


def of_parts(parts, _):
    return part_features(parts, np.ones(len(parts), bool))


@pytest.mark.parametrize("descriptor", [shapes, room_shapes, of_parts])
@given(kind=st.sampled_from(KINDS), x=places, y=places, yaw=st.floats(-7, 7))
def test_yaw_and_position_change_nothing(thing, scan, descriptor, kind, x, y, yaw):
    moved = descriptor(*scan([thing(kind, x, y, yaw)]))
    np.testing.assert_allclose(moved, descriptor(*scan([thing(kind)])), atol=2e-3)


@pytest.mark.parametrize(
    ("descriptor", "limit"), [(shapes, 0.25), (room_shapes, 0.4), (of_parts, 0.4)]
)
@pytest.mark.parametrize("kind", KINDS)
def test_density_changes_little(thing, scan, descriptor, limit, kind):
    sparse, dense = (descriptor(*scan([thing(kind)], samples=count)) for count in (80, 4000))
    assert np.linalg.norm(sparse - dense, axis=1).max() < limit


def test_a_mug_is_clearly_no_can(thing, scan):
    mug, can = shapes(*scan([thing("mug"), thing("can", 0.3)]))
    assert np.linalg.norm(mug - can) > 1


def test_colour_is_no_part_of_the_shape(thing, scan):
    red = [thing("mug", color=(255, 0, 0))]
    np.testing.assert_array_equal(shapes(*scan(red)), shapes(*scan(red, colored=False)))
