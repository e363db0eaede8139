import math
from dataclasses import replace

import numpy as np
import pytest

from spatial_context.context import Bank, ContextParameters, Labeller, builtin_class
from spatial_context.context.layout.surfaces import MOST_BOXES
from spatial_context.context.queries import Questions
from spatial_context.errors import InputError
from spatial_context.geometry.box import Box
from spatial_context.geometry.scene import UNKNOWN, Scene, SceneObject, Support

# label, x, y, bottom, length, width, height
STUDY = [
    ("Table", 0.0, 2.0, 0.0, 1.6, 0.8, 0.75),
    ("Monitor", 0.0, 2.2, 0.76, 0.56, 0.2, 0.42),
    ("Keyboard", 0.0, 1.85, 0.75, 0.45, 0.16, 0.04),
    ("Chair", 0.0, 1.4, 0.02, 0.6, 0.6, 0.92),
    ("TrashCan", 1.05, 2.2, 0.0, 0.32, 0.28, 0.38),
    ("Sofa", -1.0, -1.6, 0.0, 2.1, 0.92, 0.85),
    ("Pillow", -1.6, -1.7, 0.45, 0.45, 0.3, 0.38),
    ("Picture", -1.0, -2.05, 1.3, 0.7, 0.05, 0.55),
    ("Shelf", 2.2, 0.0, 0.0, 0.35, 1.0, 1.9),
]
TABLE, MONITOR, KEYBOARD, CHAIR, BIN, SOFA, PILLOW, PICTURE, SHELF = range(len(STUDY))


@pytest.fixture
def study():
    boxes = [Box((x, y, z + size[2] / 2), tuple(size)) for _, x, y, z, *size in STUDY]
    objects = (SceneObject(box, label=row[0]) for box, row in zip(boxes, STUDY, strict=True))
    return Scene(tuple(objects), name="study")


def labels(scene):
    return [found.label for found in scene.objects]


def chance(found, name):
    return dict([(found.label, found.score), *found.runners_up]).get(name, 0.0)


def without(scene, index):
    return replace(scene, objects=scene.objects[:index] + scene.objects[index + 1 :])


@pytest.mark.parametrize("shift", [(0, 0, 0), (40, -7, -1.3)])
def test_bare_boxes_of_a_room_are_named_wherever_its_floor_is(study, moved, shift):
    guesses = Labeller(None, ContextParameters(min_score=0)).label(moved(study, shift, 1.0))
    assert labels(guesses) == labels(study)


def test_what_a_thing_is_on_speaks_for_its_name(study):
    on_sofa, in_the_air = (Labeller().label(it) for it in (study, without(study, SOFA)))
    assert chance(on_sofa.objects[PILLOW], "Pillow") > chance(in_the_air.objects[SOFA], "Pillow")


def test_a_doubtful_name_is_withheld_and_stays_the_first_runner_up(study, edited):
    scene = edited(study, BIN, box=Box((1.2, 0.2, 0.15), (0.45, 0.35, 0.3)))
    wary = Labeller(None, ContextParameters(min_score=1.0)).label(scene).objects[TABLE]
    assert (wary.label, wary.runners_up[0][0]) == (UNKNOWN, "Table")
    for found in Labeller().label(scene).objects:
        shares = [found.score, *(share for _, share in found.runners_up)]
        assert shares == sorted(shares, reverse=True) and sum(shares) <= 1 + 1e-9
        assert found.label == UNKNOWN or found.score >= 0.5


def test_things_of_one_category_get_one_name(study):
    def last_chair(height, category=None):
        """Beside four whole ones, it shows only up to that height."""
        heights = enumerate((0.9, 0.9, 0.9, 0.9, height))
        boxes = (Box((2 * x - 4.0, 5, h / 2), (0.6 * h / 0.9, 0.58, h)) for x, h in heights)
        objects = (*study.objects, *(SceneObject(box, category=category) for box in boxes))
        return Labeller().label(Scene(objects)).objects[-1]

    height = next(it for it in np.arange(0.9, 0.1, -0.02) if last_chair(it).label != "Chair")
    assert last_chair(height, category=7).label == "Chair"


@pytest.mark.parametrize("word", ["cup", "Coffee_Mug", "CUPS"])
def test_a_detectors_word_counts_for_our_class(office, edited, word):
    assert builtin_class(word) == "Mug"
    ours, theirs = (edited(office(), 3, evidence={it: 0.8}) for it in ("Mug", word))
    ours, theirs = (Labeller().label(it).objects[3] for it in (ours, theirs))
    assert (theirs.label, theirs.score) == ("Mug", ours.score)


