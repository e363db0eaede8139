import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from spatial_context.context import BUILTIN_CLASSES, Bank, ContextParameters, Labeller
from spatial_context.context.bank import working_set
from spatial_context.errors import InputError
from spatial_context.geometry.box import Box
from spatial_context.geometry.scene import UNKNOWN, Scene, SceneObject, Support


def labels(scene):
    return [found.label for found in scene.objects]


def relabelled(scene, change):
    objects = tuple(replace(found, label=change(found.label)) for found in scene.objects)
    return replace(scene, objects=objects)


def confirmed(scene):
    return replace(scene, objects=tuple(replace(found, confirmed=True) for found in scene.objects))


@pytest.fixture
def bank():
    with Bank() as bank:
        yield bank


def test_an_empty_bank_answers_from_builtin_knowledge(bank, office):
    assert Labeller(bank).label(office()).objects == Labeller().label(office()).objects
    alone = Labeller(bank, ContextParameters(builtin="never"))
    assert set(labels(alone.label(office()))) == {UNKNOWN}


def test_teaching_and_forgetting_change_the_next_answer(bank, office, edited):
    labeller, scene = Labeller(bank), edited(office(), 2, id=1)
    assert labels(labeller.observe(scene))[2] == "Mouse"
    bank.teach([edited(scene, 2, label="Stapler")])
    assert labels(labeller.observe(scene)) == ["Monitor", "Keyboard", "Stapler", "Mug", "Pen"]
    bank.forget_scene(scene.name)
    assert labels(labeller.observe(scene))[2] == "Mouse"


def test_a_change_through_another_connection_shows_at_once(tmp_path, dinner):
    with Bank(tmp_path / "b.db", create=True) as reader, Bank(tmp_path / "b.db") as writer:
        labeller = Labeller(reader)
        assert "plate" not in labels(labeller.label(dinner()))
        writer.teach([dinner(1)])
        assert labels(labeller.label(dinner())) == labels(dinner())


def test_correcting_one_box_leaves_builtin_knowledge_of_the_rest(bank, office, edited):
    guessed = Labeller().label(office())
    bank.correct([edited(guessed, 3, label="Candle", confirmed=True)])
    assert bank.classes() == {"Candle": 1}
    assert labels(Labeller(bank).label(office())) == [
        "Monitor",
        "Keyboard",
        "Mouse",
        "Candle",
        "Pen",
    ]


def test_ones_own_words_for_desk_things_win(bank, office):
    bank.teach([relabelled(office(1), lambda name: f"min {name}")])
    assert labels(Labeller(bank).label(office())) == [f"min {name}" for name in labels(office())]


@pytest.mark.parametrize("shelves", [1, 3, 60])
def test_a_builtin_class_stays_whatever_else_is_taught(bank, office, shelf, shelves):
    bank.teach(map(shelf, range(shelves)))
    labeller = Labeller(bank)
    assert labels(labeller.label(shelf(99))) == labels(shelf(99))
    assert set(BUILTIN_CLASSES) < set(labeller.knowledge().vocabulary.classes)
    assert all(labels(labeller.label(office(seed))) == labels(office()) for seed in range(5))


def test_only_labels_from_a_person_are_learned(bank, office, edited):
    guessed = Labeller().label(office())
    assert bank.teach([guessed, relabelled(office(1), lambda _: " Unknown")]).scenes == 0
    bank.teach([edited(edited(guessed, 0, confirmed=True), 1, score=None)])
    assert bank.classes() == {"Keyboard": 1, "Monitor": 1}


def test_a_name_taught_again_replaces_its_scene_unless_nothing_is_taught(bank, office, dinner):
    bank.teach([office(), replace(dinner(), name=office().name)])
    bank.teach([Labeller().label(office())])
    assert [labels(scene) for scene in bank.scenes()] == [labels(dinner())]


def test_scenes_without_names_are_all_kept(bank, office):
    bank.teach(replace(office(seed), name="") for seed in (0, 1, 1))
    assert len(bank) == 2


def test_case_spaces_and_unicode_form_make_no_new_class(bank, office):
    for seed, name in enumerate(["Café", " CAFÉ ", "cafe\u0301"]):
        bank.teach([relabelled(office(seed), lambda _, name=name: name)])
    assert bank.classes() == {"Café": 15}


def test_renaming_and_forgetting_reach_builtin_classes_too(bank, office):
    bank.teach([office(1)])
    bank.rename_class("mug", "Cup")
    bank.rename_class("Pen", "mouse")
    bank.forget_class("Keyboard")
    given = labels(Labeller(bank).label(office()))
    assert bank.classes() == {"Cup": 1, "Monitor": 1, "mouse": 2}
    assert given[2:] == ["mouse", "Cup", "mouse"]
    assert given[1] != "Keyboard"


def test_unknown_names_are_refused_with_the_nearest(bank, office):
    bank.teach([office(), office(1)])
    with pytest.raises(InputError, match="nearest are Monitor"):
        bank.forget_class("moniter")
    with pytest.raises(InputError, match="no scene"):
        bank.forget_scene("nowhere")
    with pytest.raises(InputError, match="cannot be"):
        bank.rename_class("Mug", "unknown")
    with pytest.raises(InputError, match="in use"):
        bank.rename_scene("office0", "office1")


