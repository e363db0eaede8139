"""A bank with embeddings, on made-up vectors and on real frames."""

from dataclasses import replace
from itertools import islice

import numpy as np
import pytest

from spatial_context.context import Bank, Labeller
from spatial_context.discovery import Discovery, read_memory
from spatial_context.evaluation import datasets
from spatial_context.evaluation.matching import match_image_boxes
from spatial_context.formats.scene_files import read_scenes, write_scenes
from spatial_context.geometry.box import Box
from spatial_context.geometry.embeddings import Embedding
from spatial_context.geometry.scene import Scene, SceneObject
from spatial_context.pipeline import Pipeline, detect
from spatial_context.settings import Settings

MODEL = "dinov2-0000000a"


def embedding(cosine, axis=1, model=MODEL):
    features = np.zeros(16, np.float32)
    features[[0, axis]] = cosine, np.sqrt(1 - cosine**2)
    return Embedding(features, model)


def scene(*all_looks, label=None, name="", size=(0.15, 0.12, 0.2), x=0.0):
    """Like boxes in a row. The first has the label."""
    objects = tuple(
        SceneObject(Box((x + 0.4 * place, 0, size[2] / 2), size), embedding=it)
        for place, it in enumerate(all_looks)
    )
    first = replace(objects[0], label=label, confirmed=label is not None)
    return Scene((first, *objects[1:]), name=name)


def labels(bank, *all_looks, **options):
    return [it.label for it in Labeller(bank).label(scene(*all_looks, x=5, **options)).objects]


@pytest.fixture
def bank():
    with Bank() as bank:
        yield bank


def test_one_view_teaches_a_class_and_a_like_box_is_not_enough(bank):
    bank.teach([scene(embedding(1), label="Cactus")])
    named = labels(bank, embedding(0.9), embedding(0.62, 2), embedding(0.1, 3))
    assert named[:2] == ["Cactus"] * 2 and named[2] != "Cactus"
    assert labels(bank, embedding(0.62), size=(1.5, 1.2, 2)) != ["Cactus"]


def test_a_name_with_an_owner_goes_to_one_thing_only(bank):
    bank.teach([scene(embedding(1), label="my red mug")])
    assert labels(bank, embedding(0.55)) != ["my red mug"]
    named = labels(bank, embedding(0.75), embedding(0.92, 2))
    assert named[0] != "my red mug" and named[1] == "my red mug"


def test_the_likest_view_wins_and_a_denial_holds(bank):
    bank.teach(
        [
            scene(embedding(1), label="Cactus", name="a"),
            scene(embedding(0.7), label="Fern", name="b"),
        ]
    )
    bank.teach([scene(embedding(0.7, 2), label="not Cactus", name="c")])
    named = labels(bank, embedding(0.97), embedding(0.72), embedding(0.72, 2))
    assert named[:2] == ["Cactus", "Fern"] and named[2] not in ("Cactus", "Fern")


def test_another_model_loses_nothing(bank, caplog):
    bank.teach([scene(embedding(1), label="Cactus", name="a")])
    other = embedding(1, model="dinov2-0000000b")
    assert labels(bank, other) == labels(bank, None)
    assert "They are kept" in caplog.text
    bank.teach([scene(other, label="Cactus", name="b")])
    bank.correct([scene(None, label="Cactus", name="a")])
    bank.rename_class("Cactus", "Succulent")
    assert labels(bank, other, embedding(0.9)) == ["Succulent"] * 2
    assert {it.objects[0].embedding.model for it in bank.scenes()} == {MODEL, other.model}


def test_embeddings_pass_through_a_scene_file_and_a_user_s_own_field_stays(tmp_path):
    own = SceneObject(Box((0, 0, 0), (1, 1, 1)), extra={"looks": "rather nice"})
    write_scenes(tmp_path / "a.jsonl", [scene(embedding(0.8)), Scene((own,))])
    first, second = (it.objects[0] for it in read_scenes(tmp_path / "a.jsonl"))
    assert (
        first.embedding.model == MODEL
        and first.embedding.features @ embedding(0.8).features > 0.999
    )
    assert second.embedding is None and second.extra == own.extra


def test_embeddings_keep_like_shapes_apart_and_the_memory_keeps_them(desk, tmp_path):
    """The same scan twice more, as if every thing had been swapped for one of its shape."""
    found = detect(desk.cloud, Settings())
    random, categories = np.random.default_rng(0), []
    for visit in range(2):
        rows = random.normal(size=(len(found.grouping.objects) + 1, 64)).astype(np.float32)
        parts = replace(
            found.parts, embedding=Embedding(rows[found.grouping.object_of_part], MODEL)
        )
        with Discovery(tmp_path / "memory") as discovery:
            for shift in (0, 3):
                discovery.reset()
                pose = parts.sensor_pose + np.outer([shift, visit, 0, 0], [0, 0, 0, 1])
                seen = discovery.observe(replace(parts, sensor_pose=pose), found.grouping)
        categories.append({it.category for it in seen.objects})
    assert None not in categories[0] | categories[1] and not categories[0] & categories[1]
    assert all(example.embedding for example in read_memory(tmp_path / "memory").examples)


def test_real_things_are_known_again_from_one_view(real_data, bank):
    first, later = islice(datasets.washington(real_data), 29, 40, 10)
    with Pipeline(Settings(appearance=True), bank=bank) as pipeline:
        scan = pipeline.process(first.cloud)
        kinds = dict(zip(match_image_boxes(scan.point_ids, first.boxes), first.boxes, strict=True))
        confirmed = tuple(
            replace(it, label=kinds[it.id].category, confirmed=True) if it.id in kinds else it
            for it in scan.scene.objects
        )
        bank.teach([replace(scan.scene, objects=confirmed)])
        pipeline.reset()
        scan = pipeline.process(later.cloud)
    names = {it.id: it.label.lower() for it in scan.scene.objects}
    pairs = zip(match_image_boxes(scan.point_ids, later.boxes), later.boxes, strict=True)
    right = [names.get(id_) == box.category for id_, box in pairs if box.category in bank.classes()]
    assert len(right) >= 3 and np.mean(right) >= 0.75
