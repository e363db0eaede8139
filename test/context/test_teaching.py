"""Whatever a user says of a box is kept, and has an effect on boxes like it and on no others."""

from dataclasses import replace

import numpy as np
import pytest

from spatial_context.context import Bank, Labeller
from spatial_context.geometry.box import Box
from spatial_context.geometry.rigid import rigid
from spatial_context.geometry.scene import UNKNOWN, Scene, SceneObject, Support


def labels(scene):
    return [found.label for found in scene.objects]


@pytest.fixture
def bank():
    with Bank() as bank:
        yield bank


@pytest.fixture
def corrected(bank, edited):
    """A scene as the bank labels it now, with some labels confirmed."""

    def correct(scene, **by_index):
        scene = Labeller(bank).label(scene)
        for index, label in by_index.items():
            scene = edited(scene, int(index[1:]), label=label, confirmed=True)
        return scene

    return correct


@pytest.mark.parametrize("method", ["teach", "correct"])
def test_corrections_of_one_scan_add_up(bank, office, corrected, method):
    store = getattr(bank, method)
    store([corrected(office(), _2="Stapler", _3="Candle")])
    changes = store([corrected(office(), _3="Jar", _4="Ruler")])
    assert [labels(it) for it in bank.scenes()] == [[None, None, "Stapler", "Jar", "Ruler"]]
    assert str(changes) == "labels: added 1 (Ruler), changed 1 (Candle to Jar), removed 0, kept 1"


def test_corrections_outlast_a_run_that_finds_other_boxes(bank, office, corrected):
    def scan(seed, kept):
        objects = tuple(office(seed).objects[index] for index in kept)
        return Scene(objects, name="scan", sensor_pose=rigid(translation=(0, -1, 1)))

    bank.correct([corrected(scan(0, range(5)), _0="Screen", _3="Candle")])
    bank.correct([corrected(scan(1, [4, 2, 1, 0]), _1="Stapler")])
    (scene,) = bank.scenes()
    assert labels(scene) == [None, "Stapler", None, "Screen", "Candle"]


def test_another_scene_of_the_same_name_is_kept_beside_it(bank, office, dinner):
    supper = replace(dinner(), name="office0")
    assert bank.correct([office(), supper]).renamed == {"office0": "office0 (2)"}
    assert bank.correct([supper, office()]).kept == 9
    assert [scene.name for scene in bank.scenes()] == ["office0", "office0 (2)"]
    assert bank.correct([supper], replacing=True).removed.total() == 5


def test_a_box_that_is_drawn_no_more_is_removed_and_reported(bank, office):
    bank.correct([office()])
    assert bank.correct([replace(office(), objects=office().objects[:4])]).removed == {"Pen": 1}


@pytest.mark.parametrize("said", [UNKNOWN, "not Mouse", "NOT mouse, not Mug"])
def test_like_boxes_stop_getting_a_name_that_was_denied(bank, office, corrected, said):
    bank.correct([corrected(office(), _2=said)])
    named = labels(Labeller(bank).label(office(1)))
    assert named.pop(2) != "Mouse"
    assert named == ["Monitor", "Keyboard", "Mug", "Pen"]
    assert bank.classes() == {}
    with Bank() as copy:
        copy.teach(bank.scenes())
        assert copy.labels() == {said: 1}


def test_a_denial_overrules_an_old_example_and_follows_its_class(bank, office, corrected):
    bank.correct([corrected(office(), _3="Candle")])
    for seed in (1, 2):
        bank.correct([corrected(office(seed), _3="not Candle")])
    assert labels(Labeller(bank).label(office(1)))[3] != "Candle"
    bank.correct([corrected(office(1), _3="not Mug")])
    bank.rename_class("Candle", "Light")
    bank.forget_class("Mug")
    assert bank.labels() == {"Light": 1, "not Light": 2}


def test_a_confirmed_denial_leaves_the_other_names_open(office, edited):
    found = Labeller().label(edited(office(), 3, label="not Mug", confirmed=True)).objects[3]
    assert "Mug" not in [found.label, *dict(found.runners_up)]
    assert not found.confirmed and found.score < 1


def test_a_name_taught_from_one_view_goes_to_that_thing_alone(bank):
    def view(*boxes, label=None):
        objects = (SceneObject(boxes[0], label=label), *map(SceneObject, boxes[1:]))
        floor = (Support(1, 0.0, floor=True),)
        return Scene(objects, floor, sensor_pose=np.eye(4), anchored=True)

    bank.teach([view(Box((3, 0, 0.4), (1.5, 0.8, 0.8)), label="Daybed")])
    later = view(Box((3.2, 0.1, 0.4), (1.1, 0.7, 0.8)), Box((-2, 1, 0.45), (1.4, 0.7, 0.9)))
    assert [name == "Daybed" for name in labels(Labeller(bank).label(later))] == [True, False]


def test_a_correction_is_shown_and_can_be_taken_back(bank, office, corrected, edited):
    assert bank.taught(office()) == (None,) * 5
    bank.correct([corrected(office(), _2="Stapler", _3="Candle")])
    shown = [it and it.label for it in bank.taught(office())]
    assert shown == [None, None, "Stapler", "Candle", None]
    for index, name, left in ((2, "Stapler", {"Candle": 1}), (3, "Candle", {})):
        changes = bank.correct([edited(corrected(office()), index, extra={"forget": True})])
        assert (changes.removed, bank.labels()) == ({name: 1}, left)
    assert len(bank) == 0
