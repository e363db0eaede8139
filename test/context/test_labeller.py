import json
import math
import pickle
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from spatial_context.context import Bank, ContextParameters, Labeller
from spatial_context.errors import InputError
from spatial_context.geometry.box import Box
from spatial_context.geometry.scene import UNKNOWN, Scene, SceneObject, Support

METHODS = [
    ContextParameters(features=features, inference=inference, voting=voting)
    for features, voting in (("all", "knn"), ("ifrc", "knn"), ("ifrc", "rbnn"))
    for inference in ("joint", "approximate")
]
every_method = pytest.mark.parametrize(
    "parameters", METHODS, ids=lambda p: f"{p.features}-{p.inference}-{p.voting}"
)
# Between a mug and a pen stand.
CUP = Box((0.5, 0.25, 0.067), (0.115, 0.1, 0.134))


def labels(scene):
    return [found.label for found in scene.objects]


def scores(scene):
    return [found.score for found in scene.objects]


def plus(scene, *boxes):
    return replace(scene, objects=(*scene.objects, *map(SceneObject, boxes)))


@pytest.fixture(scope="module")
def builtin():
    return Labeller()


def chances(found):
    return Counter(dict([(found.label, found.score), *found.runners_up]))


@pytest.fixture(scope="module")
def doubtful(builtin, office):
    """A desk whose last box is as much a mug as a pen stand, however the networks were fitted."""

    def doubt(scene):
        shares = chances(builtin.label(scene).objects[-1])
        return min(shares["Mug"], shares["PenStand"])

    heights = np.linspace(0.09, 0.16, 15).tolist()
    boxes = (Box((0.5, 0.25, height / 2), (0.115, 0.1, height)) for height in heights)
    return max((plus(office(), box) for box in boxes), key=doubt)


@pytest.fixture(scope="module")
def dinners(dinner):
    with Bank() as bank:
        bank.teach(dinner(seed) for seed in range(1, 9))
        yield bank


def test_builtin_knowledge_names_a_desk(builtin, office):
    assert labels(builtin.label(office())) == labels(office())


# Pair by pair, the plate is to the knife what the fork is to the plate.
@pytest.mark.parametrize("parameters", [p for p in METHODS if p.inference == "joint"])
def test_context_tells_apart_what_size_cannot(dinners, dinner, parameters):
    assert labels(Labeller(dinners, parameters).label(dinner())) == labels(dinner())


@pytest.mark.parametrize("features", ["all", "ifrc"])
def test_pose_order_and_side_names_change_nothing(office, moved, features):
    labeller = Labeller(None, ContextParameters(features=features))

    @given(st.integers(0, 99), st.floats(-4, 4), st.floats(-500, 500), st.permutations(range(6)))
    def check(seed, angle, shift, order):
        scene = plus(office(seed), CUP)
        other = moved(scene, (shift, -shift, shift), angle)
        boxes = [other.objects[index].box for index in order]
        swapped = [
            Box(b.center, (b.size[1], b.size[0], b.size[2]), b.yaw + math.pi / 2) for b in boxes
        ]
        expected, found = (
            labeller.label(scene),
            labeller.label(plus(replace(other, objects=()), *swapped)),
        )
        assert labels(found) == [labels(expected)[index] for index in order]
        assert scores(found) == pytest.approx([scores(expected)[i] for i in order], abs=1e-3)

    check()


def test_a_front_45_degrees_off_changes_no_label(builtin, office):
    assert labels(builtin.label(replace(office(), front=(1, -1)))) == labels(office())


def test_scores_are_ranked_probabilities(doubtful):
    found = Labeller(None, ContextParameters(min_score=0)).label(doubtful).objects[-1]
    shares = [found.score, *(share for _, share in found.runners_up)]
    assert {found.label, found.runners_up[0][0]} == {"Mug", "PenStand"}
    assert shares == sorted(shares, reverse=True)
    assert 0.9 < sum(shares) <= 1 + 1e-9


def test_a_lone_box_is_labelled_from_its_size(builtin, office):
    for found in office().objects:
        assert labels(builtin.label(Scene((found,)))) == [found.label]


def test_ifrc_alone_can_say_nothing_of_a_lone_box(office):
    labeller = Labeller(None, ContextParameters(features="ifrc"))
    assert labels(labeller.label(Scene(office().objects[:1]))) == [UNKNOWN]