def test_a_user_adds_synonyms_which_follow_a_renaming(office, edited):
    scene = edited(office(), 3, evidence={"Tasse": 0.9})
    with Bank() as bank:
        labeller = Labeller(bank)
        assert labels(labeller.label(scene))[3] == "Tasse"
        bank.add_synonym("tasse", "mug")
        assert labels(labeller.label(scene))[3] == "Mug"
        bank.rename_class("Mug", "Becher")
        assert labels(labeller.label(scene))[3] == "Becher"
        assert labels(labeller.label(edited(scene, 3, evidence={"cup": 0.9})))[3] == "Becher"
        bank.forget_synonym("Tasse")
        assert labels(labeller.label(scene))[3] == "Tasse"
        with pytest.raises(InputError, match="cannot be a synonym"):
            bank.add_synonym("Pen", "Mouse")


@pytest.mark.parametrize("field", ["shape_scores", "evidence"])
def test_a_classifier_does_not_bring_a_forgotten_class_back(office, edited, field):
    scene = edited(office(), 3, **{field: {"Mug": 0.95, UNKNOWN: 0.05}})
    with Bank() as bank:
        assert labels(Labeller(bank).label(scene))[3] == "Mug"
        bank.forget_class("Mug")
        assert chance(Labeller(bank).label(scene).objects[3], "Mug") == 0


def test_shape_speaks_for_a_class_and_a_glimpse_does_not_undo_a_clear_look(office, edited):
    clear = edited(office(), 3, id=1, shape_scores={"Mug": 0.999, "x": math.nan})
    sliver = replace(clear.objects[3].box, size=(0.08, 0.02, 0.09))
    glimpse = edited(clear, 3, box=sliver, shape_scores={"Book": 0.2, UNKNOWN: 0.2, "Box": 0.2})
    stream = Labeller()
    assert labels(stream.label(glimpse))[3] != "Mug"
    assert [labels(stream.observe(it))[3] for it in (clear, glimpse)] == ["Mug"] * 2
    other = edited(clear, 3, shape_scores={"Bowl": 0.999})
    assert (
        chance(stream.label(other).objects[3], "Mug") < stream.label(clear).objects[3].score - 0.2
    )


def test_a_description_says_what_a_thing_is_on_or_above(study):
    questions = Questions()
    relation = questions.describe(study, KEYBOARD).relations[0]
    assert relation.text.startswith("the keyboard is on the table, in front of the monitor")
    assert relation.carrier == TABLE
    text = questions.describe(study).text
    assert "The pillow is on the sofa" in text and "above the sofa" in text


def test_a_support_that_names_its_object_settles_what_a_thing_is_on(study, edited):
    scene = edited(edited(study, SHELF, id=9), PICTURE, support=1)
    scene = replace(scene, supports=(Support(1, 1.3, object=9),))
    assert Questions().describe(scene, PICTURE).relations[0].text == "the picture is on the shelf"


@pytest.mark.parametrize(
    ("index", "words"), [(PILLOW, "on the sofa"), (KEYBOARD, "on the table"), (CHAIR, "the table")]
)
def test_search_goes_to_the_right_furniture(study, index, words):
    place = Questions().search(without(study, index), STUDY[index][0]).places[0]
    assert words in place.text
    assert math.dist(place.position, study.objects[index].box.center) < 1.0


def test_search_gives_what_is_in_view_as_fields_and_takes_synonyms(study):
    search = Questions().search(study, "couch")
    assert (search.label, search.seen) == ("Sofa", (SOFA,))
    assert search.seen_positions == (study.objects[SOFA].box.center,)


def test_search_takes_a_scene_at_the_limit():
    places = np.mgrid[:50, :40].reshape(2, -1).T[:MOST_BOXES] * 0.3
    boxes = (Box((x, y, 0.05), (0.1, 0.1, 0.1)) for x, y in places.tolist())
    assert (
        Questions().search(Scene(tuple(SceneObject(it, label="Mug") for it in boxes)), "Pen").places
    )


def test_a_monitor_on_the_floor_is_out_of_place_and_belongs_on_the_table(study, edited):
    assert Questions().anomalies(study).text == "Nothing is out of place or missing."
    dropped = edited(study, MONITOR, box=Box((0.8, -0.3, 0.21), (0.56, 0.2, 0.42)))
    (misplaced,) = Questions().anomalies(dropped).misplaced
    assert (misplaced.index, "on the table" in misplaced.text) == (MONITOR, True)
