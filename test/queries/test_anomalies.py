import math
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spatial_context.context import Bank, ContextParameters, Labeller
from spatial_context.context.queries import Questions
from spatial_context.geometry.scene import UNKNOWN, Scene, Support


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


def test_an_absent_mouse_is_missed(questions, desk):
    answer = questions.anomalies(desk(Mouse=None))
    assert [each.label for each in answer.missing] == ["Mouse"]
    assert not questions.anomalies(desk(Mug=None)).missing


def test_a_table_with_one_mug_is_no_desk_that_lacks_a_monitor(questions, desk):
    assert not questions.anomalies(Scene(desk().objects[3:4])).missing


def test_habits_are_learned(desk):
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
    assert answer.text.endswith("or went unrecognised.")


def test_what_cannot_be_judged_is_not(questions, desk):
    unknown = Scene(tuple(replace(each, label=UNKNOWN, score=0.9) for each in desk().objects))
    on_floor = replace(desk(Mouse=(-0.6, 0.5)), supports=(Support(1, 0.0, floor=True),))
    for scene in (unknown, on_floor):
        answer = questions.anomalies(scene)
        assert (answer.text, answer.oddness) == ("Nothing here is of a known class.", (0,) * 5)
    assert questions.anomalies(Scene()).text == "There is nothing in this scene."
    ignorant = Questions(Labeller(Bank(), ContextParameters(builtin="never")))
    assert ignorant.anomalies(desk()).text.startswith("Nothing is known yet")
