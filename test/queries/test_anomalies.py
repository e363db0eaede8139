import math
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spatial_context.context import Bank, ContextParameters, Labeller
from spatial_context.context.queries import Questions
from spatial_context.geometry.scene import UNKNOWN, Scene


def test_a_tidy_desk_is_left_in_peace(questions, desk):
    answer = questions.anomalies(desk())
    assert answer.text == "Nothing is out of place or missing."
    assert max(answer.oddness) < 0.2


@pytest.mark.parametrize(
    ("label", "index", "place"),
    [("Monitor", 0, (0.6, -0.4)), ("Keyboard", 1, (0.75, 0.5)), ("Mouse", 2, (-0.6, 0.5))],
)
def test_only_the_moved_object_is_blamed(questions, desk, label, index, place):
    (misplaced,) = questions.anomalies(desk(**{label: place})).misplaced
    assert misplaced.index == index
    assert math.dist(misplaced.expected, desk().objects[index].box.center) < 0.15
    assert misplaced.text.startswith(f"The {label.lower()} is out of place")


@settings(max_examples=10)
@given(st.permutations(range(5)), st.floats(-3, 3))
def test_order_and_heading_change_nothing(questions, desk, motion, order, turn):
    scene = desk(Mouse=(-0.603, 0.507))
    shuffled = motion(turn, (7, -3, 1))[1](Scene(tuple(scene.objects[index] for index in order)))
    oddness = questions.anomalies(scene).oddness
    assert questions.anomalies(shuffled).oddness == pytest.approx(
        [oddness[i] for i in order], abs=0.03
    )


def test_a_class_is_missing_only_from_a_desk_that_had_it(questions, desk):
    another = desk(Mouse=None, Monitor=(0.3, 0.3), Mug=(0.5, 0.0), Papers=(-0.6, 0.1))
    assert not questions.anomalies(desk(Mouse=None)).missing
    with Bank() as bank:
        bank.teach([replace(desk(), group="mine")])
        asked = Questions(Labeller(bank))
        assert [each.label for each in asked.anomalies(desk(Mouse=None)).missing] == ["Mouse"]
        assert not asked.anomalies(another).missing
        assert asked.anomalies(replace(another, group="mine")).missing
        assert not asked.anomalies(replace(desk(Mouse=None), group="yours")).missing


def test_an_unusual_desk_is_learned(desk):
    left_handed = {"Mouse": (-0.33, -0.02), "Stapler": (0.4, 0.1)}
    with Bank() as bank:
        asked = Questions(Labeller(bank))
        before = asked.anomalies(desk(**left_handed)).oddness[2]
        bank.teach([desk(f"day {day}", **left_handed) for day in range(5)])
        assert asked.anomalies(desk(**left_handed)).oddness[2] < before / 3
        missing = asked.anomalies(desk(Mouse=left_handed["Mouse"])).missing
    assert [each.label for each in missing] == ["Stapler"]


def test_an_unknown_object_is_ranked_by_its_likeliest_class_but_not_blamed(questions, desk):
    objects = list(desk(Mouse=(-0.6, 0.5)).objects)
    objects[2] = replace(objects[2], label=UNKNOWN, score=0.6, runners_up=(("Mouse", 0.4),))
    answer = questions.anomalies(Scene(tuple(objects)))
    assert answer.oddness[2] == max(answer.oddness)
    assert not answer.misplaced


def test_what_cannot_be_judged_is_not(questions, desk):
    unknown = Scene(tuple(replace(each, label=UNKNOWN, score=0.9) for each in desk().objects))
    answer = questions.anomalies(unknown)
    assert (answer.text, answer.oddness) == ("Nothing here is of a known class.", (0,) * 5)
    assert questions.anomalies(Scene()).text == "There is nothing in this scene."
    ignorant = Questions(Labeller(Bank(), ContextParameters(builtin="never")))
    assert ignorant.anomalies(desk()).text.startswith("Nothing is known yet")
