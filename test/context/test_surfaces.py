import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spatial_context.context import Labeller
from spatial_context.context.layout.surfaces import surfaces_of
from spatial_context.errors import InputError
from spatial_context.geometry.box import Box
from spatial_context.geometry.scene import Scene, SceneObject, Support

DESK = Support(1, 0.0, outline=np.array([[-0.8, -0.3], [0.8, -0.3], [0.8, 0.5], [-0.8, 0.5]]))


def seen_from(scene, x, y):
    pose = np.eye(4)
    pose[:3, 3] = x, y, 0.6
    return replace(scene, sensor_pose=pose, front=None, anchored=True)


@pytest.mark.parametrize("shift", [(3, 0, 0), (0, 0.1, 0.6)], ids=["another desk", "a shelf"])
def test_boxes_at_other_levels_or_places_are_on_other_surfaces(office, moved, shift):
    both = Scene(office().objects + moved(office(1), shift).objects)
    assert [each.members for each in surfaces_of(both)] == [[0, 1, 2, 3, 4], [5, 6, 7, 8, 9]]


def test_a_mug_on_a_book_is_on_the_desk(office):
    mug = SceneObject(Box((0.5, 0.2, 0.17), (0.1, 0.1, 0.1)))
    (surface,) = surfaces_of(Scene((*office().objects, mug)))
    assert surface.support.height == pytest.approx(0)


def test_boxes_without_a_support_find_the_one_beneath(office, moved):
    scene = replace(moved(office(), (0, 0, 0.7)), supports=(Support(4, 0.0), Support(7, 0.7)))
    assert [len(each.members) for each in surfaces_of(scene)] == [0, 5]


def test_a_supports_own_front_comes_before_the_scenes_and_the_observers(office):
    scene = replace(seen_from(office(), 0, -2), front=(1, 0))
    assert surfaces_of(scene)[0].support.front == (1, 0)
    scene = replace(scene, supports=(Support(1, 0.0, (0, 1)),))
    assert surfaces_of(scene)[0].support.front == (0, 1)


def test_a_height_that_is_not_finite_is_refused(office):
    with pytest.raises(InputError, match="not finite"):
        surfaces_of(replace(office(), supports=(Support(1, math.nan),)))


@given(angle=st.floats(-math.pi, math.pi), aside=st.floats(-0.7, 0.7))
def test_the_front_is_the_edge_before_the_observer(office, moved, angle, aside):
    turned, observer = moved(office(), angle=angle), complex(aside, -1.5) * np.exp(1j * angle)
    (surface,) = surfaces_of(seen_from(turned, observer.real, observer.imag))
    assert np.dot(surface.support.front, turned.front) > math.cos(0.15)


def test_the_front_holds_while_the_robot_drives_past_and_turns_when_it_goes_round(office):
    scene, stream = replace(office(), supports=(DESK,)), Labeller()
    fronts = [stream.observe(seen_from(scene, x, -1)).supports[0].front for x in range(6)]
    assert len(set(fronts)) == 1
    assert fronts[0] == pytest.approx((0, -1), abs=0.05)
    assert stream.label(seen_from(scene, 5, -1)).supports[0].front == pytest.approx(
        (1, 0), abs=0.05
    )
    assert stream.observe(seen_from(scene, 0, 2)).supports[0].front == pytest.approx(
        (0, 1), abs=0.05
    )
