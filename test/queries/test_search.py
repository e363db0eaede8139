import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from shapely.geometry import Point, Polygon

from spatial_context.context import Bank, ContextParameters, Labeller
from spatial_context.context.queries import Questions
from spatial_context.errors import InputError
from spatial_context.geometry.scene import Scene, Support

CORNER_DESK = np.array(
    [(-0.8, -0.2), (0.2, -0.2), (0.2, -0.9), (0.9, -0.9), (0.9, 0.5), (-0.8, 0.5)]
)


@pytest.mark.parametrize(("label", "index"), [("Monitor", 0), ("Keyboard", 1), ("Mouse", 2)])
def test_built_in_knowledge_finds_what_was_taken_away(questions, desk, label, index):
    places = questions.search(desk(**{label: None}), label.upper()).places
    assert math.dist(places[0].position, desk().objects[index].box.center) < 0.15
    chances = [place.probability for place in places]
    assert chances == sorted(chances, reverse=True)
    assert sum(chances) <= 1


@settings(max_examples=15)
@given(st.floats(-3, 3), st.tuples(*[st.floats(-1e5, 1e5)] * 3))
def test_the_answer_moves_with_the_scene(questions, desk, motion, turn, shift):
    point, move = motion(turn, shift)
    before, after = (
        questions.search(each, "Mouse") for each in (desk(Mouse=None), move(desk(Mouse=None)))
    )
    assert math.dist(after.places[0].position, point(before.places[0].position)) < 0.03
    (heat,) = after.maps
    hottest = heat.centers().reshape(-1, 3)[heat.probability.argmax()]
    assert math.dist(hottest, after.places[0].position) < 0.1
    assert heat.probability.sum() == pytest.approx(1)


def test_the_map_keeps_to_the_outline(questions, desk):
    scene = replace(desk(Mug=None), supports=(Support(4, 0.0, outline=CORNER_DESK),))
    (heat,) = questions.search(scene, "Mug").maps
    outline = Polygon(CORNER_DESK)
    warm = heat.centers()[heat.probability > 0]
    assert heat.support == 4
    assert len(warm) * heat.cell**2 == pytest.approx(outline.area, rel=0.05)
    assert all(outline.distance(Point(*at[:2])) < 1e-9 for at in warm[::20])


def test_a_mouse_is_sought_on_the_desk_and_not_on_the_shelf_or_floor(questions, desk):
    supports = (
        Support(1, -0.7, outline=5 * CORNER_DESK, floor=True),
        Support(2, 0.6, outline=CORNER_DESK),
        Support(3, 0.0, outline=CORNER_DESK),
    )
    search = questions.search(replace(desk(Mouse=None), supports=supports), "Mouse")
    shares = {heat.support: heat.probability.sum() for heat in search.maps}
    assert shares.keys() == {2, 3}
    assert shares[3] > 0.7
    assert search.places[0].support == 3
    assert "right of the keyboard" in search.places[0].text
    assert "ever seen" in questions.search(Scene(supports=supports[:1]), "Mouse").text


def test_what_is_in_view_is_said_first(questions, desk):
    search = questions.search(desk(), "Mouse")
    assert search.seen == (2,)
    assert search.text.startswith("The mouse is in view, at (0.31, -0.02, 0.02).")


@pytest.mark.parametrize("builtin", ["auto", "never"])
def test_one_taught_scene_changes_the_next_answer(desk, builtin):
    with Bank() as bank:
        asked = Questions(Labeller(bank, ContextParameters(builtin=builtin)))
        for place in [(-0.5, -0.1), (0.5, 0.35)]:
            bank.teach([desk(Stapler=place)])
            assert math.dist(asked.search(desk(), "stapler").places[0].position[:2], place) < 0.06


def test_a_class_taught_alone_has_a_flat_map(desk):
    with Bank() as bank:
        bank.teach([Scene(desk(Stapler=(0, 0)).objects[-1:], name="alone")])
        asked = Questions(Labeller(bank, ContextParameters(builtin="never")))
        (heat,) = asked.search(desk(), "Stapler").maps
    assert np.median(heat.probability) == pytest.approx(heat.probability.max())


def test_plain_answers_and_errors(questions, desk):
    assert questions.search(Scene(), "Mug").text == "There is nothing in this scene."
    ignorant = Questions(Labeller(Bank(), ContextParameters(builtin="never")))
    assert ignorant.search(desk(), "Mug").text.startswith("Nothing is known yet")
    with pytest.raises(InputError, match="nearest are Mouse"):
        questions.search(desk(), "mose")
    with pytest.raises(InputError, match="at least 1"):
        questions.search(desk(), "Mug", count=0)