def test_scenes_come_back_as_they_were_taught(bank, office, edited):
    supports = (Support(3, 0.0, (1.0, 0.0), np.eye(3)[:, :2]), Support(5, -0.7, floor=True))
    scene = replace(edited(office(), 1, label=None), supports=supports, sensor_pose=np.eye(4))
    bank.teach([scene])
    (back,) = bank.scenes()
    assert back.objects == tuple(replace(found, support=3) for found in scene.objects)
    assert (back.name, back.group, back.supports[1].floor) == (scene.name, scene.group, True)
    assert np.array_equal(back.supports[0].outline, supports[0].outline)
    assert np.array_equal(back.sensor_pose, np.eye(4))


def test_too_many_classes_store_nothing(bank):
    box = Box((0, 0, 0), (0.1, 0.1, 0.1))
    with pytest.raises(InputError, match="holds 2000"):
        bank.teach(Scene((SceneObject(box, label=f"c{n}"),), name=str(n)) for n in range(2001))
    assert (len(bank), bank.classes()) == (0, {})


def test_a_large_bank_recalls_a_bounded_set_with_its_rarest_class(bank, office, dinner):
    desk = office()
    bank.teach([dinner(1), *(replace(desk, name=str(number)) for number in range(2000))])
    assert (
        len(bank.examples().scene_names) <= working_set.NEWEST_SCENES + working_set.DRAWN_SCENES + 1
    )
    assert labels(Labeller(bank).label(dinner())) == labels(dinner())


def weight_of(bank, name, position):
    examples = bank.examples()
    own = (examples.scene == examples.scene_names.index(name)) & (examples.object_index == position)
    return examples.weight[own].item()


def test_corrections_move_weight_from_wrong_examples_to_right_ones(bank, office, edited):
    bank.teach([edited(office(1), 3, label="Pen"), office(2)])
    bank.correct([confirmed(office(3))])
    wrong = weight_of(bank, "office1", 3)
    assert wrong < 1 < weight_of(bank, "office2", 3)
    bank.correct([confirmed(office(3))])
    assert weight_of(bank, "office1", 3) == wrong


def test_pruning_drops_what_voted_worst_and_keeps_every_class(bank, office, dinner):
    names = labels(office())
    spoiled = relabelled(office(1), lambda name: names[names.index(name) - 1])
    bank.teach([dinner(), spoiled, office(2)])
    bank.correct([confirmed(office(3))])
    assert bank.prune(3) == 1
    assert [scene.name for scene in bank.scenes()] == ["dinner0", "office2", "office3"]
    assert bank.prune(10**30) == 0


@pytest.mark.parametrize("kind", ["text", "other", "newer"])
def test_a_file_that_is_no_usable_bank_is_refused_untouched(tmp_path, kind):
    path = tmp_path / "b.db"
    if kind == "text":
        path.write_text("not a database\n" * 100)
    else:
        if kind == "newer":
            Bank(path, create=True).close()
        with closing(sqlite3.connect(path)) as database:
            database.executescript("CREATE TABLE other (x); PRAGMA user_version = 99")
    before = path.read_bytes()
    with pytest.raises(InputError, match="not a usable knowledge bank"):
        Bank(path, create=True)
    assert path.read_bytes() == before


TEACHER = """
import itertools, pathlib, sys
from spatial_context.context import Bank
from spatial_context.geometry.box import Box
from spatial_context.geometry.scene import Scene, SceneObject
bank = Bank(pathlib.Path(sys.argv[1]), create=True)
things = tuple(SceneObject(Box((x / 9, 0, 0), (0.1, 0.1, 0.1)), label="a") for x in range(9))
for batch in itertools.count():
    bank.teach(Scene(things, name=f"{batch}.{n}") for n in range(10))
    print(batch, flush=True)
"""


def test_a_kill_during_teaching_loses_nothing_acknowledged(tmp_path):
    command = [sys.executable, "-c", TEACHER, tmp_path / "b.db"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as teacher:
        acknowledged = [teacher.stdout.readline() for _ in range(20)]
        teacher.kill()
        acknowledged += teacher.stdout.readlines()
    with Bank(tmp_path / "b.db") as bank:
        assert len(bank) in (10 * len(acknowledged), 10 * len(acknowledged) + 10)
        assert bank.classes() == {"a": 9 * len(bank)}


def test_a_lone_box_follows_its_correction(bank, office, edited):
    lone = Scene(office().objects[3:4])
    bank.correct([edited(lone, 0, label="PenStand", confirmed=True)])
    assert labels(Labeller(bank).label(lone)) == ["PenStand"]
    assert labels(Labeller(bank).label(office())) == labels(office())


def test_a_bank_of_the_first_release_opens_whole(tmp_path, office):
    path = shutil.copy(Path(__file__).with_name("released") / "bank-1.db", tmp_path / "b.db")
    with Bank(path) as bank:
        drawn, scan = bank.scenes()
        assert (labels(drawn), drawn.group) == (["plate", "glass", "Cup"], "g")
        assert (labels(scan), scan.objects[1].truncated) == (["plate", None], True)
        assert [support.floor for support in scan.supports] == [False, True]
        assert weight_of(bank, "drawn", 0) > 1
        assert labels(Labeller(bank).label(drawn)) == labels(drawn)
        named = labels(Labeller(bank).label(office()))
        assert named[3] == "Cup" and named[4] != "Pen"
