from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spatial_context.context import Bank, ContextParameters, Labeller
from spatial_context.context.queries import Questions, strongest_relations
from spatial_context.errors import InputError
from spatial_context.geometry.box import Box
from spatial_context.geometry.rigid import rigid
from spatial_context.geometry.scene import Scene, SceneObject

MOUSE = 2


def test_the_mouse_is_right_of_the_keyboard(questions, desk):
    answer = questions.describe(desk(), MOUSE)
    assert answer.relations[0].text == "the mouse is right of the keyboard, and near it"
    assert answer.relations[0].degree == pytest.approx(1)
    assert answer.text.startswith("From the viewer's side:")


def test_a_thing_that_faces_its_user_has_left_and_right_exchanged(questions, desk):
    answer = questions.describe(desk(Mouse=(0.31, 0)), MOUSE, side="object")
    assert answer.relations[0].direction == "left of"
    assert answer.text.startswith("From each landmark's own side")


@pytest.mark.parametrize(
    ("viewer", "direction"),
    [((0, -2), "right of"), ((0, 2), "left of"), ((3, 0), "in front of"), ((-3, 0), "behind")],
)
def test_the_viewer_is_at_the_sensor(questions, desk, viewer, direction):
    scene = replace(desk(), sensor_pose=rigid(translation=(*viewer, 1)))
    relation = questions.describe(scene, MOUSE).relations[0]
    assert (relation.landmark, relation.direction) == (1, direction)


@given(
    st.floats(-3, 3), st.tuples(*[st.floats(-50, 50)] * 3), st.sampled_from(["viewer", "object"])
)
def test_moving_a_scene_changes_no_word(desk, motion, turn, shift, side):
    scene = desk(Mouse=(0.313, -0.021), Mug=(-0.452, 0.153))
    before, after = (
        strongest_relations(each, side) for each in (scene, motion(turn, shift)[1](scene))
    )
    assert [each.text for each in after] == [each.text for each in before]
    assert [each.degree for each in after] == pytest.approx([each.degree for each in before])


def test_every_object_is_placed_and_no_pair_twice(desk):
    pairs = [frozenset((each.subject, each.landmark)) for each in strongest_relations(desk())]
    assert len(set(pairs)) == len(pairs)
    assert set().union(*pairs) == set(range(5))


def test_a_mug_is_on_the_papers(questions, desk):
    assert (
        questions.describe(desk(Mug=(0.7, 0.05)), 3).relations[0].text == "the mug is on the papers"
    )


def test_objects_of_one_class_go_by_their_ids(questions, desk):
    objects = [
        replace(each, id=10 + index, label="Mug" if index > 2 else each.label)
        for index, each in enumerate(desk().objects)
    ]
    scene = Scene(tuple(objects))
    assert "Mug #13 is left of" in questions.describe(scene).text
    assert [each.subject for each in questions.describe_called(scene, " MUG").reasons] == [3, 4]
    assert [each.subject for each in questions.describe_called(scene, "#12").reasons] == [MOUSE]


def test_a_label_is_traced_to_the_scenes_that_taught_it(desk):
    with Bank() as bank:
        bank.teach([desk("monday"), desk("tuesday", Mouse=None)])
        asked = Questions(Labeller(bank, ContextParameters(builtin="never")))
        reason = asked.describe(desk(), MOUSE).reasons[0]
    assert [name for name, _ in reason.examples] == ["monday"]
    assert "monday" in reason.text


def test_the_keyboard_speaks_for_the_mouse(questions, desk):
    scene = Scene(tuple(replace(each, label=None) for each in desk().objects))
    reason = questions.describe(scene, MOUSE).reasons[0]
    assert "'mouse'" in reason.text
    assert 1 in dict(reason.neighbours)


def test_plain_answers(questions, desk):
    assert questions.describe(Scene()).text == "There is nothing in this scene."
    lone = Scene(desk().objects[:1])
    assert questions.describe(lone).text == "Nothing is near the monitor."
    assert questions.describe_called(lone, "mug").text == "Nothing in this scene is labelled Mug."
    assert questions.describe_called(lone, "4").text == "There is no object #4 in this scene."


def test_bad_questions_name_their_cause(questions, desk):
    broken = Scene((*desk().objects, SceneObject(Box((0, 0, 0), (0, 1, 1)))))
    assert questions.describe(broken).text == questions.describe(desk()).text
    for options, cause in [
        ({"subject": 5}, "its size"),
        ({"subject": -1}, "no object -1"),
        ({"side": "mine"}, "side must be"),
    ]:
        with pytest.raises(InputError, match=cause):
            questions.describe(broken, **options)
    with pytest.raises(InputError, match="nearest are Keyboard"):
        questions.describe_called(broken, "keybord")