@pytest.mark.parametrize("size", [(0.03, 0.03, 1.9), (0.004, 0.004, 0.004)])
def test_a_box_like_nothing_known_is_unknown_and_spoils_no_neighbour(builtin, office, size):
    labelled = builtin.label(plus(office(), Box((0.3, 0.3, size[2] / 2), size)))
    assert labels(labelled) == [*labels(office()), UNKNOWN]
    assert scores(labelled)[:-1] == pytest.approx(scores(builtin.label(office())), abs=0.1)


@every_method
@pytest.mark.parametrize("side", [0.0, -0.1, math.nan, math.inf, 1e35])
def test_an_impossible_box_is_left_unlabelled(dinners, dinner, parameters, side):
    labeller = Labeller(dinners, parameters)
    labelled = labeller.label(plus(dinner(), Box((0, 0, 0), (0.1, side, 0.1))))
    assert labels(labelled) == [*labels(labeller.label(dinner())), None]
    assert labelled.objects[-1].score is None


@every_method
def test_empty_scenes_and_identical_boxes(parameters):
    labeller = Labeller(None, parameters)
    assert labeller.label(Scene()).objects == ()
    assert all(0 < score <= 1 for score in scores(labeller.label(plus(Scene(), CUP, CUP, CUP))))


def test_too_many_boxes_are_refused(builtin):
    with pytest.raises(InputError, match="limit is 2000"):
        builtin.label(plus(Scene(), *[CUP] * 2001))


def test_an_unconfirmed_label_is_not_read(builtin, office, edited):
    assert labels(builtin.label(edited(office(), 0, label="Pen"))) == labels(office())


@every_method
@pytest.mark.parametrize("name", ["glass", "Something else"])
def test_a_confirmed_label_is_held(dinners, dinner, edited, parameters, name):
    labelled = Labeller(dinners, parameters).label(edited(dinner(), 0, label=name, confirmed=True))
    assert (labelled.objects[0].label, labelled.objects[0].score) == (name, 1.0)


def test_a_confirmed_label_informs_the_rest(builtin, edited):
    boxes = Box((0, 0, 0.25), (1.6, 0.9, 0.5)), Box((0.4, 0, 0.58), (0.45, 0.35, 0.16))

    def chance_of_pillow(beneath):
        scene = edited(plus(Scene(), *boxes), 0, label=beneath, confirmed=True)
        return chances(builtin.label(scene).objects[1])["Pillow"]

    assert chance_of_pillow("bed") > chance_of_pillow("Table") + 0.05


@pytest.mark.parametrize("name", ["Mug", "PenStand", "Candle"])
def test_evidence_settles_a_doubtful_box(builtin, doubtful, edited, name):
    scene = edited(doubtful, -1, evidence={f" {name} ": 0.9, "x": math.nan})
    assert labels(builtin.label(scene))[-1] == name


def test_weak_evidence_does_not_overrule_a_clear_case(builtin, office, edited):
    assert labels(builtin.label(edited(office(), 0, evidence={"mug": 0.6})))[0] == "Monitor"


@pytest.mark.parametrize("pose", [None, np.eye(4)])
def test_a_depth_cameras_tight_boxes_get_the_same_names(builtin, office, pose):
    def tight(found):
        length, width, height = np.subtract(found.box.size, 0.017).tolist()
        width *= 0.4 if height > 0.08 else 1  # Only the near side of a tall thing is seen.
        box = Box((*found.box.center[:2], height / 2), (length, width, height), found.box.yaw)
        return replace(found, box=box)

    scene = Scene(tuple(map(tight, office().objects)), front=(0, -1), sensor_pose=pose)
    assert labels(builtin.label(scene)) == labels(office())


def test_what_is_taught_on_the_floor_does_not_reach_the_desk(office):
    on_floor = replace(office(), supports=(Support(1, 0.0, floor=True),))
    with Bank() as bank:
        labeller = Labeller(bank)
        parcels = tuple(replace(found, label="Parcel") for found in on_floor.objects)
        bank.teach([office(1), replace(on_floor, objects=parcels)])
        assert set(labels(labeller.label(on_floor))) == {"Parcel"}
        assert labels(labeller.label(office())) == labels(office())


def test_furniture_taught_as_bare_boxes_is_known_on_the_floor():
    chair = Scene((SceneObject(Box((0, 0, 0.45), (0.55, 0.5, 0.9)), label="Chair"),))
    with Bank() as bank:
        bank.teach([chair])
        on_floor = replace(chair, supports=(Support(1, 0.0, floor=True),))
        assert labels(Labeller(bank).label(on_floor)) == ["Chair"]


