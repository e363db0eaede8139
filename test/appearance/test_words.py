"""Classes by words, with the real SigLIP on real photos."""

import json
from dataclasses import replace
from itertools import islice

import pytest

from spatial_context.appearance import WordParameters, WordScorer
from spatial_context.appearance.words import LASTING
from spatial_context.context import Labeller
from spatial_context.evaluation import datasets
from spatial_context.geometry.box import Box
from spatial_context.geometry.scene import Scene, SceneObject


@pytest.fixture(scope="module")
def view(real_data):
    """Three labelled things with their crops, and their kinds."""
    scan = next(islice(datasets.washington(real_data), 29, None))
    boxes = list({box.category: box for box in scan.boxes}.values())[:3]
    objects = tuple(
        SceneObject(
            Box((0.4 * id_, 0, 0.05), (0.1, 0.1, 0.1)),
            id=id_,
            crop=scan.cloud.colors[box.top : box.bottom, box.left : box.right],
        )
        for id_, box in enumerate(boxes, 1)
    )
    return Scene(objects), [box.category for box in boxes]


@pytest.fixture(scope="module")
def scorer(view):
    return WordScorer(WordParameters(classes=f"{view[1][0]}, {view[1][1]},, teddy bear"))


def test_listed_things_get_their_names_and_others_none_of_them(view, scorer):
    scene, kinds = view
    scorer.reset()
    named = Labeller().label(scorer.observe(scene)).objects
    assert [max(it.evidence, key=it.evidence.get).strip('"') for it in named[:2]] == kinds[:2]
    assert named[1].label == "cap" and sum(named[2].evidence.values()) < 0.5


def test_in_video_a_scan_scores_one_lasting_object_and_scores_are_kept(view, scorer):
    scorer.reset()
    scorer.observe(Scene(stamp=0))
    scored = []
    for number in range(1, LASTING + 3):
        scene = replace(view[0], objects=view[0].objects[:2], stamp=number * 10**8)
        scored.append(sum(bool(found.evidence) for found in scorer.observe(scene).objects))
        scorer.restore(json.loads(json.dumps(scorer.snapshot())))
    assert scored == [0] * (LASTING - 1) + [1, 2, 2]


def test_a_listed_name_is_not_taken_for_a_synonym():
    def label(name):
        found = SceneObject(Box((0, 0, 0.05), (0.1, 0.1, 0.1)), evidence={name: 0.95})
        return Labeller().label(Scene((found,))).objects[0].label

    assert [*map(label, ('"cup"', "cup", '"mug"'))] == ["cup", "Mug", "Mug"]