def test_joint_inference_says_when_it_is_unproven(office):
    crowd = Scene(tuple(found for seed in range(5) for found in office(seed).objects))
    hurried = Labeller(None, ContextParameters(features="ifrc", work_budget=1))
    assert hurried.label(crowd).extra == {"unproven": True}
    assert Labeller(None, ContextParameters(features="ifrc")).label(office()).extra == {}


def test_the_best_labellings_start_with_the_answer(dinners, dinner):
    labeller = Labeller(dinners, ContextParameters(features="ifrc"))
    best = labeller.knowledge().published.best_labellings(dinner(), 5, labeller.parameters)
    assert list(best[0]) == labels(dinner())
    assert len(set(best)) == 5


def wavering(step, key=1):
    height = 0.148 if step % 3 == 2 else 0.105
    return Scene((SceneObject(Box((0, 0, height / 2), (0.115, 0.1, height)), id=key),))


def test_a_stream_holds_a_wavering_label_steady(builtin):
    assert {labels(builtin.label(wavering(step)))[0] for step in range(6)} > {"Mug"}
    stream = Labeller()
    assert {labels(stream.observe(wavering(step)))[0] for step in range(6)} == {"Mug"}


def test_an_id_that_passes_to_another_object_carries_nothing_over(office):
    stream = Labeller()
    for found in office().objects:
        assert labels(stream.observe(Scene((replace(found, id=1),)))) == [found.label]


def test_a_stream_resumes_from_a_snapshot_and_restarts_on_reset(builtin):
    stream, resumed = Labeller(), Labeller()
    stream.observe(wavering(0))
    resumed.restore(json.loads(json.dumps(stream.snapshot())))
    assert resumed.observe(wavering(2)).objects == stream.observe(wavering(2)).objects
    stream.reset()
    assert stream.observe(wavering(2)).objects == builtin.label(wavering(2)).objects


def test_height_above_the_support_tells_apart_what_nothing_else_does():
    def shelf(seed):
        places = np.random.default_rng(seed).uniform(-0.4, 0.4, (2, 2)).tolist()
        boxes = (
            Box((*place, z), (0.1, 0.1, 0.1)) for place, z in zip(places, (0.05, 0.2), strict=True)
        )
        objects = (
            SceneObject(box, label=name) for box, name in zip(boxes, ("low", "high"), strict=True)
        )
        return Scene(tuple(objects), (Support(1, 0.0),), name=str(seed))

    with Bank() as bank:
        bank.teach(map(shelf, range(5)))
        labeller = Labeller(bank)
        assert all(labels(labeller.label(shelf(seed))) == ["low", "high"] for seed in range(5, 45))


@given(st.lists(st.lists(st.sampled_from(["Jar", "Mug", None]), max_size=12), max_size=5))
@example([["Jar"] * 4, ["Jar"] * 4, ["Jar"] * 8])
def test_scores_are_probabilities_whatever_was_taught(lessons):
    def row(names, name=""):
        boxes = (Box((0.2 * place, 0, 0.05), (0.08, 0.08, 0.1)) for place in range(len(names)))
        objects = (SceneObject(box, label=it) for box, it in zip(boxes, names, strict=True))
        return Scene(tuple(objects), name=name)

    with Bank() as bank:
        bank.teach(row(names, str(number)) for number, names in enumerate(lessons) if any(names))
        for parameters in METHODS[:4]:
            scene = Labeller(bank, parameters).label(row([None] * 3))
            assert all(0 <= found.score <= 1 for found in scene.objects)


def test_labels_stay_with_the_boxes_when_a_detector_numbers_them_afresh():
    def scan(ids):
        boxes = Box((0, 0, 0.025), (0.11, 0.07, 0.055)), Box((0.75, 0, 0.04), (0.11, 0.09, 0.08))
        pairs = zip(boxes, ids, ("Mouse", "Mug"), strict=True)
        return Scene(tuple(SceneObject(box, id=key, label=name) for box, key, name in pairs))

    with Bank() as bank:
        bank.teach([scan((1, 2))])
        stream = Labeller(bank)
        for ids in [(1, 2), (1, 2), (2, 1), (1, 2), (2, 1)]:
            assert labels(stream.observe(scan(ids))) == ["Mouse", "Mug"]


def test_a_labeller_that_was_used_can_be_sent_to_another_process(builtin, office):
    scene = office()
    named = builtin.label(scene)
    assert pickle.loads(pickle.dumps(builtin)).label(scene).objects == named.objects
